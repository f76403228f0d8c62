"""Scores of predictions against targets, gathered a batch of cases at a time.

The continuous ranked probability score is twice the pinball loss of the predictive quantiles,
integrated over their levels: CRPS = 2 ∫ (1[y < q(τ)] - τ) (q(τ) - y) dτ. Gauss and Legendre's rule
gives that integral from a few quantiles, whatever the likelihood.
"""

import math
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from fbmpy.arrays import Floats, Integers

_NODES, _NODE_WEIGHTS = np.polynomial.legendre.leggauss(20)  # on -1 to 1
INTERVAL = 0.05, 0.95  # whose coverage is scored
LEVELS = (*INTERVAL, 0.5, *((_NODES + 1) / 2).tolist())
LEAST_TOTAL = 1 / 3  # of the targets' sizes; if more of them cancel, a ratio to it means nothing

Scores = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Forecast:
    """What a model says of some cases, in the target's own units."""

    log_probabilities: Floats  # of their targets; -inf for one that the model rules out
    guesses: Floats  # means; or probabilities, cases by classes; or, for times, any ranking
    quantiles: Floats | None = None  # of a quantity: LEVELS by cases


class Tally(Protocol):
    def add(self, forecast: Forecast, targets: Floats, weights: Floats) -> None: ...

    def scores(self) -> Scores:
        """NaN for any that the cases leave undefined."""


class QuantityTally:
    def __init__(self) -> None:
        self._weight = self._error_norm = 0.0
        self._sums = np.zeros(3)  # of the absolute errors, the CRPS, and the targets covered
        self._totals = np.zeros(3)  # of the means, the targets, and the targets' sizes

    @np.errstate(all="ignore")
    def add(self, forecast: Forecast, targets: Floats, weights: Floats) -> None:
        assert forecast.quantiles is not None
        low, high, median = forecast.quantiles[:3]
        excess, levels = forecast.quantiles[3:] - targets, np.array(LEVELS[3:])[:, None]
        crps = _NODE_WEIGHTS @ (((excess > 0) - levels) * excess)
        covered = (low <= targets) & (targets <= high)
        self._sums += np.array([np.abs(median - targets), crps, covered]) @ weights
        self._totals += np.array([forecast.guesses, targets, np.abs(targets)]) @ weights
        errors = np.sqrt(weights) * (forecast.guesses - targets)
        self._error_norm = math.hypot(self._error_norm, np.hypot.reduce(errors))  # cannot overflow
        self._weight += weights.sum()

    def scores(self) -> Scores:
        mae, crps, coverage = (self._sums / self._weight).tolist()
        rmse = self._error_norm / math.sqrt(self._weight)
        predicted, actual, size = self._totals.tolist()
        ratio = predicted / actual if abs(actual) > LEAST_TOTAL * size else math.nan
        return {"rmse": rmse, "mae": mae, "crps": crps, "coverage": coverage, "total_ratio": ratio}


class ClassTally:
    """It keeps each case's probabilities, which the AUC ranks."""

    def __init__(self, classes: int, threshold: float | None = None) -> None:
        self._threshold, self._squares = threshold, 0.0
        self._confusion = np.zeros((classes, classes))  # actual by predicted
        self._ranked = range(1, 2) if classes == 2 else range(classes)
        self._log_chances: list[Floats] = []
        self._actual: list[Integers] = []
        self._weights: list[Floats] = []

    def add(self, forecast: Forecast, targets: Floats, weights: Floats) -> None:
        actual, chances = targets.astype(np.int64), forecast.guesses
        np.add.at(self._confusion, (actual, chosen_classes(chances, self._threshold)), weights)
        errors = chances[:, self._ranked] - (actual[:, None] == self._ranked)
        self._squares += float(weights @ (errors**2).sum(axis=1))
        with np.errstate(divide="ignore"):  # logarithms stay apart near both 0 and 1
            self._log_chances.append(np.log(chances[:, self._ranked]).astype(np.float32))
        self._actual.append(actual)
        self._weights.append(weights)

    def scores(self) -> Scores:
        logs, actual = np.concatenate(self._log_chances), np.concatenate(self._actual)
        weights = np.concatenate(self._weights)
        areas = [
            area_under_curve(logs[:, place], actual == label, weights)
            for place, label in enumerate(self._ranked)
        ]
        defined = [area for area in areas if not math.isnan(area)]
        total, is_whole = float(weights.sum()), not (self._confusion % 1).any()
        return {
            "accuracy": float(self._confusion.trace()) / total,
            "auc": float(np.mean(defined)) if defined else math.nan,
            "brier": self._squares / total,
            "confusion": self._confusion.astype(int if is_whole else float).tolist(),
        }


class TimeTally:
    """A censored time is negative."""

    def __init__(self) -> None:
        self._parts: list[Floats] = []
        self.events = 0

    def add(self, forecast: Forecast, targets: Floats, weights: Floats) -> None:
        self._parts.append(np.array([targets, forecast.guesses, weights]))
        self.events += int((targets > 0).sum())

    def scores(self) -> Scores:
        return {"concordance": concordance(*np.hstack(self._parts))}


def chosen_classes(chances: Floats, threshold: float | None = None) -> Integers:
    """The likeliest or, of two, the second wherever its probability reaches the threshold."""
    if threshold is None:
        return chances.argmax(axis=1)
    return (chances[:, 1] >= threshold).astype(np.int64)


def area_under_curve(ranking: Floats, is_positive: np.ndarray, weights: Floats) -> float:
    """The chance that a positive case is ranked above a negative one; a tie counts half."""
    places = np.unique(ranking, return_inverse=True)[1]
    positive = np.bincount(places, weights * is_positive)
    negative = np.bincount(places, weights * ~is_positive)
    pairs = positive.sum() * negative.sum()
    return float(positive @ (negative.cumsum() - negative / 2) / pairs) if pairs else math.nan


def concordance(times: Floats, outlooks: Floats, weights: Floats) -> float:
    """Harrell's: how often the case that was predicted to last longer did.

    Censored times are negative, and a greater outlook predicts a longer time.

    A pair counts, by the product of its weights, if one case had its event and the other is known
    to have outlasted it. Equal outlooks score a half. NaN if no pair counts.
    """
    # A case that is censored at the time of an event has outlasted it.
    order = np.lexsort((times < 0, np.abs(times)))
    times, outlooks, weights = times[order], outlooks[order], weights[order]
    steps = np.concatenate([[0], np.cumsum(times[1:] != times[:-1])])
    ranks = np.unique(outlooks, return_inverse=True)[1]
    of_events = weights * (times > 0)
    pairs = of_events @ _later_weights(np.zeros_like(steps), steps, weights)
    if not pairs > 0:
        return math.nan
    agreeing = of_events @ _later_weights(ranks, steps, weights) / 2
    # Two ranks that differ agree in some leading bits, and then the greater has a 1.
    for bit in range(int(ranks.max()).bit_length()):
        is_high = (ranks >> bit) & 1
        later = _later_weights(ranks >> (bit + 1), steps, weights * is_high)
        agreeing += (of_events * (1 - is_high)) @ later
    return float(agreeing / pairs)


def _later_weights(groups: Integers, steps: Integers, weights: Floats) -> Floats:
    """For each case, the weight of those in its group that have a greater step."""
    width = int(steps.max()) + 1
    keys = groups * width + steps
    order = np.argsort(keys, kind="stable")
    ordered, passed = keys[order], np.concatenate([[0], np.cumsum(weights[order])])
    group_ends = np.searchsorted(ordered, (groups + 1) * width)
    return passed[group_ends] - passed[np.searchsorted(ordered, keys, side="right")]

"""How well a log's networks predict its test cases or, for want of those, its training cases."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from fbmpy.arrays import Floats, Integers
from fbmpy.cases import Cases
from fbmpy.net.layout import Layout
from fbmpy.predict.mixture import Mixture
from fbmpy.predict.neighbours import Neighbours
from fbmpy.predict.outputs import Networks
from fbmpy.predict.prediction import Prediction
from fbmpy.predict.scores import INTERVAL
from fbmpy.run.stored.cases import Part, load_data_spec, load_sample
from fbmpy.run.stored.results import affordable_evaluations, affordable_networks, thinned
from fbmpy.run.stored.selection import NetworkPool
from fbmpy.spec.data import DataSpec

MOST_CASES, FEWEST_CASES = 20_000, 200
INTERVAL_CASES = 200  # more bars would hide each other


@dataclass(eq=False)
class Assessment:
    """Arrays are cases by targets, in the targets' own units. The cases are in random order."""

    actual: Floats  # NaN where a target is missing or censored
    guesses: Floats  # means or medians; probabilities, by class under a class model
    log_probability: float | None  # the mean over the cases
    by_median: bool = False
    intervals: Floats | None = None  # low and high, for the first cases at least
    # The predictive CDF just below each target and at it. They differ for a count, and span what
    # a censored target may be.
    ranks: tuple[Floats, Floats] | None = None
    lifetimes: Floats | None = None  # the targets of a survival model, negative where censored
    part: Literal["train", "test", "held-out"] = "held-out"
    total: int = 0  # the cases of that part that have a target; a sample of them is assessed
    networks: int | None = None
    raw: Cases | None = None  # that sample
    inputs: Floats | None = None  # of the cases, as the log's table encodes them

    def coverage(self, level: float, target: int | slice = slice(None)) -> float:
        """The fraction of the targets within their central intervals of this probability.

        A target that straddles an end counts in part (Czado, Gneiting and Held 2009), so a
        calibrated model reaches the level with counts and censored times too.
        """
        assert self.ranks is not None
        low, high = (bound[:, target] for bound in self.ranks)
        known = ~np.isnan(low + high)
        low, width = low[known], np.maximum(high - low, 1e-12)[known]
        ends = np.array([[1 - level], [1 + level]]) / 2
        below = np.clip((ends - low) / width, 0, 1)
        return float(np.mean(below[1] - below[0])) if known.any() else np.nan

    def rmse(self, target: int) -> float:
        squares = (self.guesses - self.actual)[~np.isnan(self.actual[:, target]), target] ** 2
        return float(np.sqrt(squares.mean())) if len(squares) else np.nan

    def choices(self, target: int, binary: bool) -> tuple[np.ndarray, Floats]:
        """The known classes, and the probabilities of those cases, cases by classes."""
        known = ~np.isnan(self.actual[:, target])
        chances = self.guesses[known]
        if binary:
            chances = np.column_stack([1 - chances[:, target], chances[:, target]])
        return self.actual[known, target].astype(np.int64), chances


def assess(
    pool: NetworkPool, precision: str | None = None, most: int | None = None
) -> Assessment | None:
    """None if no case has a target. A case with a weight is drawn about as often as it counts."""
    layout, spec, most = pool.layout, load_data_spec(pool.log), most or MOST_CASES
    if spec is None or (found := _known_cases(pool)) is None:
        return None
    part, raw, total = found
    pool = thinned(pool.selections, affordable_networks(layout, min(total, most)))
    size = int(np.clip(affordable_evaluations(layout) // len(pool), FEWEST_CASES, most))
    raw = replace(raw.take(raw.typical_rows(size, np.random.default_rng(0))), case_weights=None)
    result = assess_cases(layout, spec, raw, pool, precision, INTERVAL_CASES)
    return replace(result, part=part, total=total, networks=len(pool), raw=raw, inputs=raw.inputs)


def assess_cases(
    layout: Layout,
    spec: DataSpec,
    raw: Cases,
    networks: Iterable[Networks],
    precision: str | None,
    interval_cases: int,
    neighbours: Neighbours | None = None,
) -> Assessment:
    likelihood = layout.likelihood
    prediction = Prediction(layout, spec, raw, networks, precision, neighbours)
    cases, summary = prediction.cases, prediction.summary()
    assert cases.targets is not None and raw.targets is not None
    logs = summary.log_probabilities
    score = None if logs is None else float(logs.mean())
    if likelihood.classifies:
        return Assessment(cases.targets, summary.mean, score)

    actual = np.where(np.isnan(likelihood.uncensored(cases.targets)), np.nan, raw.targets)
    result = Assessment(actual, summary.mean, score)
    result.lifetimes = raw.targets if likelihood.censors else None
    if likelihood.skewed or any(transform.log for transform in prediction.scale):
        # The mean of such a skewed distribution lies far from most targets, if it exists.
        result.guesses, result.by_median = prediction.quantiles([0.5])[0], True
    if layout.model is not None:
        first = raw.without_targets().first(interval_cases)
        result.intervals = Prediction(
            layout, spec, first, networks, precision, neighbours
        ).quantiles(INTERVAL)
        result.ranks = _ranks(prediction.mixture, cases.targets)
    return result


def pooled(parts: Sequence[Assessment]) -> Assessment:
    """Of several models, each on cases of its own, all of which have any intervals."""
    order = np.random.default_rng(0).permutation(sum(len(part.actual) for part in parts))

    def joined(name: str, axis: int = 0) -> Floats:
        return np.concatenate([getattr(part, name) for part in parts], axis).take(order, axis)

    result = Assessment(joined("actual"), joined("guesses"), None, parts[0].by_median)
    if parts[0].ranks is not None:
        result.intervals = joined("intervals", 1)[:, :INTERVAL_CASES]
        below, at = joined("ranks", 1)
        result.ranks = below, at
    if all(part.inputs is not None for part in parts):
        result.inputs = joined("inputs")
    if parts[0].lifetimes is not None:
        result.lifetimes = joined("lifetimes")
    return result


def _known_cases(pool: NetworkPool) -> tuple[Part, Cases, int] | None:
    """With the number of them all."""

    def known(cases: Cases) -> Integers:
        targets = np.empty((0, 0)) if cases.targets is None else cases.targets
        return np.flatnonzero(~np.isnan(targets).all(axis=1))

    parts: tuple[Part, ...] = "test", "train"
    for part in parts:
        if (sample := load_sample(pool.log, part)) and len(rows := known(sample.cases)):
            return part, sample.cases.take(rows), len(known(sample.outcomes))
    return None


def _ranks(mixture: Mixture, targets: Floats) -> tuple[Floats, Floats]:
    def cdf(points: Floats) -> Floats:
        levels = mixture.cdf_and_density(np.nan_to_num(points).T[None])[0][0].T
        return np.where(np.isnan(points), np.nan, levels)

    return mixture.predictor.likelihood.ranks(cdf, targets)

"""How well a log's networks predict its test cases or, for want of those, its training cases."""

from dataclasses import dataclass

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.cases import Cases
from fbmpy.data.transforms import transformed
from fbmpy.predict.outputs import Predictor
from fbmpy.predict.quantiles import mixture_cdf
from fbmpy.run.prediction.summary import raw_quantiles, summarise
from fbmpy.run.stored.cases import Part, load_data_spec, load_raw_cases
from fbmpy.run.stored.results import affordable_evaluations, affordable_networks, thinned
from fbmpy.run.stored.selection import NetworkPool

MOST_CASES, FEWEST_CASES = 20_000, 200
INTERVAL_CASES = 200  # more bars would hide each other
INTERVAL = 0.05, 0.95


@dataclass(eq=False)
class Assessment:
    """Arrays are cases by targets, in the targets' own units. The cases are in random order."""

    part: Part
    total: int  # the cases of that part that have a target; a sample of them is assessed
    networks: int
    actual: Floats  # NaN where a target is missing or censored
    guesses: Floats  # means or medians; probabilities, by class under a class model
    log_probability: float | None  # the mean over the cases
    by_median: bool = False
    intervals: Floats | None = None  # low and high, for the first cases
    # The predictive CDF just below each target and at it. They differ for a count, and span what
    # a censored target may be.
    ranks: tuple[Floats, Floats] | None = None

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


def assess(pool: NetworkPool, precision: str | None = None) -> Assessment | None:
    """None if no case has a target."""
    layout, spec = pool.layout, load_data_spec(pool.log)
    if spec is None or (found := _known_cases(pool)) is None:
        return None
    part, raw, known = found
    pool = thinned(pool.selections, affordable_networks(layout, min(len(known), MOST_CASES)))
    size = np.clip(affordable_evaluations(layout) // len(pool), FEWEST_CASES, MOST_CASES)
    chosen = np.random.default_rng(0).permutation(known)[:size]
    assert raw.targets is not None
    actual, likelihood = raw.targets[chosen], layout.likelihood
    raw = raw.take(chosen)
    cases, summary = transformed(raw, spec), summarise(layout, spec, raw, pool, (), precision)
    assert cases.targets is not None
    logs = summary.log_probabilities
    score = None if logs is None else float(logs.mean())
    if likelihood.classifies:
        return Assessment(part, len(known), len(pool), cases.targets, summary.mean, score)

    predictor, scale = Predictor(layout, cases.without_targets(), precision), spec.target_transforms
    actual = np.where(np.isnan(likelihood.uncensored(cases.targets)), np.nan, actual)
    result = Assessment(part, len(known), len(pool), actual, summary.mean, score)
    if likelihood.skewed or any(transform.log for transform in scale):
        # The mean of such a skewed distribution lies far from most targets, if it exists.
        result.guesses, result.by_median = raw_quantiles(predictor, pool, [0.5], scale)[0], True
    if layout.model is not None:
        first = Predictor(layout, predictor.cases.first(INTERVAL_CASES), precision)
        result.intervals = raw_quantiles(first, pool, INTERVAL, scale)
        result.ranks = _ranks(predictor, pool, cases.targets)
    return result


def _known_cases(pool: NetworkPool) -> tuple[Part, Cases, np.ndarray] | None:
    parts: tuple[Part, ...] = "test", "train"
    for part in parts:
        raw = load_raw_cases(pool.log, part)
        if raw is not None and raw.targets is not None and not np.isnan(raw.targets).all():
            return part, raw, np.flatnonzero(~np.isnan(raw.targets).all(axis=1))
    return None


def _ranks(predictor: Predictor, pool: NetworkPool, targets: Floats) -> tuple[Floats, Floats]:
    def cdf(points: Floats) -> Floats:
        levels = mixture_cdf(predictor, pool, np.nan_to_num(points).T[None])[0][0].T
        return np.where(np.isnan(points), np.nan, levels)

    return predictor.likelihood.ranks(cdf, targets)

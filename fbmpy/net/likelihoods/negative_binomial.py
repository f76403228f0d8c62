"""Counts that vary more than Poisson's: the outputs are the logs of a mean μ and a dispersion 1/r.

The variance is μ + μ²/r. With q = μ / (μ + r), P(y) = Γ(y + r) / (Γ(r) y!) (1 - q)^r q^y.
"""

from typing import Any

import numpy as np

from fbmpy.arrays import AnyArray, Floats
from fbmpy.cases import Cases, Faults, Observations
from fbmpy.net.activations import softplus
from fbmpy.net.likelihoods.base import Given, Likelihood, Pair
from fbmpy.net.likelihoods.count import draw_counts, log_factorials

LOG_DISPERSION_LIMIT = 80  # in the loss, as in its twin; single precision ends at exp(88)
STIRLING_SIZE = 1e3  # from here on, the series beats a difference of large logarithms
LARGEST_SIZE = 1e10  # in predictions: a larger r is as good as Poisson's, and harder to compute
TYPICAL_DISPERSION = 0.1  # for step sizes

# Summing the pooled probabilities
LEAST_TAIL = 1e-3  # beyond this it is not accurate enough
LARGEST_MEAN, LAST_COUNT = 1e8, 1e15  # larger means are as good as gamma; floats hold the counts
SMALL_MEAN, MOST_COUNTED = 300, 1000  # within these, each probability is found from the last
SMALL_COUNTS = 12  # below this, even panels visit every count


class NegativeBinomial(Likelihood):
    word, title, twin = "negative-binomial", "Negative binomial regression", "negative_binomial"
    usage = "negative-binomial  counts; the outputs are their log mean and log dispersion"
    examples, output_roles = ("negative-binomial",), ("", " log dispersion")
    discrete = positive = takes_exposure = pools_quantiles = True

    def faults(self, targets: Floats) -> Faults:
        fractional = np.abs(targets - targets.round()) > 1e-9
        yield (targets < 0) | fractional, "is not a count (0, 1, 2, ...)"

    def observe(self, cases: Cases, outputs: int) -> Observations:
        rows = super().observe(cases, outputs)
        self.refuse_faults(rows.targets)
        return rows

    def _terms(self, outputs: AnyArray, targets: AnyArray, noise: AnyArray, xp: Any) -> AnyArray:
        outputs, counts = outputs.astype(float), targets.astype(float)  # large terms cancel
        log_means = outputs[:, :1]
        log_dispersions = xp.clip(outputs[:, 1:], -LOG_DISPERSION_LIMIT, LOG_DISPERSION_LIMIT)
        sizes = xp.exp(-log_dispersions)
        odds_term = (counts + sizes) * softplus(log_means + log_dispersions, xp)
        gamma_terms = log_factorials(counts, xp) - _log_rising_ratio(counts, sizes, xp)
        return odds_term - counts * log_means + gamma_terms

    def row_constants(self, targets: Floats) -> Floats:
        return _stirling_rest(np.nan_to_num(targets[:, 0]))

    def curvatures(self, rows: Observations) -> Floats:
        # In the log mean, the expected curvature is μ / (1 + μ/r); in the other, at most about 1.
        counts, cases = rows.targets, rows.total_weight
        (information,) = rows.column_sums(counts / (1 + TYPICAL_DISPERSION * counts))
        return np.array([max(information, min(cases, 1)), cases], dtype=float)

    def means(self, given: Given) -> Floats:
        return np.exp(given.outputs[:, :1], dtype=float)

    def variances(self, given: Given) -> Floats:
        return given.means + given.means**2 / sizes_of(given)

    def draw(self, given: Given, generator: "np.random.Generator") -> Floats:
        sizes = sizes_of(given)
        return draw_counts(given.means * generator.standard_gamma(sizes) / sizes, generator)

    def quantiles(self, given: Given, level: float) -> Floats:
        from scipy.special import gammaincinv
        from scipy.stats import nbinom

        means, sizes = given.means, sizes_of(given)
        counts = nbinom.ppf(level, sizes, sizes / (sizes + np.minimum(means, LARGEST_MEAN)))
        # SciPy's search fails for huge counts, which are as good as gamma.
        shapes = 1 / (1 / sizes + 1 / np.maximum(means, LARGEST_MEAN))
        huge = np.round(means * gammaincinv(shapes, level) / shapes)
        return np.where(means < LARGEST_MEAN, counts, huge)

    def cdf_and_density(self, given: Given, points: Floats) -> Pair:
        from scipy.special import betainc

        sizes = sizes_of(given)
        cdf = betainc(sizes, np.floor(points) + 1, sizes / (sizes + given.means))
        return np.where(points < 0, 0, cdf), np.zeros(cdf.shape)

    def pooled_quantiles(self, given: Given, shares: Floats, levels: Floats) -> Floats:
        found = np.full((len(levels), given.outputs.shape[2]), np.nan)
        if levels.min() >= LEAST_TAIL and levels.max() <= 1 - LEAST_TAIL:
            means, sizes = given.means[:, 0], sizes_of(given)[:, 0]
            usual = ((means > 0) & (means < LAST_COUNT / 10) & (sizes > 0)).all(axis=0)
            small = usual & (means.max(axis=0) < SMALL_MEAN)
            found[:, small] = _count_up_to(levels, shares, means[:, small], sizes[:, small])
            if (large := usual & np.isnan(found).any(axis=0)).any():
                found[:, large] = _sum_up_to(levels, shares, means[:, large], sizes[:, large])
        return found


def sizes_of(given: Given) -> Floats:
    log_dispersions = np.clip(given.outputs[:, 1:], -np.log(LARGEST_SIZE), LOG_DISPERSION_LIMIT)
    return np.exp(-log_dispersions, dtype=float)


def _log_rising_ratio(counts: AnyArray, sizes: AnyArray, xp: Any) -> AnyArray:
    """log(Γ(y + r) / (Γ(r) r^y)), which tends to zero as r grows."""
    if xp is np:
        from scipy.special import gammaln
    else:
        from jax.scipy.special import gammaln
    small, large = xp.minimum(sizes, STIRLING_SIZE), xp.maximum(sizes, STIRLING_SIZE)
    direct = gammaln(counts + small) - gammaln(small) - counts * xp.log(small)
    series = (counts + large - 0.5) * xp.log1p(counts / large) - counts
    series = series + (1 / (counts + large) - 1 / large) / 12
    return xp.where(sizes < STIRLING_SIZE, direct, series)


def _count_up_to(levels: Floats, shares: Floats, means: Floats, sizes: Floats) -> Floats:
    """As `_sum_up_to`, but exactly; NaN for a case whose tail is too long."""
    odds, chances = means / (means + sizes), np.exp(-sizes * np.log1p(means / sizes))
    cases, cdf = np.arange(means.shape[1]), np.zeros(means.shape[1])
    found = np.zeros((len(levels), len(cases)))
    for count in range(MOST_COUNTED):
        cdf += shares @ chances
        found[:, cases] += cdf < levels[:, None]
        if not (left := cdf < levels.max()).any():
            return found
        if left.mean() < 0.75:
            cases, cdf = cases[left], cdf[left]
            odds, sizes, chances = odds[:, left], sizes[:, left], chances[:, left]
        chances *= odds * (count + sizes) / (count + 1)
    found[:, cases[cdf < levels.max()]] = np.nan
    return found


def _sum_up_to(levels: Floats, shares: Floats, means: Floats, sizes: Floats) -> Floats:
    """Quantiles of mixtures, levels by cases, from means and sizes that are networks by cases.

    An incomplete beta function for each network and level would take minutes. Instead the pooled
    probabilities are added up once, panel by panel. A panel is 2h counts, whose probabilities are
    taken from the parabola through those at 0, h and 2h: Simpson's rule for sums, exact if h is 1.
    """
    from scipy.special import gammaln

    deviations = np.sqrt(means + means**2 / sizes)
    log_q = -np.log1p(sizes / means)
    offsets = -sizes * np.log1p(means / sizes) - gammaln(sizes)

    def pooled(counts: Floats) -> Floats:
        logs = gammaln(counts + sizes) + counts * log_q + offsets - gammaln(counts + 1)
        if len(own := np.flatnonzero(counts > LARGEST_MEAN)):  # where those terms cancel badly
            logs[:, own] = _gamma_log_density(counts[own], means[:, own], deviations[:, own])
        return shares @ np.exp(logs)

    # Start six deviations below every mean, on the scale of cube roots, where a gamma is normal.
    spreads = deviations / (3 * means)
    starts = np.floor((means * np.maximum(1 - spreads**2 - 6 * spreads, 0) ** 3).min(axis=0))
    cases, below, first = np.arange(len(starts)), np.zeros_like(starts), pooled(starts)
    panels = np.full((6, len(levels), len(starts)), np.nan)  # where each level is reached
    while len(cases):
        smooth = (deviations + np.abs(starts - means) / 4).min(axis=0) / 3
        half = np.maximum(np.floor(np.minimum(smooth, 2 * starts / SMALL_COUNTS)), 1)
        middle, last = pooled(starts + half), pooled(starts + 2 * half)
        panel = np.array([starts, half, below, first, middle, last])
        total = _panel_cdf(panel, 2 * half)
        level, case = np.nonzero((below < levels[:, None]) & (levels[:, None] <= total))
        panels[:, level, cases[case]] = panel[:, case]
        starts, below, first = starts + 2 * half, total, last
        if not (left := (below < levels.max()) & (starts < LAST_COUNT)).all():
            cases, starts, below, first = (each[left] for each in (cases, starts, below, first))
            by_network = means, sizes, deviations, log_q, offsets
            means, sizes, deviations, log_q, offsets = (each[:, left] for each in by_network)

    too_few, enough = np.zeros(panels.shape[1:]), 2 * panels[1]
    while (enough - too_few > 1).any():
        tried = np.ceil((too_few + enough) / 2)
        reached = _panel_cdf(panels, tried) >= levels[:, None]
        too_few, enough = np.where(reached, too_few, tried), np.where(reached, tried, enough)
    return panels[0] + enough - 1


def _gamma_log_density(points: Floats, means: Floats, deviations: Floats) -> Floats:
    shapes, excess = (means / deviations) ** 2, points / means - 1
    return shapes * (np.log1p(excess) - excess) + np.log(shapes / points) - _stirling_rest(shapes)


def _stirling_rest(values: Floats) -> Floats:
    """log y! - y log y + y"""
    small, large = np.minimum(values, STIRLING_SIZE), np.maximum(values, STIRLING_SIZE)
    direct = log_factorials(small) - small * np.log(np.maximum(small, 1e-300)) + small
    return np.where(
        values < STIRLING_SIZE, direct, np.log(2 * np.pi * large) / 2 + 1 / (12 * large)
    )


def _panel_cdf(panel: Floats, taken: Floats) -> Floats:
    """The probability of all counts before a panel, and of the first few within it."""
    _, half, below, first, middle, last = panel
    slope, bend = (middle - first) / half, (last - 2 * middle + first) / (2 * half**2)
    return below + taken * (first + (taken - 1) / 2 * (slope + bend * ((2 * taken - 1) / 3 - half)))

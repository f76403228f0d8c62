"""R-hat, effective sample size (ESS) and Monte Carlo error of draws shaped (..., chains, draws).

They follow Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021), "Rank-normalization, folding,
and localization". Each needs eight draws a chain, and is NaN for a quantity that is constant.
"""

import math
from functools import lru_cache
from statistics import NormalDist

import numpy as np

from fbmpy.arrays import Floats

TAIL_PROBABILITY = 0.05
POOLED = (-2, -1)  # the axes of chains and draws


def rank_rhat(draws: Floats) -> Floats:
    """The greater split R-hat of the ranks of the draws and of their distances from the median."""
    halves = split_chains(draws)
    return np.fmax(rhat(normal_scores(halves)), rhat(normal_scores(folded(halves))))


def bulk_ess(draws: Floats) -> Floats:
    return ess(normal_scores(split_chains(draws)))


def tail_ess(draws: Floats) -> Floats:
    """The lesser ESS of the 5% and 95% quantiles."""
    levels = [TAIL_PROBABILITY, 1 - TAIL_PROBABILITY]
    low, high = np.quantile(draws, levels, axis=POOLED, keepdims=True)
    halves = split_chains(draws)
    return np.fmin(ess((halves <= low).astype(float)), ess((halves <= high).astype(float)))


def mean_ess(draws: Floats) -> Floats:
    return ess(split_chains(draws))


def monte_carlo_error(draws: Floats) -> Floats:
    """The standard error of the mean."""
    return draws.std(axis=POOLED, ddof=1) / np.sqrt(mean_ess(draws))


def split_chains(draws: Floats) -> Floats:
    half = draws.shape[-1] // 2
    return np.concatenate([draws[..., :half], draws[..., -half:]], axis=-2)


def folded(draws: Floats) -> Floats:
    """Distances from the median, whose means differ where spreads do."""
    return np.abs(draws - np.median(draws, axis=POOLED, keepdims=True))


@lru_cache(maxsize=4)
def _rank_quantiles(count: int) -> Floats:
    """At every half place. Importing SciPy for these would take a quarter of a small fit's time."""
    levels = (np.arange(2 * count - 1) / 2 + 5 / 8) / (count + 1 / 4)
    return np.array([*map(NormalDist().inv_cdf, levels.tolist())])


def normal_scores(draws: Floats) -> Floats:
    """Replace each draw by the Gaussian quantile of its rank in all chains. Ties share a rank."""
    count = draws.shape[-2] * draws.shape[-1]
    pooled = draws.reshape(-1, count)
    order = pooled.argsort(axis=1)
    ordered = np.take_along_axis(pooled, order, axis=1)
    starts = np.ones(pooled.shape, dtype=bool)
    starts[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    run_starts = np.flatnonzero(starts)
    run_lengths = np.diff(run_starts, append=starts.size)
    twice_places = np.repeat(2 * (run_starts % count) + run_lengths - 1, run_lengths)
    scores = np.empty(pooled.shape)
    np.put_along_axis(
        scores, order, _rank_quantiles(count)[twice_places].reshape(pooled.shape), axis=1
    )
    return scores.reshape(draws.shape)


def rhat(draws: Floats) -> Floats:
    """Gelman and Rubin's ratio, of the chains as they are."""
    length = draws.shape[-1]
    within = draws.var(axis=-1, ddof=1).mean(axis=-1)
    between = draws.mean(axis=-1).var(axis=-1, ddof=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(is_constant(draws), np.nan, np.sqrt(between / within + 1 - 1 / length))


def ess(draws: Floats) -> Floats:
    """The ESS of the chains as they are, by Geyer's initial monotone sequence."""
    chains, length = draws.shape[-2:]
    correlations = _autocorrelations(draws)
    last_pair = max((length - 3) // 2, 0)
    evens = correlations[..., : 2 * last_pair + 1 : 2]
    pairs = evens + correlations[..., 1 : 2 * last_pair + 2 : 2]
    counted = np.logical_and.accumulate(pairs > 0, axis=-1)
    counted[..., -1] = False
    time = 2 * np.where(counted, np.minimum.accumulate(pairs, axis=-1), 0).sum(axis=-1) - 1
    # The next even lag lessens the variance of the estimate for antithetic chains.
    stop = counted.sum(axis=-1, keepdims=True)
    even, pair = (np.take_along_axis(lags, stop, axis=-1)[..., 0] for lags in (evens, pairs))
    time = time + np.where((even > 0) | (pair >= 0), even, 0)
    time = np.maximum(time, 1 / math.log10(chains * length))
    return np.where(is_constant(draws), np.nan, chains * length / time)


def is_constant(draws: Floats) -> np.ndarray:
    return draws.max(axis=POOLED) == draws.min(axis=POOLED)


def _autocorrelations(draws: Floats) -> Floats:
    """At each lag, over all chains; differences between the chains' means count as correlation."""
    chains, length = draws.shape[-2:]
    means = draws.mean(axis=-1)
    size = 1 << (2 * length - 1).bit_length()
    spectra = np.fft.rfft(draws - means[..., None], size)
    power = (spectra.real**2 + spectra.imag**2).mean(axis=-2)
    covariances = np.fft.irfft(power, size)[..., :length] / length
    within = covariances[..., :1] * length / (length - 1)
    total = covariances[..., :1] + (means.var(axis=-1, ddof=1, keepdims=True) if chains > 1 else 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        correlations = 1 - (within - covariances) / total
    correlations[..., 0] = 1
    return correlations

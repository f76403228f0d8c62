"""Tell a drift, and a disagreement between chains, from the scatter that slow mixing explains.

Draws are quantities by chains by draws, and should have light tails, as normal scores do. A
difference counts only if it is both large and far beyond its Monte Carlo error, so that judging
hundreds of quantities raises no false alarm.
"""

import math

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.convergence.diagnostics import ess

EARLY_FRACTIONS = (1 / 2, 1 / 4, 1 / 8, 1 / 16, 1 / 32)
# The length of k standard normals exceeds sqrt(k) + SURPRISE less than once in a million.
SURPRISE = 4.2
NOTABLE_BIAS = 0.1  # of the overall mean, in standard deviations
NOTABLE_SPREAD = 0.25  # of the chains' means, likewise
# A steady trend looks like slow mixing, but sets the first quarter this far from the last half.
TREND_FRACTION, TREND_SHIFT = 1 / 4, 3.0


def drifting_fraction(draws: Floats) -> Floats:
    """For each quantity, how much of the chains' start must go to end its drift: 0 to 1/2."""
    found = np.where(_drifts(draws), 1 / 2, 0.0)
    unsettled = np.flatnonzero(found)
    for fraction in sorted(EARLY_FRACTIONS)[:-1]:
        drifts = _drifts(draws[unsettled, :, math.ceil(fraction * draws.shape[-1]) :])
        found[unsettled[~drifts]] = fraction
        unsettled = unsettled[drifts]
    return found


def _drifts(draws: Floats) -> np.ndarray:
    """Whether some start of the chains is unlike their last half."""
    chains, length = draws.shape[-2:]
    late = draws[..., length // 2 :]
    sd, time = _scatter(late)
    drifts = np.zeros(len(draws), dtype=bool)
    for fraction in EARLY_FRACTIONS:
        early = draws[..., : max(1, round(fraction * length))]
        shifts = early.mean(axis=-1) - late.mean(axis=-1)
        with np.errstate(divide="ignore", invalid="ignore"):
            shift = np.sqrt((shifts**2).mean(axis=-1)) / sd
        error = np.sqrt(np.minimum(time / early.shape[-1], 1) + time / late.shape[-1])
        drifts |= _surprising(shift / error, chains) & (shift * fraction > NOTABLE_BIAS)
        if fraction == TREND_FRACTION:
            drifts |= (shift > TREND_SHIFT) & np.isfinite(error)
    return drifts


def chains_disagree(draws: Floats) -> np.ndarray:
    """For each quantity, whether the chains' means differ by more than each chain's own error."""
    chains, length = draws.shape[-2:]
    if chains == 1:
        return np.zeros(draws.shape[:-2], dtype=bool)
    sd, time = _scatter(draws)
    with np.errstate(divide="ignore", invalid="ignore"):
        spread = draws.mean(axis=-1).std(axis=-1, ddof=1) / sd
    error = np.sqrt(np.nan_to_num(time, nan=1) / length)  # stuck chains have no time
    return _surprising(spread / error, chains - 1) & (spread > NOTABLE_SPREAD)


def _scatter(draws: Floats) -> tuple[Floats, Floats]:
    """The standard deviation within chains, and the autocorrelation time there."""
    moves = draws - draws[..., :1]  # exactly zero in a chain that never moves
    centred = moves - moves.mean(axis=-1, keepdims=True)
    time = draws.shape[-2] * draws.shape[-1] / ess(centred)
    return np.sqrt(centred.var(axis=-1, ddof=1).mean(axis=-1)), np.maximum(time, 1)


def _surprising(rms_score: Floats, freedom: int) -> np.ndarray:
    return rms_score > 1 + SURPRISE / math.sqrt(freedom)

"""The mean, variance and autocorrelations of realisations of a stationary series."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.errors import UserError


@dataclass(frozen=True, eq=False)
class SeriesSummary:
    realisations: int
    points: int
    mean: float
    presumed_mean: float | None
    variance: float
    autocorrelations: Floats | None  # from lag 1; None if the series is constant
    error_from_submeans: float | None  # needs several realisations of one length
    error_from_correlations: float | None  # needs a stated greatest lag


def split_realisations(rows: Iterable[tuple[int, list[float]]]) -> list[Floats]:
    """The first value of each line; blank lines part the realisations."""
    runs = groupby((values for _, values in rows), key=bool)
    realisations = [np.array([values[0] for values in run]) for filled, run in runs if filled]
    if not realisations:
        raise UserError("standard input has no numbers")
    return realisations


@np.errstate(all="ignore")
def summarise(
    realisations: Sequence[Floats], max_lag: int | None, presumed_mean: float | None
) -> SeriesSummary:
    """Pool the realisations' lagged products, about the presumed mean or else their own."""
    lengths = [len(values) for values in realisations]
    count, points = len(lengths), sum(lengths)
    everything = np.concatenate(realisations)
    mean = float(everything[0] + np.mean(everything - everything[0]))  # exact if constant
    centre = mean if presumed_mean is None else presumed_mean
    lags = max(lengths) if max_lag is None else min(max_lag + 1, max(lengths))
    products, pairs = np.zeros(lags), np.zeros(lags)
    for values in realisations:
        reach = min(lags, len(values))
        products[:reach] += _lagged_products(values - centre)[:reach]
        pairs[:reach] += len(values) - np.arange(reach)
    variance = float(products[0] / points)
    submeans = np.array([values.mean() for values in realisations])
    from_submeans = np.sqrt(np.mean((submeans - centre) ** 2) / (count - 1))
    from_correlations = np.sqrt(2 * products.sum() - products[0]) / points
    return SeriesSummary(
        count,
        points,
        mean,
        presumed_mean,
        variance,
        (products / pairs)[1:] / variance if variance else None,
        float(from_submeans) if count > 1 and len(set(lengths)) == 1 else None,
        None if max_lag is None else float(from_correlations),
    )


def _lagged_products(values: Floats) -> Floats:
    """The sum of values[t] * values[t + lag], for each lag from 0."""
    size = 2 ** math.ceil(math.log2(2 * len(values)))
    return np.fft.irfft(np.abs(np.fft.rfft(values, size)) ** 2, size)

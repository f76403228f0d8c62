"""Student's t with unit scale and `alpha` degrees of freedom; Gaussian if those are infinite."""

import math
from functools import cache
from typing import Any

import numpy as np

from fbmpy.arrays import AnyArray, Floats, look_up

MOST_STEPS = 200
LAST_STEP = 0.01  # of the narrowest component's scale; the error left is about its square


def student_normaliser(alpha: float) -> float:
    """Minus the log density at zero."""
    if math.isinf(alpha):
        return math.log(2 * math.pi) / 2
    return math.lgamma(alpha / 2) - math.lgamma((alpha + 1) / 2) + math.log(math.pi * alpha) / 2


def student_misfit(errors: AnyArray, alpha: float, xp: Any = np) -> AnyArray:
    """Minus the log density, less its value at zero."""
    return (errors**2 if math.isinf(alpha) else (alpha + 1) * xp.log1p(errors**2 / alpha)) / 2


class StudentTable:
    """The CDF, interpolated evenly in asinh of the error, so that predictions need no SciPy."""

    REACH, STEPS = 40.0, 1 << 16

    def __init__(self, alpha: float) -> None:
        self.step = 2 * self.REACH / self.STEPS
        self.knots = np.linspace(-self.REACH, self.REACH, self.STEPS + 1)
        middles = self.knots[:-1] + self.step / 2
        density = np.exp(-(student_misfit(np.sinh(middles), alpha) + student_normaliser(alpha)))
        self.rises = density * np.cosh(middles) * self.step
        self.levels = np.concatenate([[0], self.rises.cumsum()]) + (1 - self.rises.sum()) / 2

    def quantile(self, level: float) -> float:
        return math.sinh(np.interp(level, self.levels, self.knots))

    def quantiles(self, levels: Floats) -> Floats:
        return np.sinh(np.interp(levels, self.levels, self.knots))

    def cdf_and_density(self, errors: Floats) -> tuple[Floats, Floats]:
        place = np.clip((np.arcsinh(errors) + self.REACH) / self.step, 0, self.STEPS - 1)
        knot = place.astype(np.intp)
        rise = look_up(knot, self.rises)
        cdf = look_up(knot, self.levels) + (place - knot) * rise
        return cdf, rise / (self.step * np.sqrt(1 + errors * errors))


student_table = cache(StudentTable)


def mixture_quantiles(
    alpha: float, centres: Floats, scales: Floats, shares: Floats, levels: Floats
) -> Floats:
    """Quantiles of mixtures of t distributions; -∞ for a level that is not positive.

    Components are networks by cases, and levels and results are levels by cases. Newton's method
    starts from the t with the mixture's moments, and mostly needs one step. Its bracket starts at
    bounds on the components' own quantiles.
    """
    table, found = student_table(alpha), np.full((len(levels), centres.shape[1]), -np.inf)
    shares = np.broadcast_to(shares, centres.shape)
    mean, narrowest, widest = (shares * centres).sum(axis=0), scales.min(axis=0), scales.max(axis=0)
    width = np.sqrt((shares * (scales**2 + (centres - mean) ** 2 * (1 - 2 / alpha))).sum(axis=0))
    leftmost, rightmost = centres.min(axis=0), centres.max(axis=0)
    for points, wanted in zip(found, np.broadcast_to(levels, found.shape), strict=True):
        errors = table.quantiles(wanted)
        low = leftmost + np.minimum(errors * narrowest, errors * widest)
        high = rightmost + np.maximum(errors * narrowest, errors * widest)
        left = np.flatnonzero(~(wanted <= 0))
        points[left] = np.clip(mean + errors * width, low, high)[left]
        last_gaps = np.full(len(points), np.inf)
        for _ in range(MOST_STEPS):
            if not len(left):
                break
            at, level, own_shares, own_scales = (
                x[..., left] for x in (points, wanted, shares, scales)
            )
            cdf, density = table.cdf_and_density((at - centres[:, left]) / own_scales)
            gaps = np.einsum("nc,nc->c", own_shares, cdf) - level
            step = -gaps / np.einsum("nc,nc->c", own_shares, density / own_scales)
            low[left], high[left] = np.where(gaps < 0, (at, high[left]), (low[left], at))
            inside = (low[left] <= at + step) & (at + step <= high[left])
            trusted = inside & (np.abs(gaps) < last_gaps[left] / 2)
            # Halving in asinh crosses many orders of magnitude as fast as a narrow bracket.
            middle = np.sinh((np.arcsinh(low[left]) + np.arcsinh(high[left])) / 2)
            points[left], last_gaps[left] = np.where(trusted, at + step, middle), np.abs(gaps)
            settled = trusted & (np.abs(step) < LAST_STEP * narrowest[left])
            left = left[~settled & (high[left] - low[left] > 1e-12 * np.abs(at))]
    return found

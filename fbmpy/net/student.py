"""Student's t with unit scale and `alpha` degrees of freedom; Gaussian if those are infinite."""

import math
from functools import cache
from typing import Any

import numpy as np

from fbmpy.arrays import AnyArray, Floats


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

    def cdf_and_density(self, errors: Floats) -> tuple[Floats, Floats]:
        place = np.clip((np.arcsinh(errors) + self.REACH) / self.step, 0, self.STEPS - 1)
        knot = place.astype(np.intp)
        rise = self.rises.take(knot, mode="clip")
        cdf = self.levels.take(knot, mode="clip") + (place - knot) * rise
        return cdf, rise / (self.step * np.sqrt(1 + errors * errors))


student_table = cache(StudentTable)

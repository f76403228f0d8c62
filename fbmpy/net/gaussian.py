"""The standard Gaussian's CDF over an array namespace, accurate far into its tails, without SciPy.

With t = 4 / (4 + |x|), the function Φ(-|x|) exp(x² / 2) / t is smooth on 0 < t ≤ 1, so a polynomial
in 2t - 1 gives it. The kernels use the same one.
"""

import math
from functools import cache, singledispatch
from typing import Any

import numpy as np

from fbmpy.arrays import AnyArray

LOG_ROOT_TAU = math.log(2 * math.pi) / 2
KNEE = 4.0
DEGREES = {"single": 9, "double": 22}


@cache
def tail_polynomial(precision: str = "double") -> tuple[float, ...]:
    """Its coefficients, from highest to lowest."""
    from numpy.polynomial import chebyshev

    def scaled_tail(u: float) -> float:
        t = (u + 1) / 2
        if (x := KNEE / t - KNEE) < 4:
            return math.erfc(x / math.sqrt(2)) / 2 * math.exp(x * x / 2) / t
        rest = x  # Laplace's continued fraction, where the product above would overflow
        for k in range(100, 0, -1):
            rest = x + k / rest
        return math.exp(-LOG_ROOT_TAU) / rest / t

    series = chebyshev.chebinterpolate(np.vectorize(scaled_tail), DEGREES[precision])
    return tuple(chebyshev.cheb2poly(series)[::-1].tolist())


def scaled_tail(x: AnyArray) -> AnyArray:
    """Φ(-x) exp(x² / 2), for x ≥ 0."""
    t = KNEE / (KNEE + x)
    value, u = 0.0, 2 * t - 1
    for coefficient in tail_polynomial():
        value = value * u + coefficient
    return value * t


def log_cdf(x: AnyArray, xp: Any = np) -> AnyArray:
    """For finite x."""
    size = xp.where(x < 0, -x, x)  # the slope of abs at zero would be lost
    log_tail = xp.log(scaled_tail(size)) - x * x / 2
    return xp.where(x < 0, log_tail, xp.log1p(-xp.exp(log_tail)))


@singledispatch  # report/graph has its own
def cdf(x: AnyArray) -> AnyArray:
    tail = scaled_tail(np.abs(x)) * np.exp(-x * x / 2)
    return np.where(x < 0, tail, 1 - tail)


def density(x: AnyArray) -> AnyArray:
    return np.exp(-x * x / 2 - LOG_ROOT_TAU)

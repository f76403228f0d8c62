"""exp, log and their relatives as inline polynomials on vectors: libm would go lane by lane."""

import math

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from fbmpy.engines.native.language import Real, inline
from fbmpy.engines.native.vectors import Vector, bits_to_exponent, exponent_to_bits, select

LOG2 = math.log(2)
_FORMAT = np.finfo(Real)
_BIAS = int(_FORMAT.maxexp) - 1
_MANTISSA_BITS = int(_FORMAT.nmant)
_UNIT_SPACING = 2.0**_MANTISSA_BITS  # from here on the numbers are whole
# Adding this rounds to a whole number n, and leaves the exponent of 2**n in the lowest bits.
_ROUNDER = 1.5 * _UNIT_SPACING + _BIAS
_MANTISSA_MASK = float(np.nextafter(_FORMAT.tiny, Real(0)))
_TINY = float(_FORMAT.tiny)


def _shorten(series: tuple[float, ...], degree: int, *domain: float) -> tuple[float, ...]:
    """The nearly minimax polynomial of lower degree; coefficients go from highest to lowest."""
    fit = Chebyshev.interpolate(Polynomial(series[::-1]), degree, domain=list(domain))
    return tuple(map(float, fit.convert(kind=Polynomial).coef[::-1]))


_EXP2 = tuple(LOG2**n / math.factorial(n) for n in range(13, 0, -1))  # (2**f - 1) / f
_ATANH = tuple(2 / n for n in range(21, 0, -2))  # 2 atanh(s) / s, in s²
_SINGLE = Real is np.float32
if _SINGLE:
    _EXP2, _ATANH = _shorten(_EXP2, 4, -0.5, 0.5), _shorten(_ATANH, 3, 0, 0.0295)

# tanh(x) / x as a ratio of polynomials in x², minimax to 2e-8 up to where tanh rounds to one.
_TANH_RANGE = 8.7
_TANH_ABOVE = (1.39620804e-08, 2.10437611e-05, 0.00352193858, 0.134032145, 1.0)
_TANH_BELOW = (8.02389422e-07, 0.000332875672, 0.025977226, 0.467365384, 1.0)


@inline
def maximum(x: Vector, floor: Vector) -> Vector:
    return select(floor > x, floor, x)  # in this order a NaN in x survives


@inline
def clamp(x: Vector, low: float, high: float) -> Vector:
    x = maximum(x, low)
    return select(high < x, high, x)


@inline
def polynomial(coefficients: tuple[float, ...], x: Vector) -> Vector:
    value = x * coefficients[0] + coefficients[1]
    for place in range(2, len(coefficients)):
        value = value * x + coefficients[place]
    return value


@inline
def _split_exp(x: Vector, factor: float) -> tuple[Vector, Vector]:
    """exp(factor * x) as power + power * rest, where power is a power of two."""
    rounded = x * (factor / LOG2) + _ROUNDER
    fraction = x * (factor / LOG2) - (rounded - _ROUNDER)
    return bits_to_exponent(rounded), fraction * polynomial(_EXP2, fraction)


@inline
def exp_nonpositive(x: Vector) -> Vector:
    power, rest = _split_exp(maximum(x, -_BIAS * LOG2), 1.0)
    return power * rest + power


@inline
def exp(x: Vector) -> Vector:
    power, rest = _split_exp(clamp(x, -_BIAS * LOG2, (_BIAS + 1) * LOG2), 1.0)
    return power * (rest + 1.0)


@inline
def expm1_nonpositive(x: Vector) -> Vector:
    power, rest = _split_exp(maximum(x, -40.0), 1.0)
    return power * rest + (power - 1.0)


@inline
def tanh(x: Vector) -> Vector:
    if _SINGLE:  # two short chains of operations in place of a long one
        x = clamp(x, -_TANH_RANGE, _TANH_RANGE)
        return x * polynomial(_TANH_ABOVE, x * x) / polynomial(_TANH_BELOW, x * x)
    power, rest = _split_exp(clamp(x, -20.0, 20.0), 2.0)
    expm1 = power * rest + (power - 1.0)
    return expm1 / (expm1 + 2.0)


@inline
def logistic(x: Vector) -> Vector:
    return 1.0 / (1.0 + exp(-x))


@inline
def _log_ratio(s: Vector) -> Vector:
    """log((1 + s) / (1 - s)), for a ratio within a factor √2 of one."""
    return s * polynomial(_ATANH, s * s)


@inline
def log(x: Vector) -> Vector:
    """e log 2 + log m, where x = 2^e m and m lies between 1 / √2 and √2."""
    subnormal = x < _TINY
    normal = select(subnormal, x * _UNIT_SPACING, x)
    exponent = (exponent_to_bits(normal) | _UNIT_SPACING) - (_UNIT_SPACING + _BIAS)
    exponent = select(subnormal, exponent - _MANTISSA_BITS, exponent)
    mantissa = (normal & _MANTISSA_MASK) | 1.0
    large = mantissa > math.sqrt(2)
    centre = select(large, 2.0, 1.0)
    value = select(large, exponent + 1.0, exponent) * LOG2
    value += _log_ratio((mantissa - centre) / (mantissa + centre))
    value = select(x < math.inf, value, x)
    return select(x > 0.0, value, select(x == 0.0, -math.inf, math.nan))


@inline
def log1p_fraction(x: Vector) -> Vector:
    """log(1 + x) for x from 0 to 1, without the rounding of 1 + x."""
    large = x > math.sqrt(2) - 1
    s = select(large, x - 1.0, x) / (x + select(large, 3.0, 2.0))
    return _log_ratio(s) + select(large, LOG2, 0.0)


@inline
def softplus(x: Vector) -> Vector:
    return maximum(x, 0.0) + log1p_fraction(exp_nonpositive(-abs(x)))

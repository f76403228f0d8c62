"""The functions of a formula. Like C's, they give NaN or an infinity where Python's raise."""

import math
from collections.abc import Callable


def _as_in_c(function: Callable[[float], float], odd: bool = False) -> Callable[[float], float]:
    """An `odd` function overflows with the sign of its argument."""

    def value(x: float) -> float:
        try:
            return function(x)
        except OverflowError:
            return math.copysign(math.inf, x if odd else 1)
        except ValueError:
            return math.nan

    return value


exp = _as_in_c(math.exp)


def log(x: float) -> float:
    return math.log(x) if x > 0 else -math.inf if x == 0 else math.nan


def log_gamma(x: float) -> float:
    return math.inf if x <= 0 and x.is_integer() else _as_in_c(math.lgamma)(x)


def divide(x: float, y: float) -> float:
    return x / y if y else x * math.copysign(math.inf, y)


def power(x: float, exponent: int) -> float:
    return _as_in_c(lambda base: base**exponent, odd=exponent % 2 == 1)(x)


def _normal(x: float, mean: float, variance: float) -> float:
    return log(2 * math.pi * variance) / 2 + divide(power(x - mean, 2), 2 * variance)


def _exp_gamma(x: float, shape: float, rate: float) -> float:
    return -shape * log(rate) + log_gamma(shape) + exp(x) * rate - shape * x


def log_sum_exp(*values: float) -> float:
    top = max(values)
    return top if math.isinf(top) else top + log(sum(exp(value - top) for value in values))


UNIVARIATE: dict[str, Callable[[float], float]] = {
    "Sin": _as_in_c(math.sin),
    "Cos": _as_in_c(math.cos),
    "Tan": _as_in_c(math.tan),
    "Sinh": _as_in_c(math.sinh, odd=True),
    "Cosh": _as_in_c(math.cosh),
    "Tanh": math.tanh,
    "Log": log,
    "Exp": exp,
    "Sqrt": _as_in_c(math.sqrt),
    "LGamma": log_gamma,
    "Abs": abs,
    "Frac": lambda x: x % 1,
    "Sign": lambda x: float((x > 0) - (x < 0)),
    "Theta": lambda x: float(x >= 0),
    "Delta": lambda x: float(x == 0),
}

# Minus the log density of the first argument, and how many arguments there are.
DENSITIES: dict[str, tuple[Callable[..., float], int]] = {
    "Normal": (_normal, 3),
    "Gaussian": (_normal, 3),
    "ExpGamma": (_exp_gamma, 3),
    "ExpGamma2": (lambda x, alpha, mean: _exp_gamma(x, alpha / 2, divide(alpha / 2, mean)), 3),
    "Bernoulli": (lambda x, p: -log(p if x else 1 - p), 2),
}

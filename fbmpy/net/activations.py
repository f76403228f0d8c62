"""The hidden units' activation functions, with all that plain array code needs of each."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fbmpy.arrays import AnyArray, Floats


class Bounds(NamedTuple):
    """For step scales, a unit's typical square is `at_zero + squared_slope * (its input's)`."""

    at_zero: float = 0.0
    squared_slope: float = 1.0  # the greatest, which also carries curvatures backward
    floor: float = 0.0  # this and the next limit the typical square
    ceiling: float = math.inf


class Activation(NamedTuple):
    value: Callable[[AnyArray, Any], AnyArray]  # over an array namespace `xp`
    derivatives: Callable[[Floats], tuple[Floats, Floats]]  # first and second, from the value
    bounds: Bounds


def softplus(x: AnyArray, xp: Any = np) -> AnyArray:
    return xp.logaddexp(x, 0.0)


def logistic(x: AnyArray, xp: Any = np) -> AnyArray:
    return xp.exp(-softplus(-x, xp))


def softmax(logs: Floats) -> Floats:
    """Of each row."""
    values = np.exp(logs - logs.max(axis=1, keepdims=True))
    return values / values.sum(axis=1, keepdims=True)


def _softplus_derivatives(y: Floats) -> tuple[Floats, Floats]:
    slope = -np.expm1(-y)
    return slope, slope * np.exp(-y)


ACTIVATIONS = {
    "identity": Activation(
        value=lambda x, xp: x,
        derivatives=lambda y: (np.ones_like(y), np.zeros_like(y)),
        bounds=Bounds(),
    ),
    "tanh": Activation(
        value=lambda x, xp: xp.tanh(x),
        derivatives=lambda y: (1 - y * y, -2 * y * (1 - y * y)),
        bounds=Bounds(ceiling=1),
    ),
    "logistic": Activation(
        value=logistic,
        derivatives=lambda y: (y * (1 - y), y * (1 - y) * (1 - 2 * y)),
        bounds=Bounds(at_zero=1 / 4, squared_slope=1 / 16, ceiling=1),
    ),
    "softplus": Activation(
        value=softplus,
        derivatives=_softplus_derivatives,
        bounds=Bounds(floor=math.log(2) ** 2),
    ),
    "softplus0": Activation(
        value=lambda x, xp: softplus(x, xp) - math.log(2),
        derivatives=lambda y: _softplus_derivatives(y + math.log(2)),
        bounds=Bounds(),
    ),
}

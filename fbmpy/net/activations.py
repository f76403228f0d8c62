"""The hidden units' activation functions, over an array namespace `xp`."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from fbmpy.arrays import AnyArray


def softplus(x: AnyArray, xp: Any = np) -> AnyArray:
    return xp.logaddexp(x, 0.0)


def logistic(x: AnyArray, xp: Any = np) -> AnyArray:
    return xp.exp(-softplus(-x, xp))


ACTIVATIONS: dict[str, Callable[[AnyArray, Any], AnyArray]] = {
    "identity": lambda x, xp: x,
    "tanh": lambda x, xp: xp.tanh(x),
    "logistic": logistic,
    "softplus": softplus,
    "softplus0": lambda x, xp: softplus(x, xp) - math.log(2),
}

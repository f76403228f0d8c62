"""Type names for arrays."""

from functools import singledispatch
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.int64]
AnyArray = Any  # from NumPy or JAX, in code that takes an array namespace


@singledispatch
def look_up(places: AnyArray, table: np.ndarray, axis: int = 0) -> AnyArray:
    """As `take`, which the places could not override; report/graph does."""
    return table.take(places, axis, mode="clip")

"""Type names for arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.int64]
AnyArray = Any  # from NumPy or JAX, in code that takes an array namespace

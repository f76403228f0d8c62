"""Sizes and arrays that suit vectors and cache lines."""

import math
from typing import Any

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.engines.native.structs import address

CACHE_LINE = 64  # bytes


def round_up(count: int, unit: int) -> int:
    return -(-count // unit) * unit


def aligned_zeros(real: Any, *shape: int) -> Floats:
    """An array that starts on a cache line."""
    size = math.prod(shape) * np.dtype(real).itemsize
    memory = np.zeros(size + CACHE_LINE, dtype=np.uint8)
    start = -address(memory) % CACHE_LINE
    return memory[start : start + size].view(real).reshape(shape)

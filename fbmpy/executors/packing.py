"""Rows travel between processes by column, since pickling a small array costs microseconds."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np

from fbmpy.rows import Row

Packed = list[tuple[tuple[str, ...], list[Sequence[Any] | np.ndarray]]]


def pack_rows(rows: list[Row]) -> Packed:
    return [
        (names, [_packed(values) for values in zip(*map(dict.values, alike), strict=True)])
        for names, alike in groupby(rows, key=tuple)
    ]


def unpack_rows(packed: Packed) -> list[Row]:
    """The same rows, with the same types and shapes."""
    return [
        dict(zip(names, values, strict=True))
        for names, columns in packed
        for values in zip(*columns, strict=True)
    ]


def _packed(values: Sequence[Any]) -> Sequence[Any] | np.ndarray:
    """One array if the values are NumPy's and alike, and otherwise the values themselves."""
    first = values[0]
    if isinstance(first, np.ndarray | np.number) and len(set(map(type, values))) == 1:
        if isinstance(first, np.number):
            return np.array(values)
        if first.ndim and len({(value.dtype, value.shape) for value in values}) == 1:
            return np.array(values)
    return values

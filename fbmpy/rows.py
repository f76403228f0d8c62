"""A row is one iteration: what samplers make, executors carry and the log stores."""

from collections.abc import Mapping
from typing import Any

import numpy as np

Row = dict[str, Any]  # a number or an array under each name

ROW_OVERHEAD_BYTES = 1024  # of a row's dictionary and its small values


def copy_row(row: Mapping[str, Any]) -> Row:
    """A row that stays as it is when its maker goes on to change the arrays."""
    copy, array = dict(row), np.ndarray
    for name, value in row.items():
        if type(value) is array:
            copy[name] = value.copy()
    return copy


def memory_of(row: Row) -> int:
    """Roughly the bytes that a row takes in memory."""
    return ROW_OVERHEAD_BYTES + sum(getattr(value, "nbytes", 0) for value in row.values())

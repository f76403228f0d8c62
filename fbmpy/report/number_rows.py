"""Rows of numbers as text, a block at a time."""

from collections.abc import Iterator

from fbmpy.arrays import Floats

BLOCK_VALUES = 1 << 16


def number_rows(row_format: str, values: Floats) -> Iterator[str]:
    """Apply a %-format, which has a field for each column, to every row."""
    size = max(1, BLOCK_VALUES // max(1, values.shape[1]))
    for start in range(0, len(values), size):
        block = values[start : start + size]
        yield (row_format + "\n") * len(block) % tuple(block.ravel().tolist())

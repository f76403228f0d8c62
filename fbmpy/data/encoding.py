"""Turning rows into a network's inputs and targets, as a table specification says."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.data.new_rows import NewRows, frame_values
from fbmpy.data.table import Chunk, Table
from fbmpy.spec.table import Column, TableSpec


def encode_values(column: Column, values: Floats) -> Floats:
    """Rows by inputs, from numbers or from places in the categories; NaN is a gap."""
    gaps, encoded = np.isnan(values)[:, None], values[:, None]
    if column.categories:
        encoded = encoded == np.arange(len(column.categories))[-len(column.indicated) :]
    encoded = np.where(gaps, column.fills, encoded)
    return np.hstack([encoded, gaps]) if column.marks_gaps else encoded


def encode_frame(spec: TableSpec, frame: Mapping[str, Any]) -> Floats:
    """Inputs from named columns in memory, such as a dict of lists or a data frame."""
    return np.hstack([*map(encode_values, spec.columns, frame_values(spec, frame))])


class TableEncoder:
    """Encodes the chunks of a table, whose columns may be in any order and among others."""

    def __init__(self, spec: TableSpec, table: Table, allow_unseen: bool = False) -> None:
        self._spec, self._rows = spec, NewRows(spec, table, allow_unseen)
        self.filled_gaps: Counter[str] = Counter()  # in columns that had none in training

    def inputs(self, chunk: Chunk) -> Floats:
        blocks = []
        for column, values in zip(self._spec.columns, self._rows.inputs(chunk), strict=True):
            if not column.marks_gaps and (gaps := int(np.isnan(values).sum())):
                self.filled_gaps[column.name] += gaps
            blocks.append(encode_values(column, values))
        return np.hstack(blocks)

    def targets(self, chunk: Chunk) -> Floats:
        """One column, with NaN where the target is missing."""
        return self._rows.target(chunk)[:, None]

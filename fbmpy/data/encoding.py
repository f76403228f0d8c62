"""Turning rows into a network's inputs and targets, as a table specification says."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.cases import Cases
from fbmpy.data.calendar import date_inputs, date_text
from fbmpy.data.new_rows import NewRows
from fbmpy.data.notes import shown
from fbmpy.data.table import Chunk, Table
from fbmpy.spec.table import Column, TableSpec

FAR = 0.5  # beyond a column's values in training, as a share of their range


@dataclass
class FarValues:
    line: int  # of the first
    value: float
    count: int = 0


def encode_values(column: Column, values: Floats) -> Floats:
    """Rows by inputs, from numbers or from places in the categories; NaN is a gap."""
    gaps, encoded = (np.isnan(values) | np.isin(values, column.wild))[:, None], values[:, None]
    if column.cycles:
        encoded = date_inputs(values, column.cycles)
    if column.categories:
        encoded = encoded == np.arange(len(column.categories))[-len(column.indicated) :]
    encoded = np.where(gaps, column.fills, encoded)
    return np.hstack([encoded, gaps]) if column.marks_gaps else encoded


class TableEncoder:
    """Encodes the chunks of a table, whose columns may be in any order and among others."""

    def __init__(self, spec: TableSpec, table: Table, allow_unseen: bool = False) -> None:
        self._spec, self._rows = spec, NewRows(spec, table, allow_unseen)
        self.filled_gaps: Counter[str] = Counter()  # in columns that had none in training
        self.far_values: dict[Column, FarValues] = {}

    def inputs(self, chunk: Chunk) -> Floats:
        blocks = []
        for column, values in zip(self._spec.columns, self._rows.inputs(chunk), strict=True):
            if not column.marks_gaps and (gaps := int(np.isnan(values).sum())):
                self.filled_gaps[column.name] += gaps
            if len(far := far_rows(column, values)):
                first = FarValues(int(chunk.lines[far[0]]), float(values[far[0]]))
                self.far_values.setdefault(column, first).count += len(far)
            blocks.append(encode_values(column, values))
        return np.hstack(blocks)

    def cases(self, chunk: Chunk, with_targets: bool) -> Cases:
        """A target is NaN where it is missing, or its row has no weight or no exposure."""
        targets = self._rows.target(chunk) if with_targets else None
        return self._rows.marks(chunk, targets).cases(self.inputs(chunk), targets)


@np.errstate(over="ignore")
def far_rows(column: Column, values: Floats) -> np.ndarray:
    if not column.extent:
        return np.empty(0, int)
    least, greatest = column.extent
    is_far = np.maximum(least - values, values - greatest) > FAR * (greatest - least)
    return np.flatnonzero(is_far & ~np.isin(values, column.wild))


def far_caveat(column: Column, count: int, first_place: str, first_value: float) -> str:
    as_text = date_text if column.date else "{:g}".format
    value, least, greatest = map(as_text, (first_value, *column.extent))
    return (
        f"{shown(column.name)} is far outside its training values ({least} to {greatest}) in "
        f"{count:,} row(s), first at {first_place} ({value}); those predictions are extrapolations"
    )

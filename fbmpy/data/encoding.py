"""Turning rows into a network's inputs and targets, as a table specification says."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.data.columns import category_key
from fbmpy.data.numbers import MISSING, BadCell, NumberReader
from fbmpy.data.table import Chunk, Table
from fbmpy.errors import UserError, suggestion
from fbmpy.spec.table import Column, TableSpec

SHOWN_CATEGORIES = 8


def encode_values(column: Column, values: Floats) -> Floats:
    """Rows by inputs, from numbers or from places in the categories; NaN is a gap."""
    gaps, encoded = np.isnan(values)[:, None], values[:, None]
    if column.categories:
        encoded = encoded == np.arange(len(column.categories))[-len(column.indicated) :]
    encoded = np.where(gaps, column.fills, encoded)
    return np.hstack([encoded, gaps]) if column.marks_gaps else encoded


def encode_frame(spec: TableSpec, frame: Mapping[str, Any]) -> Floats:
    """Inputs from named columns in memory, such as a dict of lists or a data frame."""
    blocks = []
    for column in spec.columns:
        if column.name not in frame:
            hint = suggestion(column.name, map(str, frame))
            raise UserError(f"the data have no column '{column.name}'{hint}")

        def refuse(row: int, problem: str, name: str = column.name) -> UserError:
            return UserError(f"row {row}, column '{name}': {problem}")

        cells = ["" if cell is None else str(cell) for cell in frame[column.name]]
        if column.categories:
            values = _places(cells, column.categories, spec.match_case, refuse)
        else:
            values = _numbers(cells, refuse)
        blocks.append(encode_values(column, values))
    if len(set(map(len, blocks))) > 1:
        raise UserError("the data's columns differ in length")
    return np.hstack(blocks)


class TableEncoder:
    """Encodes the chunks of a table, whose columns may be in any order and among others."""

    def __init__(self, spec: TableSpec, table: Table, allow_unseen: bool = False) -> None:
        self._spec, self._table, self._allow_unseen = spec, table, allow_unseen
        self.positions = [table.column(column.name) for column in spec.columns]
        self.filled_gaps: Counter[str] = Counter()  # in columns that had none in training

    def inputs(self, chunk: Chunk) -> Floats:
        blocks = []
        for column, position in zip(self._spec.columns, self.positions, strict=True):
            values = self._values(chunk, position, column.categories, self._allow_unseen)
            if not column.marks_gaps and (gaps := int(np.isnan(values).sum())):
                self.filled_gaps[column.name] += gaps
            blocks.append(encode_values(column, values))
        return np.hstack(blocks)

    def targets(self, chunk: Chunk) -> Floats:
        """One column, with NaN where the target is missing."""
        position = self._table.column(self._spec.target)
        return self._values(chunk, position, self._spec.labels, False)[:, None]

    def _values(
        self, chunk: Chunk, position: int, categories: Sequence[str], allow_unseen: bool
    ) -> Floats:
        if not categories:
            return chunk.numbers([position])[:, 0]
        hint = "; --allow-unseen takes it as missing" * (position in self.positions)

        def refuse(row: int, problem: str) -> UserError:
            return chunk.error(row, position, problem + hint)

        cells = chunk.text(position)
        return _places(cells, categories, self._spec.match_case, None if allow_unseen else refuse)


Refusal = Callable[[int, str], UserError]


def _places(
    cells: Sequence[str], categories: Sequence[str], match_case: bool, refuse: Refusal | None
) -> Floats:
    places = {category_key(name, match_case): place for place, name in enumerate(categories)}
    known = {}
    for cell in dict.fromkeys(cells):
        key = category_key(cell, match_case)
        if refuse and key is not None and key not in places:
            listed = ", ".join(categories[:SHOWN_CATEGORIES])
            listed += ", ..." * (len(categories) > SHOWN_CATEGORIES)
            problem = f"'{cell[:40]}' is a category that was not seen in training ({listed})"
            raise refuse(cells.index(cell), problem)
        known[cell] = places.get(key, math.nan)
    return np.array([known[cell] for cell in cells], float)


def _numbers(cells: Sequence[str], refuse: Refusal) -> Floats:
    try:
        return NumberReader((), ".").convert(cells, MISSING)
    except BadCell as bad:
        raise refuse(bad.position, bad.problem) from None

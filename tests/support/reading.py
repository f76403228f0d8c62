"""Reading named tables in tests, without any encoding or fit."""

from dataclasses import dataclass

import numpy as np

from fbmpy.data.columns import read_columns
from fbmpy.data.table import open_table
from fbmpy.spec.table import Reading


@dataclass
class Read:
    columns: dict  # by name: numbers or labels, and None for a gap
    lines: list
    notes: str
    dates: list  # the names of those columns

    def __getitem__(self, name):
        return self.columns[name]


def read_table(path, target="y", categorical=(), numeric=(), task="regression", **options):
    with open_table(str(path), [target], Reading(**options)) as table:
        position = table.column(target)
        inputs = [column for column in range(table.width) if column != position]
        declared = ([*map(table.column, names)] for names in (categorical, numeric))
        first, others = read_columns(table, position, inputs, *declared, task=task)
        notes = "\n".join(table.notes.take())
    columns = {raw.name: _cells(raw) for raw in [*others, first]}
    return Read(columns, first.lines.tolist(), notes, [raw.name for raw in others if raw.date])


def _cells(raw):
    values = [None if np.isnan(value) else value for value in raw.values.tolist()]
    if raw.categories is None:
        return values
    return [None if value is None else raw.categories[int(value)] for value in values]


def shorten_stretches(monkeypatch, characters=256):
    """Makes short files go the way of long ones, through Arrow."""
    monkeypatch.setattr("fbmpy.data.delimited.STRETCH_CHARACTERS", characters)
    monkeypatch.setattr("fbmpy.data.fbm_files._ARROW_CHARACTERS", 1)
    monkeypatch.setattr("fbmpy.data.text.BLOCK_BYTES", characters)


def column_text(cells, separator=",", target="0.5"):
    """A table whose column x has these cells, as they are, beside a target."""
    return "".join(f"{x}{separator}{y}\n" for x, y in [("x", "y"), *((x, target) for x in cells)])

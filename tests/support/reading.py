"""Reading named tables in tests, without any encoding or fit."""

from dataclasses import dataclass

import numpy as np

from fbmpy.data.columns.date import Date
from fbmpy.data.files.table import open_table
from fbmpy.data.table_spec import TableSpec
from fbmpy.data.targets.classes import Classes
from fbmpy.data.targets.quantity import Quantity
from fbmpy.data.training.reading import Request, read_rows, read_training_set
from fbmpy.spec.reading import Reading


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
        rows, _ = read_rows(table, Request(target, task, (), categorical, numeric))
        notes = "\n".join(table.notes.take())
    (first,), dates = rows.outcomes.values(), [raw.name for raw in rows.inputs if raw.kind is Date]
    columns = {raw.name: _cells(raw) for raw in [*rows.inputs, first]}
    return Read(columns, first.lines.tolist(), notes, dates)


def read_training(path, target="y", task=None, **options):
    return read_training_set(str(path), Request(target, task, **options))


def table_spec(columns, target="y", labels=()):
    return TableSpec(tuple(columns), (Classes(target, labels) if labels else Quantity(target),))


def _cells(raw):
    values = [None if np.isnan(value) else value for value in raw.values.tolist()]
    if raw.categories is None:
        return values
    return [None if value is None else raw.categories[int(value)] for value in values]


def shorten_stretches(monkeypatch, characters=256):
    """Makes short files go the way of long ones, through Arrow."""
    monkeypatch.setattr("fbmpy.data.files.delimited.STRETCH_CHARACTERS", characters)
    monkeypatch.setattr("fbmpy.data.fbm.files._ARROW_CHARACTERS", 1)
    monkeypatch.setattr("fbmpy.data.files.text.BLOCK_BYTES", characters)


def column_text(cells, separator=",", target="0.5"):
    """A table whose column x has these cells, as they are, beside a target."""
    return "".join(f"{x}{separator}{y}\n" for x, y in [("x", "y"), *((x, target) for x in cells)])

"""The rows that an experiment may try: each column's range or its labels, and rows as text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.data.columns import Column
from fbmpy.data.columns.label import UNSEEN, Label
from fbmpy.data.columns.number import Number
from fbmpy.data.files.cells import BadCell, Cells
from fbmpy.data.files.table import Setting
from fbmpy.data.new_rows import column_reader
from fbmpy.data.table_spec import TableSpec
from fbmpy.errors import UserError, listing

DIGITS = 4  # of a number, beside its range


@dataclass(frozen=True, eq=False)
class Span:
    """A column's values: some choices, or else those from `low` to `high` in whole steps."""

    choices: Floats | None = None
    low: float = 0.0
    high: float = 0.0
    digits: int = 0  # after the point

    def at(self, levels: Floats) -> Floats:
        if self.choices is not None:
            return self.choices[
                np.minimum(levels * len(self.choices), len(self.choices) - 1).astype(int)
            ]
        half = 0.5 * 10.0**-self.digits  # so that the ends are as likely as the rest
        values = self.low - half + levels * (self.high - self.low + 2 * half)
        return np.clip(values.round(self.digits), self.low, self.high) + 0.0

    def levels(self, values: Floats) -> Floats:
        """Of the nearest values that it has."""
        if self.choices is not None:
            places = np.abs(np.nan_to_num(values[:, None] - self.choices)).argmin(axis=1)
            return (places + 0.5) / len(self.choices)
        return np.nan_to_num((values - self.low) / (self.high - self.low or 1), nan=0.5).clip(0, 1)


def spans(
    table: TableSpec, ranges: Mapping[str, str], fixed: Mapping[str, str], log: str
) -> list[Span]:
    """By column. A range is LOW:HIGH, or LOW..HIGH where those have colons; or a list of values."""
    found = [*map(_as_trained, table.columns)]
    for name, text in ranges.items():
        column = table.columns[place := table.column_place(name, log)]
        if isinstance(column, Label) or not (mark := ".." if ".." in text else ":" * (":" in text)):
            found[place] = Span(_read(table, column, text.split(",")))
            continue
        if (
            len(ends := text.split(mark)) != 2
            or np.isnan(values := _read(table, column, ends)).any()
        ):
            raise UserError(f"the range '{text}' of '{column.name}' is not LOW:HIGH")
        if values[0] > values[1]:
            raise UserError(f"the range '{text}' of '{column.name}' is empty")
        is_whole = found[place].digits == 0 and not (values % 1).any() and "." not in "".join(ends)
        found[place] = _between(values[0], values[1], is_whole)
    for name, text in fixed.items():
        place = table.column_place(name, log)
        found[place] = Span(_read(table, table.columns[place], [text]))
    return found


def _as_trained(column: Column) -> Span:
    if isinstance(column, Label):
        return Span(column.shown.astype(float) if len(column.shown) else np.full(1, np.nan))
    assert isinstance(column, Number)
    known = np.array([*column.extent, *column.quantiles] or column.fills[:1])
    return _between(known.min(), known.max(), is_whole=not (known % 1).any())


def _between(low: float, high: float, is_whole: bool) -> Span:
    digits = DIGITS - 1 - int(np.floor(np.log10(high - low or 1)))
    return Span(None, float(low), float(high), 0 if is_whole else max(digits, 1))


def _read(table: TableSpec, column: Column, texts: Sequence[str]) -> Floats:
    try:
        values = column_reader(table, column, Setting(), is_input=True)(
            Cells([*map(str.strip, texts)])
        )
    except BadCell as bad:
        raise UserError(f"for '{column.name}', {bad.problem}") from None
    if isinstance(column, Label) and (values == UNSEEN).any():
        unseen = texts[int(np.argmax(values == UNSEEN))]
        raise UserError(
            f"'{column.name}' has no label '{unseen}', only {listing(column.categories)}"
        )
    return values


def as_written(table: TableSpec, column: Column, values: Floats) -> list[str]:
    """So that they can be pasted into the training table."""
    unit = table.reading.spelling_of(column.name).unit if table.reading else ""
    return ["" if np.isnan(each) else column.cell(each, unit) for each in values.tolist()]

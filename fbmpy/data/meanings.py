"""Reading one column's cells as the numbers, dates or labels that they mean."""

import math
import re
import unicodedata
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import lru_cache
from itertools import chain

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.data import dates, numbers
from fbmpy.data.cells import LITERAL, MISSING, UNSAVED, BadCell, Cells, is_missing, sample_of
from fbmpy.data.notes import Notes, shown
from fbmpy.data.table import Chunk, Table
from fbmpy.spec.table import Reading, Spelling

SHOWN_CATEGORIES = 8
AS_WRITTEN = "either"  # as a decimal mark: 1.050 is 1.05, and so is 1,050 between semicolons
PLAIN_NUMBER = re.compile(r"[-+]?\d{1,20}([.,](\d{0,2}|\d{4,20}|\d{1,20}[eE][-+]\d\d))?", re.ASCII)


@dataclass
class Setting:
    """What lies around a column. A `Table` has these too; this serves for data in memory."""

    options: Reading = field(default_factory=Reading)
    notes: Notes = field(default_factory=lambda: Notes("the data"))
    separator: str = ""
    mark: str = ""  # the decimal mark of most columns
    sample: Sequence[str] = ()


@contextmanager
def placed(chunks: Sequence[Chunk], column: int, advice: str = "") -> Iterator[list[Cells]]:
    """The column's cells; a bad one becomes an error that names its line."""
    try:
        yield [chunk.columns[column] for chunk in chunks]
    except BadCell as bad:
        chunk = next(each for each in chunks if bad.cell in each.columns[column].coded[0])
        row = chunk.columns[column].texts().index(bad.cell)
        problem = bad.problem + advice * ("; " not in bad.problem)
        raise chunk.error(row, column, problem) from None


def refuse_unsaved(cells: Collection[str]) -> None:
    if cell := next((cell for cell in cells if cell.startswith(UNSAVED)), None):
        raise BadCell(
            cell,
            f"the formula in cell {cell.removeprefix(UNSAVED)} has no saved value; "
            "open the workbook in a spreadsheet and save it from there",
        )


class ValueReader:
    """Holds a column of numbers or dates to one spelling. `learnt` is how training spelled it."""

    def __init__(self, name: str, setting: Table | Setting, learnt: Spelling | None = None) -> None:
        self.spelling = Spelling(name)
        self._setting, self._learnt = setting, learnt
        self._units: dict[str, str] = {}  # with an example of each

    def numbers(
        self, parts: Sequence[Cells], may_miss: Callable[[str], bool] = is_missing
    ) -> Floats:
        """Finite numbers, and NaN for the cells that may be missing."""
        if not self.spelling.decimal and any(cells.contains("[.,．]") for cells in parts):
            self.spelling = replace(self.spelling, decimal=self._mark(parts))
        mark, found = self.spelling.decimal or ".", []
        for cells in parts:
            values, units = numbers.converted(cells, mark)
            if units is not None:
                texts, codes = cells.coded
                for code in np.unique(codes[~np.isfinite(values)]).tolist():
                    if not may_miss(texts[code]):
                        refuse_unsaved([texts[code]])
                        raise BadCell(texts[code], numbers.number_fault(texts[code], mark))
            elif "" not in self._units and values.any():
                units = {"": cells.texts()[int((values != 0).argmax())]}
            self._check_units(units or {})
            found.append(values)
        return np.concatenate(found)

    def _mark(self, parts: Sequence[Cells]) -> str:
        setting, learnt = self._setting, self._learnt
        first = next(cells for cells in parts if cells.contains("[.,．]"))
        if mark := numbers.evident_mark(type(first)(first.raw[:20]).coded[0]):
            return mark
        sample = [*sample_of([first, *parts])]
        cell, sign = numbers.doubtful_cell(sample)
        if (mark := numbers.evident_mark(sample)) or not sign:
            return mark
        if setting.options.decimal:
            return setting.options.decimal
        if learnt and learnt.decimal in (".", ","):
            return learnt.decimal
        if learnt and learnt.decimal == AS_WRITTEN and (sign == "." or setting.separator == ";"):
            return sign
        mark = numbers.settle_mark(sample, setting.separator, setting.mark)
        if mark != sign or (setting.separator == ";" and not setting.mark):
            meaning = "decimals" if mark == sign else "thousands"
            self._note(f"the '{sign}' in {shown(cell)} marks {meaning}; --decimal overrules that")
        return mark

    def _check_units(self, units: dict[str, str]) -> None:
        """Only a currency's sign may be left out of some cells."""
        for unit, cell in units.items():
            if self._units.setdefault(unit, cell) is not cell:
                continue
            named = {each: text for each, text in self._units.items() if each}
            last = [*named.values(), cell][len(named) - 1 if named else 0]
            is_money = numbers.is_number(last) and "%" not in named
            if len(named) > 1 or (len(self._units) > 1 and not is_money):
                other = next(text for text in self._units.values() if text != last)
                raise BadCell(
                    last, f"{shown(last)} is not a number in the same unit as {shown(other)}"
                )
            trained = self._learnt.unit if self._learnt else unit
            if unit and trained not in ("", unit):
                raise BadCell(
                    cell, f"{shown(cell)} is not in '{trained}', as training's numbers were"
                )
            if unit:
                self.spelling = replace(self.spelling, unit=unit)
                value = numbers.converted(Cells([cell]), self.spelling.decimal or ".")[0][0]
                self._note(f"{shown(cell)} is read as {value:.15g}")
            elif trained == "%":
                self._note(f"training had percentages, so {shown(cell)} is taken as a share of 1")

    def dates(self, parts: Sequence[Cells]) -> Floats:
        """Days since 1970, and NaN for gaps."""
        texts = [*chain.from_iterable(cells.coded[0] for cells in parts)]
        filled = np.array([len(text) > 5 or not is_missing(text) for text in texts])
        cells, days = np.array(texts, object)[filled].tolist(), np.full(len(texts), math.nan)
        days[filled] = self._days(cells)
        for place in np.flatnonzero(filled & np.isnan(days)):
            if not (self._learnt and re.fullmatch(r"\d{5}(\.\d*)?", cell := texts[place])):
                refuse_unsaved([texts[place]])
                order = f" in the order {self.spelling.date_order}" * bool(self.spelling.date_order)
                raise BadCell(texts[place], f"{shown(texts[place])} is not a date or time{order}")
            days[place] = float(cell) - dates.SERIAL_OF_1970
            self._note("numbers are read as a spreadsheet's serial dates")
        starts = np.cumsum([0, *(len(each.coded[0]) for each in parts)])
        return np.concatenate(
            [days[n + each.coded[1]] for n, each in zip(starts, parts, strict=False)]
        )

    def _days(self, cells: list[str]) -> Floats:
        if order := self.spelling.date_order or self._setting.options.date_order:
            self.spelling = replace(self.spelling, date_order=order)
            return dates.days_of(cells, order)
        readings, learnt = dates.possible_orders(cells), self._learnt and self._learnt.date_order
        order, days = next(iter(readings.items()))
        if (
            learnt
            and np.isfinite(same := dates.days_of(cells, learnt)).sum() >= np.isfinite(days).sum()
        ):
            order, days = learnt, same
        elif len(readings) > 1:
            usual = [*dates.possible_orders([*{*self._setting.sample}])]
            if len(usual) > 1 or usual[0] not in readings:
                raise dates.order_doubt(cells, readings)
            order, days = usual[0], readings[usual[0]]
        elif (
            order
            and np.array_equal(days, dates.days_of(cells, "mdy"), equal_nan=True)
            and order == "dmy"
        ):
            return days  # such as 01/01/2024, which settles nothing
        elif order and learnt:
            self._note(f"dates are in the order {order}, where training's were {learnt}")
        self.spelling = replace(self.spelling, date_order=order)
        return days

    def _note(self, remark: str) -> None:
        self._setting.notes.add(f"in {shown(self.spelling.column)}, {remark}")


@lru_cache(maxsize=1 << 14)
def label_key(cell: str, match_case: bool) -> str | None:
    """What the spellings of one label share, or None for a missing value."""
    if cell.strip().lower() in MISSING:
        return None
    text = " ".join(unicodedata.normalize("NFKC", cell).replace(LITERAL, "").split())
    text = text[:-1] if text.endswith(".") and text[-2:-1].isalpha() else text
    return text if match_case else text.casefold()


@lru_cache(maxsize=1 << 14)
def value_key(cell: str, match_case: bool) -> str | None:
    """As `label_key`, but 1.0 is 1, and NA is always missing. The first release had only this."""
    text = " ".join(unicodedata.normalize("NFKC", cell).replace(LITERAL, "").split())
    if text.lower() in MISSING:
        return None
    if PLAIN_NUMBER.fullmatch(text):  # 1.000 may be a thousand
        return f"{Decimal(text.replace(',', '.')).normalize() + 0:f}"
    text = text.removesuffix(".") or text
    return text if match_case else text.casefold()


def label_places(
    cells: Cells, labels: Sequence[str], match_case: bool, by_value: bool, allow_unseen: bool
) -> Floats:
    """Each cell's place among the labels, or NaN."""
    key_of = value_key if by_value else label_key
    places = {key_of(label + LITERAL, match_case): place for place, label in enumerate(labels)}
    (texts, codes), found = cells.coded, []
    refuse_unsaved(texts)
    for text in texts:
        key = key_of(text, match_case)
        if key is not None and key not in places and re.fullmatch(r"-?(0|[1-9]\d*)(\.0)?", key):
            key = key[:-2] if "." in key else key + ".0"  # pandas adds .0 if a column has gaps
        if key not in places and not (allow_unseen or key is None or is_missing(text)):
            listed = ", ".join(labels[:SHOWN_CATEGORIES]) + ", ..." * (
                len(labels) > SHOWN_CATEGORIES
            )
            raise BadCell(
                text, f"{shown(text)} is a category that was not seen in training ({listed})"
            )
        found.append(math.nan if key is None else places.get(key, math.nan))
    return np.array(found, float)[codes]

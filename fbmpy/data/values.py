"""Reading a column as numbers or dates, and settling what its cells leave in doubt."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain
from statistics import median

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.data import dates, numbers
from fbmpy.data.cells import (
    LITERAL,
    BadCell,
    Cells,
    is_missing,
    is_placeholder,
    refuse_unsaved,
    sample_of,
    shapes,
)
from fbmpy.data.notes import Notes, shown
from fbmpy.data.table import Chunk, Table
from fbmpy.spec.table import Column, Reading, Spelling

AS_WRITTEN = "either"  # the first release's decimal mark: 1.050 is 1.05, and 1,050 too after a ;
_MARKS = "[.,．]"


@dataclass
class Setting:
    """What lies around a column. A `Table` has these too; this serves for data in memory."""

    options: Reading = field(default_factory=Reading)
    notes: Notes = field(default_factory=lambda: Notes("the data"))
    separator: str = ""
    mark: str = ""
    sample: Sequence[str] = ()


@contextmanager
def placed(chunks: Sequence[Chunk], column: int, advice: str = "") -> Iterator[list[Cells]]:
    """The column's cells. A bad one becomes an error that names its line, with some advice."""
    try:
        yield [chunk.columns[column] for chunk in chunks]
    except BadCell as bad:
        chunk = next(each for each in chunks if bad.cell in each.columns[column].coded.texts)
        row = chunk.columns[column].texts().index(bad.cell)
        raise chunk.error(row, column, bad.problem + (bad.advice or advice)) from None


class _Reader:
    """Holds one column to one spelling. `learnt` and `trained` are what training showed of it."""

    def __init__(
        self,
        name: str,
        setting: Table | Setting,
        learnt: Spelling | None = None,
        trained: Column | None = None,
        has_options: bool = True,
    ) -> None:
        self.spelling, self._trained = Spelling(name), trained
        self._learnt = learnt or Spelling(name)
        self._setting, self._has_options = setting, has_options
        self._units: dict[str, str] = {}  # with an example of each

    def _note(self, remark: str) -> None:
        self._setting.notes.add(f"in {shown(self.spelling.column)}, {remark}")

    def _is_gap(self, cell: str) -> bool:
        if is_placeholder(cell):
            self._note(f"{shown(cell)} counts as missing")
        return is_missing(cell) or is_placeholder(cell)


class NumberReader(_Reader):
    def read(self, parts: Sequence[Cells], gaps: Collection[str] | None = None) -> Floats:
        """Finite numbers, and NaN for gaps: the usual ones, or only those that are listed."""
        if not self.spelling.decimal:
            self.spelling = replace(self.spelling, decimal=self._find_mark(parts))
        mark, found = self.spelling.decimal or ".", []
        for cells in parts:
            values, units, is_plain = numbers.converted(cells, mark)
            if not (is_plain and gaps is None) and (unread := ~np.isfinite(values)).any():
                self._require_gaps(cells, unread, gaps, mark)
            for unit, cell in units.items():
                if unit not in self._units:
                    self._admit_unit(unit, cell, cells)
            found.append(values)
        return np.concatenate(found)

    def _require_gaps(
        self, cells: Cells, rows: np.ndarray, gaps: Collection[str] | None, mark: str
    ) -> None:
        texts, codes = cells.coded
        for code in np.unique(codes[rows]).tolist():
            cell = texts[code]
            is_gap = self._is_gap(cell) if gaps is None else cell.rstrip(LITERAL) in gaps
            if not is_gap:
                refuse_unsaved([cell])
                raise BadCell(cell, numbers.number_fault(cell, mark))

    def _find_mark(self, parts: Sequence[Cells]) -> str:
        """By the column's own cells, or else by the option, by training, or by other columns."""
        first = next((cells for cells in parts if cells.contains(_MARKS)), None)
        if first is None:
            return ""
        if mark := numbers.evident_mark(first.part(slice(10)).texts(), any_unit=True):
            return mark
        sample = [*sample_of([first, *parts])]
        if mark := numbers.evident_mark(sample, any_unit=True):
            return mark
        for cell, shape in zip(sample, shapes(sample), strict=True):
            if (form := numbers.form_of(shape)) and form.sign:
                return self._settle_mark(cell, form, sample)
        return ""

    def _settle_mark(self, cell: str, form: numbers.Form, sample: list[str]) -> str:
        """For a column whose cells, like this one, allow either mark."""
        setting, sign = self._setting, form.sign
        given = setting.options.decimal or self._learnt.decimal
        if given in (".", ","):
            return given
        if given == AS_WRITTEN and (sign == "." or setting.separator == ";"):
            return sign
        option = "give --decimal point or --decimal comma"
        advice = option if self._has_options else "write numbers with no thousands separator"
        mark = _likely_mark(sample, sign, setting.separator, setting.mark)
        if numbers.is_currency(form.unit) and not setting.mark:  # money seldom has three decimals
            mark = "." if re.match(r"\W?[$£¥₹]", cell) and (sign == "," or mark == ".") else ""
        is_plain_csv = (sign, setting.separator) == (".", ",")
        if not is_plain_csv and _needs_thousands(sample, sign, self._trained):
            mark = "." if sign == "," else ","
        if not mark:
            problem = f"the '{sign}' in {shown(cell)} may mark decimals or thousands"
            raise BadCell(cell, problem, f"; {advice}")
        if mark != sign or (setting.separator == ";" and not setting.mark):
            meaning = "decimals" if mark == sign else "thousands"
            self._note(
                f"the '{sign}' in {shown(cell)} is taken to mark {meaning}; if not, {advice}"
            )
        return mark

    def _admit_unit(self, unit: str, cell: str, cells: Cells) -> None:
        """A column has one unit, and only a currency's sign may be left out of some cells."""
        for other_unit, other in self._units.items():
            if (unit and other_unit) or not numbers.is_currency(unit or other_unit):
                odd, usual = (cell, other) if unit else (other, cell)
                problem = f"{shown(odd)} is not a number in the unit of {shown(usual)}"
                raise BadCell(odd if odd in cells.coded.texts else cell, problem)
        self._units[unit] = cell
        trained = self._learnt.unit
        if unit and trained not in ("", unit):
            raise BadCell(cell, f"{shown(cell)} is not in '{trained}', as it was in training")
        if unit:
            self.spelling = replace(self.spelling, unit=unit)
            (value,) = numbers.converted(Cells([cell]), self.spelling.decimal or ".").values
            self._note(f"{shown(cell)} is read as {value:.15g}")
        elif trained == "%":
            self._note(f"training had percentages, and {shown(cell)} has no %, so 1 means 100%")


def _likely_mark(sample: list[str], sign: str, separator: str, usual: str) -> str:
    """The decimal mark of a column whose cells, like `1.050`, allow both; empty if in doubt."""
    sizes = np.abs(numbers.converted(Cells(sample), sign).values)
    signed = np.array([sign in cell for cell in sample])
    whole = sizes[~signed & (sizes > 0)].tolist()
    may_group = max(whole, default=0) < 1000
    # 990 beside 1.050 looks like thousands; and who writes 1.050 for 1.05 would write 2.000 for 2.
    like_thousands = bool(whole) and may_group and median(whole) > 10 * np.nanmedian(sizes[signed])
    is_padded = bool(whole) and may_group and any(re.search(r"[.,]\d\d0", cell) for cell in sample)
    other = "." if sign == "," else ","
    if usual == other:  # but between commas, a cell such as "1,2" may be a list
        return other if may_group and (sign, separator) != (".", ",") else ""
    if like_thousands:
        return other if sign == separator == "," and not usual else ""
    if usual == sign or (whole and not may_group and sign == "."):
        return sign
    if separator == ";":
        return "" if whole else sign
    return "." if sign == "." and not is_padded else ""


def _needs_thousands(sample: list[str], sign: str, trained: Column | None) -> bool:
    """Whether cells like `28.408` resemble training's numbers only if the sign marks thousands."""
    if trained is None or not trained.extent:
        return False
    sizes = np.abs(numbers.converted(Cells(sample), sign).values)
    size = np.nanmedian(sizes[[sign in cell for cell in sample]])
    least, greatest = trained.extent
    is_unlike = size < least or least % 1 == greatest % 1 == 0  # a fraction among whole numbers
    # 30 is about half way, as a factor, between the two readings.
    return bool(
        is_unlike and 30 < abs(trained.fills[0]) / size < 30_000 and np.nanmax(sizes) < 1000
    )


class DateReader(_Reader):
    def read(self, parts: Sequence[Cells]) -> Floats:
        """Days since 1970, and NaN for gaps."""
        cells = [*dict.fromkeys(chain.from_iterable(each.coded.texts for each in parts))]
        days = self._days(cells)
        for place in np.flatnonzero(np.isnan(days)):
            if not self._is_gap(cells[place]):
                days[place] = self._serial_day(cells[place])
        for place in np.flatnonzero(days > dates.FAR_AHEAD)[:1]:
            if not re.search(r"\d{4}", cells[place]):
                self._note(f"the year of {shown(cells[place])} is taken to start with 20, not 19")
        known = dict(zip(cells, days.tolist(), strict=True))
        return np.concatenate([each.mapped(known.__getitem__) for each in parts])

    def _days(self, cells: list[str]) -> Floats:
        """By the only order that fits, or else by the option, by training, or by other columns."""
        if self.spelling.date_order:
            return dates.days_of(cells, self.spelling.date_order)
        readings = dates.possible_orders(cells)
        order, days = next(iter(readings.items()))
        given = self._setting.options.date_order or self._learnt.date_order
        if not given and len(readings) > 1:
            usual = [*dates.possible_orders([*{*self._setting.sample}])]
            given = usual[0] if len(usual) == 1 else ""
        if given and np.isnan(so := dates.days_of(cells, given)).sum() <= np.isnan(days).sum():
            order, days = given, so
        elif len(readings) > 1:
            raise dates.order_doubt(cells, readings)
        elif order and given:
            self._note(f"the dates can only be in the order {order}, not {given}")
        elif order == "dmy" and np.array_equal(days, dates.days_of(cells, "mdy"), equal_nan=True):
            order = ""  # 01/01/2024 settles nothing
        self.spelling = replace(self.spelling, date_order=order)
        return days

    def _serial_day(self, cell: str) -> float:
        """A spreadsheet's number for a day, in a column that training showed to hold dates."""
        plain = cell.rstrip(LITERAL)
        if not (self._trained and re.fullmatch(r"\d{5}(\.\d*)?", plain)):
            refuse_unsaved([cell])
            order = f" in the order {self.spelling.date_order}" * bool(self.spelling.date_order)
            raise BadCell(cell, f"{shown(cell)} is not a date or time{order}")
        self._note("numbers are read as a spreadsheet's serial dates")
        return float(plain) - dates.SERIAL_OF_1970

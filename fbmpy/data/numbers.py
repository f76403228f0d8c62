"""Cells of text as numbers: whole cells only, with one decimal mark for the table."""

import math
import re
from collections.abc import Collection, Sequence

import numpy as np

from fbmpy.arrays import Floats

# What spreadsheets, R, pandas and FBM write for a value that is not there, in lower case.
MISSING = frozenset({"", "?", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "null"})

_EXPONENT = r"(?:[eE][-+]?\d+)?"
_SPACES = " '\u00a0\u2009\u202f\u2019"  # and apostrophes: all only group thousands
_WITH_MARK = {
    mark: re.compile(
        rf"[-+]?(?:(?:\d+(?:[{mark}]\d*)?|[{mark}]\d+){_EXPONENT}"
        rf"|[1-9]\d{{0,2}}(?:[{other}{_SPACES}]\d{{3}})+(?:[{mark}]\d*)?)",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}
_TO_PYTHON = {
    mark: str.maketrans(mark + "\u2212", ".-", other + _SPACES) for mark, other in (".,", ",.")
}
_ONLY_DIGITS_AND = {mark: re.compile(rf"[-+0-9eE\n{mark}]*") for mark in ".,"}
_GROUPED = re.compile(r"[.,]\d{3}[.,]")
_NUMBER_LIKE = re.compile(r"[-+\u2212]?(?:[$€£]?[.,]?\d|inf(?:inity)?$)|#.*[!?]$", re.IGNORECASE)


def marks_of(cell: str) -> str:
    """The decimal marks under which a cell is a number: none, one, or both (`7`, `1,234`)."""
    cell = cell.replace("\u2212", "-")
    return "".join(mark for mark, pattern in _WITH_MARK.items() if pattern.fullmatch(cell))


def is_number(cell: str) -> bool:
    return bool(_WITH_MARK["."].fullmatch(cell) or marks_of(cell))


def is_word(cell: str) -> bool:
    """Whether a cell could be a name: it is no number, not even a damaged or missing one."""
    return not (cell.lower() in MISSING or _NUMBER_LIKE.match(cell)) and any(map(str.isalpha, cell))


def _evident_mark(cells: Collection[str]) -> str | None:
    """The decimal mark that most cells insist on, if any does."""
    votes = [marks_of(cell) for cell in cells if "." in cell or "," in cell]
    points, commas = votes.count("."), votes.count(",")
    return "," if commas > points else "." if points else None


class BadCell(Exception):
    """A cell that holds no usable number; the table adds where it is."""

    def __init__(self, position: int, problem: str) -> None:
        self.position, self.problem = position, problem


class NumberReader:
    """Converts a table's cells, and holds it to one decimal mark.

    Until a cell shows the mark, `usual_marks` settles `1.234` and `1,234`: it names those of the
    two signs that are a decimal mark, and the other is refused.
    """

    def __init__(self, sample: Collection[str], usual_marks: str) -> None:
        self.mark, self.usual_marks = _evident_mark(sample), usual_marks
        self.groups_thousands = any(is_number(cell) for cell in sample if _GROUPED.search(cell))

    def convert(self, cells: Sequence[str], missing: Collection[str]) -> Floats:
        """The cells' values, with NaN for those in `missing`."""
        joined = "\n".join(cells)
        if _ONLY_DIGITS_AND[self.mark or "."].fullmatch(joined):
            try:
                plain = [cell.replace(",", ".") for cell in cells] if "," in joined else cells
                values = np.array(plain, dtype=float)
            except ValueError:
                pass
            else:
                if np.isfinite(values).all():
                    self.mark = self.mark or ("." if "." in joined else None)
                    return values
        known = dict.fromkeys(cells, math.nan)
        self.mark = self.mark or _evident_mark(known)
        for cell in known:
            if cell.lower() not in missing:
                try:
                    known[cell] = self._value(cell)
                except ValueError as error:
                    raise BadCell(cells.index(cell), str(error)) from None
        return np.array([known[cell] for cell in cells])

    def _value(self, cell: str) -> float:
        marks = marks_of(cell)
        shown = f"'{cell[:40]}{'...' * (len(cell) > 40)}'"
        if not cell:
            raise ValueError("an empty field where a number is needed")
        if cell.lower() in MISSING:
            raise ValueError(f"{shown} is missing where a number is needed")
        if not marks:
            infinite = cell.lstrip("+-").lower() in ("inf", "infinity", "∞")
            raise ValueError(f"{shown} is not a {'finite ' * infinite}number")
        sign = "," if "," in cell else "." if "." in cell else None
        if sign and self.mark is None:
            if len(marks) > 1 and sign not in self.usual_marks:
                raise ValueError(
                    f"the '{sign}' in {shown} may mark decimals or thousands; "
                    "write numbers with a decimal point and no thousands separator"
                )
            self.mark = sign if len(marks) > 1 else marks
        mark = self.mark or "."
        if mark not in marks:
            raise ValueError(f"{shown} does not use '{mark}' for decimals, as other numbers do")
        if sign and sign != mark and len(marks) > 1 and not self.groups_thousands:
            raise ValueError(
                f"the '{sign}' in {shown} may mark decimals or thousands, since other numbers "
                f"use '{mark}' for decimals; write it with no thousands separator"
            )
        value = float(cell.translate(_TO_PYTHON[mark]))
        if math.isinf(value):
            raise ValueError(f"{shown} is too large to be a finite number")
        return value

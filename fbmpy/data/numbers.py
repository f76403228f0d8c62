"""Cells as numbers: decimal and thousands marks, signs, brackets, percentages and currencies."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import lru_cache
from statistics import median

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.data.cells import LITERAL, MISSING, BadCell, Cells, is_missing, shapes
from fbmpy.data.notes import shown

_SPACES = " '\u00a0\u2009\u202f\u2019"  # and apostrophes: all only group thousands
_TYPOGRAPHY = str.maketrans("\u2212\u2013－＋．，％\u00a0\u202f", "---+.,%  ")
_CURRENCY = re.compile(
    r"[A-Z]{0,3}[$¢-¥\u20a0-\u20c0]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|kr|zł|Rs"
)
_PARTS = re.compile(r"([^\d.,]*)([.,]?\d(?:[\d.,'\u2009\u2019 ]*[\d.,])?(?:[eE][-+]?\d+)?)(.*)")
_UNIT = re.compile(r"(?:[^\d\s.,+]{1,6}(?:(?<=m)\d)?)?")
_WITH_MARK = {
    mark: re.compile(
        rf"(?:\d+[{mark}]?\d*|[{mark}]\d+)(?:[eE][-+]?\d+)?"
        rf"|[1-9]\d{{0,2}}(?:,\d\d)*(?:[{other}{_SPACES}]\d{{3}})+(?:[{mark}]\d*)?"
    )
    for mark, other in (".,", ",.")
}
_TO_PYTHON = {
    mark: str.maketrans(mark + "．\u2212", "..-", other + _SPACES) for mark, other in (".,", ",.")
}
_NUMBER_LIKE = re.compile(r"[-+\u2212(]?(?:[$€£]?[.,]?\d|inf(?:inity)?$)|#.*[!?]$", re.IGNORECASE)


@dataclass(frozen=True)
class Form:
    """How the cells of one shape spell a number."""

    digits: slice
    divisor: int  # negative for a minus or brackets, and 100 for a percentage
    unit: str
    marks: str  # the decimal marks under which it is a number; `1,234` has both
    sign: str  # the point or comma that it holds, if any

    @property
    def is_amount(self) -> bool:
        """Other units may be parts of labels, as in `2nd`."""
        return self.unit in ("", "%") or bool(_CURRENCY.fullmatch(self.unit))


@lru_cache(maxsize=1 << 14)
def form_of(shape: str) -> Form | None:
    if len(shape) > 400 or not (parts := _PARTS.fullmatch(shape.translate(_TYPOGRAPHY))):
        return None
    before, digits, after = parts.groups()
    prefix, suffix = before.strip("-+( "), after.strip(f"-) {LITERAL}")
    signs = re.sub(r"[^-+()]", "", before + after)
    marks = "".join(mark for mark, pattern in _WITH_MARK.items() if pattern.fullmatch(digits))
    has_unit = _CURRENCY.fullmatch(prefix) and not suffix if prefix else _UNIT.fullmatch(suffix)
    if not (marks and has_unit and signs in ("", "+", "-", "()")):
        return None
    divisor = (1 if signs in ("", "+") else -1) * (100 if suffix == "%" else 1)
    sign = "," if "," in digits else "." if "." in digits else ""
    marks = "." if LITERAL in after else marks
    return Form(slice(*parts.span(2)), divisor, prefix or suffix.replace("9", "²"), marks, sign)


@lru_cache(maxsize=1 << 12)
def is_number(cell: str) -> bool:
    form = form_of(shapes([cell])[0])
    return form is not None and form.is_amount


def is_word(cell: str) -> bool:
    """Whether a cell could be a name: it is no number, not even a damaged or missing one."""
    return not (is_missing(cell) or _NUMBER_LIKE.match(cell)) and any(map(str.isalpha, cell))


def evident_mark(cells: Iterable[str]) -> str:
    """The decimal mark that most cells insist on, if any does."""
    votes: Counter[str] = Counter()
    for shape, count in Counter(shapes(cells)).items():
        if (form := form_of(shape)) and form.is_amount:
            votes[form.marks] += count
    return "," if votes[","] > votes["."] else "." if votes["."] else ""


def converted(cells: Cells, mark: str) -> tuple[Floats, dict[str, str] | None]:
    """Values, NaN for what is no number; and unless all are plain, an example of each unit."""
    if mark not in cells.converted:
        units: dict[str, str] | None = None
        if (values := cells.plain(mark)) is None:
            (texts, codes), table, units = cells.coded, _TO_PYTHON[mark], {}
            values = np.full(len(texts), math.nan)
            for place, form in enumerate(map(form_of, shapes(texts))):
                if form and mark in form.marks:
                    text = texts[place]
                    values[place] = value = float(text[form.digits].translate(table)) / form.divisor
                    if value:
                        units.setdefault(form.unit, text)
            values = values[codes]
        cells.converted[mark] = values, units
    return cells.converted[mark]


def doubtful_cell(sample: Collection[str]) -> tuple[str, str]:
    """A cell such as `1.050`, in a column that shows no decimal mark, and its point or comma."""
    for cell, form in zip(sample, map(form_of, shapes(sample)), strict=False):
        if form and form.sign:
            return cell, form.sign
    return "", ""


def settle_mark(sample: Collection[str], separator: str, usual: str) -> str:
    """The decimal mark of a column in which `1.050` could be either; `usual` is other columns'."""
    cell, sign = doubtful_cell(sample)
    values = np.abs(converted(Cells([*sample]), sign)[0])
    signed = np.array([sign in text for text in sample])
    whole, others = values[~signed & (values > 0)], values[signed]
    never_grouped = len(whole) and whole.max() >= 1000
    like_thousands = len(whole) and median(whole) > 10 * median(others)  # 990 beside 1.050
    padded = len(whole) and any(re.search(r"[.,]\d\d0", text) for text in sample)
    if sign == ",":
        if not never_grouped and (usual == "." or (separator == "," and like_thousands)):
            return "."
        if not like_thousands and (usual == "," or (separator == ";" and not len(whole))):
            return ","
    elif usual == ",":
        if not never_grouped and separator != ",":
            return ","
    elif never_grouped or not (
        like_thousands or (not usual and (padded or (separator == ";" and len(whole))))
    ):
        return "."
    problem = f"the '{sign}' in {shown(cell)} may mark decimals or thousands"
    raise BadCell(cell, f"{problem}; give --decimal point or --decimal comma")


def number_fault(cell: str, mark: str) -> str:
    """Why a cell gave no finite number."""
    form = form_of(shapes([cell])[0])
    if form and mark not in form.marks:
        return f"{shown(cell)} does not use '{mark}' for decimals, as other numbers do"
    if form or cell.lstrip("+-").lower() in ("inf", "infinity", "∞"):
        return f"{shown(cell)} is not a finite number"
    if cell.lower() in MISSING:
        return (
            f"{shown(cell) + ' is missing' if cell else 'an empty field'} where a number is needed"
        )
    return f"{shown(cell)} is not a number"

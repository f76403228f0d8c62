"""Cells as numbers: decimal and thousands marks, signs, brackets, percentages and currencies."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.data.files.cells import INVISIBLE, LITERAL, Cells, is_missing, shapes
from fbmpy.data.files.notes import shown

_SPACES = " '\u00a0\u2009\u202f\u2019"  # and apostrophes: all only group thousands
_TYPOGRAPHY = str.maketrans(
    "\u2212\u2013－＋．％\u00a0\u202f" + INVISIBLE, "---+.%  " + " " * len(INVISIBLE)
)
_CURRENCY = re.compile(
    r"[A-Z]{0,3}[$¢-¥\u20a0-\u20c0￥円元원฿]|(?:kr|Rs|Rp|Fr|zł|Kč|Ft|lei|TL|руб|грн)\.?"
    r"|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR|KRW|RUB|SGD|HKD"
)
_PARTS = re.compile(
    r"([^\d.,]*(?:(?<=[a-z])\. ?)?)"  # the point of `Rs.`
    r"([.,]?\d(?:[\d.,'\u2009\u2019 ]*[\d.,])?(?:(?:[eE][-+]?|[dD][-+])\d+)?)(.*)"
)
_ACCOUNTANTS_ZERO = re.compile(rf"(?:{_CURRENCY.pattern}) *-|- *(?:{_CURRENCY.pattern})")
_SCALES = {"k": 1e3, "K": 1e3, "m": 1e6, "M": 1e6, "B": 1e9, "bn": 1e9}  # as in $1.2M
_UNIT = re.compile(r"(?:[^\d\s.,+]{1,6}(?:(?<=m)\d)?)?")
_WITH_MARK = {
    mark: re.compile(
        rf"(?:\d+[{mark}]?\d*|[{mark}]\d+)(?:[eEdD][-+]?\d+)?"
        rf"|[1-9]\d{{0,2}}(?:,\d\d)*(?:[{other}{_SPACES}]\d{{3}})+(?:[{mark}]\d*)?"
    )
    for mark, other in (".,", ",.")
}
_TO_PYTHON = {
    mark: str.maketrans(mark + "．\u2212\u2013－＋dD", "..---+ee", other + _SPACES)
    for mark, other in (".,", ",.")
}
_NUMBER_LIKE = re.compile(r"[-+\u2212(]?(?:[$€£]?[.,]?\d|inf(?:inity)?$)|#.*[!?]$", re.IGNORECASE)


@dataclass(frozen=True)
class Form:
    """How the cells of one shape spell a number."""

    digits: slice
    factor: float  # negative for a minus or brackets
    unit: str
    marks: str  # the decimal marks under which it is a number; `1,234` has both
    sign: str  # the point or comma that it holds, if any

    @property
    def is_amount(self) -> bool:
        """Other units may be parts of labels, as in `2nd`."""
        return self.unit in ("", "%") or is_currency(self.unit)


class Converted(NamedTuple):
    values: Floats  # NaN for what is no number
    units: dict[str, str]  # with an example of each; a zero needs no unit
    is_plain: bool  # every cell is a gap, or a number as programs write it


def is_currency(unit: str) -> bool:
    return bool(_CURRENCY.fullmatch(unit))


@lru_cache(maxsize=1 << 14)
def form_of(shape: str) -> Form | None:
    shape = shape.translate(_TYPOGRAPHY)
    if _ACCOUNTANTS_ZERO.fullmatch(shape):
        return Form(slice(0), 1, "", ".,", "")
    if len(shape) > 400 or not (parts := _PARTS.fullmatch(shape)):
        return None
    before, digits, after = parts.groups()
    if digits[-1] in ".,":
        after = after.lstrip("-")  # 12,- is a round price
    prefix, suffix = before.strip("-+( "), after.strip(f"-) {LITERAL}")
    signs = re.sub(r"[^-+()]", "", before + after)
    factor = 1.0 if signs in ("", "+") else -1.0
    if is_currency(prefix) and suffix in _SCALES:
        factor, suffix = factor * _SCALES[suffix], ""
    unit = prefix + suffix.replace("9", "²")
    is_unit = unit == "%" or is_currency(unit) or (not prefix and _UNIT.fullmatch(suffix))
    marks = "".join(mark for mark, pattern in _WITH_MARK.items() if pattern.fullmatch(digits))
    if not (marks and is_unit and not (prefix and suffix) and signs in ("", "+", "-", "()")):
        return None
    sign = "," if "," in digits else "." if "." in digits else ""
    marks = "." if LITERAL in after and sign == "." else marks
    return Form(slice(*parts.span(2)), factor, unit, marks, sign)


@lru_cache(maxsize=1 << 12)
def is_number(cell: str) -> bool:
    form = form_of(shapes([cell])[0])
    return form is not None and form.is_amount


def is_word(cell: str) -> bool:
    """Whether a cell could be a name: it is no number, not even a damaged or missing one."""
    return not (is_missing(cell) or _NUMBER_LIKE.match(cell)) and any(map(str.isalpha, cell))


def evident_mark(cells: Iterable[str], any_unit: bool = False) -> str:
    """The decimal mark that most cells insist on, if any does."""
    votes: Counter[str] = Counter()
    for shape, count in Counter(shapes(cells)).items():
        if (form := form_of(shape)) and (any_unit or form.is_amount):
            votes[form.marks] += count
    return "," if votes[","] > votes["."] else "." if votes["."] else ""


def converted(cells: Cells, mark: str) -> Converted:
    if mark not in cells.converted:
        if (values := cells.plain(mark)) is None:
            cells.converted[mark] = _spelled_out(cells, mark)
        else:
            nonzero = np.flatnonzero(np.abs(values) > 0)
            units = {"": cells.text(int(nonzero[0]))} if len(nonzero) else {}
            cells.converted[mark] = Converted(values, units, is_plain=True)
    return cells.converted[mark]


def _spelled_out(cells: Cells, mark: str) -> Converted:
    texts, codes = cells.coded
    to_python, values = _TO_PYTHON[mark], []
    units: dict[str, str] = {}
    for text, form in zip(texts, map(form_of, shapes(texts)), strict=True):
        if form and mark in form.marks:
            value = float(text[form.digits].translate(to_python) or 0) * form.factor
            values.append(value / 100 if form.unit == "%" else value)
            if form.unit not in units and values[-1]:
                units[form.unit] = text
        else:
            values.append(math.nan)
    return Converted(np.array(values)[codes], units, is_plain=False)


def number_fault(cell: str, mark: str = "") -> str:
    """Why a cell gave no finite number."""
    form = form_of(shapes([cell])[0])
    if form and mark and mark not in form.marks:
        return f"{shown(cell)} does not use '{mark}' for decimals, as other numbers do"
    if is_missing(cell):
        gap = f"{shown(cell)} is missing" if cell else "an empty field"
        return f"{gap} where a number is needed"
    is_infinite = re.fullmatch(r"(?i)[-+]?(inf|infinity|∞|[\d.,]+e\+?\d+)", cell)
    return f"{shown(cell)} is not a {'finite ' * bool(is_infinite)}number"

"""Cells as dates and times: days since 1970, with the time of day as a fraction."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.data.cells import BadCell, shapes
from fbmpy.data.notes import shown

ORDERS = "dmy", "mdy", "ymd"  # of the three numbers in 01/02/03
SERIAL_OF_1970 = 25569  # as spreadsheets count days

_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july", "august"),
    *("september", "october", "november", "december"),
)
_MONTH = rf"(?P<name>{'|'.join(f'{name}|{name[:3]}' for name in _MONTHS)}|sept)"
_DAY, _YEAR = r"(?P<d>\d\d?)(?:st|nd|rd|th)?", r"(?P<y>\d{4}|\d\d)"
_DATES = (
    r"(?P<y>\d{4})[-/.年](?P<m>\d\d?)[-/.月](?P<d>\d\d?)日?",
    r"(?P<y>\d{4})(?P<m>\d\d)(?P<d>\d\d)",
    r"(?P<y>\d{4})[-/](?P<m>\d\d)",
    r"(?P<m>\d\d?)/(?P<y>\d{4})",
    r"(?P<first>\d\d?)[-/](?P<second>\d\d?)[-/](?P<third>\d{4}|\d\d)",
    r"(?P<first>\d\d?)(?P<dot>\.) ?(?P<second>\d\d?)\. ?(?P<third>\d{4}|(?<=\d\d\.\d\d\.)\d\d)",
    rf"{_DAY}[-/. ]*{_MONTH}[-/., ]*{_YEAR}",
    rf"{_MONTH}[-/. ]*{_DAY}[-/, ]+{_YEAR}",
    rf"{_MONTH}[-/., ]*(?P<y>\d{{4}})",
    rf"(?P<y>\d{{4}})[-/ ]{_MONTH}[-/ ]{_DAY}",
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[., ]+)?"
_TIME = (
    r"(?P<hour>\d\d?)"
    r"(?::(?P<minute>\d\d)(?::(?P<seconds>\d\d)(?:[.,](?P<part>\d{1,9}))?)?|(?= ?[ap]))"
    r"\s?(?:(?P<half>[ap])\.?m\.?)?"
    r" ?(?:z|utc|gmt)?(?:(?P<side>[-+])(?P<zone>\d\d):?(?P<zone_minute>\d\d)?)?"
)
_PATTERNS = [*(rf"{_WEEKDAY}{date}(?:(?:t|,? +|,? at |_){_TIME})?" for date in _DATES), _TIME]


@lru_cache(maxsize=1 << 12)
def date_form(shape: str) -> re.Match[str] | None:
    if len(shape) > 60 or (
        len(shape) != 8 and not re.search(r"\d[-/:年 ]|\..*\.|[a-zA-Z]{2}", shape)
    ):
        return None  # plain numbers, which need not wait for the patterns to compile
    matches = (re.fullmatch(pattern, shape, re.IGNORECASE | re.ASCII) for pattern in _PATTERNS)
    return next(filter(None, matches), None)


def days_of(cells: Sequence[str], order: str = "") -> Floats:
    """NaN for what is no date. With no order, dots mean day first, and 01/02/03 is no date."""
    rows_of = defaultdict(list)
    for row, shape in enumerate(shapes(cells)):
        rows_of[shape].append(row)
    days = np.full(len(cells), math.nan)
    for shape, rows in rows_of.items():
        if form := date_form(shape):
            characters = np.array([cells[row] for row in rows]).view(np.uint32)
            days[rows] = _days(form, characters.reshape(len(rows), -1) - ord("0"), order)
    return days


def _days(form: re.Match[str], digits: np.ndarray, order: str) -> Floats:
    """The values of cells that share a shape, and so have each field in the same place."""
    found = {name: form.span(name) for name, text in form.groupdict().items() if text}
    if "first" in found:
        order = order or "dmy" * ("dot" in found)
        if not order:
            return np.array(math.nan)
        found |= zip(order, map(form.span, ("first", "second", "third")), strict=True)

    def length(name: str) -> int:
        return len(range(*found.get(name, (0,))))

    def field(name: str, absent: int = 0) -> np.ndarray:
        if name not in found:
            return np.full(len(digits), absent)
        return digits[:, slice(*found[name])] @ 10 ** np.arange(length(name))[::-1]

    year, month, day, hour = field("y", 1970), field("m", 1), field("d", 1), field("hour")
    if length("y") == 2:
        year += np.where(year < 69, 2000, 1900)  # as POSIX has it
    if "name" in found:
        month += [name[:3] for name in _MONTHS].index(form["name"][:3].lower())
    months = (12 * (year - 1970) + month - 1).astype("datetime64[M]")
    first, following = (each.astype("datetime64[D]").astype(int) for each in (months, months + 1))
    valid = (month >= 1) & (month <= 12) & (day >= 1) & (day <= following - first) & (year >= 1000)
    if form[0].isdigit() or "d" not in found:  # 20240131 and 1/1000 may be numbers
        valid &= (year >= 1900) & (year < 2100)
    if "half" in found:
        valid &= hour <= 12
        hour = hour % 12 + 12 * (form["half"] in "pP")
    seconds = 3600 * hour + 60 * field("minute") + field("seconds")
    valid &= (seconds <= 86400) & (field("minute") < 60) & (field("seconds") <= 60)
    zone = 3600 * field("zone") + 60 * field("zone_minute")
    seconds += zone if "side" in found and form["side"] == "-" else -zone
    fraction = (seconds + field("part") / 10 ** length("part")) / 86400
    return np.where(valid, first + day - 1 + fraction, math.nan)


def possible_orders(cells: Sequence[str]) -> dict[str, Floats]:
    """The different readings that make the most cells dates; the order is empty if none matters."""
    plain = days_of(cells)
    if not np.isnan(plain).any():
        return {"": plain}
    readings = {"": plain} | {order: days_of(cells, order) for order in ORDERS}
    counts = {order: np.isfinite(days).sum() for order, days in readings.items()}
    best: dict[str, Floats] = {}
    for order, days in readings.items():
        is_new = not any(np.array_equal(days, other, equal_nan=True) for other in best.values())
        # 31/12/24 could be in 2031, but few write so: only a much shorter span makes that likely.
        spans = [
            np.nanmax(each) - np.nanmin(each) for each in (days, *best.values()) if counts[order]
        ]
        is_likely = order != "ymd" or not best or (bool(spans) and 4 * spans[0] < min(spans[1:]))
        if counts[order] == max(counts.values()) and is_new and is_likely:
            best[order] = days
    return best


def order_doubt(cells: Sequence[str], readings: dict[str, Floats]) -> BadCell:
    one, other = [*readings.values()][:2]
    cell = cells[int((np.abs(one - other) > 0).argmax())]
    options = " or ".join(f"--date-order {order}" for order in readings)
    problem = f"the order of day and month in {shown(cell)} is ambiguous"
    return BadCell(cell, problem, f"; give {options}")

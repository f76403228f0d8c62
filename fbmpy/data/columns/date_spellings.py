"""Cells as dates and times: days since 1970, with the time of day as a fraction."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from functools import lru_cache
from itertools import chain, compress
from typing import Any

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.data.columns.base import SpeltReader
from fbmpy.data.files.cells import LITERAL, BadCell, Cells, refuse_unsaved, shapes
from fbmpy.data.files.notes import shown
from fbmpy.data.files.table import Setting
from fbmpy.spec.reading import Spelling

ORDERS = "dmy", "mdy", "ymd"  # of the three numbers in 01/02/03
NAMES_BIRTH = re.compile(r"(?i)birth|born|(^|[\W_])(dob|geb)($|[\W_])|built|founded|naiss|nacim")
POSIX_LAST_YEAR, NEAR_YEARS = 2068, 8  # of those that have two digits
FAR_AHEAD = 25567  # 2040; a later date with a year of two digits may be a birthday

# In English, German, French, Spanish, Italian, Portuguese and Dutch.
_MONTHS = (
    "jan(uary?|uari|v|vier|eiro)?|jän(ner)?|ene(ro)?|gen(naio)?",
    "feb(r|ruary?|ruari|rero|braio)?|f[ée]v(r|rier|ereiro)?",
    "mar(ch|s|zo|ço)?|märz?|mrz|maart|mrt",
    "apr(ile?)?|avr(il)?|abr(il)?",
    "ma[yi]o?|mag(gio)?|mei",
    "jun(e|i|io|ho)?|juin|giu(gno)?",
    "jul(y|i|io|ho)?|juil(let)?|lug(lio)?",
    "aug(ust|ustus)?|août|ago(sto)?",
    "sep(t|tember|tembre|tiembre)?|set(tembre|embro)?",
    "o[ck]t(ober|obre|ubre)?|ott(obre)?|out(ubro)?",
    "nov(ember|embre|iembre|embro)?",
    "d[eé][cz](ember|embre|embro)?|dic(i?embre)?",
)
# Hours east of Greenwich.
_ZONES = {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_ZONES |= {"BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "AEST": 10, "AEDT": 11}

_MONTH = r"(?P<name>[^\W\d_]{3,10})"
_DAY, _YEAR = r"(?P<d>\d\d?)(?:st|nd|rd|th|er)?", r"(?P<y>\d{4}|\d\d)"
_DATES = (
    r"(?P<y>\d{4})[-/._:年년] ?(?P<m>\d\d?)[-/._:月월] ?(?P<d>\d\d?)[.日일]?",
    r"(?P<y>\d{4})(?P<m>\d\d)(?P<d>\d\d)",
    r"(?P<y>\d{4})(?:[-/m](?=\d\d)|年)(?P<m>\d\d?)月?",
    r"(?P<m>\d\d?)/(?P<y>\d{4})",
    r"(?P<first>\d\d?)[-/](?P<second>\d\d?)[-/](?P<third>\d{4}|\d\d)",
    r"(?P<first>\d\d?)(?P<dot>\.) ?(?P<second>\d\d?)\. ?(?P<third>\d{4}|\d\d)\.?",
    rf"{_DAY}(?: of | de |[-/. ]*){_MONTH}(?: de |[-/., ]*){_YEAR}",
    rf"{_MONTH}[-/. ]*{_DAY}[-/, ]+{_YEAR}",
    rf"{_MONTH}(?:[-/., ]*(?=\d{{4}})|-| '){_YEAR}",  # a spreadsheet's Jan-24 is a month
    rf"(?P<y>\d{{4}})[-/ ]{_MONTH}(?:[-/ ]{_DAY})?",
    r"(?P<y>\d{4})[- ]?q(?P<quarter>\d)",
    r"q(?P<quarter>\d)[-/ ](?P<y>\d{4})",
    r"(?P<y>\d{4})-?w(?P<week>\d\d)(?:-(?P<d>\d))?",
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[., ]+)?"
_CLOCK = r"(?:[:.]?(?P<minute>\d\d)(?:[:.]?(?P<seconds>\d\d)(?:[.,](?P<part>\d{1,9}))?)?)?"
_HALF = r"(?:\s?(?P<half>[ap])\.?m\.?)?"
_ZONE = (
    r" ?(?P<zone>z|utc|msk|[a-z]{2,3}t|[a-z]+/[\w/]+)?"
    r" ?(?:(?P<side>[-+])(?P<east>\d\d?)(?::?(?P<east_minute>\d\d))?)?(?: ?[(\[].*[)\]])?"
)
_TIME = rf"(?P<hour>\d\d?){_CLOCK}{_HALF}{_ZONE}"
_PATTERNS = [
    *(rf"{_WEEKDAY}{date}(?:(?:[t_:]|,? +|,? at ){_TIME})?" for date in _DATES),
    rf"(?P<y>\d{{4}})(?P<m>\d\d)(?P<d>\d\d)(?=\d{{6}}$){_TIME}",
    rf"{_WEEKDAY}{_MONTH} +{_DAY} {_TIME} (?P<y>\d{{4}})",  # as `date` prints it
    # A time of day, or a length of time.
    rf"(?:(?P<days>\d+) days?,? )?(?P<hour>\d{{1,3}})(?=:| ?[ap]){_CLOCK}{_HALF}{_ZONE}",
]


@lru_cache(maxsize=1 << 12)
def date_form(shape: str) -> re.Match[str] | None:
    is_compact = re.fullmatch(r"\d{8}(\d{6})?", shape)  # 20240131
    is_plain = re.fullmatch(r"\D*|[-+]?\d*\.?\d*", shape) and not is_compact
    if is_plain or len(shape) > 80:  # words and numbers need not wait for the patterns to compile
        return None
    if re.search(r"(?![0-9])\d", shape):  # the digits of another script
        return None
    for pattern in _PATTERNS:
        found = re.fullmatch(pattern, shape, re.IGNORECASE)
        if found and _month(found.groupdict().get("name", "jan")):
            return found
    return None


def _month(name: str) -> int:
    """From 1, or 0 for any other word."""
    return next((n for n, each in enumerate(_MONTHS, 1) if re.fullmatch(each, name.lower())), 0)


def days_of(cells: Sequence[str], order: str = "") -> Floats:
    """By the local clock; NaN for what is no date.

    With no order, dots mean day first, and 01/02/03 is no date.
    """
    return _read(cells, order, POSIX_LAST_YEAR)[0]


def _read(cells: Sequence[str], order: str, last_year: int) -> Floats:
    """Three rows: the days, the zone's minutes east, and any year of two digits; or else NaN."""
    rows_of = defaultdict(list)
    for row, shape in enumerate(shapes(cells)):
        rows_of[shape].append(row)
    found = np.full((3, len(cells)), math.nan)
    for shape, rows in rows_of.items():
        if form := date_form(shape):
            characters = np.array([cells[row] for row in rows]).view(np.uint32)
            digits = characters.reshape(len(rows), -1) - ord("0")
            for own, values in zip(found, _days(form, digits, order, last_year), strict=True):
                own[rows] = values
    return found


def _days(form: re.Match[str], digits: np.ndarray, order: str, last_year: int) -> tuple[Any, ...]:
    """The values of cells that share a shape, and so have each field in the same place."""
    found = {name: form.span(name) for name, text in form.groupdict().items() if text}
    if "first" in found:
        order = order or "dmy" * ("dot" in found)
        if not order:
            return (math.nan,) * 3
        found |= zip(order, map(form.span, ("first", "second", "third")), strict=True)

    def length(name: str) -> int:
        return len(range(*found.get(name, (0,))))

    def field(name: str, absent: int = 0) -> np.ndarray:
        if name not in found:
            return np.full(len(digits), absent)
        return digits[:, slice(*found[name])] @ 10 ** np.arange(length(name))[::-1]

    year, month, day, hour = field("y", 1970), field("m", 1), field("d", 1), field("hour")
    short = year if length("y") == 2 else math.nan
    if length("y") == 2:
        year = last_year - (last_year - year) % 100
    if "name" in found:
        month = np.full_like(month, _month(form["name"]))
    if "quarter" in found:
        month = 3 * field("quarter") - 2
    months = (12 * (year - 1970) + month - 1).astype("datetime64[M]")
    bounds = months, months + np.timedelta64(1, "M")
    first, following = (each.astype("datetime64[D]").astype(int) for each in bounds)
    valid = (month >= 1) & (month <= 12) & (day >= 1) & (day <= following - first) & (year >= 1000)
    if "week" in found:  # week 1 starts on the Monday before 4 January; day 0 was a Thursday
        first += 3 - (first + 6) % 7 + 7 * (field("week") - 1)
        valid &= (field("week") >= 1) & (field("week") <= 53) & (day <= 7)
    if form[0].isdigit() or "d" not in found:  # 20240131 and 1/1000 may be numbers
        valid &= (year >= 1900) & (year < 2100)
    if "half" in found:
        valid &= hour <= 12
        hour = hour % 12 + 12 * (form["half"] in "pP")
    seconds = 3600 * hour + 60 * field("minute") + field("seconds")
    is_length = "y" not in found and "seconds" in found  # 59:10 may be minutes or hours
    valid &= ((seconds <= 86400) | is_length) & (field("minute") < 60)
    valid &= field("seconds") <= 60
    zone = form["zone"].upper() if "zone" in found else ""
    east: Any = 0 if zone in ("Z", "UTC", "GMT") else 60 * _ZONES.get(zone, math.nan)
    if "side" in found:
        east = int(form["side"] + "1") * (60 * field("east") + field("east_minute"))
    fraction = (seconds + field("part") / 10 ** length("part")) / 86400
    return np.where(valid, first + day - 1 + field("days") + fraction, math.nan), east, short


def possible_orders(cells: Sequence[str]) -> dict[str, Floats]:
    """The different readings that make the most cells dates; the order is empty if none matters."""
    plain = days_of(cells)
    if not any(map(date_form, shapes(compress(cells, np.isnan(plain))))):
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


class DateReader(SpeltReader):
    def __init__(self, name: str, setting: Setting, learnt: Spelling | None = None) -> None:
        super().__init__(name, setting, learnt)
        self._is_trained = learnt is not None

    def read(self, parts: Sequence[Cells]) -> Floats:
        """Days since 1970, and NaN for gaps."""
        cells = [*dict.fromkeys(chain.from_iterable(each.coded.texts for each in parts))]
        days, zones, years = _read(cells, order := self._order(cells), POSIX_LAST_YEAR)
        if not self._is_trained:
            self._learn(zones[~np.isnan(zones)], years)
        if self._learnt.is_past:
            days = _read(cells, order, date.today().year)[0]
        days += self._zone_shifts(zones) / 1440
        for place in np.flatnonzero(np.isnan(days)):
            if not self._is_gap(cells[place]):
                days[place] = self._serial_day(cells[place])
        for place in np.flatnonzero(days > FAR_AHEAD)[:1]:
            if not re.search(r"\d{4}", cells[place]):
                self._note(f"the year of {shown(cells[place])} is taken to start with 20, not 19")
        known = dict(zip(cells, days.tolist(), strict=True))
        return np.concatenate([each.mapped(known.__getitem__) for each in parts])

    def _learn(self, zones: Floats, years: Floats) -> None:
        """Years on both sides of 1969 are no century apart."""
        sides = (np.abs(years - 68.5 + side * NEAR_YEARS / 2) < NEAR_YEARS / 2 for side in (1, -1))
        is_past = all(map(np.any, sides)) or bool(NAMES_BIRTH.search(self.spelling.column))
        common = tuple(zone for zone, _ in Counter(zones.astype(int).tolist()).most_common())
        self._learnt = self.spelling = replace(self.spelling, zones=common, is_past=is_past)

    def _zone_shifts(self, zones: Floats) -> Floats:
        """In minutes. A clock stands as written, unless just one of two tables keeps to UTC."""
        if (trained := self._learnt.zones) is None or trained == (0,):
            return np.nan_to_num(-zones)
        is_foreign = bool(trained) and 0 not in trained and np.ptp(trained) <= 60
        return np.where(zones == 0, trained[0], 0.0) if is_foreign else np.zeros(len(zones))

    def _order(self, cells: list[str]) -> str:
        """By the only order that fits, or else by the option, by training, or by other columns."""
        if self.spelling.date_order:
            return self.spelling.date_order
        readings = possible_orders(cells)
        order, days = next(iter(readings.items()))
        given = self._setting.options.date_order or self._learnt.date_order
        if not given and len(readings) > 1:
            usual = [*possible_orders([*{*self._setting.sample}])]
            given = usual[0] if len(usual) == 1 else ""
        if given and np.isnan(days_of(cells, given)).sum() <= np.isnan(days).sum():
            order = given
        elif len(readings) > 1:
            raise order_doubt(cells, readings)
        elif order and given:
            self._note(f"the dates can only be in the order {order}, not {given}")
        elif order == "dmy" and np.array_equal(days, days_of(cells, "mdy"), equal_nan=True):
            return order  # 01/01/2024 settles nothing for later cells
        self.spelling = replace(self.spelling, date_order=order)
        return order

    def _serial_day(self, cell: str) -> float:
        """A spreadsheet's number for a day, in a column that training showed to hold dates."""
        plain = cell.rstrip(LITERAL)
        if not (self._is_trained and re.fullmatch(r"\d{5}(\.\d*)?", plain)):
            refuse_unsaved([cell])
            order = f" in the order {self.spelling.date_order}" * bool(self.spelling.date_order)
            raise BadCell(cell, f"{shown(cell)} is not a date or time{order}")
        self._note("numbers are read as a spreadsheet's serial dates")
        return float(plain) - self._setting.serial_of_1970

"""The days of the calendar on which the target stands apart every time, as on holidays.

No country's list is assumed. A day has a slot in each of several calendars: 4 July, the fourth
Thursday of November, the last Monday of May, two days before Easter, the first of any month. Each
day is compared with the same weekday in the weeks around it, and a slot is special if so many of
its days rank near one end that chance would hardly do that for any slot.
"""

import calendar
import math
from collections.abc import Sequence
from functools import singledispatch

import numpy as np

from fbmpy.arrays import AnyArray, Floats, Integers

MOST_SLOTS = 30
CHANCE = 2e-5  # for one slot and one end; there are about 1,000 slots
WEEKS = -3, -2, -1, 1, 2, 3
# A slot is 1000 times its calendar, plus its place in that. Logs store slots.
BY_DATE, BY_WEEK, BY_LAST_WEEK, BY_EASTER, BY_MONTH = range(5)
EASTER_SPAN = 64  # days on each side, which reach from Carnival to Corpus Christi


def slots(days: Integers) -> Integers:
    """Calendars by days, which count from 1970; -1 where a day has none."""
    dates = days.astype("M8[D]")
    months, weekday = dates.astype("M8[M]"), (days + 3) % 7
    month, day = months.astype(int) % 12, (dates - months).astype(int)
    left = ((months + 1).astype("M8[D]") - dates).astype(int)
    from_easter = (dates - _easter(dates.astype("M8[Y]").astype(int) + 1970)).astype(int)
    places = np.array(
        [
            31 * month + day,
            35 * month + 7 * (day // 7) + weekday,
            np.where(left <= 7, 7 * month + weekday, -1),
            np.where(np.abs(from_easter) <= EASTER_SPAN, from_easter + EASTER_SPAN, -1),
            np.where(left == 1, 31, day),
        ]
    )
    return np.where(places < 0, -1, places + 1000 * np.arange(len(places))[:, None])


def name(slot: int) -> str:
    kind, place = divmod(slot, 1000)
    if kind == BY_DATE:
        return f"{place % 31 + 1} {calendar.month_abbr[place // 31 + 1]}"
    if kind == BY_EASTER:
        return f"Easter {place - EASTER_SPAN:+}".removesuffix(" +0")
    if kind == BY_MONTH:
        return f"{'the last day' if place == 31 else f'day {place + 1}'} of a month"
    month, nth = (place // 7, -1) if kind == BY_LAST_WEEK else (place // 35, place % 35 // 7)
    order = ("1st", "2nd", "3rd", "4th", "5th", "last")[nth]
    return f"{order} {calendar.day_name[place % 7]} of {calendar.month_abbr[month + 1]}"


@singledispatch  # report/graph has its own
def shifts(days: AnyArray, special: Sequence[int], sizes: Sequence[float]) -> Floats:
    """Each day's: that of the first special slot that it is in, or else 0."""
    distinct, places = np.unique(np.floor(days).astype(np.int64), return_inverse=True)
    own, found = slots(distinct), np.zeros(len(distinct))
    for slot, size in zip(special[::-1], sizes[::-1], strict=True):
        found[own[slot // 1000] == slot] = size
    return found[places]


def find(days: Floats, signal: Floats) -> dict[int, float]:
    """The special slots, surest first, and their shifts, of which the greatest has a size of 1."""
    distinct, places = np.unique(np.floor(days).astype(np.int64), return_inverse=True)
    means = np.bincount(places, signal) / np.bincount(places)
    wanted = distinct[:, None] + 7 * np.array(WEEKS)
    near = np.searchsorted(distinct, wanted).clip(max=len(distinct) - 1)
    around = np.where(distinct[near] == wanted, means[near], np.nan)
    known = (~np.isnan(around)).sum(axis=1) >= 2
    excess, own = means[known] - np.nanmedian(around[known], axis=1), slots(distinct[known])

    found: dict[int, float] = {}
    while len(found) < MOST_SLOTS and len(excess) > 1:
        log_chance, slot = min(_surest(own, sign * excess) for sign in (1, -1))
        if log_chance > math.log(CHANCE):
            break
        within = own[slot // 1000] == slot
        found[slot] = float(np.median(excess[within]))
        excess, own = excess[~within], own[:, ~within]
    greatest = max(map(abs, found.values()), default=0)
    return {slot: round(shift / greatest, 6) for slot, shift in found.items() if shift}


def _surest(own: Integers, excess: Floats) -> tuple[float, int]:
    """The least log chance that j of a slot's n days lie so low, for j over n / 2, and its slot.

    If the jth lowest has a share q of all days at or below it, that chance is under C(n, j) q^j.
    """
    shares = np.tile(np.searchsorted(np.sort(excess), excess, "right") / len(excess), len(own))
    order = np.lexsort((shares, flat := own.ravel()))
    flat, shares = flat[order], shares[order]
    starts = np.searchsorted(flat, flat)
    n, j = np.searchsorted(flat, flat, "right") - starts, np.arange(1, len(flat) + 1) - starts
    log_factorials = np.append(0, np.cumsum(np.log(np.arange(1, n.max() + 1))))
    logs = log_factorials[n] - log_factorials[j] - log_factorials[n - j] + j * np.log(shares)
    best = np.where((flat >= 0) & (j > 1) & (2 * j > n), logs, 0)
    return float(best.min()), int(flat[best.argmin()])


def _easter(years: Integers) -> np.ndarray:
    """Western Easter: the Sunday after the full moon that the Gregorian epact gives."""
    golden, century = years % 19, years // 100
    moon = (19 * golden + 15 + century - century // 4 - (8 * century + 13) // 25) % 30
    moon -= (moon + golden // 11) // 29
    march = ((years - 1970) * 12 + 2).astype("M8[M]").astype("M8[D]")
    full = march + 20 + moon
    return full + 7 - (full.astype(int) + 4) % 7

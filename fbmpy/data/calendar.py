"""Dates and times as inputs: a trend, and places in the cycles of the year, the week and the day.

Values are days since 1970. A cycle's sine and cosine join its end to its start; its plain place
gets a curve, which can pick out a holiday or a rush hour.
"""

import numpy as np

from fbmpy.arrays import Floats

YEAR = 365.2425
MONTH = YEAR / 12
EPOCH_WEEKDAY = 3  # 1 January 1970 was a Thursday
SHORTEST_WEEKS = 14  # days
STEP_SLACK = 4  # days, by which months differ and a date may move to a working day
REGULAR_SHARE = 0.8  # of a series's steps; it may have a stray date, or end in mid-month


def choose_cycles(days: Floats) -> tuple[str, ...]:
    """The cycles that these days vary in, and cover well enough to tell from the trend.

    Dates that go by whole months or years only name those periods, so their places in shorter
    cycles are accidents of the calendar.
    """
    if not len(days):
        return ()
    span, cycles = np.ptp(days), []
    months = _dates(days).astype("M8[M]").astype(int) % 12
    if span > YEAR and np.ptp(months) and not _go_by(days, YEAR):
        cycles.append("season")
    if span >= SHORTEST_WEEKS and np.ptp(_weekdays(days)) and not _go_by(days, MONTH):
        cycles.append("weekday")
    has_times = len(np.unique(_time_of_day(days).round(6))) > 2
    if has_times and (span > 1 or are_times_of_day(days)):
        cycles.append("hour")
    return tuple(cycles)


def _go_by(days: Floats, period: float) -> bool:
    """Whether most steps from one date to the next are whole periods. There must be a step."""
    steps = np.diff(np.unique(np.floor(days)))
    whole = period * np.maximum(np.round(steps / period), 1)
    return bool(np.mean(np.abs(steps - whole) <= STEP_SLACK) >= REGULAR_SHARE)


def are_times_of_day(days: Floats) -> bool:
    """Such cells have no date, and so lie within the first day."""
    return bool(((days >= 0) & (days < 1)).all())


def date_inputs(days: Floats, cycles: tuple[str, ...]) -> Floats:
    """Rows by inputs, in the order of `spec.table.CYCLE_INPUTS`. A gap's row means nothing."""
    days = np.nan_to_num(days)
    parts = [days[:, None]]
    if "season" in cycles:
        new_years = _dates(days).astype("M8[Y]").astype("M8[D]").astype(float)
        parts.append(around(np.floor(days) - new_years, YEAR))
    if "weekday" in cycles:
        parts.append((_weekdays(days)[:, None] == np.arange(7)).astype(float))
    if "hour" in cycles:
        parts.append(around((24 * _time_of_day(days)).round(6), 24))
    return np.hstack(parts)


def date_text(day: float) -> str:
    """In ISO's spelling; a time of day alone, if that is all it is."""
    text = str(np.datetime64(round(day * 1440), "m"))
    return text[11:] if 0 <= day < 1 else text.removesuffix("T00:00")


def around(places: Floats, period: float) -> Floats:
    """A cycle's inputs at these places in it."""
    angles = 2 * np.pi * places / period
    return np.column_stack([places, np.sin(angles), np.cos(angles)]).round(12)


def _dates(days: Floats) -> np.ndarray:
    return np.floor(days).astype(np.int64).astype("M8[D]")


def _weekdays(days: Floats) -> Floats:
    """From 0 for Monday."""
    return (np.floor(days) + EPOCH_WEEKDAY) % 7


def _time_of_day(days: Floats) -> Floats:
    return days - np.floor(days)

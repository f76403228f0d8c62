"""A column of dates or times: a trend, and places in the cycles of the year, the week and the day.

Values are days since 1970; a time of day alone lies between 0 and 1. Sines and cosines join a
cycle's end to its start, and the plain hour gets a curve, which can pick out a rush hour. Holidays
are too brief for either, and are sought by special_days.py.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date, timedelta

import numpy as np

from fbmpy.arrays import Floats, Integers, look_up
from fbmpy.blurring import blurred
from fbmpy.data.columns import special_days
from fbmpy.data.columns.axes import Axis, Kind, grid_of, indicated_places, label_axis
from fbmpy.data.columns.base import CellReader, Input, RawColumn, Sample
from fbmpy.data.columns.date_spellings import DateReader, date_form, possible_orders
from fbmpy.data.columns.label_spellings import kind_of_labels
from fbmpy.data.columns.number import Number, read_numbers
from fbmpy.data.files.notes import shown
from fbmpy.data.files.table import Setting
from fbmpy.errors import listing
from fbmpy.spec.reading import Spelling

YEAR = 365.2425
MONTH = YEAR / 12
EPOCH_WEEKDAY = 3  # 1 January 1970 was a Thursday
SHOWN_DAYS, HARMONICS = 6, 8
SEASON_1 = "season, in format 1"
SHORTEST_WEEKS = 14  # days
STEP_SLACK = 4  # days, by which months differ and a date may move to a working day
REGULAR_SHARE = 0.8  # of a series's steps; it may have a stray date, or end in mid-month
_NAMES_DATE = re.compile(
    r"(?i:(^|[\W_])(date(time)?|timestamp|fecha)|datum)[\W\d]*$|^(?i:date|fecha)[\W_]|[a-z]Date$"
)
_SERIAL_DAYS = (10_000, 55_000)  # from 1927 to 2050


@dataclass(frozen=True)
class Date(Number):
    kind, noun, word = "date", "of dates or times", "dates or times"

    cycles: tuple[str, ...] = ()  # among CYCLES; their inputs follow the trend's
    # Calendar slots that stand out, and their shifts. The shift is the last of its own inputs.
    special_days: tuple[int, ...] = ()
    special_shifts: tuple[float, ...] = ()

    @classmethod
    def from_cells(cls, sample: Sample) -> RawColumn | None:
        if sample.type == "labels" and not sample.declared:
            return None
        if sample.are_measurements or not _are_dates(sample):
            return _serial_dates(sample)
        reader = DateReader(sample.name, sample.setting)
        return RawColumn(sample.name, cls, reader.read(sample.parts), spelling=reader.spelling)

    @classmethod
    def from_array(cls, values: np.ndarray) -> Floats | None:
        if values.dtype.kind != "M":
            return None
        return (values.astype("M8[ms]") - np.datetime64(0, "ms")) / np.timedelta64(1, "D")

    def suited_to(self, filled: Floats) -> "Date":
        return replace(self, cycles=choose_cycles(filled))

    def informed(self, values: Floats, signal: Floats) -> "Date":
        filled = ~self.gaps(values)
        if not {"season", "weekday"} <= {*self.cycles}:
            return self
        if not (found := special_days.find(values[filled], signal[filled])):
            return self
        column = replace(self, special_days=(*found,), special_shifts=(*found.values(),))
        return replace(column, fills=(*self.fills, 0.0))

    def description(self) -> str:
        names = listing([*map(special_days.name, self.special_days)], SHOWN_DAYS)
        return ", ".join(["trend", *self.cycles, *[f"special days ({names})"] * bool(names)])

    def text(self, value: float) -> str:
        """In ISO's spelling; a time of day alone, if that is all it is."""
        text = str(np.datetime64(round(value * 1440), "m"))
        return text[11:] if 0 <= value < 1 else text.removesuffix("T00:00")

    def own_inputs(self) -> list[Input]:
        parts = [each._replace(part=name) for name in self.cycles for each in CYCLES[name].inputs]
        parts += [Input("special day", "indicator", "special")] * bool(self.special_days)
        has_dates = bool(self.extent) and not are_times_of_day(np.array(self.extent))
        trend = Input(self.name, "time" if has_dates else "number")
        return [trend, *(each._replace(name=f"{self.name}: {each.name}") for each in parts)]

    def encode_filled(self, values: Floats) -> Floats:
        days, cycles = np.nan_to_num(values), map(CYCLES.__getitem__, self.cycles)
        parts = [days[:, None], *(each.encode(each.places(days)) for each in cycles)]
        if self.special_days:
            parts.append(special_days.shifts(days, self.special_days, self.special_shifts)[:, None])
        return np.hstack(parts)

    def reader(
        self, setting: Setting, learnt: Spelling, match_case: bool, is_input: bool
    ) -> CellReader:
        reader = DateReader(self.name, setting, learnt)
        return lambda cells: reader.read([cells])

    def own_axes(self, inputs: Integers, encoded: Floats, points: int, evenly: bool) -> list[Axis]:
        """One for the trend and one for each cycle, each of which sets only its own inputs."""
        cases = encoded[:, 0]
        days = cases[~np.isnan(cases)]
        if are_times_of_day(days):  # which are their own cycle
            hours = grid_of((24 * days).round(6), points, evenly)
            values, texts = self.encode_filled(hours / 24), [*map(clock_text, hours)]
            return [Axis(self.name, "hour", inputs, values, hours, texts, 24 * cases)]
        days = days if evenly else blurred(days)
        trend = grid_of(np.floor(days) if np.ptp(days) > points else days, points, evenly)
        texts = [*map(self.text, trend.tolist())]
        axes, start = [Axis(self.name, "date", inputs[:1], trend[:, None], trend, texts, cases)], 1
        for name in self.cycles:
            own = slice(start, start := start + len(CYCLES[name].inputs))
            title = f"{self.name}: {name.partition(',')[0]}"
            axes.append(CYCLES[name].axis(title, inputs[own], encoded[:, own], points, evenly))
        if self.special_days:
            shifts = np.array([0, *self.special_shifts])[:, None]
            names = ["ordinary", *map(special_days.name, self.special_days)]
            places = indicated_places((encoded[:, -1:] == shifts.T) + 0 * encoded[:, -1:])
            axes.append(label_axis(f"{self.name}: special day", inputs[-1:], shifts, names, places))
        return axes


class _SmoothCycle:
    """Its inputs are the place in it, and the sine and the cosine of that."""

    def __init__(
        self,
        kind: Kind,
        place: str,
        period: float,
        places: Callable[[Floats], Floats],
        text: Callable[[float], str],
    ) -> None:
        self._kind, self._period, self.places, self._text = kind, period, places, text
        waves = (Input(f"{kind} {wave}", "indicator") for wave in ("sine", "cosine"))
        self.inputs = [Input(place, "number"), *waves]

    def encode(self, places: Floats) -> Floats:
        angles = 2 * np.pi * places / self._period
        return np.column_stack([places, np.sin(angles), np.cos(angles)]).round(12)

    def axis(self, name: str, inputs: Integers, encoded: Floats, points: int, evenly: bool) -> Axis:
        grid = grid_of(encoded[:, 0], points, evenly)
        texts = [*map(self._text, grid)]
        return Axis(name, self._kind, inputs, self.encode(grid), grid, texts, encoded[:, 0])


class _Season:
    """Waves, the kth of size 1 / k. Gaussian weights on them give a Brownian motion round the year.

    A place in the year would jump at its end, and forecasts with it, as few years show that jump.
    """

    ORDERS = np.arange(1, HARMONICS + 1)

    def __init__(self) -> None:
        names = (f"season {wave} {k}" for k in self.ORDERS for wave in ("sine", "cosine"))
        self.inputs, self.places = [Input(name, "indicator") for name in names], _days_of_year
        angles = 2 * np.pi * np.arange(366)[:, None] * self.ORDERS / YEAR
        waves = np.stack([np.sin(angles), np.cos(angles)], axis=2) / self.ORDERS[:, None]
        self._by_day = waves.reshape(-1, 2 * HARMONICS).round(12)

    def encode(self, places: Floats) -> Floats:
        return look_up(places.astype(int), self._by_day)

    def axis(self, name: str, inputs: Integers, encoded: Floats, points: int, evenly: bool) -> Axis:
        places = (np.arctan2(*encoded[:, :2].T) / (2 * np.pi) * YEAR % YEAR).round()
        grid = grid_of(places, points, evenly)
        return Axis(
            name, "season", inputs, self.encode(grid), grid, [*map(season_text, grid)], places
        )


class _Week:
    """It has an indicator for each day."""

    DAYS = "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"

    def __init__(self) -> None:
        self.inputs, self.places = [Input(day, "indicator") for day in self.DAYS], _weekdays

    def encode(self, places: Floats) -> Floats:
        return (places[:, None] == np.arange(7)).astype(float)

    def axis(self, name: str, inputs: Integers, encoded: Floats, points: int, evenly: bool) -> Axis:
        week = label_axis(name, inputs, np.eye(7), self.DAYS, indicated_places(encoded))
        return week.commonest(int(np.count_nonzero(week.counts)))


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
    has_times = len(np.unique((days - np.floor(days)).round(6))) > 2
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


def season_text(day: float) -> str:
    """Of a day of the year, counted from 0."""
    return (date(2001, 1, 1) + timedelta(min(day, 364))).strftime("%d %b")


def clock_text(hour: float) -> str:
    return "{:02}:{:02}".format(*divmod(round(60 * hour), 60))


def _dates(days: Floats) -> np.ndarray:
    return np.floor(days).astype(np.int64).astype("M8[D]")


def _weekdays(days: Floats) -> Floats:
    """From 0 for Monday."""
    return (np.floor(days) + EPOCH_WEEKDAY) % 7


def _days_of_year(days: Floats) -> Floats:
    """From 0, by taking away whole spans of 400, 100, 4 and 1 years from the year 1 on."""
    left = (np.floor(days) + 719_162) % 146_097
    left = (left - 36_524 * np.minimum(left // 36_524, 3)) % 1461
    return left - 365 * np.minimum(left // 365, 3)


def _hours(days: Floats) -> Floats:
    return (24 * (days - np.floor(days))).round(6)


CYCLES: dict[str, _SmoothCycle | _Season | _Week] = {
    "season": _Season(),
    SEASON_1: _SmoothCycle("season", "day of year", YEAR, _days_of_year, season_text),
    "weekday": _Week(),
    "hour": _SmoothCycle("hour", "hour", 24, _hours, clock_text),
}


def _are_dates(sample: Sample) -> bool:
    like_dates = {*filter(date_form, {*sample.shape_of.values()})}
    if not like_dates:
        return False
    days = next(iter(possible_orders([*sample.counts]).values()))
    cells, others = sample.counts.total(), np.array([*sample.counts.values()])[np.isnan(days)].sum()
    if all(map(str.isdigit, like_dates)):  # 20240131
        return bool(others == 0) and not sample.type
    return bool(others <= max(cells > 3, cells / 10))


def _serial_dates(sample: Sample) -> RawColumn | None:
    """Only its name tells a column of days since 1900 from one of, say, salaries."""
    if not _NAMES_DATE.search(sample.name) or kind_of_labels(sample):
        return None
    raw, (first, last) = read_numbers(sample), _SERIAL_DAYS
    filled, has_unit = raw.values[~np.isnan(raw.values)], raw.spelling and raw.spelling.unit
    if has_unit or not len(filled) or filled.min() < first or filled.max() > last:
        return None
    remark = f"{shown(sample.name)} is read as a spreadsheet's serial dates"
    sample.setting.notes.add(f"{remark}; --numeric overrules that")
    return RawColumn(
        raw.name,
        Date,
        raw.values - sample.setting.serial_of_1970,
        spelling=Spelling(raw.name, zones=()),
    )

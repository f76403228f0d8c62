"""The ways in which a column can vary, in the table's own units and labels.

A number or a category has one axis. A date has one for its trend and one for each of its cycles,
and each of those sets only its own inputs.
"""

from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Literal

import numpy as np

from fbmpy.arrays import Floats, Integers
from fbmpy.data.calendar import YEAR, are_times_of_day, around, date_inputs, date_text
from fbmpy.data.encoding import encode_values
from fbmpy.spec.table import CYCLE_INPUTS, Column

Kind = Literal["number", "label", "date", "season", "hour"]

MISSING = "(missing)"
PERIODS = {"season": YEAR, "hour": 24}
RESOLUTION = 0.1  # a point is rounded by less than this share of the way to its neighbour


@dataclass(frozen=True, eq=False)
class Axis:
    name: str
    kind: Kind
    inputs: Integers  # those that it sets
    values: Floats  # points by those inputs, raw
    positions: Floats  # of the points: numbers, days, hours, or 0, 1, 2, ... for labels
    texts: list[str]  # of the points
    cases: Floats  # each given case's position; NaN if it has none

    @property
    def labels(self) -> list[str]:
        return self.texts if self.kind == "label" else []

    @property
    def counts(self) -> Floats:
        """How many of the cases lie nearest to each point. One midway counts half for each."""
        between = self.positions[1:] / 2 + self.positions[:-1] / 2
        known = self.cases[~np.isnan(self.cases)]
        nearest = [np.searchsorted(between, known, side) for side in ("left", "right")]
        return np.bincount(np.concatenate(nearest), minlength=len(self.positions)) / 2

    @property
    def typical(self) -> int:
        """The commonest label, or the point nearest to the median."""
        passed = self.counts.cumsum()
        return int(self.counts.argmax() if self.labels else np.searchsorted(passed, passed[-1] / 2))

    def commonest(self, most: int) -> "Axis":
        """With no more labels than that."""
        if len(self.labels) <= most:
            return self
        kept = np.sort(np.argsort(-self.counts, kind="stable")[:most])
        places = np.where(np.isin(self.cases, kept), np.searchsorted(kept, self.cases), np.nan)
        texts, positions = [self.texts[n] for n in kept], self.positions[:most]
        return replace(
            self, values=self.values[kept], positions=positions, texts=texts, cases=places
        )


def column_axes(
    column: Column, inputs: Integers, raw: Floats, points: int, evenly: bool = False
) -> list[Axis]:
    """`inputs` are the column's, and `raw` has them for some cases. A column of gaps has no axis.

    Unless they go `evenly`, a number's points are closer where its cases are.
    """
    present = raw[:, -1] == 0 if column.marks_gaps else np.ones(len(raw), bool)
    own = raw[:, : raw.shape[1] - column.marks_gaps]
    own = np.where(present[:, None], own, np.nan)
    if not present.any():
        return []
    if column.categories:
        codes = np.eye(len(column.categories))[:, -len(column.indicated) :]
        axes = [_label_axis(column.name, inputs[: own.shape[1]], own, codes, column.categories)]
    elif column.date:
        axes = _date_axes(column, inputs[: own.shape[1]], own, points, evenly)
    elif len(distinct := np.unique(own[present])) <= 2:
        texts = [f"{value:.15g}" for value in distinct]
        cases = np.where(present, np.searchsorted(distinct, own[:, 0]), np.nan)
        places = np.arange(len(distinct), dtype=float)
        axes = [Axis(column.name, "label", inputs[:1], distinct[:, None], places, texts, cases)]
    else:
        grid = _grid(own[present, 0], points, evenly)
        texts = [f"{value:.15g}" for value in grid]
        axes = [Axis(column.name, "number", inputs[:1], grid[:, None], grid, texts, own[:, 0])]
    return [_with_no_gap(axis, inputs[-1]) for axis in axes] if column.marks_gaps else axes


def gap_axis(column: Column, inputs: Integers, raw: Floats) -> Axis:
    """The one point at which a column that marks its gaps has one."""
    values, cases = encode_values(column, np.full(1, np.nan)), np.where(raw[:, -1], 0, np.nan)
    return Axis(column.name, "label", inputs, values, np.zeros(1), [MISSING], cases)


def _with_no_gap(axis: Axis, marker: int) -> Axis:
    values = np.pad(axis.values, ((0, 0), (0, 1)))
    return replace(axis, inputs=np.append(axis.inputs, marker), values=values)


def _label_axis(
    name: str, inputs: Integers, raw: Floats, codes: Floats, labels: tuple[str, ...]
) -> Axis:
    """`raw` has one indicator for two labels, and otherwise one for each."""
    places = raw[:, 0] if raw.shape[1] == 1 < len(labels) else raw.argmax(axis=1)
    cases = np.where(np.isnan(raw[:, 0]), np.nan, places)
    return Axis(name, "label", inputs, codes, np.arange(len(labels), dtype=float), [*labels], cases)


def _date_axes(
    column: Column, inputs: Integers, raw: Floats, points: int, evenly: bool
) -> list[Axis]:
    days = raw[~np.isnan(raw[:, 0]), 0]
    if are_times_of_day(days):  # which are their own cycle
        hours = _grid((24 * days).round(6), points, evenly)
        values, texts = date_inputs(hours / 24, column.cycles), [*map(_clock_text, hours)]
        return [Axis(column.name, "hour", inputs, values, hours, texts, 24 * raw[:, 0])]
    trend = _grid(np.floor(days) if np.ptp(days) > points else days, points, evenly)
    texts = [*map(date_text, trend.tolist())]
    axes = [Axis(column.name, "date", inputs[:1], trend[:, None], trend, texts, raw[:, 0])]
    start = 1
    for cycle in column.cycles:
        name, part = f"{column.name}: {cycle}", slice(start, start + len(CYCLE_INPUTS[cycle]))
        start, cases = part.stop, raw[:, part.start]
        if cycle == "weekday":
            week = _label_axis(name, inputs[part], raw[:, part], np.eye(7), CYCLE_INPUTS[cycle])
            axes.append(week.commonest(int(np.count_nonzero(week.counts))))
            continue
        grid = _grid(cases[~np.isnan(cases)], points, evenly)
        texts = [*map(season_text if cycle == "season" else _clock_text, grid)]
        kind: Kind = "season" if cycle == "season" else "hour"
        values = around(grid, PERIODS[cycle])
        axes.append(Axis(name, kind, inputs[part], values, grid, texts, cases))
    return axes


def season_text(day: float) -> str:
    """Of a day of the year, counted from 0."""
    return (date(2001, 1, 1) + timedelta(min(day, 364))).strftime("%d %b")


def _clock_text(hour: float) -> str:
    return "{:02}:{:02}".format(*divmod(round(60 * hour), 60))


def _grid(values: Floats, points: int, evenly: bool) -> Floats:
    """Round numbers within the values' range; the values themselves, if they are few."""
    distinct, counts = np.unique(values, return_counts=True)
    if evenly:
        return np.linspace(distinct[0], distinct[-1], points if len(distinct) > 1 else 1)
    if len(distinct) <= 1.5 * points:
        return distinct
    # Half by rank, so that a long tail does not take all the points, and half by value.
    ranks = (counts.cumsum() - counts / 2) / counts.sum()
    along = ranks + (distinct / 2 - distinct[0] / 2) / (distinct[-1] / 2 - distinct[0] / 2)
    grid = np.unique(np.interp(np.linspace(along[0], along[-1], points), along, distinct))
    digits = np.ceil(-np.log10(RESOLUTION * np.gradient(grid))).astype(int)
    digits = digits if (distinct % 1).any() else np.minimum(digits, 0)
    rounded = np.array([*map(round, grid.tolist(), digits.tolist())]) + 0.0  # never -0
    return np.unique(np.clip(rounded, distinct[0], distinct[-1]))

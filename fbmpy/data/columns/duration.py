"""A column of lengths of time. Its values are seconds, however they were written or stored."""

import math
import re
from dataclasses import dataclass

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.data.columns.base import CellReader, RawColumn, Sample, SpeltReader
from fbmpy.data.columns.number import Number
from fbmpy.data.files.cells import BadCell, Cells, elapsed_text, refuse_unsaved
from fbmpy.data.files.notes import shown
from fbmpy.data.files.table import Setting
from fbmpy.spec.reading import Spelling

_CLOCK = re.compile(
    r"(?:(?P<days>-?\d+) days?,? ?\+?)?(?P<minus>[-\u2212])?"
    r"(?:(?:(?P<hours>\d+):(?=[0-5]\d:))?(?P<minutes>\d+):(?P<seconds>[0-5]\d(?:[.,]\d+)?))?"
)
_TICKS = re.compile(r"(-?\d+) (s|ms|us|ns)")  # as Parquet has them
_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


@dataclass(frozen=True)
class Duration(Number):
    kind, noun, word = "duration", "of durations", "seconds"

    @classmethod
    def from_cells(cls, sample: Sample) -> RawColumn | None:
        if sample.type != "duration" and not _are_durations(sample):
            return None
        reader = _Reader(sample.name, sample.setting)
        return RawColumn(sample.name, cls, np.concatenate([*map(reader.read, sample.parts)]))

    @classmethod
    def from_array(cls, values: np.ndarray) -> Floats | None:
        return values / np.timedelta64(1, "s") if values.dtype.kind == "m" else None

    def description(self) -> str:
        return "a duration, in seconds"

    def cell(self, value: float, unit: str) -> str:
        return elapsed_text(value)

    def reader(
        self, setting: Setting, learnt: Spelling, match_case: bool, is_input: bool
    ) -> CellReader:
        return _Reader(self.name, setting).read


def _are_durations(sample: Sample) -> bool:
    """An input whose cells could all be times of day is left to `Date`."""
    if sample.type == "labels" or sample.are_measurements:
        return False
    shapes = {shape for shape in {*sample.shape_of.values()} if re.search(":| day", shape)}
    cells = [text for text, shape in sample.shape_of.items() if shape in shapes]
    found = [match for match in map(_CLOCK.fullmatch, cells) if match]
    if sum(sample.counts[each[0]] for each in found) <= 0.9 * sample.counts.total():
        return False
    return sample.is_target or any(
        each["days"] or each["minus"] or int(each["hours"] or each["minutes"] or 0) > 24
        for each in found
    )


class _Reader(SpeltReader):
    def read(self, cells: Cells) -> Floats:
        return cells.mapped(self._seconds)

    def _seconds(self, cell: str) -> float:
        if ticks := _TICKS.fullmatch(cell):
            return int(ticks[1]) / _A_SECOND[ticks[2]]
        if not (found := _CLOCK.fullmatch(cell)) or not (found["days"] or found["minutes"]):
            if self._is_gap(cell):
                return math.nan
            refuse_unsaved([cell])
            raise BadCell(cell, f"{shown(cell)} is not a duration such as 1:30:00")
        if found["minutes"] and not found["hours"]:
            problem = f"{shown(cell)} is taken as minutes and seconds"
            self._setting.notes.add(f"in {shown(self.spelling.column)}, {problem}", "minutes")
        names = "days", "hours", "minutes", "seconds"
        days, hours, minutes, seconds = (float((found[n] or "0").replace(",", ".")) for n in names)
        return 86400 * days + (3600 * hours + 60 * minutes + seconds) * (
            -1 if found["minus"] else 1
        )

"""What moves report, and its sum over an iteration.

A move returns its state and its info: a named tuple, whose fields declare the move's statistics,
or None if it has none. Those in COUNTS add up; of any other, the latest value is stored in the row.
"""

import math
from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from fbmpy.rows import Row

COUNTS = ("proposals", "rejections", "slices", "slice_evaluations", "nonfinite")
BATCH = 256  # infos are summed together, since one by one would slow a small network's moves


class Decision(NamedTuple):
    accepted: bool
    energy_change: float  # infinite if it was not finite


class ProposalInfo(NamedTuple):
    """The info of a move that accepts or rejects. None leaves an earlier move's value standing."""

    proposals: int
    rejections: int
    nonfinite: int = 0
    energy_change: float | None = None
    move_offset: int | None = None  # the steps from the start to the state that was taken
    stepsize_factor: float | None = None

    @classmethod
    def of(
        cls, decisions: Sequence[Decision], offset: int, factor: float | None = None
    ) -> "ProposalInfo":
        """The info of these decisions, with the last one's change in energy."""
        rejections, nonfinite, change = 0, 0, None
        for accepted, change in decisions:
            rejections += not accepted
            nonfinite += change == math.inf
        return cls(len(decisions), rejections, nonfinite, change, offset, factor and abs(factor))


class Statistics:
    """An iteration's infos so far."""

    def __init__(self) -> None:
        self._infos: list[NamedTuple] = []
        self._counts = dict.fromkeys(COUNTS, 0)
        self._latest: Row = {"energy_change": 0.0, "move_offset": 0, "stepsize_factor": 1.0}

    def add(self, info: NamedTuple) -> None:
        self._infos.append(info)
        if len(self._infos) == BATCH:
            self._sum_up()

    def row(self) -> Row:
        self._sum_up()
        counts = self._counts
        return {
            "rejection_rate": _ratio(counts["rejections"], counts["proposals"]),
            "slice_evaluations": _ratio(counts["slice_evaluations"], counts["slices"]),
            "nonfinite": counts["nonfinite"],
            **self._latest,
        }

    def _sum_up(self) -> None:
        for names, infos in groupby(self._infos, attrgetter("_fields")):
            for name, values in zip(names, zip(*infos, strict=True), strict=True):
                if name in self._counts:
                    self._counts[name] += sum(values)
                elif known := [value for value in values if value is not None]:
                    self._latest[name] = known[-1]
        self._infos.clear()


def _ratio(count: int, total: int) -> float:
    return count / total if total else math.nan

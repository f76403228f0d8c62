"""Whether a column of many new rows has shifted as a whole, from where training had it."""

import math
from collections.abc import Sequence

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.data.columns import Column
from fbmpy.data.files.notes import shown

FEWEST_ROWS = 30
# A share must differ by the first, and by the second over the root of the rows, as in Smirnov's
# test.
WORTH_TELLING, BY_CHANCE = 0.1, 1.7


class Drift:
    def __init__(self, columns: Sequence[Column], trained_rows: int) -> None:
        self._columns, self._trained_rows = columns if trained_rows else (), trained_rows
        self._rows, self._gaps = 0, np.zeros(len(columns))
        self._counts: list[Floats] = [np.zeros(1) for _ in self._columns]

    def add(self, inputs: Sequence[Floats]) -> None:
        self._rows += len(inputs[0]) if inputs else 0
        for place, (column, values) in enumerate(zip(self._columns, inputs, strict=False)):
            gaps = column.gaps(values)
            self._gaps[place] += gaps.sum()
            self._counts[place] = self._counts[place] + column.tally(values[~gaps])

    def caveats(self) -> list[str]:
        found = []
        for column, counts, gaps in zip(self._columns, self._counts, self._gaps, strict=False):
            filled, trained = self._rows - gaps, self._trained_rows * (1 - column.gap_share)
            shift = column.shift(counts / filled) if filled >= FEWEST_ROWS else None
            if not (shift and self._is_clear(*shift[1:], filled, trained)):
                shift = "missing", gaps / self._rows, column.gap_share
                if not (
                    column.marks_gaps and self._is_clear(*shift[1:], self._rows, self._trained_rows)
                ):
                    continue
            found.append(
                f"{shown(column.name)} has shifted as a whole: it is {shift[0]} in "
                f"{shift[1]:.0%} of these rows, and was in about {shift[2]:.0%} of training's"
            )
        return found

    def _is_clear(self, now: float, then: float, rows: float, trained: float) -> bool:
        by_chance = BY_CHANCE * math.sqrt(1 / rows + 1 / max(trained, 1))
        return rows >= FEWEST_ROWS and abs(now - then) > WORTH_TELLING + by_chance

"""Finding the rows that sum up the others. A row called Total that does not is a case."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.data.cells import Block, Row
from fbmpy.data.notes import Notes, shown
from fbmpy.data.numbers import converted

_STEMS = "total|totaal|sum|gesamt|итого|всего|合计|合計|总计"
_WORD = f"(?:sub|zwischen)?(?:{_STEMS})(?:s|e|me|summe)?"
TOTAL = f"(?:^|[^a-z]){_WORD}(?:$|[^a-z])"  # no row is a labelled total unless it holds this
_STEM = re.compile(_STEMS)
_TOTAL = re.compile(rf"(?i)\W*(grand |sub-)?{_WORD}(\W.*)?|.* total\W*")
_STATISTIC = re.compile(r"(?i)(mean|average|avg|mittelwert|median|min|max|count|sd|std|stdev)\W*")
_FOOTER_ROWS = 8
_JUDGED_COLUMNS = 30
_TOLERANCE = 1e-3  # the rows may have been rounded after they were summed


@dataclass(frozen=True)
class _Sums:
    """Of some rows, by column."""

    total: Any = 0.0
    count: Any = 0
    nonzero: Any = 0

    def plus(self, values: Floats) -> "_Sums":
        known = np.isfinite(values)
        with np.errstate(all="ignore"):
            total = self.total + values.sum(0, where=known)
        return _Sums(
            total, self.count + known.sum(0), self.nonzero + (known & (values != 0)).sum(0)
        )

    def matches(self, row: Floats, terms: int = 2, as_mean: bool = False) -> np.ndarray:
        """Whether each number is its column's sum, where that has so many terms."""
        expected = self.total / np.maximum(self.count, 1) if as_mean else self.total
        compared = np.isfinite(row) & (self.nonzero >= terms)
        return np.isclose(row, expected, rtol=_TOLERANCE, atol=0)[compared]


def _mostly(matches: np.ndarray) -> bool:
    return bool(2 * matches.sum() >= len(matches) > 0)


class Totals:
    """Is shown every row in turn, and keeps the sums of the table and of its present section."""

    def __init__(self, numeric: Sequence[int], mark: str, notes: Notes) -> None:
        self._columns, self._mark, self._notes = numeric[:_JUDGED_COLUMNS], mark or ".", notes
        self._table = self._section = _Sums()

    def add(self, block: Block) -> None:
        """Rows that are known to hold no total."""
        self._add(self._values(block))

    def without_totals(self, rows: list[Row], is_last: bool) -> Block:
        block, totals, start = Block.of(rows), set[int](), 0
        values = self._values(block)
        footer = range(len(rows))[-_FOOTER_ROWS:] if is_last else range(0)
        for row, (line, cells) in enumerate(rows):
            has_stem = _STEM.search(" ".join(cells[:_JUDGED_COLUMNS]).lower())
            if row in footer or (has_stem and any(map(_TOTAL.fullmatch, cells))):
                self._add(values[start:row])
                start = row
                if self._is_total(values, rows, row) or (
                    row in footer and self._is_summary(values[row], rows, row, row - 1 in totals)
                ):
                    totals.add(row)
                    self._notes.skip("a total", line)
                    self._section, start = _Sums(), row + 1
                elif _TOTAL.fullmatch(label := next(filter(None, cells), "")) and _is_unique(
                    rows, row
                ):
                    doubt = (
                        f"line {line} says {shown(label)}, but is no sum, so it counts as a case"
                    )
                    self._notes.add(f"Warning: {doubt}", topic="total")
        self._add(values[start:])
        return (
            Block.of([each for n, each in enumerate(rows) if n not in totals]) if totals else block
        )

    def _values(self, block: Block) -> Floats:
        columns = [converted(block.columns[column], self._mark).values for column in self._columns]
        return np.reshape(columns, (len(columns), len(block.lines))).T

    def _add(self, values: Floats) -> None:
        self._table, self._section = self._table.plus(values), self._section.plus(values)

    def _is_total(self, values: Floats, rows: list[Row], row: int) -> bool:
        """Of the rows above it or of its section; or, at the top, of the rows below."""
        if not any(map(_TOTAL.fullmatch, rows[row][1])):
            return False
        sums = [self._table, self._section] if row else [self._table, _Sums().plus(values[1:])]
        return any(_mostly(each.matches(values[row])) for each in sums)

    def _is_summary(self, values: Floats, rows: list[Row], row: int, follows_total: bool) -> bool:
        """Whether a row near the end is a sum in other words, or another statistic."""
        cells = rows[row][1]
        label, matches = next(filter(None, cells), ""), self._table.matches(values, terms=5)
        is_sure = len(matches) > 1 or (len(matches) == 1 and self._table.nonzero.min() >= 10)
        if is_sure and matches.all() and row == len(rows) - 1:
            return True
        if row < 3 or not (_TOTAL.fullmatch(label) or _STATISTIC.fullmatch(label)):
            return False
        above = [other for _, other in rows[:row][-100:]]
        has_new_gap = any(
            not cell and all(each[n] for each in above) for n, cell in enumerate(cells)
        )
        is_mean = _mostly(self._table.matches(values, as_mean=True))
        return (follows_total or has_new_gap or is_mean) and _is_unique(rows, row)


def _is_unique(rows: list[Row], row: int) -> bool:
    """Whether no other row has the label with which this one starts."""
    column, label = next((n, cell) for n, cell in enumerate(rows[row][1]) if cell)
    return not any(cells[column] == label for n, (_, cells) in enumerate(rows) if n != row)

"""Finding the rows that sum up the others. A row called Total that does not is a case."""

import re
from collections.abc import Sequence

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.data.cells import Block, Row
from fbmpy.data.notes import Notes, shown
from fbmpy.data.numbers import converted

TOTAL = r"(?:grand |sub-?)?(?:total[se]?|totaal|sum|summe|gesamt|итого|всего|合计|合計|总计)"
_TOTAL = re.compile(rf"(?i)\W*{TOTAL}\w{{0,5}}(?:\W.*)?|.* total\W*")
_STATISTIC = re.compile(r"(?i)(?:mean|average|avg|mittelwert|median|min|max|count|sd|std|stdev)\W*")
_ANY_TOTAL = re.compile(rf"(?i){TOTAL}")
_FOOTER_ROWS = 8
_SUMMED_COLUMNS = 30
_TOLERANCE = 1e-3  # the rows may have been rounded after they were summed


class Totals:
    """Is shown every row in turn, and keeps the sums of the table and of its present section."""

    def __init__(self, numeric: Sequence[int], mark: str, notes: Notes) -> None:
        self._columns, self._mark, self._notes = numeric[:_SUMMED_COLUMNS], mark or ".", notes
        # Each is the sum, the count of numbers, and the count of those that are not zero.
        self._table, self._section = np.zeros((2, 3, len(self._columns)))

    def find(self, block: Block, rows: Sequence[Row] = (), is_last: bool = False) -> set[int]:
        """The positions of the totals; without its `rows`, a block is known to have none."""
        columns = [converted(block.columns[column], self._mark)[0] for column in self._columns]
        values = np.reshape(columns, (len(columns), len(block.lines))).T
        footer = range(max(0, len(rows) - _FOOTER_ROWS) if is_last else len(rows), len(rows))
        labelled = [n for n, (_, cells) in enumerate(rows) if _ANY_TOTAL.search(" ".join(cells))]
        found, start = set[int](), 0
        for row in sorted({*labelled, *footer}):
            self._add(values[start:row])
            start = row
            if self._sums_up(values, rows, row, row in footer, row - 1 in found):
                found.add(row)
                self._section[:], start = 0, row + 1
        self._add(values[start:])
        return found

    def _add(self, values: Floats) -> None:
        sums = _sums(values)
        self._table += sums
        self._section += sums

    def _sums_up(
        self, values: Floats, rows: Sequence[Row], row: int, in_footer: bool, follows_total: bool
    ) -> bool:
        line, cells = rows[row]
        total = next(filter(_TOTAL.fullmatch, cells), None)
        label = total or next(filter(_STATISTIC.fullmatch, cells), None)
        references = [self._table, self._section, *[_sums(values[1:])] * (row == 0)]
        if label is None:  # in any language, or none: then every number must agree
            matches, compared = _agreement(values[row], self._table, least=5)
            is_sure = compared > 1 or self._table[2].max(initial=0) >= 10
            return row == len(rows) - 1 and in_footer and is_sure and matches == compared > 0
        if total and any(_mostly_agrees(values[row], each) for each in references):
            return True
        column = cells.index(label)
        if not (in_footer or row == 0) or sum(other[column] == label for _, other in rows) > 1:
            return False
        means = np.vstack([self._table[0] / np.maximum(self._table[1], 1), self._table[1:]])
        has_new_gap = any(
            not cell and all(other[n] for _, other in rows[:row][-100:])
            for n, cell in enumerate(cells)
        )
        if row and (follows_total or has_new_gap or _mostly_agrees(values[row], means)):
            return True
        self._notes.add(
            f"Warning: line {line} says {shown(label)}, but sums up no rows, so it is a case"
        )
        return False


def _sums(values: Floats) -> Floats:
    known = np.isfinite(values)
    with np.errstate(all="ignore"):
        return np.array([values.sum(0, where=known), known.sum(0), (known & (values != 0)).sum(0)])


def _agreement(row: Floats, sums: Floats, least: int = 2) -> tuple[int, int]:
    """How many of a row's numbers equal the sums, of those that sum at least `least` numbers."""
    compared = np.isfinite(row) & (sums[2] >= least)
    equal = np.isclose(row, sums[0], rtol=_TOLERANCE, atol=0)
    return int((compared & equal).sum()), int(compared.sum())


def _mostly_agrees(row: Floats, sums: Floats) -> bool:
    matches, compared = _agreement(row, sums)
    return 2 * matches >= compared > 0

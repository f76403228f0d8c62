"""Finding the rows that sum up the others. A row called Total that does not is a case."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.data.files.cells import Block, Row
from fbmpy.data.files.notes import Notes, shown
from fbmpy.data.files.numbers import converted

_STEMS = "total|totaal|sum|gesamt|ergebnis|итого|всего|合计|合計|总计"
_WORD = f"(?:sub|zwischen|ins)?(?:{_STEMS})(?:s|e|a|me|summe|ergebnis)?"
_STEM = re.compile(_STEMS)
_TOTAL = re.compile(rf"(?i)\W*(grand |sub-)?{_WORD}(\W.*)?|.*\W{_WORD}\W*")
_STATISTIC = re.compile(
    r"(?i)(all|overall|mean|average|avg|mittelwert|durchschnitt|moyenne|media|promedio|median|count"
    r"|minimum|maximum|st(an)?d(ard)?\W*(dev|deviation)?|stdev|(?P<may_be_name>min|max|sd|se|n))\W*"
)
_FOOTER_ROWS = 10
_MAX_BLANKS = 20  # unlabelled rows that are no sums, after which such rows are no longer tried
_JUDGED_COLUMNS = 30
_TOLERANCE = 1e-3  # the rows may have been rounded after they were summed


@dataclass(frozen=True)
class _Sums:
    """Of some rows, by column."""

    total: Any = 0.0
    count: Any = 0
    nonzero: Any = 0
    largest: Any = 0.0  # in size

    @np.errstate(all="ignore")
    def plus(self, values: Floats) -> "_Sums":
        known = np.isfinite(values)
        total = self.total + values.sum(0, where=known)
        nonzero = self.nonzero + (known & (values != 0)).sum(0)
        largest = np.maximum(self.largest, np.abs(values).max(0, where=known, initial=0))
        return _Sums(total, self.count + known.sum(0), nonzero, largest)

    def matches(self, row: Floats, terms: int = 2) -> np.ndarray:
        """Whether each number is its column's sum, where that has so many terms."""
        compared = np.isfinite(row) & (self.nonzero >= terms)
        return np.isclose(row, self.total, rtol=_TOLERANCE, atol=0)[compared]

    @np.errstate(all="ignore")
    def run_into(self, values: Floats) -> bool:
        """Whether half the numbers in any of these further rows are the sums so far."""
        known, matches = np.isfinite(values), np.zeros(len(values), int)
        totals = np.broadcast_to(self.total, values.shape[1])
        for column, is_known, total in zip(values.T, known.T, totals, strict=True):  # in cache
            terms = np.where(is_known, column, 0)
            before = total + terms.cumsum() - terms
            matches += np.abs(column - before) < _TOLERANCE * np.abs(before)
        return bool(((matches > 0) & (2 * matches >= known.sum(1))).any())

    @np.errstate(all="ignore")
    def surely_match(self, row: Floats) -> bool:
        """Whether chance cannot explain it, so that the row needs no label."""
        matches, stands_out = self.matches(row, terms=5), np.abs(row) > self.largest
        doubles = np.isclose(np.abs(row), 2 * self.largest, rtol=1e-6, atol=0)
        if doubles[np.isfinite(row)].all():  # in 1, 2, 4, 8, ... each is nearly the sum so far
            return False
        if len(matches) > 1:  # small whole numbers of both signs often equal their running sum
            return bool(matches.all() and (stands_out | (row % 1 > 0)).any())
        return bool(self.matches(row, terms=10).any() and stands_out.any())

    @np.errstate(all="ignore")
    def resemble(self, row: Floats) -> bool:
        """Whether it holds rounded means, counts, or sums from before some rows were changed."""
        mean = self.total / np.maximum(self.count, 1)
        is_mean = np.isclose(row, mean, rtol=0.01, atol=0) | (row == np.round(mean))
        is_stale = (row / self.total > 0.7) & (self.nonzero >= 10)
        return _mostly((is_mean | is_stale | (row == self.count))[np.isfinite(row)])


def _mostly(matches: np.ndarray) -> bool:
    return bool(2 * matches.sum() >= len(matches) > 0)


class Totals:
    """Is shown every row in turn, and keeps the sums of the table and of its present section."""

    def __init__(self, numeric: Sequence[int], mark: str, notes: Notes) -> None:
        self._columns, self._mark, self._notes = numeric[:_JUDGED_COLUMNS], mark or ".", notes
        self._table = self._section = _Sums()
        self._blanks, self._has_sections = 0, False

    def sifted(self, block: Block) -> Block:
        """A block from the middle of a table, which is taken apart only if it may hold a total."""
        values = self._values(block)
        if self._table.run_into(values) or (self._has_sections and self._section.run_into(values)):
            return self.without_totals(block.rows(), is_last=False)
        self._add(values)
        return block

    def without_totals(self, rows: list[Row], is_last: bool) -> Block:
        block, totals, start = Block.of(rows), set[int](), 0
        values = self._values(block)
        footer = range(len(rows))[-_FOOTER_ROWS:] if is_last else range(0)
        for row, (line, cells) in enumerate(rows):
            has_stem = _STEM.search(" ".join(cells[:_JUDGED_COLUMNS]).lower())
            says_total = has_stem and any(map(_TOTAL.fullmatch, cells))
            is_blank = not cells[0] and self._blanks < _MAX_BLANKS
            if not (says_total or is_blank or row in footer or row == 0):
                continue
            self._add(values[start:row])
            start, own = row, values[row]
            # At the top of the table, a total is of the rows below it.
            part = self._section if np.any(self._table.count) else _Sums().plus(values[row + 1 :])
            if (
                (says_total and any(_mostly(each.matches(own)) for each in (self._table, part)))
                or ((is_blank or row in footer) and self._table.surely_match(own))
                or ((is_blank or row == 0) and part.surely_match(own))
                or (row in footer and self._is_summary(own, rows, row, row - 1 in totals))
            ):
                totals.add(row)
                self._notes.skip("a total", line)
                self._section, self._has_sections, start = _Sums(), True, row + 1
                continue
            self._blanks += is_blank
            if says_summary(label := _label(cells)) and _is_unique(rows, row):
                doubt = f"line {line} says {shown(label)}, but is no sum, so it counts as a case"
                self._notes.warn(doubt, topic="total")
        self._add(values[start:])
        cases = [each for row, each in enumerate(rows) if row not in totals]
        return Block.of(cases) if totals else block

    def _values(self, block: Block) -> Floats:
        columns = [converted(block.columns[column], self._mark).values for column in self._columns]
        return np.reshape(columns, (len(columns), len(block.lines))).T

    def _add(self, values: Floats) -> None:
        self._table, self._section = self._table.plus(values), self._section.plus(values)

    def _is_summary(self, values: Floats, rows: list[Row], row: int, follows_total: bool) -> bool:
        """Whether a row near the end is labelled as a statistic, and something bears that out."""
        cells, labels = rows[row].cells, [_label(other.cells) for other in rows[row:]]
        if row < 3 or not all(
            _TOTAL.fullmatch(each) or _STATISTIC.fullmatch(each) for each in labels
        ):
            return False
        above = [other.cells for other in rows[:row][-100:]]
        has_new_gap = any(
            not cell and all(each[n] for each in above) for n, cell in enumerate(cells)
        )
        has_sum = self._table.matches(values, terms=3).any()  # rates beside it do not add up
        is_borne_out = len(labels) > 1 or has_new_gap or has_sum or self._table.resemble(values)
        is_named = len(labels) > 2 or any(map(says_summary, labels))
        return (follows_total or (is_named and is_borne_out)) and _is_unique(rows, row)


def _label(cells: list[str]) -> str:
    return next(filter(None, cells), "")


def says_summary(label: str) -> bool:
    statistic = _STATISTIC.fullmatch(label)
    return bool(_TOTAL.fullmatch(label) or (statistic and not statistic["may_be_name"]))


def _is_unique(rows: list[Row], row: int) -> bool:
    """Whether no other row has the label with which this one starts."""
    column, label = next((n, cell) for n, cell in enumerate(rows[row].cells) if cell)
    return not any(other.cells[column] == label for n, other in enumerate(rows) if n != row)

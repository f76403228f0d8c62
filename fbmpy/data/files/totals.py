"""Finding the rows that sum up the others. Both a row's label and its numbers must say so."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.data.files.cells import Block, Row
from fbmpy.data.files.notes import TOTAL, Notes, shown
from fbmpy.data.files.numbers import converted

_STEMS = "total|totaal|sum|gesamt|ergebnis|yhteensä|razem|celkem|toplam|итого|всего|合计|合計|总计"
_WORD = f"(?:sub|zwischen|ins)?(?:{_STEMS})(?:s|e|a|m[ae]|summe|ergebnis)?"
_STEM = re.compile(_STEMS)
_TOTAL = re.compile(rf"(?i)\W*(grand |sub-)?{_WORD}(\W.*)?|.*\W{_WORD}\W*")
_STATISTIC = re.compile(
    r"(?i)(all|overall|mean|average|avg|mittelwert|durchschnitt|moyenne|media|promedio|median|count"
    r"|minimum|maximum|st(an)?d(ard)?\W*(dev|deviation)?|stdev|(?P<may_be_name>min|max|sd|se|n))\W*"
)
_FOOTER_ROWS = 10
_JUDGED_COLUMNS = 30
_TOLERANCE = 1e-3  # the rows may have been rounded after they were summed


@dataclass(frozen=True)
class _Sums:
    """Of some rows, by column."""

    total: Any = 0.0
    count: Any = 0
    nonzero: Any = 0
    squares: Any = 0.0
    least: Any = np.inf
    greatest: Any = -np.inf

    @np.errstate(all="ignore")
    def plus(self, values: Floats) -> "_Sums":
        known = np.isfinite(values)
        total = self.total + values.sum(0, where=known)
        nonzero = self.nonzero + (known & (values != 0)).sum(0)
        squares = self.squares + (values**2).sum(0, where=known)
        least = np.minimum(self.least, values.min(0, where=known, initial=np.inf))
        greatest = np.maximum(self.greatest, values.max(0, where=known, initial=-np.inf))
        return _Sums(total, self.count + known.sum(0), nonzero, squares, least, greatest)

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
    def bear_out(self, label: str, row: Floats) -> bool:
        """Whether the row holds the statistic that its label names, perhaps rounded."""
        label, mean = label.lower(), self.total / np.maximum(self.count, 1)
        sd = np.sqrt((self.squares - self.total * mean) / (self.count - 1))
        if label.startswith("median"):
            return _mostly((np.abs(row - mean) <= sd)[np.isfinite(row)])
        named = {"min": [self.least], "max": [self.greatest], "se": [sd / np.sqrt(self.count)]}
        named["sd"] = named["st"] = [sd, sd * np.sqrt(1 - 1 / np.maximum(self.count, 1))]
        usual = [mean, self.count, self.total]
        values = next((own for start, own in named.items() if label.startswith(start)), usual)
        found = [np.isclose(row, it, rtol=0.01, atol=0) for it in values]
        found += [row == np.round(it, digits) for it in values for digits in range(4)]
        # A total may be from before some rows were changed.
        found += [(row / self.total > 0.7) & (self.nonzero >= 10)] * (values is usual)
        is_sum = values is usual and self.matches(row, terms=3).any()  # rates beside it are not
        return bool(is_sum or _mostly(np.any(found, axis=0)[np.isfinite(row)]))


def _mostly(matches: np.ndarray) -> bool:
    return bool(2 * matches.sum() >= len(matches) > 0)


class Totals:
    """Is shown every row in turn, and keeps the sums of the table and of its present section."""

    def __init__(self, numeric: Sequence[int], mark: str, notes: Notes) -> None:
        self._columns, self._mark, self._notes = numeric[:_JUDGED_COLUMNS], mark or ".", notes
        self._table = self._section = _Sums()
        self._has_sections = False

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
            if not (says_total or row in footer):
                continue
            self._add(values[start:row])
            start, own = row, values[row]
            # At the top of the table, a total is of the rows below it.
            part = self._section if np.any(self._table.count) else _Sums().plus(values[row + 1 :])
            is_sum = says_total and any(_mostly(each.matches(own)) for each in (self._table, part))
            if is_sum or (
                row in footer and (_is_bare(rows, row) or self._is_summary(own, rows, row))
            ):
                totals.add(row)
                self._notes.skip(TOTAL, line)
                self._section, self._has_sections, start = _Sums(), True, row + 1
            elif says_summary(label := _label(cells)) and _is_unique(rows, row):
                doubt = f"line {line} says {shown(label)}, but is no sum, so it counts as a case"
                self._notes.warn(doubt, topic="total")
            elif row + 1 == len(rows) and _mostly(self._table.matches(own, terms=5)):
                doubt = f"line {line} holds the sums of the rows above, but no label such as Total"
                self._notes.warn(f"{doubt}, so it counts as a case", topic="total")
        self._add(values[start:])
        cases = [each for row, each in enumerate(rows) if row not in totals]
        return Block.of(cases) if totals else block

    def _values(self, block: Block) -> Floats:
        columns = [converted(block.columns[column], self._mark).values for column in self._columns]
        return np.reshape(columns, (len(columns), len(block.lines))).T

    def _add(self, values: Floats) -> None:
        self._table, self._section = self._table.plus(values), self._section.plus(values)

    def _is_summary(self, values: Floats, rows: list[Row], row: int) -> bool:
        """Whether it and the rows below are labelled as statistics, and it holds its own."""
        labels = [_label(other.cells) for other in rows[row:]]
        are_named = all(_TOTAL.fullmatch(each) or _STATISTIC.fullmatch(each) for each in labels)
        is_named = says_summary(labels[0]) or len(labels) > 1 or self._has_sections
        is_footer = row >= 3 and are_named and is_named and _is_unique(rows, row)
        return is_footer and self._table.bear_out(labels[0], values)


def _label(cells: list[str]) -> str:
    return next(filter(None, cells), "")


def says_summary(label: str) -> bool:
    statistic = _STATISTIC.fullmatch(label)
    return bool(_TOTAL.fullmatch(label) or (statistic and not statistic["may_be_name"]))


def _is_bare(rows: list[Row], row: int) -> bool:
    """Whether it is the total of a column that has yet to be filled in."""
    label, *others = [cell for cell in rows[row].cells if cell.strip("0.,-$€£ ")] or [""]
    is_wide = len(rows[row].cells) > 2  # else a label and a gap may well be a case
    return is_wide and not others and bool(_TOTAL.fullmatch(label)) and _is_unique(rows, row)


def _is_unique(rows: list[Row], row: int) -> bool:
    """Whether no other row has the label with which this one starts."""
    column, label = next((n, cell) for n, cell in enumerate(rows[row].cells) if cell)
    return not any(other.cells[column] == label for n, other in enumerate(rows) if n != row)

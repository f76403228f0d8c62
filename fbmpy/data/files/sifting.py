"""Parting a table's cases from the comments, footnotes and repeated headers among them."""

import re
from collections.abc import Callable, Collection, Sequence

from fbmpy.data.files.cells import RULE_MARKS, Row
from fbmpy.data.files.heading import SAMPLE_ROWS, filled_width, folded
from fbmpy.data.files.notes import COMMENT, FOOTNOTE, RULE, Notes
from fbmpy.data.files.numbers import is_number, is_word
from fbmpy.data.files.totals import says_summary
from fbmpy.errors import UserError

_MAX_FOOTNOTES = 40
_SENTENCE_LENGTH = 20  # few labels are longer
_RULE = re.compile(rf"[{RULE_MARKS} ]{{3,}}|\x1a")  # or the mark with which DOS ended a file
_REMARK = re.compile(r"[*†©(]+ ?\w.* |\* ?\w|.*: |```|(?i:end|eof)$")


class Sieve:
    """`separator` is empty for a sheet, whose rows end with their last filled cell."""

    def __init__(
        self,
        names: Sequence[str],
        heading_rows: Sequence[list[str]],
        numeric: Collection[int],
        separator: str,
        notes: Notes,
        error: Callable[[int, int, str], UserError],
    ) -> None:
        self._width, self._numeric, self._separator = len(names), numeric, separator
        self._notes, self._error = notes, error
        self._names = {*map(folded, names)}
        self._headings = [*map(_folded_row, heading_rows)]
        self._title_count = sum(map(self._may_be_remark, heading_rows[:-1])) * (self._width > 1)
        self.heading_lines: set[int] = set()  # of the repeated ones
        self._starts = {cells[0].casefold() for cells in heading_rows} | self._names

    def cases(self, rows: list[Row], is_last: bool) -> list[Row]:
        """Each has the table's width."""
        rows, cases = self._without_headings(rows), []
        if is_last:
            self._drop_footnotes(rows)
        for row in rows:
            line, cells = row
            if cells[0].startswith("#") and self._is_comment(cells):
                self._notes.skip(COMMENT, line)
            elif self._width > 1 and all(map(_RULE.fullmatch, cells)):
                self._notes.skip(RULE, line)
            elif len(cells) == self._width:
                cases.append(row)
            elif any(cut := self._cut(line, cells)):
                cases.append(Row(line, cut))
        return cases

    def _without_headings(self, rows: list[Row]) -> list[Row]:
        """Where files were joined, a header has its own title and the last file's notes above."""
        kept: list[Row] = []
        for row in rows:
            if not (row.cells[0].casefold() in self._starts and self._repeats_heading(row)):
                kept.append(row)
                continue
            self._skip_heading(row)
            for _ in range(self._title_count):
                if kept and self._may_be_remark(kept[-1].cells):
                    self._skip_heading(kept.pop())
            self._drop_footnotes(kept)
        return kept

    def _skip_heading(self, row: Row) -> None:
        self._notes.skip("a repeated heading", row.line)
        self.heading_lines.add(row.line)

    def _drop_footnotes(self, rows: list[Row]) -> None:
        while count := self._footnotes(rows):
            for row in rows[-count:]:
                self._notes.skip(FOOTNOTE, row.line)
            del rows[-count:]

    def _repeats_heading(self, row: Row) -> bool:
        texts = _folded_row(row.cells)
        if texts not in self._headings and {*texts} == self._names and any(map(is_word, texts)):
            raise self._error(
                row.line, 0, "the header again, but with its columns in another order"
            )
        return texts in self._headings

    def _is_comment(self, cells: list[str]) -> bool:
        """`# 12 Elm St,3.5` is a row, if it has the cells of one."""
        if self._separator == " " and cells[0] in ("#", "##"):
            return True
        is_marked = cells[0].startswith(("# ", "##"))
        is_lone = self._width > 1 and not any(cells[1:])
        if self._separator and not filled_width(cells) <= self._width <= len(cells):
            return is_marked or is_lone
        return is_marked and (is_lone or (0 in self._numeric and cells[0].strip("#") != ""))

    def _footnotes(self, rows: list[Row]) -> int:
        """How many of the last rows are remarks: a block below an empty row, or a marked line."""
        if self._width == 1:
            return 0
        if len(rows) > 1 and self._is_odd_ending(rows):
            return 1
        for count in range(1, min(len(rows), _MAX_FOOTNOTES)):
            above, below = rows[:-count], rows[-count:]
            line, cells = below[0]
            if not self._may_be_remark(cells):
                break
            text, is_lone = next(filter(None, cells), ""), sum(map(bool, cells)) == 1
            is_apart = line > above[-1].line + 1 and not any(row.cells[0] == text for row in above)
            if is_apart and any(self._is_prose(row.cells) for row in below):
                return count
            is_misplaced = " " in text and (
                self._is_ragged(cells) or cells.index(text) in self._numeric
            )
            if count == 1 and is_lone and (is_misplaced or _REMARK.match(text)):
                return count
        return 0

    def _is_odd_ending(self, rows: list[Row]) -> bool:
        """Whether the last row starts as no other does: `Source: ONS, 2024`, or a lone sentence."""
        *above, cells = (row.cells for row in rows[-SAMPLE_ROWS:])
        firsts = [each[0] for each in above if not self._may_be_remark(each)]
        if self._is_ragged(cells):
            return _is_remark(cells[0]) and not any(map(_is_remark, firsts))
        longest = max(map(len, firsts), default=len(cells[0]))
        is_sentence = " " in cells[0] and len(cells[0]) > max(_SENTENCE_LENGTH, 2 * longest)
        return is_sentence and not any(cells[1:])

    def _is_prose(self, cells: list[str]) -> bool:
        return " " in "".join(cells) or self._is_ragged(cells)

    def _is_ragged(self, cells: list[str]) -> bool:
        return len(cells) != self._width and self._separator != ""

    def _may_be_remark(self, cells: list[str]) -> bool:
        """A case has a number, or fills its columns."""
        filled = [*filter(None, cells)]
        has_number = any(
            is_number(cells[column]) for column in self._numeric if column < len(cells)
        )
        is_sparse = len(filled) == 1 or (len(filled) < self._width and bool(self._numeric))
        is_split = len(filled) > self._width  # prose, which holds the separator
        return bool(filled) and not has_number and (is_sparse or is_split)

    def _cut(self, line: int, cells: list[str]) -> list[str]:
        found = filled_width(cells)
        problem = f"{found} field{'s' * (found != 1)}, where the table has {self._width}"
        if found > self._width and not self._separator:
            self._notes.skip("a cell beside the table", line)
        elif found > self._width:
            raise self._error(line, self._width, f"the row has {problem}")
        if len(cells) < self._width and self._separator:
            raise self._error(line, found, f"the row ends after {problem}")
        return (cells + [""] * self._width)[: self._width]


def _is_remark(text: str) -> bool:
    return bool(_REMARK.match(text)) or says_summary(text)


def _folded_row(cells: list[str]) -> list[str]:
    return [*map(folded, cells[: filled_width(cells)])]

"""Parting a table's cases from the comments, footnotes and repeated headers among them."""

from collections.abc import Callable, Collection, Sequence

from fbmpy.data.cells import Row
from fbmpy.data.heading import filled_width, folded
from fbmpy.data.notes import Notes
from fbmpy.data.numbers import is_word
from fbmpy.errors import UserError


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
        self._starts = {cells[0].casefold() for cells in heading_rows} | self._names

    def cases(self, rows: list[Row], is_last: bool) -> list[Row]:
        """Each has the table's width."""
        while is_last and len(rows) > 1 and self._is_footnote(*rows[-1], line_above=rows[-2][0]):
            self._notes.skip("a footnote", rows.pop()[0])
        cases = []
        for line, cells in rows:
            if cells[0].casefold() in self._starts and self._repeats_heading(line, cells):
                self._notes.skip("a repeated heading", line)
            elif cells[0].startswith("#") and self._is_comment(cells):
                self._notes.skip("a comment", line)
            else:
                cases.append((line, cells if len(cells) == self._width else self._cut(line, cells)))
        return cases

    def _repeats_heading(self, line: int, cells: list[str]) -> bool:
        texts = _folded_row(cells)
        if texts not in self._headings and {*texts} == self._names and any(map(is_word, texts)):
            raise self._error(line, 0, "the header again, but with its columns in another order")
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

    def _is_footnote(self, line: int, cells: list[str], line_above: int) -> bool:
        text = next(filter(None, cells), "")
        if self._width == 1 or sum(map(bool, cells)) > 1 or not (is_word(text) or text[0] in "`("):
            return False
        stands_apart = line > line_above + 1 or cells.index(text) in self._numeric
        lacks_separators = len(cells) == 1 and self._separator != ""
        return (" " in text and (stands_apart or lacks_separators)) or ": " in text or text == "```"

    def _cut(self, line: int, cells: list[str]) -> list[str]:
        found = filled_width(cells)
        problem = f"{found} field{'s' * (found != 1)}, where the table has {self._width}"
        if found > self._width:
            raise self._error(line, self._width, f"the row has {problem}")
        if len(cells) < self._width and self._separator:
            raise self._error(line, found, f"the row ends after {problem}")
        return (cells + [""] * self._width)[: self._width]


def _folded_row(cells: list[str]) -> list[str]:
    return [*map(folded, cells[: filled_width(cells)])]

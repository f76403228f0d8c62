"""A table with a header, from text, a workbook or Parquet, as a stream of chunks of cases."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import Any

import numpy as np

from fbmpy.arrays import Integers
from fbmpy.data import heading
from fbmpy.data.cells import LITERAL, Block, Cells, Row
from fbmpy.data.delimited import BLANKS, Delimited
from fbmpy.data.heading import SAMPLE_COLUMNS, SAMPLE_ROWS, filled_width, folded
from fbmpy.data.notes import Notes
from fbmpy.data.numbers import evident_mark, is_number, is_word
from fbmpy.data.text import open_bytes, text_blocks
from fbmpy.data.totals import TOTAL, Totals
from fbmpy.errors import UserError, note, suggestion
from fbmpy.spec.table import Reading

MAX_COLUMNS = 100_000
WORKBOOK, PARQUET = b"PK\x03\x04", b"PAR1"  # how their files start


@contextmanager
def open_table(
    path: str, wanted: Iterable[str], options: Reading | None = None, usual_encoding: str = ""
) -> Iterator["Table"]:
    """The header is the row with a `wanted` name. Notes not taken by the end are printed."""
    notes, options, names = Notes(path), options or Reading(), {*map(folded, wanted)}
    with open_bytes(path) as stream:
        blocks = text_blocks(stream, notes, options.encoding, usual_encoding or "cp1252")
        yield Table(
            binary_rows(stream, notes, names) or Delimited(blocks, notes, names),
            notes,
            names,
            options,
        )
    for remark in notes.take():
        note(remark)


def binary_rows(stream: Any, notes: Notes, wanted: set[str]) -> Iterator[Any] | None:
    """The rows of a workbook or of Parquet, or None for text."""
    start = stream.peek(4)[:4]
    if start not in (WORKBOOK, PARQUET):
        return None
    stream = stream if stream.seekable() else io.BytesIO(stream.read())
    if start == PARQUET:
        from fbmpy.data.parquet import parquet_blocks

        return parquet_blocks(stream, notes.name)
    from fbmpy.data.workbook import sheet_batches

    return sheet_batches(stream, notes, wanted)


class Table:
    """Iterate once for its chunks. Where no name is wanted, the header may be absent."""

    def __init__(
        self, source: Iterable[Any], notes: Notes, wanted: set[str], options: Reading
    ) -> None:
        self.name, self.notes, self.options = notes.name, notes, options
        self._batches, self._headings = iter(source), list[list[str]]()
        self.sample: list[str] = []  # of all columns' cells, which may show how to read one
        self.row_names: int | None = None  # the column that only names the rows
        self._numeric, self.separator = list[int](), ""
        rows: list[Any] = []
        while len(rows) < SAMPLE_ROWS and (batch := next(self._batches, None)) is not None:
            rows += batch
            if rows and isinstance(rows[0], str):  # Parquet's names
                self._name_columns(rows, 0)
                self.row_names = rows.index("") if "" in rows else None
                self.options = replace(options, decimal=options.decimal or ".")
                self.mark, self._first = ".", list[Row]()
                return
        self.separator = source.separator if isinstance(source, Delimited) else ""
        self._first = self._read_heading(rows, wanted)
        self.mark = evident_mark(self.sample)
        if isinstance(source, Delimited):
            starts = {re.escape(next(filter(None, cells), "")) for cells in self._headings}
            repeats = [rf'^[\t ,;|"]*{start}[ "]*(?:[\t,;|]|$)' for start in starts]
            source.expect(self.width, "|".join([TOTAL, *repeats]))

    def _read_heading(self, rows: list[Row], wanted: set[str]) -> list[Row]:
        """Finds the names, and returns the rows below them."""
        if not rows:
            raise UserError(f"{self.name} has no rows of data")
        if max(len(cells) for _, cells in rows) > MAX_COLUMNS:
            raise UserError(f"{self.name} is over the limit of {MAX_COLUMNS:,} columns")
        comments = next((n for n, (_, cells) in enumerate(rows) if cells[0][:1] != "#"), 0)
        top = [cells for _, cells in rows[: min(comments, 1000) + SAMPLE_ROWS]]
        position = heading.header_with_names(top, wanted) if wanted else None
        if position is None:
            position = heading.header_above_numbers(top)
        if position is None and wanted:
            raise UserError(
                f"{self.name}, line {rows[0][0]}: expected a header that names the columns"
            )
        start = 0 if position is None else position + 1
        start += 0 < start < len(top) and heading.holds_units(top[start], top[start + 1 :])
        if not (body := top[start:]):
            raise UserError(f"{self.name} has no rows of data")
        for above, (line, _) in enumerate(rows[:start]):
            if above != position or not wanted:
                self.notes.skip("the heading", line)
        self._headings = [[*map(folded, cells[: filled_width(cells)])] for cells in top[:start]]
        self._numeric = heading.numeric_columns(body)
        self.sample = [cell for cells in body for cell in cells[:SAMPLE_COLUMNS]]
        if position is None:
            self._name_columns([""] * heading.usual_width(body), 0)
        else:
            self._name_columns(self._fitted(top[position], body), rows[position][0], bool(wanted))
            above_numbers = [self.names[n] for n in self._numeric if n < self.width]
            if above_numbers and all(map(is_number, above_numbers)):
                self.notes.add(f"line {rows[position][0]} is taken as the header, numbers and all")
        return rows[start:]

    def _fitted(self, names: list[str], body: list[list[str]]) -> list[str]:
        """A name, perhaps empty, for each column of the body."""
        width, firsts = heading.usual_width(body), [cells[0] for cells in body]
        if self.separator == BLANKS and names[0] == "#" and len(names) > width:
            names = names[1:]
        names = [names[0].removeprefix("# ") if len(names) > 1 else names[0], *names[1:]]
        name_rows = len({*firsts}) > 0.9 * len(firsts) and not any(
            is_number(cell) and not cell.isdigit() for cell in firsts
        )
        # Under `x,y` the row `7,5,2` may hold a decimal comma, unless the rows count from 1.
        is_split = self.separator == "," and "".join(chain(*body)).replace("-", "").isdigit()
        if len(names) == width - 1 and name_rows and not (is_split and firsts[:2] != ["1", "2"]):
            names, self.row_names = ["", *names], 0
        elif not names[0] and name_rows and all(map(str.isdigit, firsts)):
            self.row_names = 0
        filled = max(map(filled_width, body))
        return names[: max(filled_width(names), filled)]

    def _name_columns(self, names: list[str], line: int, unique: bool = True) -> None:
        self.names = [name.rstrip(LITERAL) or f"column {n}" for n, name in enumerate(names, 1)]
        self.width, self._positions = len(names), dict[str, int]()
        for column, name in enumerate(self.names):
            if (first := self._positions.setdefault(name, column)) != column and unique:
                raise self.error(line, column, f"column {first + 1} has the same name")

    def column(self, name: str) -> int:
        """The position of the column with this name, or of the one that differs only in case."""
        if name in self._positions:
            return self._positions[name]
        if not hasattr(self, "_folded"):
            self._folded = [*map(folded, self.names)]
        if self._folded.count(folded(name)) != 1:
            raise UserError(f"{self.name} has no column '{name}'{suggestion(name, self.names)}")
        return self._folded.index(folded(name))

    def error(self, line: int, column: int, problem: str) -> UserError:
        """An error about the cell on a physical line, in a column counted from 0."""
        place, name = f"column {column + 1}", "".join(self.names[column : column + 1])
        label = f" ({name})" if name not in ("", place) else ""
        return UserError(f"{self.name}, line {line}, {place}{label}: {problem}")

    def __iter__(self) -> Iterator["Chunk"]:
        totals, count = (
            Totals([n for n in self._numeric if n < self.width], self.mark, self.notes),
            0,
        )
        batches = chain(filter(None, chain([self._first], self._batches)), [None])
        self._first = []
        for batch, following in pairwise(batches):
            if isinstance(batch, Block):
                block = batch
                totals.find(block)
            else:
                rows = self._cases(batch or [], following is None)
                block = self._by_column(rows)
                if found := totals.find(block, rows, following is None) if rows else None:
                    for row in sorted(found):
                        self.notes.skip("a total", rows[row][0])
                    block = self._by_column([row for n, row in enumerate(rows) if n not in found])
            if len(block.lines):
                count += 1
                yield Chunk(self, *block)
        if not count:
            raise UserError(f"{self.name} has no rows of data")

    def _by_column(self, rows: list[Row]) -> Block:
        columns = zip(*(cells for _, cells in rows), strict=True)
        return Block(np.array([line for line, _ in rows], np.int64), [*map(Cells, columns)])

    def _cases(self, rows: list[Row], is_last: bool) -> list[Row]:
        """The rows that are no comment, footnote or repeated header, each of the table's width."""
        while is_last and len(rows) > 1 and self._is_footnote(*rows[-1], rows[-2][0]):
            self.notes.skip("a footnote", rows.pop()[0])
        starts, cases = {*chain(*self._headings), *(name.casefold() for name in self.names)}, []
        for line, cells in rows:
            if cells[0].casefold().lstrip("# ") in starts and self._repeats_heading(line, cells):
                self.notes.skip("a repeated heading", line)
            elif cells[0][:1] == "#" and self._is_comment(cells):
                self.notes.skip("a comment", line)
            else:
                cases.append(
                    (line, cells if len(cells) == self.width else self._squared(line, cells))
                )
        return cases

    def _repeats_heading(self, line: int, cells: list[str]) -> bool:
        texts = [*map(folded, cells[: filled_width(cells)])]
        if (
            texts not in self._headings
            and self.width > 1
            and {*texts} == {*map(folded, self.names)}
        ):
            raise UserError(f"{self.name}, line {line}: the header again, but in another order")
        return texts in self._headings and bool(texts)

    def _is_comment(self, cells: list[str]) -> bool:
        """`# 12 Elm St,3.5` is a row, if it has the cells of one."""
        is_lone = self.width > 1 and not any(cells[1:])
        is_marked = cells[0].startswith(("# ", "##")) or (
            cells[0] == "#" and self.separator == BLANKS
        )
        if self.separator and len(cells) != self.width and filled_width(cells) != self.width:
            return is_marked or is_lone
        return is_marked and (is_lone or 0 in self._numeric or self.separator == BLANKS)

    def _is_footnote(self, line: int, cells: list[str], line_above: int) -> bool:
        text = next(filter(None, cells), "")
        if self.width == 1 or sum(map(bool, cells)) > 1 or not (is_word(text) or text[:1] in "`("):
            return False
        is_prose = " " in text and (line > line_above + 1 or cells.index(text) in self._numeric)
        return is_prose or ": " in text or (len(cells) == 1 and bool(self.separator))

    def _squared(self, line: int, cells: list[str]) -> list[str]:
        found = filled_width(cells)
        problem = f"{found} field{'s' * (found != 1)}, where the table has {self.width}"
        if found > self.width:
            raise self.error(line, self.width, f"the row has {problem}")
        if len(cells) < self.width and self.separator:
            raise self.error(line, found, f"the row ends after {problem}")
        return (cells + [""] * self.width)[: self.width]


@dataclass(frozen=True, eq=False)
class Chunk:
    """Some rows of a table. Columns are counted from 0, and `lines` holds physical line numbers."""

    table: Table
    lines: Integers
    columns: Sequence[Cells]

    def __len__(self) -> int:
        return len(self.lines)

    def part(self, rows: slice) -> "Chunk":
        return Chunk(
            self.table, self.lines[rows], [type(each)(each.raw[rows]) for each in self.columns]
        )

    def text(self, column: int) -> list[str]:
        """A column's cells as written, without quotes or surrounding blanks."""
        return [text.replace(LITERAL, "") for text in self.columns[column].texts()]

    def error(self, row: int, column: int, problem: str) -> UserError:
        """An error that names the file, line and column of a cell in this chunk."""
        return self.table.error(int(self.lines[row]), column, problem)

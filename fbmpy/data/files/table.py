"""A table with a header, from text, a workbook or Parquet, as a stream of chunks of cases."""

import io
import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from fbmpy.arrays import Integers
from fbmpy.data.files.cells import (
    ASIDE,
    LITERAL,
    SAVE_IT,
    SERIAL_OF_1970,
    UNSAVED,
    BadCell,
    Batch,
    Block,
    Cells,
    Row,
    Source,
    Type,
    unsaved_problem,
)
from fbmpy.data.files.delimited import Delimited
from fbmpy.data.files.heading import (
    SAMPLE_COLUMNS,
    SAMPLE_ROWS,
    Heading,
    find_heading,
    folded,
    numeric_columns,
)
from fbmpy.data.files.live import Live
from fbmpy.data.files.notes import Notes, shown
from fbmpy.data.files.numbers import evident_mark, is_number
from fbmpy.data.files.sifting import Sieve
from fbmpy.data.files.text import BLOCK_BYTES, MAX_BLANK_LINES, open_bytes, text_blocks
from fbmpy.data.files.totals import Totals
from fbmpy.errors import UserError, listing, suggestion
from fbmpy.spec.reading import Reading

MAX_COLUMNS = 100_000
GAP_ADVICE = "; if that cell means a gap, name it with --missing"
_MAX_COMMENTS = 1000  # above the header
_WORKBOOK, _PARQUET = b"PK\x03\x04", b"PAR1"  # how their files start
_UNREAD = {
    b"\xd0\xcf\x11\xe0": "an .xls workbook, or one with a password; save it as plain .xlsx or CSV",
    b"\x89HDF": "a log or other HDF5 file, not a table; check the order of the arguments",
    b"ARROW1": "a Feather file; save it as Parquet or CSV",
    b"BZh91AY": "packed by bzip2; unpack it",
    b"\xfd7zXZ": "packed by xz; unpack it",
    b"\x28\xb5\x2f\xfd": "packed by zstd; unpack it",
}


@contextmanager
def open_table(
    path: str,
    wanted: Iterable[str],
    options: Reading | None = None,
    trained_encoding: str = "",
    every_row: bool = False,
) -> Iterator["Table"]:
    """The header is the row with a `wanted` name. Notes not taken by the end are printed."""
    notes, options, names = Notes(path, every_row), options or Reading(), {*map(folded, wanted)}
    if os.path.isdir(path):
        from fbmpy.data.files.parquet import Parquet

        yield Table(Parquet(path, notes.name), notes, names, options)
    else:
        with open_bytes(path) as stream:
            source = binary_source(stream, notes, names)
            if source is None:
                encoding = options.encoding or _unless_unicode(trained_encoding, stream)
                stream = Live.if_so(stream) if every_row else stream
                source = Delimited(text_blocks(stream, notes, encoding), notes, names)
            yield Table(source, notes, names, options)
    notes.tell()


def _unless_unicode(encoding: str, stream: Any) -> str:
    """New rows are in their training table's encoding, but may have been saved again since."""
    text = stream.peek(BLOCK_BYTES).decode(errors="replace") if encoding else ""
    undecoded, beyond_ascii = text.count("\ufffd"), len(text) - len(text.encode("ascii", "ignore"))
    return "" if "\0" in text or 2 * undecoded < beyond_ascii + (not encoding) else encoding


def binary_source(stream: Any, notes: Notes, wanted: Collection[str]) -> Source | None:
    """A workbook or Parquet, or None for text."""
    start = stream.peek(8)[:8]
    for signature, kind in _UNREAD.items():
        if start.startswith(signature):
            raise UserError(f"{notes.name} is {kind}")
    if not start.startswith((_WORKBOOK, _PARQUET)) or start[:5].decode("latin_1").isprintable():
        return None
    stream = stream if stream.seekable() else io.BytesIO(stream.read())
    if start.startswith(_PARQUET):
        from fbmpy.data.files.parquet import Parquet

        return Parquet(stream, notes.name)
    from fbmpy.data.files.workbook import Workbook

    return Workbook(stream, notes, wanted)


@dataclass(eq=False)
class Setting:
    """What lies around a column, in a file or in memory."""

    options: Reading = field(default_factory=Reading)
    notes: Notes = field(default_factory=lambda: Notes("the data"))
    separator: str = ""
    mark: str = ""  # the decimal mark that most cells show
    sample: Sequence[str] = ()  # cells of any column
    serial_of_1970: int = SERIAL_OF_1970
    quotes_every_cell: bool = False


class Table(Setting):
    """Iterate once for its chunks. Where no name is wanted, the header may be absent."""

    def __init__(
        self, source: Source, notes: Notes, wanted: Collection[str], options: Reading
    ) -> None:
        super().__init__(options, notes)
        self.name, self._source = notes.name, source
        batches = iter(source)
        all_rows = self._first_rows(batches)
        self.separator, self.serial_of_1970 = source.separator, source.serial_of_1970
        self._types, self.quotes_every_cell = source.types, source.quotes_every_cell
        rows = all_rows if self._types else self._filled(all_rows)
        rows += all_rows[-1:] * (len(rows) < 2 and all_rows[-1] not in rows)
        comments = next((n for n, row in enumerate(rows) if not row.cells[0].startswith("#")), 0)
        top = rows[: min(comments, _MAX_COMMENTS) + SAMPLE_ROWS]
        heading = self._find_heading(top, wanted)
        above = [row.cells for row in top[: heading.length]]
        body = [row.cells for row in top[heading.length :]]

        self.names = [
            name.rstrip(LITERAL) or f"column {n}" for n, name in enumerate(heading.names, 1)
        ]
        self.width = len(self.names)
        self._positions = {name: column for column, name in reversed([*enumerate(self.names)])}
        self.row_names = 0 if heading.has_row_names else None  # the column that only names the rows
        self.sample = [cell for cells in body for cell in cells[:SAMPLE_COLUMNS]]
        self.mark = evident_mark(self.sample)
        numeric = [
            column for column in (numeric_columns(body) if body else ()) if column < self.width
        ]
        if heading.header is not None and wanted:
            self._check_header(rows[heading.header].line, numeric)

        self._sieve = Sieve(self.names, above, numeric, self.separator, notes, self.error)
        self._totals = Totals(numeric, self.mark or options.decimal, notes)
        last = rows[heading.length - 1].line if heading.length else -1
        self._batches = chain([[row for row in all_rows if row.line > last]], batches)
        if isinstance(source, Delimited):
            source.expect(self.width, {next(filter(None, cells), "") for cells in above})

    def _first_rows(self, batches: Iterator[Batch]) -> list[Row]:
        """Enough to show the table's form."""
        rows: list[Row] = []
        while (
            len(self._filled(rows)) < SAMPLE_ROWS
            and len(rows) < MAX_BLANK_LINES
            and not (self._source.is_paused and rows)
            and (batch := next(batches, None)) is not None
        ):
            rows += batch.rows() if isinstance(batch, Block) else batch
        if not rows:
            raise self._no_rows()
        if max(len(row.cells) for row in rows) > MAX_COLUMNS:
            raise UserError(f"{self.name} is over the limit of {MAX_COLUMNS:,} columns")
        return rows

    def _filled(self, rows: list[Row]) -> list[Row]:
        """Rows of empty cells come only where every row counts, and show nothing of the form."""
        return [row for row in rows if any(row.cells) or not self.notes.every_row]

    def _find_heading(self, top: Sequence[Row], wanted: Collection[str]) -> Heading:
        """Some of the rows follow it."""
        if self._types:
            heading = Heading(length=1, header=0, names=top[0].cells)
        else:
            heading = find_heading([row.cells for row in top], wanted, self.separator)
            for position, row in enumerate(top[: heading.length]):
                if position != heading.header or not wanted:
                    self.notes.skip("the heading", row.line)
        if heading.header is None and wanted:
            named = f" with the name '{min(wanted)}'"
            raise UserError(f"{self.name}, line {top[0].line}: expected a header{named}")
        if heading.length >= len(top) and not self._source.is_paused:
            raise self._no_rows()
        return heading

    def _check_header(self, line: int, numeric: Sequence[int]) -> None:
        for column, name in enumerate(self.names):
            if name.startswith(UNSAVED):
                raise UserError(f"{self.name}: {unsaved_problem(name)}{SAVE_IT}")
            if (first := self._positions[name]) != column:
                raise self.error(line, column, f"column {first + 1} has the same name")
        if line and numeric and all(is_number(self.names[column]) for column in numeric):
            self.notes.add(f"line {line} is taken as the header, though it holds numbers")

    @cached_property
    def _folded_names(self) -> list[str]:
        return [*map(folded, self.names)]

    def has_column(self, name: str) -> bool:
        return folded(name) in self._folded_names

    def column(self, name: str, why_wanted: str = "") -> int:
        """The position of the column with this name, or of the one that differs only in case."""
        if name in self._positions:
            return self._positions[name]
        if self._folded_names.count(folded(name)) != 1:
            listed = listing([*map(shown, self.names)], 6)
            hint = suggestion(name, self.names) or f"; it has {listed}"
            raise UserError(f"{self.name} has no column '{name}'{why_wanted}{hint}")
        return self._folded_names.index(folded(name))

    def error(self, line: int, column: int, problem: str) -> UserError:
        """An error about the cell on a physical line, in a column counted from 0."""
        place, name = f"column {column + 1}", "".join(self.names[column : column + 1])
        label = f" ({name})" if name not in ("", place) else ""
        return UserError(f"{self.name}, line {line}, {place}{label}: {problem}")

    def type_of(self, column: int) -> Type:
        return self._types[column] if self._types else ""

    def _no_rows(self) -> UserError:
        return UserError(f"{self.name} has no rows of data")

    def __iter__(self) -> Iterator["Chunk"]:
        """A live pipe that has sent only its header gives a chunk of no rows."""
        is_empty = True
        for batch, is_last in self._marked_batches():
            block = self._cases(batch, is_last) if batch else None
            if block is not None and len(block.lines):
                is_empty = False
                yield Chunk(self, block.lines, block.columns)
            elif is_empty and self._source.is_paused:
                yield Chunk(self, np.empty(0, np.int64), [Cells([])] * self.width)
        if is_empty:
            raise self._no_rows()

    def _marked_batches(self) -> Iterator[tuple[Batch, bool]]:
        """Each with whether it is the last, at least for now."""
        held: Batch = []
        for batch in self._batches:
            if batch and held:
                yield held, False
            held = batch or held
            if self._source.is_paused:
                yield held, True
                held = []
        yield held, True

    def _cases(self, batch: Batch, is_last: bool) -> Block | None:
        if self._types:
            return batch if isinstance(batch, Block) else Block.of(batch)
        if isinstance(batch, Block):
            block = self._totals.sifted(batch)
        else:
            rows = self._sieve.cases(self._filled(batch), is_last)
            block = self._totals.without_totals(rows, is_last) if rows else Block.of([])
        count = len(batch.lines if isinstance(batch, Block) else batch)
        if not self.notes.every_row or len(block.lines) == count:
            return block
        cases = {row.line: row for row in block.rows()}
        rows = batch.rows() if isinstance(batch, Block) else batch
        kept = (row for row in rows if row.line not in self._sieve.heading_lines)
        return Block.of([cases.get(row.line) or self._aside(row) for row in kept])

    def _aside(self, row: Row) -> Row:
        """A row that seems no case, made such that it can be predicted all the same."""
        cells = (row.cells + [""] * self.width)[: self.width]
        return Row(row.line, [it + ASIDE if it and not is_number(it) else it for it in cells])


@dataclass(frozen=True, eq=False)
class Chunk:
    """Some rows of a table. Columns are counted from 0, and `lines` holds physical line numbers."""

    table: Table
    lines: Integers
    columns: list[Cells]

    def __len__(self) -> int:
        return len(self.lines)

    def part(self, rows: slice) -> "Chunk":
        return Chunk(self.table, self.lines[rows], [cells.part(rows) for cells in self.columns])

    def saved(self, column: int) -> Cells:
        """A column in which any text will do, but not a formula that has no saved value."""
        cells = self.columns[column]
        for text in cells.coded.texts:
            if text.startswith(UNSAVED):
                raise self.error(cells.texts().index(text), column, unsaved_problem(text) + SAVE_IT)
        return cells

    def text(self, column: int) -> list[str]:
        """A column's cells as written, without quotes or surrounding blanks."""
        return [
            text.replace(LITERAL, "").removesuffix(ASIDE) for text in self.saved(column).texts()
        ]

    def error(self, row: int, column: int, problem: str) -> UserError:
        """An error that names the file, line and column of a cell in this chunk."""
        return self.table.error(int(self.lines[row]), column, problem)

    def named_error(self, name: str, row: int, problem: str) -> UserError:
        return self.error(row, self.table.column(name), problem)


@contextmanager
def placed(chunks: Sequence[Chunk], column: int, advice: str = "") -> Iterator[list[Cells]]:
    """The column's cells. A bad one becomes an error that names its line, with some advice."""
    try:
        yield [chunk.columns[column] for chunk in chunks]
    except BadCell as bad:
        chunk = next(each for each in chunks if bad.cell in each.columns[column].coded.texts)
        row = chunk.columns[column].texts().index(bad.cell)
        raise chunk.error(row, column, bad.problem + (bad.advice or advice)) from None

"""The one table reader: text or a workbook, as a stream of chunks of rows."""

import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import islice
from typing import Any, TypeVar

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.data.fields import MIXED, SPACES, Row, Splitter, may_hold_cells
from fbmpy.data.heading import (
    Heading,
    filled_width,
    optional_heading,
    required_heading,
    usual_width,
)
from fbmpy.data.lines import STANDARD_INPUT, Line, command_output, numbered_lines, open_bytes
from fbmpy.data.numbers import MISSING, BadCell, NumberReader, is_number, is_word
from fbmpy.data.workbook import is_workbook, sheet_rows
from fbmpy.errors import UserError, note, suggestion
from fbmpy.spec.source import ALL_LINES, LineRange

_SAMPLE_LINES = 60  # that are not blank or comments; they show the table's form
_SAMPLE_COLUMNS = 200
_CHUNK_CELLS = 100_000

Numbered = TypeVar("Numbered", Line, Row)


@contextmanager
def open_table(
    path: str, lines: LineRange = ALL_LINES, named: bool = True, command: bool = False
) -> Iterator["Table"]:
    """Open a file, `-` for standard input, or with `command` what a shell command prints.

    A `named` table has a header and may hold any text; otherwise a header is optional.
    """
    name = f"%{path}" if command else "standard input" if path == STANDARD_INPUT else path
    with (command_output if command else open_bytes)(path) as stream:
        yield Table(stream, name, lines, named)


class Table:
    """Has a `name`, `width` and `names` (None without a header); iterate once for its chunks."""

    def __init__(self, stream: Any, name: str, lines: LineRange, named: bool) -> None:
        self.name, self._range, self._named = name, lines, named
        self._splitter: Splitter | None = None
        self._follows_data = self._noted_excess = False
        sample = self._start_sheet(stream) if is_workbook(stream) else self._start_text(stream)
        if not sample:
            raise self._no_rows()
        separator = self._splitter.separator if self._splitter else None
        heading = self._find_heading(sample, separator == ",")
        self.heading_lines = [number for number, _ in sample[: heading.length]]
        self._first_rows = sample[heading.length :]
        if not self._first_rows:
            raise self._no_rows()
        self.width = usual_width(self._first_rows)
        self.names = None
        # Between blanks, `sepal length` is two cells, so such a header cannot give the width.
        if heading.names and (named or separator not in (SPACES, MIXED)):
            self.names = [text or f"column {n}" for n, text in enumerate(heading.names, 1)]
            self.width = len(self.names)
        # FBM lets lines differ in length. Where nearly all agree, a short one has lost a value.
        self._allows_excess = not named and separator in (SPACES, MIXED)
        usual = sum(len(cells) == self.width for _, cells in self._first_rows)
        self._is_ragged = self._allows_excess and usual < 0.75 * len(self._first_rows)
        has_excess = all(len(cells) > self.width for _, cells in self._first_rows[:3])
        self._ends_in_separator = has_excess and separator is not None
        cells = {cell for _, cells in self._first_rows for cell in cells[:_SAMPLE_COLUMNS]}
        self.number_reader = NumberReader(cells, ".," if separator == ";" else ".")
        if named:
            self._refuse_repeated_names()

    def column(self, name: str) -> int:
        """The position of the column with this name, or of the one that differs only in case."""
        names = self.names or []
        if name in names:
            return names.index(name)
        alike = [column for column, each in enumerate(names) if _folded(each) == _folded(name)]
        if len(alike) != 1:
            raise UserError(f"{self.name} has no column '{name}'{suggestion(name, names)}")
        return alike[0]

    def error(self, line: int, column: int, problem: str) -> UserError:
        """An error about the cell on a physical line, in a column counted from 0."""
        label = f" ({self.names[column]})" if self.names and column < self.width else ""
        return UserError(f"{self.name}, line {line}, column {column + 1}{label}: {problem}")

    def __iter__(self) -> Iterator["Chunk"]:
        yield self._checked(self._first_rows)
        while batch := list(islice(self._rest, max(1, _CHUNK_CELLS // self.width))):
            if chunk := self._plain_chunk(batch) or self._checked(self._rows(batch)):
                yield chunk

    def _start_text(self, stream: Any) -> list[Row]:
        self._rest: Iterator[Any] = self._selected(numbered_lines(stream, self.name))
        sample: list[Line] = []
        wanted = _SAMPLE_LINES
        for number, text in self._rest:
            if sample or text.strip():
                sample.append((number, text))
            wanted -= may_hold_cells(text, self._named)
            if not wanted:
                break
        self._splitter = Splitter(self.name, sample, self._named)
        return self._rows(sample)

    def _start_sheet(self, stream: Any) -> list[Row]:
        rows = (row for row in self._selected(sheet_rows(stream, self.name)) if any(row[1]))
        self._rest = (row for row in rows if any(row[1][1:]) or not row[1][0].startswith("# "))
        sample = list(islice(self._rest, _SAMPLE_LINES))
        width = max((filled_width(cells) for _, cells in sample), default=0)
        return [(number, (cells + [""] * width)[:width]) for number, cells in sample]

    def _selected(self, lines: Iterator[Numbered]) -> Iterator[Numbered]:
        return lines if self._range == ALL_LINES else self._within_range(lines)

    def _within_range(self, lines: Iterator[Numbered]) -> Iterator[Numbered]:
        wanted, number = self._range, 0
        for line in lines:
            number, content = line
            if number in wanted:
                yield line
                if number == wanted.last:
                    return
            elif not self._follows_data:
                text = content if isinstance(content, str) else " ".join(content)
                cells = text.replace(",", " ").replace(";", " ").split()
                self._follows_data = bool(cells) and not any(map(is_word, cells))
        if number < (wanted.last or wanted.first):
            raise UserError(f"{self.name} has {number} lines, too few for the range {wanted}")

    def _no_rows(self) -> UserError:
        where = "" if self._range == ALL_LINES else f" in the range {self._range}"
        return UserError(f"{self.name} has no rows of data{where}")

    def _find_heading(self, sample: Sequence[Row], by_commas: bool) -> Heading:
        if not self._named:
            is_top = not self._follows_data or sample[0][0] < self._range.first
            return optional_heading(sample, by_commas) if is_top else Heading(0)
        heading = required_heading(sample)
        if heading is None:
            raise UserError(
                f"{self.name}, line {sample[0][0]}: expected a header that names each of the "
                f"{usual_width(sample)} columns"
            )
        return heading

    def _refuse_repeated_names(self) -> None:
        first: dict[str, int] = {}
        for column, name in enumerate(self.names or []):
            if first.setdefault(name, column) != column:
                problem = f"column {first[name] + 1} has the same name"
                raise self.error(self.heading_lines[-1], column, problem)

    def _rows(self, batch: Sequence[Any]) -> list[Row]:
        if self._splitter:
            return self._splitter.rows(batch, self._rest)
        return [(number, cells + [""] * (self.width - len(cells))) for number, cells in batch]

    def _plain_chunk(self, batch: Sequence[Line]) -> "Chunk | None":
        """Lines that are all finite numbers, converted in one call."""
        if not self._splitter or self._splitter.separator == MIXED:
            return None
        separator, mark = self._splitter.separator, self.number_reader.mark
        kept = [line for line in batch if line[1].strip()[:2] not in ("", "# ")]
        texts = [text for _, text in kept]
        if not texts or (mark != "." and any("." in text for text in texts)):
            return None
        if mark == "," and separator != ",":
            texts = [text.replace(",", ".") for text in texts]
        if self._ends_in_separator:
            texts = [text.removesuffix(separator) for text in texts]
        try:
            delimiter = None if separator == SPACES else separator
            values = np.loadtxt(texts, delimiter=delimiter, comments=None, ndmin=2)
        except ValueError:
            return None
        if values.shape != (len(kept), self.width) or not np.isfinite(values).all():
            return None
        rows = (cells for line in kept for _, cells in self._rows([line]))
        return Chunk(self, [number for number, _ in kept], rows, values)

    def _checked(self, rows: Sequence[Row]) -> "Chunk":
        for number, cells in rows:
            if len(cells) != self.width or (self._ends_in_separator and not cells[-1]):
                self._check_width(number, cells)
        return Chunk(self, [number for number, _ in rows], [cells for _, cells in rows])

    def _check_width(self, line: int, cells: Sequence[str]) -> None:
        if len(cells) > self.width and not any(cells[self.width :]):
            return
        found, model = filled_width(cells), "the header has" if self.names else "other rows have"
        problem = f"{found} field{'s' * (found != 1)}, where {model} {self.width}"
        if len(cells) <= self.width and not self._is_ragged:
            raise self.error(line, found, f"the row ends after {problem}")
        if not self._allows_excess:
            raise self.error(line, self.width, f"the row has {problem}")
        if not self._noted_excess and (found < self.width or is_number(cells[self.width])):
            self._noted_excess = True
            note(f"{self.name}, line {line}: {problem}; as in FBM, columns count from the left")


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


class Chunk:
    """Some rows of a table. Columns are counted from 0, and `lines` holds physical line numbers."""

    def __init__(
        self,
        table: Table,
        lines: Sequence[int],
        rows: Iterable[Sequence[str]],
        values: Floats | None = None,
    ) -> None:
        self.table, self.lines = table, np.array(lines, dtype=np.int64)
        self._unsplit, self._values = rows, values

    def __len__(self) -> int:
        return len(self.lines)

    @cached_property
    def _rows(self) -> list[Sequence[str]]:
        return list(self._unsplit)  # lines of plain numbers are split only if their text is wanted

    @cached_property
    def _columns(self) -> list[Sequence[str]]:
        return list(zip(*self._rows, strict=False))

    def parts(self, size: int) -> Iterator["Chunk"]:
        """These rows, at most `size` at a time."""
        if len(self) <= size:
            yield self
            return
        for start in range(0, len(self), size):
            rows = slice(start, start + size)
            values = None if self._values is None else self._values[rows]
            yield Chunk(self.table, self.lines[rows].tolist(), self._rows[rows], values)

    def text(self, column: int) -> Sequence[str]:
        """A column's cells as written, without quotes or surrounding blanks."""
        return self._columns[column]

    def numbers(self, columns: Sequence[int], missing: Collection[str] = MISSING) -> Floats:
        """Rows by columns of finite numbers, and NaN for a cell that is `missing` in lower case."""
        needed = max(columns, default=0) + 1
        if self._values is not None and needed <= self.table.width:
            return self._values[:, list(columns)]
        if needed > len(self._columns):
            row, width = next(
                (n, len(row)) for n, row in enumerate(self._rows) if len(row) < needed
            )
            raise self.error(row, width, f"the row ends here, but column {needed} is needed")
        values, faults = np.empty((len(self), len(columns))), []
        for position, column in enumerate(columns):
            try:
                values[:, position] = self.table.number_reader.convert(self.text(column), missing)
            except BadCell as bad:
                faults.append((bad.position, column, bad.problem))
        if faults:
            raise self.error(*min(faults))
        return values

    def error(self, row: int, column: int, problem: str) -> UserError:
        """An error that names the file, line and column of a cell in this chunk."""
        return self.table.error(int(self.lines[row]), column, problem)

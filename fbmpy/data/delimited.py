"""Delimited text as rows. Arrow reads long, regular stretches, and the csv module the rest."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import islice

import numpy as np

from fbmpy.data.cells import LITERAL, MISSING_WORDS, ArrowCells, Block, Row
from fbmpy.data.heading import SAMPLE_ROWS, folded
from fbmpy.data.notes import Notes
from fbmpy.data.text import MAX_ROW_MB, long_row
from fbmpy.errors import UserError

BLANKS = " "  # as a separator: any run of spaces and tabs
STRETCH_CHARACTERS = 1 << 20
_NO_SEPARATOR = "\x1f"  # of a table with one column

_QUOTED = re.compile(r'"[^"]*"')
_QUOTED_MISSING = re.compile(rf'"(?<![^\n\t,;| ]")({MISSING_WORDS})"(?!")', re.IGNORECASE)


def find_separator(text: str, wanted: Collection[str] = ()) -> str:
    """The one that parts a wanted name from the others, and most lines into equally many cells."""
    found = re.finditer(r"^.*[^\s,;|].*", text[: MAX_ROW_MB << 16], re.MULTILINE)
    lines = [line[0].strip(" ") for line in islice(found, SAMPLE_ROWS)]
    rows = [line for line in lines if not line.startswith(("# ", "##"))] or lines
    bare = _QUOTED.sub("q", "\n".join(rows)).split("\n")

    def merit(separator: str) -> tuple[bool, float]:
        gap = re.compile(r"\s+" if separator == BLANKS else re.escape(separator))
        count, agreeing = Counter(len(gap.findall(line)) for line in bare).most_common(1)[0]
        cells = (cell.strip(' "') for line in lines for cell in gap.split(line, 10_000))
        names_one = bool(wanted) and any(folded(cell) in wanted for cell in cells)
        # `1,5;2,5` has two cells, and blanks are as often within cells as between them.
        weight = {"\t": 1.3, ";": 1.25, BLANKS: 0.5}.get(separator, 1) if count else 0
        return names_one, weight * agreeing

    return max([_NO_SEPARATOR, ",", "\t", ";", "|", BLANKS], key=merit)


class Delimited:
    """Iterate for lists of rows and, once `expect` is called, for blocks too."""

    def __init__(self, blocks: Iterable[str], notes: Notes, wanted: Collection[str]) -> None:
        self._blocks, self._notes, self._wanted = blocks, notes, wanted
        self.separator, self._line, self._width, self._irregular = "", 1, 0, ""
        csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_ROW_MB << 20))

    def expect(self, width: int, irregular: str) -> None:
        """Rows of this width need no tidying, unless they match the pattern."""
        self._width = width * (self.separator != BLANKS)
        self._irregular = rf'(?im)^[\t ,;|"]*[\n#]|{re.escape(self.separator)} +"|{irregular}'

    def __iter__(self) -> Iterator[list[Row] | Block]:
        pending = ""
        for block in self._blocks:
            pending += _QUOTED_MISSING.sub(rf'"\1{LITERAL}"', block)
            if len(pending) > STRETCH_CHARACTERS * min(16, 1 + self._width // 200):
                self._find_separator(pending)
                # The last rows wait, since they may be the table's footer.
                cut = pending.rfind("\n", 0, -STRETCH_CHARACTERS // 16) + 1
                text, pending = pending[:cut], pending[cut:]
                found, unfinished = (
                    (regular, "") if (regular := self._block(text)) else self._rows(text)
                )
                if len(unfinished) > MAX_ROW_MB << 20:
                    raise long_row(self._notes.name, self._line)
                pending = unfinished + pending
                yield found
        self._find_separator(pending)
        rows, unfinished = self._rows(pending)
        if unfinished:
            raise self._open_quote(self._line)
        yield rows

    def _find_separator(self, text: str) -> None:
        if not self.separator and text.strip():
            self.separator = find_separator(text.lstrip(), self._wanted)

    def _block(self, text: str) -> Block | None:
        if not (self._width and text):
            return None
        import pyarrow as pa
        from pyarrow import csv as arrow_csv

        data, names = pa.py_buffer(text.encode()), [*map(str, range(self._width))]
        ends = pa.py_buffer(np.array([0, data.size], np.int32))
        if ArrowCells(pa.StringArray.from_buffers(1, ends, data)).contains(self._irregular):
            return None
        try:
            table = arrow_csv.read_csv(
                data,
                arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 30),
                arrow_csv.ParseOptions(delimiter=self.separator, newlines_in_values=True),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )
        except pa.ArrowInvalid:
            return None
        if len(table) != text.count("\n") or "\n" in table[-1][-1].as_py():
            return None  # a cell has a line break, or a quotation mark is open
        self._line += len(table)
        lines = np.arange(self._line - len(table), self._line)
        return Block(lines, [ArrowCells(column.chunk(0)) for column in table.combine_chunks()])

    def _rows(self, text: str) -> tuple[list[Row], str]:
        """The rows that end in the text, and the start of any that does not."""
        lines = [line + "\n" for line in text.split("\n")]  # one more, to show an open quote
        if self.separator == BLANKS:
            lines = [line.replace("\t", " ").strip(" \n") + "\n" for line in lines]
        dialect = {"delimiter": self.separator or ",", "skipinitialspace": True}
        reader, rows, start = csv.reader(lines, **dialect), [], 0  # type: ignore[arg-type]
        for cells in reader:
            if reader.line_num == len(lines):
                break
            if reader.line_num > start + 1:  # a stray quotation mark must not swallow rows
                try:
                    next(csv.reader(lines[start : reader.line_num], strict=True, **dialect))  # type: ignore[arg-type]
                except csv.Error:
                    raise self._open_quote(self._line + start) from None
            cells = [*map(str.strip, cells)]
            if any(cells) or (self.separator == _NO_SEPARATOR and '"' in lines[start]):
                rows.append((self._line + start, cells))
            elif self._wanted:
                self._notes.skip("an empty row", self._line + start)
            start = reader.line_num
        self._line += start
        return rows, "".join(lines[start:-1])

    def _open_quote(self, line: int) -> UserError:
        problem = "a quotation mark is not closed at its field's end"
        return UserError(f"{self._notes.name}, line {line}: {problem}")

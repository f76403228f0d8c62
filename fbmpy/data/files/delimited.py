"""Delimited text as rows. Arrow reads long, regular stretches, and the csv module the rest."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from typing import Any

from fbmpy.data.files.cells import LITERAL, MISSING_WORDS, RULE_MARKS, Batch, Block, Row, Source
from fbmpy.data.files.heading import SAMPLE_ROWS, folded
from fbmpy.data.files.notes import Notes
from fbmpy.data.files.text import MAX_ROW_MB, PAUSE, long_row
from fbmpy.errors import UserError

BLANKS = " "  # as a separator: any run of spaces and tabs
STRETCH_CHARACTERS = 1 << 20
_NO_SEPARATOR = "\x1f"  # of a table with one column
# `1,5;2,5` has two cells, blanks are as often within cells as between them, and the rare
# separators count only if they part the header's names.
_WEIGHTS = {_NO_SEPARATOR: 1, ",": 1, "\t": 1.3, ";": 1.25, "|": 1, BLANKS: 0.5}
_WEIGHTS |= dict.fromkeys(":~^\x01", 0)

_OPENING = r'(?<![^\n\t,;| ])"'  # at a cell's start, unlike an inch mark
_QUOTED = re.compile(rf'"[^"]*"|{_OPENING}[^"]*$')  # a sample may end within a cell
_LINE = re.compile(rf'(?:[^"\n]+|{_OPENING}[^"]*(?:""[^"]*)*"?|")+')
_RULE = rf'[{RULE_MARKS}]{{3}}[{RULE_MARKS}\t ,;|"]*$'
_FILLED = re.compile(r"[^\s,;|]")
_QUOTED_NUMBER = re.compile(r'"[\t,;| ]+"-?\d[\d.,]*"')  # not first, as R quotes its row numbers
_QUOTED_MISSING = re.compile(rf'"(?<![^\n\t,;| ]")({MISSING_WORDS})"(?!")', re.IGNORECASE)


def first_lines(text: str) -> list[str]:
    """Those that hold anything, or the start of a very long one. A quoted cell ends no line."""
    lines = (found[0].strip(" ") for found in _LINE.finditer(text.lstrip("\n")[: 1 << 20]))
    return [*islice(filter(_FILLED.search, lines), SAMPLE_ROWS)]


def find_separator(text: str, wanted: Collection[str] = ()) -> str:
    """The one that parts a wanted name from others, and most lines into equally many cells."""
    lines = first_lines(text)
    rows = [line for line in lines if not line.startswith(("# ", "##"))] or lines
    some_names = sorted(wanted)[:20]
    headers = [line for line in lines if any(map(folded(line).__contains__, some_names))]
    bare = _QUOTED.sub("\0", "\n".join(rows)).split("\n")

    def merit(separator: str) -> tuple[bool, bool, float]:
        gap = re.compile(r"\s+" if separator == BLANKS else re.escape(separator))
        counts = Counter(filter(None, (len(gap.findall(line)) for line in bare)))
        split = (gap.split(line) for line in headers)
        lengths = [
            len(cells)
            for cells in split
            if any(folded(each.strip(' "')) in wanted for each in cells)
        ]
        # A name alone on its line heads one column, or R's quoted row names and one column.
        has_row_names = len(bare) > 1 and all(line[:2] == "\0" + separator for line in bare[1:])
        stands_alone = 1 in lengths and (separator == _NO_SEPARATOR or has_row_names)
        agreeing = max(counts.values(), default=0)
        parts_name = max(lengths, default=0) > 1 and 3 * agreeing >= len(bare)
        return parts_name, stands_alone, _WEIGHTS[separator] * agreeing

    return max(_WEIGHTS, key=merit)


def _quotes_every_cell(text: str) -> bool:
    """Numbers too, so that quotation marks do not tell what is text."""
    lines = [line for line in first_lines(text) if '"' in line]
    has_bare_cell = any(_FILLED.search(_QUOTED.sub("", line)) for line in lines)
    return not has_bare_cell and any(map(_QUOTED_NUMBER.search, lines))


def _cut(text: str) -> int:
    """A line's start, if possible outside quotes. The rows after it may be the table's footer."""
    footer = max(0, len(text.rstrip("\n\t ,;|")) - STRETCH_CHARACTERS // 16)
    first = cut = text.rfind("\n", 0, footer) + 1
    quotes = text.count('"', 0, cut) if '"' in text else 0
    for _ in range(100):
        if quotes % 2 == 0:
            return cut
        end, cut = cut, text.rfind("\n", 0, cut - 1) + 1
        quotes -= text.count('"', cut, end)
    return first


class Delimited(Source):
    """Iterate for lists of rows and, once `expect` is called, for blocks too."""

    def __init__(self, blocks: Iterable[str], notes: Notes, wanted: Collection[str]) -> None:
        self._blocks, self._notes, self._wanted = blocks, notes, wanted
        self.separator, self._line, self._width, self._irregular = "", 1, 0, ""
        csv.field_size_limit(max(csv.field_size_limit(), 4 * MAX_ROW_MB << 20))

    def expect(self, width: int, heading_starts: Iterable[str]) -> None:
        """Rows of this width need no sifting, unless they look like a heading, comment or rule."""
        starts = [rf'{re.escape(start)}[ "]*(?:[\t,;|:~^\x01]|$)' for start in heading_starts]
        odd = "|".join(["#", _RULE, *starts])
        self._width, self._irregular = width, rf'(?im)^[\t ,;|"]*(?:{odd})'

    def __iter__(self) -> Iterator[Batch]:
        pending, unfinished = "", ""
        for block in self._blocks:
            pending += _QUOTED_MISSING.sub(rf'"\1{LITERAL}"', block) if '"' in block else block
            stretch = STRETCH_CHARACTERS * min(16, 1 + self._width // 200)
            self.is_paused = self._notes.every_row and block == PAUSE and self._has_header(pending)
            if self.is_paused:
                self._learn_dialect(pending)
                (rows, unfinished), pending = self._rows(unfinished + pending), ""
                yield rows
            elif len(pending) > max(stretch, len(unfinished)):
                self._learn_dialect(pending)
                pending = unfinished + pending
                cut = _cut(pending)
                text, pending, unfinished = pending[:cut], pending[cut:], ""
                if (regular := self._block(text)) is not None:
                    yield regular
                    continue
                rows, unfinished = self._rows(text)
                if len(unfinished) > MAX_ROW_MB << 20:
                    raise long_row(self._notes.name, self._line)
                yield rows
        self._learn_dialect(pending)
        self.is_paused = False
        rows, unfinished = self._rows(unfinished + pending)
        if unfinished:
            raise self._open_quote(self._line)
        yield rows

    def _has_header(self, text: str) -> bool:
        """A title alone shows neither the separator nor the names."""
        return bool(self.separator) or all(map(folded(text).__contains__, self._wanted))

    def _learn_dialect(self, text: str) -> None:
        if not (self.separator or text.isspace()):
            self.separator = find_separator(text, self._wanted)
            self.quotes_every_cell = _quotes_every_cell(text)

    def _block(self, text: str) -> Block | None:
        """The text's rows, if Arrow reads them as the csv module would."""
        if not (self._width and text):
            return None
        from fbmpy.data.files.fast_text import split_by_arrow

        count = text.count("\n")
        if not (found := split_by_arrow(text, count, self.separator, self._width, self._irregular)):
            return None
        block, empty_lines = found
        if len(empty_lines) and self._notes.every_row:  # Arrow cannot tell blank lines from rows
            return None
        for line in empty_lines.tolist() if self._wanted else ():
            self._notes.skip("an empty row", self._line + line)
        first, self._line = self._line, self._line + count
        return Block(first + block.lines, block.columns)

    def _rows(self, text: str) -> tuple[list[Row], str]:
        """The rows that end in the text, and the start of any that does not."""
        if self.separator == BLANKS:
            text = re.sub(r"(?<! ) +\n", "\n", text.replace("\t", " "))
        stream = io.StringIO(text + "\n")  # one more line shows an open quote
        rows, start, done = [], 0, 0
        reader = self._reader(stream)
        for cells in reader:
            if (end := stream.tell()) > len(text):
                break
            if reader.line_num > done + 1:  # a stray quotation mark must not swallow rows
                if end - start > MAX_ROW_MB << 20:
                    raise long_row(self._notes.name, self._line + done)
                try:
                    next(self._reader([text[start:end]], strict=True))
                except csv.Error:
                    raise self._open_quote(self._line + done) from None
            cells = [*map(str.strip, cells)]
            # pandas writes "" for a gap in a table of one column.
            is_row = self._notes.every_row and len(cells) > 1 and self.separator != BLANKS
            if any(cells) or is_row or (self.separator == _NO_SEPARATOR and text[start] == '"'):
                rows.append(Row(self._line + done, cells))
            elif self._wanted:
                self._notes.skip("an empty row", self._line + done)
            start, done = end, reader.line_num
        self._line += done
        return rows, text[start:]

    def _reader(self, lines: Iterable[str], strict: bool = False) -> Any:
        return csv.reader(
            lines, delimiter=self.separator or ",", skipinitialspace=True, strict=strict
        )

    def _open_quote(self, line: int) -> UserError:
        problem = "a quotation mark is not closed at its field's end"
        return UserError(f"{self._notes.name}, line {line}: {problem}")

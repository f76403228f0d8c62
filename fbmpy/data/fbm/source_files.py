"""A source's lines as numbers: by FBM's rules, unless the file is a table that FBM cannot read."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain

import numpy as np

from fbmpy.data.columns.number import NumberReader
from fbmpy.data.fbm.files import GAP, FbmFile, Numbers
from fbmpy.data.files import cells
from fbmpy.data.files.cells import Batch, Block
from fbmpy.data.files.delimited import BLANKS, Delimited, find_separator, first_lines
from fbmpy.data.files.heading import find_heading, usual_width
from fbmpy.data.files.notes import Notes
from fbmpy.data.files.table import Table, binary_source, placed
from fbmpy.data.files.text import open_bytes, text_blocks
from fbmpy.errors import UserError
from fbmpy.spec.reading import Reading
from fbmpy.spec.source import ALL_LINES, LineRange, Source

_COMMENT = re.compile(r'^[ \t]*#(?!N/A|[A-Z/0]+[!?]).*|[ \t]#[ \t][^"#\n]*$', re.MULTILINE)
_QUOTED_PROSE = re.compile(r'"[^"\n]*\n.*"', re.DOTALL)  # a cell of several lines


def source_numbers(source: Source, columns: Sequence[int], optional: Collection[int]) -> Numbers:
    """Columns count from 0, in order. In those that are `optional`, `?` gives NaN."""
    notes = Notes(source.file)
    with open_bytes(source.file.removeprefix("%"), source.is_command) as stream:
        if whole := binary_source(stream, notes, ()):
            selected = _Selected(whole, source.lines)
            yield from _table_numbers(Table(selected, notes, (), Reading()), columns, optional)
        else:
            top, blocks = _peek(text_blocks(stream, notes))
            first, blocks = _peek(_lines_within(blocks, source.lines, notes.name))
            if _is_table(_COMMENT.sub("", top), first, max(columns, default=0) + 1):
                table = Table(Delimited(blocks, notes, ()), notes, (), Reading())
                yield from _table_numbers(table, columns, optional)
            else:
                yield from FbmFile(notes, columns, optional).numbers(blocks)
    notes.tell()


def _peek(blocks: Iterator[str]) -> tuple[str, Iterator[str]]:
    """The first block that is not blank, and all the blocks."""
    seen = [""]
    while not seen[-1].strip() and (block := next(blocks, None)) is not None:
        seen.append(block)
    return seen[-1], chain(seen, blocks)


class _Selected(cells.Source):
    def __init__(self, whole: cells.Source, wanted: LineRange) -> None:
        self._whole, self._wanted = whole, wanted

    def __iter__(self) -> Iterator[Batch]:
        for batch in self._whole:
            self.types = self._whole.types
            if self._wanted != ALL_LINES:
                rows = batch.rows() if isinstance(batch, Block) else batch
                batch = [row for row in rows if row.line in self._wanted or not row.line]
            yield batch


def _lines_within(blocks: Iterable[str], wanted: LineRange, name: str) -> Iterator[str]:
    """Comments and lines outside the range become blank, so that lines keep their numbers."""
    done = 0
    for block in blocks:
        if wanted != ALL_LINES:
            lines = enumerate(block.split("\n")[:-1], done + 1)
            block = "".join(text + "\n" if line in wanted else "\n" for line, text in lines)
            done += block.count("\n")
        yield _COMMENT.sub("", block) if "#" in block else block
        if wanted.last and done >= wanted.last and not wanted.excluded:
            return
    if wanted != ALL_LINES and done < (wanted.last or wanted.first):
        raise UserError(f"{name} has {done} lines, too few for the range {wanted}")


def _is_table(top: str, selected: str, needed: int) -> bool:
    """Whether there are quotation marks or bars among the items, or a header atop the file."""
    items = (item for line in first_lines(selected) for item in GAP.split(line, needed)[:needed])
    if any(item.startswith('"') or "|" in item for item in items):
        return True
    separator = find_separator(top)
    lines = (_QUOTED_PROSE.sub("text", line) for line in first_lines(top))
    rows = [[cell.strip(' "') for cell in line.split(separator, 1000)] for line in lines]
    if separator == BLANKS or not rows or usual_width(rows) < 2:
        return False
    heading = find_heading(rows, (), separator)
    return heading.header is not None and len(heading.names) <= usual_width(rows)


def _table_numbers(table: Table, columns: Sequence[int], optional: Collection[int]) -> Numbers:
    needed = max(columns, default=0) + 1
    readers = [NumberReader(name, table, has_options=False) for name in table.names[:needed]]
    for chunk in table:
        if needed > table.width:
            raise chunk.error(0, table.width, f"the row ends here, but column {needed} is needed")
        values = np.empty((len(chunk), len(columns)))
        for place, column in enumerate(columns):
            with placed([chunk], column) as parts:
                values[:, place] = readers[column].read(parts, ["?"] * (column in optional))
        yield chunk.lines, values

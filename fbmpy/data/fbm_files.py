"""Data sources as numbers. Files that FBM can read are read by its rules; others are tables."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

import numpy as np

from fbmpy.arrays import Floats, Integers
from fbmpy.data.cells import Block, Cells, is_missing
from fbmpy.data.delimited import BLANKS, Delimited, find_separator
from fbmpy.data.heading import SAMPLE_ROWS, header_above_numbers, holds_units
from fbmpy.data.meanings import ValueReader, placed
from fbmpy.data.notes import Notes
from fbmpy.data.numbers import is_number, is_word, number_fault
from fbmpy.data.table import Table, binary_rows
from fbmpy.data.text import open_bytes, text_blocks
from fbmpy.errors import UserError, note
from fbmpy.spec.source import ALL_LINES, LineRange, Source
from fbmpy.spec.table import Reading

Numbers = Iterator[tuple[Integers, Floats]]  # lines, and their rows by the columns asked for

_NUMBER = re.compile(r"[-+\u2212]?(\d+\.?\d*|\.\d+)([eE][-+\u2212]?\d+)?")
_GAP = re.compile(r"\s*[,;]\s*|\s+")
_COMMENT = re.compile(r"^[ \t]*#(?!N/A|[A-Z/0]+[!?]).*|[ \t]#[ \t][^\"\n]*$", re.MULTILINE)
_DECIMAL_COMMA = re.compile(r"(?<![^\s;])[-+]?\d+,\d+(?![^\s;])")


def source_numbers(source: Source, columns: Sequence[int], optional: Sequence[int]) -> Numbers:
    """Columns count from 0. In those that are `optional`, `?` gives NaN."""
    notes, wanted = Notes(source.file), source.lines
    with open_bytes(source.file.removeprefix("%"), source.is_command) as stream:
        if batches := binary_rows(stream, notes, set()):
            table = Table((_within(each, wanted) for each in batches), notes, set(), Reading())
            yield from _table_numbers(table, columns, optional)
        else:
            blocks = text_blocks(stream, notes)
            head = next(filter(None, blocks), "")
            selected = _selected(chain([head], blocks), wanted, notes.name)
            leading: list[str] = []
            while not "".join(leading[-1:]).strip() and (block := next(selected, None)) is not None:
                leading.append(block)
            selected = chain(leading, selected)
            if _is_table(head, "".join(leading[-1:]), columns):
                table = Table(Delimited(selected, notes, ()), notes, set(), Reading())
                yield from _table_numbers(table, columns, optional)
            else:
                yield from _fbm_numbers(selected, notes, columns, optional)
    for remark in notes.take():
        note(remark)


def _within(batch: list, wanted: LineRange) -> list | Block:
    if isinstance(batch, Block):
        rows = np.array([line in wanted for line in batch.lines.tolist()])
        texts = (np.array(cells.texts(), object)[rows].tolist() for cells in batch.columns)
        return Block(batch.lines[rows], [*map(Cells, texts)])
    return [row for row in batch if isinstance(row, str) or row[0] in wanted]


def _selected(blocks: Iterable[str], wanted: LineRange, name: str) -> Iterator[str]:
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


def _first_lines(text: str) -> list[str]:
    found = re.finditer(r"^.*[^\s,;].*", text, re.MULTILINE)
    return [line[0].strip() for line in islice(found, SAMPLE_ROWS)]


def _is_table(head: str, text: str, columns: Sequence[int]) -> bool:
    """Whether the selected text has a header, quoted fields or bars, none of which FBM reads."""
    lines, needed = _first_lines(text), max(columns, default=0) + 1
    if not lines:
        return False
    starts = [_GAP.split(line, needed)[:needed] for line in lines]
    if any(item.startswith('"') or "|" in item for item in chain(*starts)):
        return True
    separator = find_separator("\n".join(lines))
    count = lines[len(lines) // 2].count(separator)
    if separator == BLANKS or not count:
        return False
    for line in _first_lines(_COMMENT.sub("", head)):
        cells = [cell.strip(' "') for cell in line.split(separator, 1000)]
        if line.count(separator) in (count, count - 1) or (
            separator == "," and 0 < line.count(",") < count
        ):
            if any(map(is_number, cells)) and not any(map(is_word, cells)):
                break
            if any(map(is_word, cells)) and not any(
                re.search(r"(^|\s)[-+]?\.?\d[\d.,]*$", cell) and not is_word(cell) for cell in cells
            ):
                return True
    return False


def _table_numbers(table: Table, columns: Sequence[int], optional: Sequence[int]) -> Numbers:
    readers = [ValueReader("".join(table.names[n : n + 1]), table) for n in columns]
    for chunk in table:
        if (needed := max(columns, default=0) + 1) > table.width:
            raise chunk.error(0, table.width, f"the row ends here, but column {needed} is needed")
        values = np.empty((len(chunk), len(columns)))
        for place, (column, reader) in enumerate(zip(columns, readers, strict=True)):
            gaps = ("?",) if column in optional else ()
            try:
                with placed([chunk], column) as parts:
                    values[:, place] = reader.numbers(parts, gaps.__contains__)
            except UserError as error:  # data-spec has no such option
                advice = "write numbers with no thousands separator and with a decimal point"
                raise UserError(re.sub("give --decimal .*", advice, str(error))) from None
        yield chunk.lines, values


def _fbm_numbers(
    blocks: Iterable[str], notes: Notes, columns: Sequence[int], optional: Sequence[int]
) -> Numbers:
    """Blanks, commas and semicolons all part items, and items not asked for may be anything."""
    done, width = 0, 0
    for block in blocks:
        texts = block.split("\n")[:-1]
        spaced = block.replace(",", " ").replace(";", " ").split("\n")
        rows = [n for n, text in enumerate(spaced) if text and not text.isspace()]
        if rows and not width:
            top = [spaced[n].split(None, 1000)[:1000] for n in rows[:SAMPLE_ROWS]]
            start = 0 if (header := header_above_numbers(top)) is None else header + 1
            if _is_readable(top[0], columns):
                start = 0
            start += 0 < start < len(top) and holds_units(top[start], top[start + 1 :])
            for row in rows[:start]:
                notes.skip("the heading", done + row + 1)
            rows = rows[start:]
        if rows:
            lines = np.array(rows) + done + 1
            width = width or len(spaced[rows[0]].split())
            values = _plain([spaced[n] for n in rows], block, columns)
            if values is None:
                found = zip(lines.tolist(), (texts[n] for n in rows), strict=True)
                values = np.array([_items(notes.name, *each, columns, optional) for each in found])
            _note_doubts(
                notes, lines, [texts[n] for n in rows], [spaced[n] for n in rows], width, columns
            )
            yield lines, values.reshape(len(lines), len(columns))
        done += len(texts)


def _is_readable(items: Sequence[str], columns: Sequence[int]) -> bool:
    return all(n < len(items) and (items[n] == "?" or _NUMBER.fullmatch(items[n])) for n in columns)


def _plain(lines: list[str], block: str, columns: Sequence[int]) -> Floats | None:
    """In one call, unless a field is empty or holds no finite number."""
    squeezed = b"\n" + block.encode().translate(bytes.maketrans(b";", b","), b" \t")
    if b",," in squeezed or b"\n," in squeezed:
        return None
    try:
        values = np.loadtxt(lines, comments=None, usecols=columns, ndmin=2)
    except ValueError:
        return None
    return values if np.isfinite(values).all() else None


def _items(
    name: str, line: int, text: str, columns: Sequence[int], optional: Sequence[int]
) -> list[float]:
    items, needed, values = _GAP.split(text.strip()), max(columns, default=0) + 1, []
    if "" in items[:needed]:  # FBM would take the next item in its place
        columns = [items.index("")]
    for column in columns:
        item = items[column] if column < len(items) else None
        value = float(item.replace("\u2212", "-")) if item and _NUMBER.fullmatch(item) else math.nan
        if not (math.isfinite(value) or (item == "?" and column in optional)):
            ends = f"the row ends here, but column {needed} is needed"
            problem = ends if item is None else number_fault(item, ".")
            if item and math.isnan(value) and not is_missing(item) and "inf" not in item.lower():
                problem = problem.replace("finite ", "")
            raise UserError(f"{name}, line {line}, column {min(column, len(items)) + 1}: {problem}")
        values.append(value)
    return values


def _note_doubts(
    notes: Notes,
    lines: Integers,
    texts: list[str],
    spaced: list[str],
    width: int,
    columns: Sequence[int],
) -> None:
    """FBM reads these in silence, though their authors may have meant something else."""
    for line, text in zip(lines[:SAMPLE_ROWS].tolist(), texts, strict=False):
        if (
            (found := _DECIMAL_COMMA.search(text))
            and found[0] != text.strip()
            and width > len({*columns})
        ):
            remark = f"line {line}: as in FBM, '{found[0]}' is two numbers"
            notes.add(f"Warning: {remark}; for decimal commas, give the file a header", "commas")
    for line, items in zip(lines.tolist(), map(str.split, spaced), strict=True):
        if len(items) != width and _NUMBER.fullmatch(items[-1]):
            remark = f"line {line}: {len(items)} fields, where the first row has {width}"
            notes.add(f"Warning: {remark}; as in FBM, columns count from the left", "width")
            break

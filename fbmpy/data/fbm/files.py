"""FBM's data files: blanks, commas and semicolons all part items, and spare items are ignored."""

import math
import re
from collections.abc import Collection, Iterable, Iterator, Sequence

import numpy as np

from fbmpy.arrays import Floats, Integers
from fbmpy.data.files.cells import ArrowCells, Cells, arrow_text
from fbmpy.data.files.heading import SAMPLE_ROWS, find_heading
from fbmpy.data.files.notes import Notes
from fbmpy.data.files.numbers import number_fault
from fbmpy.errors import UserError

Numbers = Iterator[tuple[Integers, Floats]]  # lines, and their rows by the columns asked for

_ARROW_CHARACTERS = 1 << 18  # shorter blocks do not repay its import

GAP = re.compile(r"\s*[,;]\s*|\s+")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_DECIMAL_COMMA = re.compile(r"(?<![^\s;])[-+]?\d+,\d+(?![^\s;])")


def _has_empty_field(block: str) -> bool:
    commas = b"\n" + block.encode().translate(bytes.maketrans(b";", b","), b" \t")
    codes = np.frombuffer(commas, np.uint8)  # searching for two commas stops at each single one
    is_comma = codes == ord(",")
    return bool((is_comma[1:] & (is_comma | (codes == ord("\n")))[:-1]).any())


class FbmFile:
    """Columns count from 0, in order. In those that are `optional`, `?` gives NaN."""

    def __init__(self, notes: Notes, columns: Sequence[int], optional: Collection[int]) -> None:
        self._notes, self._columns, self._optional = notes, columns, optional
        self._needed, self._width = max(columns, default=0) + 1, 0  # the first row gives the width

    def numbers(self, blocks: Iterable[str]) -> Numbers:
        done = 0
        for block in blocks:
            spaced = block.replace(",", " ").replace(";", " ")
            has_empty_field = spaced != block and _has_empty_field(block)
            is_long = self._width and len(block) > _ARROW_CHARACTERS
            values = self._by_arrow(spaced) if is_long and not has_empty_field else None
            if values is not None:
                yield np.arange(len(values)) + done + 1, values
            elif rows := self._rows(spaced, done):
                values = None if has_empty_field else self._plain(rows.values())
                texts = block.split("\n")
                if values is None:
                    values = np.array([self._values(line, texts[line - done - 1]) for line in rows])
                self._note_doubts(rows, texts[next(iter(rows)) - done - 1 :][:SAMPLE_ROWS])
                yield np.array([*rows]), values.reshape(len(rows), -1)
            done += block.count("\n")

    def _rows(self, spaced: str, done: int) -> dict[int, list[str]]:
        """Items by line, without any heading."""
        lines = enumerate(map(str.split, spaced.split("\n")), done + 1)
        rows = {line: items for line, items in lines if items}
        if rows and not self._width:
            top = [*rows.values()][:SAMPLE_ROWS]
            if self._plain(top[:1]) is None:
                for line in [*rows][: find_heading(top, (), " ").length]:
                    self._notes.skip("the heading", line)
                    del rows[line]
            self._width = len(next(iter(rows.values()), ()))
        return rows

    def _plain(self, rows: Collection[list[str]]) -> Floats | None:
        if min(map(len, rows)) < self._needed:
            return None
        values = Cells([items[column] for items in rows for column in self._columns]).plain(".")
        return None if values is None or np.isnan(values).any() else values

    def _by_arrow(self, spaced: str) -> Floats | None:
        """The values, unless a line is blank or short, or holds something to remark on."""
        import pyarrow as pa
        from pyarrow import compute

        lines = compute.split_pattern(arrow_text(spaced[:-1]), "\n").flatten()
        items = compute.ascii_split_whitespace(compute.ascii_trim_whitespace(lines))
        starts = np.from_dlpack(items.offsets).astype(np.int64)
        counts = np.diff(starts)
        if not self._columns or counts.min() < self._needed:
            return None
        odd = [] if self._notes.has("width") else np.flatnonzero(counts != self._width).tolist()
        if any(_NUMBER.fullmatch(items[row][-1].as_py()) for row in odd):
            return None
        picked = items.values
        if len(picked) > len(counts) * len(self._columns):
            places = np.add.outer(starts[:-1], self._columns).ravel()
            picked = picked.take(
                pa.Array.from_buffers(pa.int64(), len(places), [None, pa.py_buffer(places)])
            )
        values = ArrowCells(picked).plain(".")
        return None if values is None or np.isnan(values).any() else values.reshape(len(counts), -1)

    def _values(self, line: int, text: str) -> list[float]:
        def error(column: int, problem: str) -> UserError:
            return UserError(f"{self._notes.name}, line {line}, column {column + 1}: {problem}")

        items, values = GAP.split(text.strip().replace("\u2212", "-")), []
        if "" in items[: self._needed]:  # FBM would take the next item in its place
            raise error(items.index(""), "an empty field where a number is needed")
        for column in self._columns:
            if column >= len(items):
                raise error(len(items), f"the row ends here, but column {self._needed} is needed")
            item = items[column]
            values.append(float(item) if _NUMBER.fullmatch(item) else math.nan)
            if not (math.isfinite(values[-1]) or (item == "?" and column in self._optional)):
                raise error(column, number_fault(item))
        return values

    def _note_doubts(self, rows: dict[int, list[str]], texts: list[str]) -> None:
        """FBM reads these in silence, though their authors may have meant something else."""
        for line, text in enumerate(texts, next(iter(rows))):
            has_spare_items = len(rows.get(line, ())) > len(self._columns)
            if has_spare_items and (found := _DECIMAL_COMMA.search(text)):
                doubt = f"line {line}: as in FBM, '{found[0]}' is two numbers"
                self._notes.warn(f"{doubt}; for decimal commas, give the file a header", "commas")
        for line, items in rows.items():
            if len(items) != self._width and _NUMBER.fullmatch(items[-1]):
                doubt = f"line {line}: {len(items)} fields, where the first row has {self._width}"
                self._notes.warn(f"{doubt}; as in FBM, columns count from the left", "width")

"""Runs of cells as text, held by Python or by Arrow, before anything is known of their meaning."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from functools import cached_property, partial
from typing import Any, Literal, NamedTuple

import numpy as np

from fbmpy.arrays import Floats, Integers

ASIDE = "\ufdd2"  # ends the words in a row that seems no case, so that they can count as gaps
# What spreadsheets, R, pandas and FBM write for a value that is not there, in lower case.
MISSING = frozenset({"", "?", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "null"})
MISSING_WORDS = "|".join(sorted(map(re.escape, MISSING - {""})))
SHEET_ERROR = re.compile(r"#(REF|DIV/0|VALUE|NUM|NULL|SPILL|CALC)!|#NAME\?")  # missing anywhere
# These too stand for gaps among numbers or dates, but among labels they are labels.
_PLACEHOLDER = re.compile(
    r"(?i)[-–—.…]{1,3}|:|\\N|none|nil|nat|n\.?[ad]\.?|missing|unknown|#nv"
    r"|not (available|known|applicable|recorded)|no data|n/[dk]|tbd|k\. ?a\."
    rf"|000[01]-0[01]-0[01][T 0:]*|{SHEET_ERROR.pattern}|(?s:.*){ASIDE}"
)

# Ends a cell that means just what it says: a quoted NA, or a workbook's 1.234. Unicode keeps this
# character for programs' own use.
LITERAL = "\ufdd0"
UNSAVED = "#\ufdd1"  # stands, with its coordinate, for a formula that has no saved value
SAVE_IT = "; open the workbook in a spreadsheet and save it from there"
INVISIBLE = "\u200b\u200e\u200f\u202a\u202c"  # come along with text that is copied from a page
RULE_MARKS = "-+=_*~"  # that draw a line across a table; in this order they suit a regex's [...]

SERIAL_OF_1970 = 25569  # as spreadsheets count days
SAMPLED_TEXTS = 2000

_PLAIN = b"-+0123456789eE.\0"
_SWAPPED = bytes.maketrans(b",.", b".,")  # so a point among decimal commas makes no number
_PLAIN_GAPS = {"": "nan", "NA": "nan", "NaN": "nan"}
_LEADING_ZERO = re.compile(r"0(?<![0-9.,]0)")
_TO_SHAPE = bytes.maketrans(b"012345678\r", b"9999999990")


class Row(NamedTuple):
    line: int  # the physical one on which it starts
    cells: list[str]


class Coded(NamedTuple):
    texts: list[str]  # the distinct ones
    codes: Integers  # each cell's place among them


class BadCell(Exception):
    """A cell that cannot be read; whoever knows where it stands says so."""

    def __init__(self, cell: str, problem: str, advice: str = "") -> None:
        self.cell, self.problem, self.advice = cell, problem, advice


def is_missing(cell: str) -> bool:
    """Among numbers or dates, where even a quoted NA can be nothing else."""
    return cell.rstrip(LITERAL).lower() in MISSING


def is_placeholder(cell: str) -> bool:
    return bool(_PLACEHOLDER.fullmatch(cell))


def refuse_unsaved(cells: Iterable[str]) -> None:
    if cell := next((cell for cell in cells if cell.startswith(UNSAVED)), None):
        raise BadCell(cell, unsaved_problem(cell), SAVE_IT)


def unsaved_problem(cell: str) -> str:
    return f"the formula in cell {cell.removeprefix(UNSAVED)} has no saved value"


def shapes(cells: Iterable[str]) -> list[str]:
    """Cells with each digit but a leading zero as 9. Many share a shape, which is parsed once."""
    joined = "\0".join(["", *cells]).replace("\r", " ")
    marked = _LEADING_ZERO.sub("\r", joined).encode(errors="replace")
    return marked.translate(_TO_SHAPE).decode().split("\0")[1:]


class Cells:
    """Part of one column."""

    def __init__(self, raw: Any) -> None:
        self.raw = raw
        self.converted: dict[str, Any] = {}  # by decimal mark

    @cached_property
    def coded(self) -> Coded:
        places = {text: place for place, text in enumerate(dict.fromkeys(self.raw))}
        return Coded([*places], np.array([*map(places.get, self.raw)], np.int64))

    def mapped(self, value_of: Callable[[str], float]) -> Floats:
        """A number for each cell, found once for each distinct text."""
        texts, codes = self.coded
        return np.array([*map(value_of, texts)], float)[codes]

    def text(self, row: int) -> str:
        return str(self.raw[row]).strip()

    def texts(self) -> list[str]:
        distinct, codes = self.coded
        return [distinct[code] for code in codes.tolist()]

    def part(self, rows: slice) -> "Cells":
        return type(self)(self.raw[rows])

    def without(self, gaps: Collection[str]) -> "Cells":
        """Those that are one of these texts, in any letter case, are emptied."""
        if not gaps:
            return self
        return self._emptied(rf"(?i)^\s*({'|'.join(map(re.escape, gaps))}){LITERAL}?\s*$")

    def _emptied(self, pattern: str) -> "Cells":
        return Cells([*map(partial(re.compile(pattern).sub, ""), self.raw)])

    def count_into(self, counts: Counter[str]) -> None:
        counts.update(self.raw)

    def contains(self, pattern: str) -> bool:
        return bool(re.search(pattern, "".join(self.raw)))

    def plain(self, mark: str) -> Floats | None:
        """The values, if each cell is a gap (NaN) or a finite number with no other mark."""
        try:
            values = self._floats(mark)
        except ValueError:
            return None
        return None if values is None or np.isinf(values).any() else values

    def _floats(self, mark: str) -> Floats | None:
        cells = self.raw if mark == "." else "\0".join(self.raw).translate(_SWAPPED).split("\0")
        letters = "".join(cells).encode(errors="replace").translate(None, _PLAIN)
        if letters.replace(b"NA", b"").replace(b"NaN", b"").replace(b"nan", b""):
            return None  # Python would read 1_0, and infinity
        if letters or "" in cells:
            cells = [*map(_PLAIN_GAPS.get, cells, cells)]  # any other cell stays as it is
        return np.array(cells, float)


class ArrowCells(Cells):
    """Arrow's to_numpy and array would import pandas, which takes longer than most tables."""

    @cached_property
    def coded(self) -> Coded:
        found = self.raw.dictionary_encode()
        codes: Any = np.from_dlpack(found.indices)
        return Coded([*map(str.strip, found.dictionary.to_pylist())], codes)

    def count_into(self, counts: Counter[str]) -> None:
        texts, codes = self.coded
        for text, count in zip(texts, np.bincount(codes).tolist(), strict=True):
            counts[text] = counts.get(text, 0) + count

    def contains(self, pattern: str) -> bool:
        from pyarrow import compute

        return bool(compute.any(compute.match_substring_regex(self.raw, pattern)).as_py())

    def _emptied(self, pattern: str) -> Cells:
        from pyarrow import compute

        return ArrowCells(compute.replace_substring_regex(self.raw, pattern, ""))

    def _floats(self, mark: str) -> Any:
        import pyarrow as pa
        from pyarrow import compute

        raw = self.raw
        if mark != "." and len(raw):
            valid, offsets, text = raw.buffers()
            swapped = pa.py_buffer(text.to_pybytes().translate(_SWAPPED))
            raw = pa.Array.from_buffers(
                raw.type, len(raw), [valid, offsets, swapped], 0, raw.offset
            )
        try:
            return np.from_dlpack(raw.cast("float64"))
        except ValueError:
            raw = compute.utf8_trim(raw, f" {LITERAL}")
            raw = compute.replace_substring_regex(raw, "^(NA)?$", "nan")
            return np.from_dlpack(raw.cast("float64"))


def arrow_text(text: str) -> Any:
    """An Arrow array of one string."""
    import pyarrow as pa

    data = pa.py_buffer(text.encode())
    return pa.StringArray.from_buffers(1, pa.py_buffer(np.array([0, data.size], np.int32)), data)


class Block(NamedTuple):
    """Rows of one width, by column."""

    lines: Integers
    columns: list[Cells]

    @classmethod
    def of(cls, rows: Sequence[Row]) -> "Block":
        columns = zip(*(row.cells for row in rows), strict=True)
        return cls(np.array([row.line for row in rows], np.int64), [*map(Cells, columns)])

    def rows(self, wanted: slice = slice(None)) -> list[Row]:
        rows = zip(*(cells.part(wanted).texts() for cells in self.columns), strict=True)
        return [*map(Row, self.lines[wanted].tolist(), map(list, rows))]


Batch = list[Row] | Block  # a reader gives blocks only of rows that are known to be cases


# What a typed source says that a column holds. Text is labels, unless it spells dates.
Type = Literal["", "text", "labels", "duration"]


class Source(ABC):
    """A file's batches, and what it says of itself once the first has been read."""

    separator = ""
    quotes_every_cell = False
    types: Sequence[Type] = ()  # if it has any, its first row is names and the others are cases
    serial_of_1970 = SERIAL_OF_1970
    is_paused = False  # after its last batch: its writer may be waiting for an answer

    @abstractmethod
    def __iter__(self) -> Iterator[Batch]:
        """Its rows of empty cells too, if its notes say that every row counts."""


def elapsed_text(seconds: float) -> str:
    """As Python and pandas spell a length of time."""
    days, rest = divmod(round(seconds * 10**6), 86400 * 10**6)
    return f"{days} days {(datetime.min + timedelta(microseconds=rest)).time()}"


def sample_of(parts: Sequence[Cells]) -> Counter[str]:
    """How often each filled text occurs: at the start, then back from the end, until many do."""
    sample: Counter[str] = Counter()
    for position, cells in enumerate([*parts[:1], *reversed(parts[1:])]):
        if position > 1 and len(sample) > SAMPLED_TEXTS:
            break
        cells.count_into(sample)
    for text in [text for text in sample if len(text) < 6 and is_missing(text)]:
        del sample[text]
    return sample

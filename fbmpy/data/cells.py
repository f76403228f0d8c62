"""Runs of cells as text, held by Python or by Arrow, before anything is known of their meaning."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fbmpy.arrays import Floats, Integers

# What spreadsheets, R, pandas and FBM write for a value that is not there, in lower case.
MISSING = frozenset({"", "?", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "null"})
MISSING_WORDS = "|".join(sorted(map(re.escape, MISSING - {""})))

# Ends a cell that means just what it says: a quoted NA, or a workbook's 1.234. Unicode keeps this
# character for programs' own use.
LITERAL = "\ufdd0"
UNSAVED = "#\ufdd1"  # stands, with its coordinate, for a formula that has no saved value

SAMPLED_TEXTS = 2000

_PLAIN = re.compile(r"[-+0-9eE.\0]*")
_LEADING_ZERO = re.compile(r"0(?<![0-9.,]0)")
_TO_SHAPE = bytes.maketrans(b"012345678\r", b"9999999990")

Row = tuple[int, list[str]]  # the physical line on which it starts, and its cells


class BadCell(Exception):
    """A cell that cannot be read; whoever knows where it stands says so."""

    def __init__(self, cell: str, problem: str) -> None:
        self.cell, self.problem = cell, problem


def is_missing(cell: str) -> bool:
    """Among numbers or dates, where even a quoted NA can be nothing else."""
    return cell.rstrip(LITERAL).lower() in MISSING


def shapes(cells: Iterable[str]) -> list[str]:
    """Cells with each digit but a leading zero as 9. Many share a shape, which is parsed once."""
    joined = "".join(["\0", "\0".join(cells)]).replace("\r", " ")
    marked = _LEADING_ZERO.sub("\r", joined).encode(errors="replace")
    return marked.translate(_TO_SHAPE).decode().split("\0")[1:]


class Cells:
    """Part of one column."""

    def __init__(self, raw: Any) -> None:
        self.raw = raw
        self.converted: dict[str, Any] = {}  # by decimal mark

    @cached_property
    def coded(self) -> tuple[list[str], Integers]:
        """The distinct texts, and each cell's place among them."""
        places = {text: place for place, text in enumerate(dict.fromkeys(self.raw))}
        return [*places], np.array([*map(places.get, self.raw)], np.int64)

    def texts(self) -> list[str]:
        distinct, codes = self.coded
        return [distinct[code] for code in codes.tolist()]

    def contains(self, pattern: str) -> bool:
        return bool(re.search(pattern, "".join(self.raw)))

    def plain(self, mark: str) -> Floats | None:
        """The values, if every cell is a finite number with nothing but this decimal mark."""
        try:
            values = self._floats(mark) if mark == "." or not self.contains(r"\.") else None
        except ValueError:
            return None
        return values if values is not None and np.isfinite(values).all() else None

    def _floats(self, mark: str) -> Floats | None:
        joined = "\0".join(self.raw).replace(mark, ".")
        return np.array(joined.split("\0"), float) if _PLAIN.fullmatch(joined) else None


class ArrowCells(Cells):
    @cached_property
    def coded(self) -> tuple[list[str], Integers]:
        found = self.raw.dictionary_encode()
        return [*map(str.strip, found.dictionary.to_pylist())], _array(found.indices)

    def contains(self, pattern: str) -> bool:
        from pyarrow import compute

        return bool(compute.any(compute.match_substring_regex(self.raw, pattern)).as_py())

    def _floats(self, mark: str) -> Floats | None:
        from pyarrow import compute

        raw = self.raw if mark == "." else compute.replace_substring(self.raw, mark, ".")
        return _array(raw.cast("float64"))


def _array(values: Any) -> np.ndarray:
    return np.from_dlpack(values)  # to_numpy would import pandas, which takes longer than a table


class Block(NamedTuple):
    """Rows that need no tidying, by column."""

    lines: Integers
    columns: list[Cells]


def sample_of(parts: Sequence[Cells]) -> Counter[str]:
    """How often each filled text occurs, from both ends inwards until there are many."""
    sample: Counter[str] = Counter()
    for position, cells in enumerate([*parts[:1], *parts[:0:-1]]):
        if position > 1 and len(sample) > SAMPLED_TEXTS:
            break
        distinct, codes = cells.coded
        for text, count in zip(distinct, np.bincount(codes).tolist(), strict=True):
            sample[text] = sample.get(text, 0) + count
    for text in [text for text in sample if len(text) < 6 and is_missing(text)]:
        del sample[text]
    return sample

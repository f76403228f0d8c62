"""A table's named columns as numbers or categories, before any encoding."""

import math
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import lru_cache
from itertools import chain, islice

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.data.numbers import MISSING, is_number
from fbmpy.data.table import Chunk, Table
from fbmpy.errors import UserError

MAX_CATEGORIES = 1000  # of one column
JUDGED_CELLS = 1000  # the first that are filled decide whether a column holds numbers

_PLAIN_NUMBER = re.compile(r"[-+]?\d{1,20}([.,](\d{0,2}|\d{4,20}|\d{1,20}[eE][-+]\d\d))?", re.ASCII)
_WITH_UNIT = re.compile(r"[-+]?[$€£¥] ?-?\d[\d.,]*|[-+]?\d[\d.,]* ?[^\d\s.,]{1,6}[23]?(?<![-/:]\d)")


@lru_cache(maxsize=1 << 14)
def category_key(cell: str, match_case: bool) -> str | None:
    """What the spellings of one category share, or None for a missing value."""
    text = " ".join(unicodedata.normalize("NFKC", cell).split())
    if text.lower() in MISSING:
        return None
    if _PLAIN_NUMBER.fullmatch(text):  # 1.0 is 1; but 1.000 may be a thousand
        return f"{Decimal(text.replace(',', '.')).normalize() + 0:f}"
    text = text.removesuffix(".") or text
    return text if match_case else text.casefold()


@dataclass(eq=False)
class RawColumn:
    """Values are numbers, or else places in `categories`; NaN where a cell is missing."""

    name: str
    values: Floats
    categories: list[str] | None = None  # in sorted order
    overflowed: bool = False  # over MAX_CATEGORIES, so the values mean nothing
    merged: tuple[str, str] | None = None  # two spellings that differ in case and count as one
    as_categories: "RawColumn | None" = field(default=None, repr=False)  # of a numeric target


def read_columns(
    table: Table,
    target: int,
    inputs: Sequence[int],
    categorical: Collection[int] = (),
    match_case: bool = False,
) -> tuple[RawColumn, list[RawColumn]]:
    """Read the target and the inputs. Columns of numbers may hold nothing else but gaps."""
    readers = [
        _ColumnReader(table, column, column in categorical, match_case, column == target)
        for column in (target, *inputs)
    ]
    chunks = iter(table)
    head = list(islice(chunks, 2))  # the first chunk is only a few rows
    for reader in readers:
        reader.judge(head)
    for chunk in chain(head, chunks):
        for reader in readers:
            reader.add(chunk)
    first, *rest = (reader.finish() for reader in readers)
    return first, rest


class _ColumnReader:
    def __init__(
        self, table: Table, column: int, categorical: bool, match_case: bool, is_target: bool
    ) -> None:
        assert table.names is not None
        self._name, self._column, self._is_target = table.names[column], column, is_target
        self._numeric = False if categorical else None  # None until a cell is filled
        self._numbers: list[Floats] = []
        self._categories = _Categories(match_case)

    def judge(self, chunks: Sequence[Chunk]) -> None:
        if self._numeric is None:
            cells = chain.from_iterable(chunk.text(self._column) for chunk in chunks)
            self._numeric = _holds_numbers(cells)

    def add(self, chunk: Chunk) -> None:
        self.judge([chunk])
        if not self._numeric or self._is_target:
            self._categories.add(chunk, self._column)
        if self._numeric is None:
            self._numbers.append(np.full(len(chunk), math.nan))
        elif self._numeric:
            try:
                self._numbers.append(chunk.numbers([self._column])[:, 0])
            except UserError as error:
                option = "--classification" if self._is_target else "--categorical or --drop"
                raise UserError(f"{error}; if the column is not of numbers, use {option}") from None

    def finish(self) -> RawColumn:
        categories = self._categories.finish(self._name)
        if self._numeric is False:
            return categories
        numbers = np.concatenate(self._numbers)
        return RawColumn(self._name, numbers, as_categories=categories if self._is_target else None)


def _holds_numbers(cells: Iterable[str]) -> bool | None:
    """By the majority, so that one damaged number is an error and makes no categories."""
    filled = list(islice((cell for cell in cells if cell.lower() not in MISSING), JUDGED_CELLS))
    if not filled:
        return None
    distinct = set(filled)
    numbers = set(filter(is_number, distinct))
    measures = set(filter(_WITH_UNIT.fullmatch, distinct))
    if len(measures) > min(20, max(3, len(filled) / 2)):  # a few, like 1st and 2nd, are labels
        numbers |= measures
    most_cells = 2 * sum(cell in numbers for cell in filled) > len(filled)
    return most_cells or len(numbers) > max(10, 0.9 * len(distinct))


class _Categories:
    """Gathers a column's distinct spellings, and which of them each row has."""

    def __init__(self, match_case: bool) -> None:
        self._match_case = match_case
        self._spellings: dict[str, int] = {}
        self._codes: list[np.ndarray] = []
        self._overflowed = False

    def add(self, chunk: Chunk, column: int) -> None:
        if not self._overflowed:
            known = self._spellings
            codes = [known.setdefault(cell, len(known)) for cell in chunk.text(column)]
            self._codes.append(np.array(codes, np.int32))
            self._overflowed = len(known) > 4 * MAX_CATEGORIES  # each may have a few spellings

    def finish(self, name: str) -> RawColumn:
        codes = np.concatenate([np.empty(0, np.int32), *self._codes])
        spellings = list(self._spellings)
        keys = [category_key(spelling, self._match_case) for spelling in spellings]
        names: dict[str, str] = {}  # each category's commonest spelling
        merged = None
        for code in np.argsort(-np.bincount(codes), kind="stable"):
            key, spelling = keys[code], " ".join(spellings[code].split())
            if key is not None and names.setdefault(key, spelling) != spelling:
                differ_in_case = names[key].casefold() == spelling.casefold()
                merged = merged or ((names[key], spelling) if differ_in_case else None)
        if self._overflowed or len(names) > MAX_CATEGORIES:
            return RawColumn(name, np.empty(0), [], overflowed=True)
        places: dict[str | None, int] = {key: n for n, key in enumerate(sorted(names, key=_order))}
        values = np.array([places.get(key, math.nan) for key in keys], float)[codes]
        return RawColumn(name, values, [names[str(key)] for key in places], merged=merged)


def _order(key: str) -> tuple[float, str]:
    return float(key) if _PLAIN_NUMBER.fullmatch(key) else math.inf, key

"""Deciding what each column of a training table holds, and reading it, before any encoding."""

import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np

from fbmpy.arrays import Floats, Integers
from fbmpy.data import dates, numbers
from fbmpy.data.cells import LITERAL, Cells, is_placeholder, refuse_unsaved, sample_of, shapes
from fbmpy.data.labels import label_key, label_order
from fbmpy.data.notes import shown
from fbmpy.data.table import Chunk, Table
from fbmpy.data.values import DateReader, NumberReader, Setting, placed
from fbmpy.spec.table import Reading, Spelling

MAX_CATEGORIES = 1000  # of one column
FEW_VALUES = 10  # so few may be categories or classes, however few the rows
FEW_LABELS = 20
NUMBERED_CLASSES = 30  # the most, if they are called 0, 1, 2, ...

Kind = Literal["numbers", "dates", "codes", "labels"]  # codes are labels that look like numbers

_PADDED = re.compile(r"0\d+(\.\d+)?")
_ABBREVIATION = re.compile("[A-Z]{2}")
_MAY_MERGE = re.compile(r"\d+\.\d+|\d{16,}")  # as floats: 250.0 and 250.00, or long serial numbers
_NAMES_DATE = re.compile(
    r"(?i:(^|[\W_])(date(time)?|timestamp|fecha)|datum)[\W\d]*$|^(?i:date|fecha)[\W_]|[a-z]Date$"
)
_SERIAL_DAYS = (10_000, 55_000)  # from 1927 to 2050


class Merged(NamedTuple):
    """Two spellings that differ in case, and count as one."""

    kept: str
    other: str


@dataclass(eq=False)
class RawColumn:
    """Values are numbers, or else places in `categories`; NaN where a cell is missing."""

    name: str
    values: Floats
    categories: list[str] | None = None  # in sorted order
    overflowed: bool = False  # over MAX_CATEGORIES, so there are none, and the values are all 0
    merged: Merged | None = None
    as_categories: "RawColumn | None" = field(default=None, repr=False)  # of a numeric target
    date: bool = False  # values are days since 1970; a time of day alone lies between 0 and 1
    lines: Integers | None = field(default=None, repr=False)  # of each value, in the file
    spelling: Spelling | None = None

    def take(self, rows: np.ndarray) -> "RawColumn":
        """Those rows, and only the categories that they have."""
        taken = replace(self, values=self.values[rows])
        if self.lines is not None:
            taken.lines = self.lines[rows]
        if self.categories:
            filled = ~np.isnan(taken.values)
            present, taken.values[filled] = np.unique(taken.values[filled], return_inverse=True)
            taken.categories = [self.categories[int(place)] for place in present]
        return taken


def read_columns(
    table: Table,
    target: int,
    inputs: Sequence[int],
    categorical: Collection[int] = (),
    numeric: Collection[int] = (),
    match_case: bool = False,
    task: str | None = None,
    chunks: Sequence[Chunk] = (),
) -> tuple[RawColumn, list[RawColumn]]:
    """Read the target and the inputs. Columns of numbers or dates hold nothing else but gaps.

    `chunks` are the table's, if they have been read already.
    """
    chunks = chunks or list(table)
    lines, columns = np.concatenate([chunk.lines for chunk in chunks]), []
    declared: dict[int, Kind] = dict.fromkeys(numeric, "numbers")
    declared |= dict.fromkeys(categorical, "labels")
    for column in target, *inputs:
        option = "--classification" if column == target else "--categorical or --drop"
        advice = f"; if the column holds labels, use {option}" * (column not in numeric)
        with placed(chunks, column, advice) as parts:
            reader = _ColumnReader(table, table.names[column], parts, match_case)
            kind = declared.get(column)
            raw = reader.target(kind, task) if column == target else reader.input(kind)
        for each in filter(None, (raw, raw.as_categories)):
            each.lines = lines
        columns.append(raw)
        for chunk in chunks:
            chunk.columns[column] = Cells([])  # frees the text
    return columns[0], columns[1:]


def read_cells(name: str, cells: Cells, kind: Kind | None, setting: Setting) -> RawColumn:
    """An input column that is in memory."""
    return _ColumnReader(setting, name, [cells], match_case=False).input(kind)


def reading_of(table: Table, columns: Sequence[RawColumn]) -> Reading:
    """What net-apply needs, to read new tables as this one was read."""
    spellings = tuple(raw.spelling for raw in columns if raw.spelling)
    return replace(table.options, separator=table.separator, spellings=spellings)


@dataclass(frozen=True)
class _ColumnReader:
    table: Table | Setting
    name: str
    parts: Sequence[Cells]
    match_case: bool

    def input(self, kind: Kind | None) -> RawColumn:
        is_declared, kind = bool(kind), kind or _kind(self.parts, self.table.mark)
        if kind == "dates":
            reader = DateReader(self.name, self.table)
            return RawColumn(
                self.name, reader.read(self.parts), date=True, spelling=reader.spelling
            )
        if kind != "numbers":
            return self._labels(kind, "--numeric")
        raw = self._numbers()
        if is_declared or not _are_serial_dates(raw):
            return raw
        remark = f"{shown(self.name)} is read as a spreadsheet's serial dates"
        self.table.notes.add(f"{remark}; --numeric overrules that")
        days = raw.values - dates.SERIAL_OF_1970
        return RawColumn(self.name, days, date=True, spelling=Spelling(self.name))

    def target(self, kind: Kind | None, task: str | None) -> RawColumn:
        kind = kind or _kind(self.parts, self.table.mark, is_target=True)
        if task == "classification":
            return self._categories(by_value=kind == "numbers")
        if kind == "labels" or (kind == "codes" and not task):
            return self._labels(kind, "--regression")
        raw = self._numbers()
        if len(np.unique(raw.values)) <= MAX_CATEGORIES:
            raw.as_categories = self._categories(by_value=True)
        return raw

    def _numbers(self) -> RawColumn:
        reader = NumberReader(self.name, self.table)
        return RawColumn(self.name, reader.read(self.parts), spelling=reader.spelling)

    def _labels(self, kind: Kind, option: str) -> RawColumn:
        if kind == "codes":
            remark = f"{shown(self.name)} holds codes, so it is read as labels"
            self.table.notes.add(f"{remark}; {option} overrules that")
        return self._categories()

    def _categories(self, by_value: bool = False) -> RawColumn:
        counts: Counter[str] = Counter()
        for cells in self.parts:
            refuse_unsaved(cells.coded.texts)
            cells.count_into(counts)
            if len(counts) > 4 * MAX_CATEGORIES:  # each may have a few spellings
                return self._overflowed()
        keys = self._label_keys(counts, by_value)
        names: dict[str, str] = {}  # each category's commonest spelling
        merged = None
        for text, _ in counts.most_common():
            if (key := keys[text]) is None:
                continue
            spelling = " ".join(text.replace(LITERAL, "").split())
            name = names.setdefault(key, spelling)
            if merged is None and name != spelling and name.casefold() == spelling.casefold():
                merged = Merged(name, spelling)
        if len(names) > MAX_CATEGORIES:
            return self._overflowed()
        ordered = sorted(names, key=label_order)
        places: dict[str | None, int] = {key: place for place, key in enumerate(ordered)}
        values = [
            cells.mapped(lambda text: places.get(keys[text], math.nan)) for cells in self.parts
        ]
        return RawColumn(
            self.name,
            np.concatenate(values),
            [names[key] for key in ordered],
            merged=merged,
            spelling=Spelling(self.name, by_value=by_value),
        )

    def _overflowed(self) -> RawColumn:
        rows = sum(len(cells.raw) for cells in self.parts)
        return RawColumn(self.name, np.zeros(rows), [], overflowed=True)

    def _label_keys(self, texts: Collection[str], by_value: bool) -> dict[str, str | None]:
        """None for a gap. Among abbreviations such as EU and AS, NA may be one too."""
        keys = {text: label_key(text, self.match_case, by_value) for text in texts}
        if by_value:
            keys |= dict.fromkeys(filter(is_placeholder, texts))
        elif "NA" in keys and len(keys) > 2 and all(map(_ABBREVIATION.fullmatch, {*keys} - {""})):
            if self.table.separator:
                remark = "NA is missing; a quoted one is a label"
            else:  # a workbook has no quotation marks, and its gaps are empty cells
                keys["NA"], remark = label_key("NA" + LITERAL, self.match_case), "NA is a label"
            self.table.notes.add(f"in {shown(self.name)}, {remark}")
        elif "NA" in keys and not self.table.separator:
            self.table.notes.add(f"in {shown(self.name)}, NA counts as missing")
        return keys


def _kind(parts: Sequence[Cells], mark: str, is_target: bool = False) -> Kind:
    """By the majority, so that one damaged number is an error and makes no categories."""
    if _are_measurements(parts[0], mark):
        return "numbers"
    sample = sample_of(parts)
    if not is_target or len(sample) > FEW_LABELS:  # a class may be called None
        filled = Counter({text: n for text, n in sample.items() if not is_placeholder(text)})
        sample = filled or sample
    shape_of = dict(zip(sample, shapes(sample), strict=True))
    if not is_target and _are_dates(sample, shape_of):
        return "dates"
    forms = _number_forms(shape_of, sample.total())
    words = [text for text, shape in shape_of.items() if shape not in forms]
    cells, others = sample.total(), sum(map(sample.__getitem__, words))
    if 2 * others >= cells > 0 and len(sample) - len(words) <= max(10, 0.9 * len(sample)):
        return "labels"
    if is_target and len(sample) > NUMBERED_CLASSES:
        return "numbers"
    repeats = len(sample) <= cells / 2
    if repeats and others >= 3 and len(sample) <= FEW_LABELS:  # such as 1, 2 and 3+
        return "codes"
    are_whole = not any(form.sign for form in forms.values())
    is_padded = any(map(_PADDED.fullmatch, forms)) and (repeats or are_whole)  # 038
    merging = [*filter(_MAY_MERGE.fullmatch, sample)] if repeats else []
    has_twins = len({*map(float, merging)}) < len(merging)
    return "codes" if is_padded or has_twins else "numbers"


def _are_measurements(cells: Cells, mark: str) -> bool:
    """A quick answer for the commonest columns: plain fractions, which seldom repeat."""
    if len(cells.raw) < 10 or not numbers.is_number(cells.text(0) or "0"):
        return False
    values, _, is_plain = numbers.converted(cells, mark or ".")
    filled = values[~np.isnan(values)]
    return is_plain and bool((filled % 1).any()) and len(np.unique(filled)) > len(filled) / 2


def _are_dates(sample: Counter[str], shape_of: dict[str, str]) -> bool:
    like_dates = {*filter(dates.date_form, {*shape_of.values()})}
    if not like_dates:
        return False
    days = next(iter(dates.possible_orders([*sample]).values()))
    cells, others = sample.total(), np.array([*sample.values()])[np.isnan(days)].sum()
    if all(map(str.isdigit, like_dates)):  # 20240131
        return bool(others == 0)
    return bool(others <= max(cells > 3, cells / 10))


def _are_serial_dates(raw: RawColumn) -> bool:
    """Only its name tells a column of days since 1900 from one of, say, salaries."""
    if not _NAMES_DATE.search(raw.name) or (raw.spelling and raw.spelling.unit):
        return False
    filled, (first, last) = raw.values[~np.isnan(raw.values)], _SERIAL_DAYS
    return len(filled) > 0 and bool(first <= filled.min() and filled.max() <= last)


def _number_forms(shape_of: dict[str, str], cells: int) -> dict[str, numbers.Form]:
    """By shape. Many values with one unit are numbers; 1st and 2nd, or seats 1A to 9F, are not."""
    distinct = Counter(shape_of.values())
    forms = {shape: form for shape in distinct if (form := numbers.form_of(shape))}
    units = {shape: form.unit for shape, form in forms.items() if not form.is_amount}
    are_many = sum(map(distinct.__getitem__, units)) > min(FEW_LABELS, max(3, cells / 2))
    if are_many and len({*units.values()}) <= 3:
        return forms
    return {shape: form for shape, form in forms.items() if form.is_amount}

"""Deciding what each column of a training table holds, and reading it, before any encoding."""

import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from fbmpy.arrays import Floats, Integers
from fbmpy.data import dates, numbers
from fbmpy.data.cells import LITERAL, Cells, sample_of, shapes
from fbmpy.data.meanings import ValueReader, label_key, placed, refuse_unsaved, value_key
from fbmpy.data.notes import shown
from fbmpy.data.table import Chunk, Table
from fbmpy.spec.table import Reading, Spelling

MAX_CATEGORIES = 1000  # of one column
FEW_LABELS = 20
NUMBERED_CLASSES = 30

Kind = Literal["numbers", "dates", "codes", "labels"]  # codes are labels that look like numbers

_PADDED = re.compile(r"0\d+(\.\d+)?")


@dataclass(eq=False)
class RawColumn:
    """Values are numbers, or else places in `categories`; NaN where a cell is missing."""

    name: str
    values: Floats
    categories: list[str] | None = None  # in sorted order
    overflowed: bool = False  # over MAX_CATEGORIES, so the values mean nothing
    merged: tuple[str, str] | None = None  # two spellings that differ in case and count as one
    as_categories: "RawColumn | None" = field(default=None, repr=False)  # of a numeric target
    date: bool = False  # values are days since 1970; a time of day alone lies between 0 and 1
    lines: Integers | None = field(default=None, repr=False)  # of each value, in the file
    spelling: Spelling | None = None


def read_columns(
    table: Table,
    target: int,
    inputs: Sequence[int],
    categorical: Collection[int] = (),
    numeric: Collection[int] = (),
    match_case: bool = False,
    task: str | None = None,
) -> tuple[RawColumn, list[RawColumn]]:
    """Read the target and the inputs. Columns of numbers or dates hold nothing else but gaps."""
    chunks = list(table)
    lines, columns = np.concatenate([chunk.lines for chunk in chunks]), []
    for column in target, *inputs:
        declared: Kind | None = (
            "labels" if column in categorical else "numbers" if column in numeric else None
        )
        raw = _read(chunks, column, declared, match_case, column == target, task)
        for each in filter(None, (raw, raw.as_categories)):
            each.lines = lines
        columns.append(raw)
        for chunk in chunks:
            chunk.columns[column].__init__(())  # type: ignore[misc]
    return columns[0], columns[1:]


def reading_of(table: Table, columns: Sequence[RawColumn]) -> Reading:
    """What net-apply needs, to read new tables as this one was read."""
    spellings = tuple(raw.spelling for raw in columns if raw.spelling)
    return replace(table.options, separator=table.separator, spellings=spellings)


def _read(
    chunks: Sequence[Chunk],
    column: int,
    kind: Kind | None,
    match_case: bool,
    is_target: bool,
    task: str | None,
) -> RawColumn:
    table = chunks[0].table
    name, reader = table.names[column], ValueReader(table.names[column], table)
    option = "--classification" if is_target else "--categorical or --drop"
    with placed(chunks, column, f"; if the column holds labels, use {option}") as parts:
        if kind is None:
            sample = sample_of(parts)
            kind = _kind(sample, is_target)
            if is_target and task == "classification":
                return _categories(name, parts, match_case, by_value=kind == "numbers")
            if kind == "codes" and is_target and task:
                kind = "numbers"
            elif kind == "codes":
                option = "--regression" if is_target else "--numeric"
                table.notes.add(
                    f"{shown(name)} holds codes, so it is read as labels; {option} overrules that"
                )
        if kind == "dates":
            return RawColumn(name, reader.dates(parts), date=True, spelling=reader.spelling)
        if kind != "numbers":
            return _categories(name, parts, match_case)
        raw = RawColumn(name, reader.numbers(parts), spelling=reader.spelling)
        if is_target and len(np.unique(raw.values)) <= MAX_CATEGORIES:
            raw.as_categories = _categories(name, parts, match_case, by_value=True)
        return raw


def _kind(sample: Counter[str], is_target: bool) -> Kind:
    """By the majority, so that one damaged number is an error and makes no categories."""
    cells, texts, shaped = sample.total(), [*sample], shapes(sample) if sample else []
    counts, distinct = Counter[str](), Counter(shaped)
    for shape, count in zip(shaped, sample.values(), strict=True):
        counts[shape] += count
    if (
        not is_target
        and 2 * sum(n for shape, n in counts.items() if dates.date_form(shape)) > cells
    ):
        days = next(iter(dates.possible_orders(texts).values()))
        others = sum(sample[texts[place]] for place in np.flatnonzero(np.isnan(days)))
        if others <= (0 if texts[0].isdigit() else max(cells > 3, cells / 10)):
            return "dates"
    forms = {shape: form for shape in distinct if (form := numbers.form_of(shape))}
    measures = {shape: form.unit for shape, form in forms.items() if not form.is_amount}
    are_many = sum(map(distinct.__getitem__, measures)) > min(FEW_LABELS, max(3, cells / 2))
    if not are_many or len({*measures.values()}) > 4:  # such as 1st and 2nd, or seats 12A to 12F
        forms = {shape: form for shape, form in forms.items() if form.is_amount}
    others = cells - sum(counts[shape] for shape in forms)
    if 2 * others >= cells > 0 and sum(distinct[shape] for shape in forms) <= max(
        10, 0.9 * len(texts)
    ):
        return "labels"
    if others >= 3 and len(texts) <= min(FEW_LABELS, cells / 3):  # such as 1, 2 and 3+
        return "codes"
    if is_target and len(texts) > NUMBERED_CLASSES and not others:
        return "numbers"
    repeats = len(texts) <= cells / 3
    padded = any(map(_PADDED.fullmatch, forms)) and (
        repeats or not any(form.sign for form in forms.values())
    )
    decimals = [text for text in texts if re.fullmatch(r"\d+\.\d+", text)] if repeats else []
    return "codes" if padded or len({*map(float, decimals)}) < len(decimals) else "numbers"


def _categories(
    name: str, parts: Sequence[Cells], match_case: bool, by_value: bool = False
) -> RawColumn:
    key_of, counts = value_key if by_value else label_key, Counter[str]()
    for texts, codes in (cells.coded for cells in parts):
        refuse_unsaved(texts)
        for text, count in zip(texts, np.bincount(codes).tolist(), strict=True):
            counts[text] += count
        if len(counts) > 4 * MAX_CATEGORIES:  # each may have a few spellings
            return RawColumn(name, np.empty(0), [], overflowed=True)
    names: dict[str, str] = {}  # each category's commonest spelling
    merged = None
    for text, _ in counts.most_common():
        key, spelling = key_of(text, match_case), " ".join(text.replace(LITERAL, "").split())
        if key is not None and names.setdefault(key, spelling) != spelling:
            differ_in_case = names[key].casefold() == spelling.casefold()
            merged = merged or ((names[key], spelling) if differ_in_case else None)
    if len(names) > MAX_CATEGORIES:
        return RawColumn(name, np.empty(0), [], overflowed=True)
    places: dict[str | None, int] = {key: n for n, key in enumerate(sorted(names, key=_order))}
    values = [
        np.array([places.get(key_of(text, match_case), math.nan) for text in texts], float)[codes]
        for texts, codes in (cells.coded for cells in parts)
    ]
    categories, spelling_ = [names[str(key)] for key in places], Spelling(name, by_value=by_value)
    return RawColumn(name, np.concatenate(values), categories, merged=merged, spelling=spelling_)


def _order(key: str) -> tuple[float, str]:
    return float(key) if re.fullmatch(r"[-+]?[0-9]{1,20}(\.[0-9]*)?", key) else math.inf, key

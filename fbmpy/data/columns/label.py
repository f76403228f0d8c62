"""A column of labels: how it is read, and how each is given to the network."""

import math
import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fbmpy.arrays import Floats, Integers
from fbmpy.blurring import FEWEST_SHARING
from fbmpy.data.columns.axes import MISSING as GAP
from fbmpy.data.columns.axes import Axis, indicated_places, label_axis
from fbmpy.data.columns.base import (
    CellReader,
    Column,
    Doubt,
    Input,
    Merged,
    RawColumn,
    Sample,
    Style,
)
from fbmpy.data.columns.label_spellings import (
    KIND,
    WHOLE,
    kind_of_labels,
    label_key,
    label_keys,
    label_order,
)
from fbmpy.data.files.cells import (
    LITERAL,
    BadCell,
    Cells,
    is_missing,
    refuse_unsaved,
)
from fbmpy.data.files.notes import shown
from fbmpy.data.files.table import Setting
from fbmpy.errors import UserError, listing
from fbmpy.spec.reading import Spelling

MAX_LABELS, MAX_CLASSES = 1_000_000, 1000  # of one input, and of a target
FEATURES, SHOWN = 32, 1000  # the commonest labels, which a quick fit and the effects tell apart
FEW_VALUES = 10  # so few may be categories or classes, however few the rows
UNSEEN = -1.0  # the value of a label that training did not have
_WITHHELD = re.compile(r"\(rare label \d+\)")


@dataclass(frozen=True)
class Label(Column):
    """Two categories are one indicator. More are `ManyLabels`, but have one each in older logs."""

    kind, noun, word = KIND, "categorical", "labels"

    categories: tuple[str, ...] = ()

    @classmethod
    def from_cells(cls, sample: Sample) -> RawColumn | None:
        return read_labels(sample, "--numeric") if kind_of_labels(sample) else None

    @classmethod
    def fault(cls, raw: RawColumn) -> str:
        texts = "different texts, as identifiers or free text do"
        if raw.overflowed:
            if raw.is_declared:
                raise UserError(f"'{raw.name}' is over the limit of {MAX_LABELS:,} categories")
            return f"it has over {MAX_CLASSES} {texts}; --categorical keeps it"
        filled, count = (~np.isnan(raw.values)).sum(), len(raw.categories or ())
        if count > max(FEW_VALUES, filled / 2) and not raw.is_declared:
            return f"it has {count} {texts}; --categorical keeps it"
        return super().fault(raw)

    @classmethod
    def learn(cls, raw: RawColumn, keep_wild: bool) -> "Label":
        filled, categories = raw.values[~np.isnan(raw.values)], tuple(raw.categories or ())
        column = cls(raw.name, (), len(filled) < len(raw.values), categories)
        counts = np.bincount(filled.astype(int), minlength=len(categories))
        if len(categories) > 2:
            return ManyLabels(**vars(column), counts=tuple(counts.tolist()))
        shares = counts / max(len(filled), 1)
        return replace(column, fills=tuple(shares[column._indicated].tolist()))

    @property
    def _indicated(self) -> Integers:
        """The categories that have an input."""
        return np.arange(len(self.categories) == 2, len(self.categories))

    @cached_property
    def places(self) -> dict[str, int]:
        return {label: place for place, label in enumerate(self.categories)}

    @cached_property
    def shown(self) -> Integers:
        """The places of the categories whose names an export has not withheld."""
        return np.flatnonzero([not _WITHHELD.fullmatch(each) for each in self.categories])

    def are_rare(self, rows: int, heaviness: float) -> np.ndarray:
        """For each category, whether naming it could point to a person."""
        return self.row_counts(rows) * heaviness < FEWEST_SHARING - 0.5

    def row_counts(self, rows: int) -> Floats:
        """Of the categories, in so many training rows."""
        return self._shares * (rows * (1 - self.gap_share))

    @property
    def _shares(self) -> Floats:
        return np.array([1 - sum(self.fills), *self.fills][-len(self.categories) :])

    @cached_property
    def _keyed(self) -> dict[tuple[bool, ...], dict[str, int]]:
        return {}

    def _keyed_places(self, *rules: bool) -> dict[str, int]:
        """By `label_key`, which is slow, and needless while new cells are spelt as in training."""
        if rules not in self._keyed:
            keys = [label_key(label + LITERAL, *rules) for label in self.categories]
            uses = Counter(keys)  # one that only case tells apart names no label
            self._keyed[rules] = {
                it: n for n, it in enumerate(keys) if it is not None and uses[it] == 1
            }
        return self._keyed[rules]

    def own_inputs(self) -> list[Input]:
        style: Style = "indicator" if len(self.categories) > 2 else "lone"
        return [Input(f"{self.name} = {self.categories[n]}", style) for n in self._indicated]

    def encode_filled(self, values: Floats) -> Floats:
        return np.where(values[:, None] == UNSEEN, self.fills, values[:, None] == self._indicated)

    def reader(
        self, setting: Setting, learnt: Spelling, match_case: bool, is_input: bool
    ) -> CellReader:
        labels, by_value = self.categories, learnt.by_value

        def place_of(text: str) -> float:
            if text in self.places and not is_missing(text):
                return self.places[text]
            # A spreadsheet drops the quotation marks of "NA". It is a gap only in delimited text,
            # and if training had any.
            is_label = is_missing(text) and text in self.places
            if is_label and self.marks_gaps and setting.separator:
                is_label, remark = False, f"{text} is missing; a quoted one is the label"
                setting.notes.add(f"in {shown(self.name)}, {remark}")
            key = label_key(text + LITERAL * is_label, True, by_value)
            if key not in (places := self._keyed_places(True, by_value)):
                key = label_key(text + LITERAL * is_label, match_case, by_value)
                places = self._keyed_places(match_case, by_value)
            if key and key not in places and WHOLE.fullmatch(key):
                key = key[:-2] if "." in key else key + ".0"  # pandas adds .0 if a column has gaps
            if key in places or key is None or is_missing(text):
                return places.get(key or "", math.nan)
            if is_input:
                return UNSEEN
            problem = f"{shown(text)} is a category that was not seen in training"
            raise BadCell(text, f"{problem} ({listing(labels)})")

        def read(cells: Cells) -> Floats:
            refuse_unsaved(cells.coded.texts)
            return cells.mapped(place_of)

        return read

    def from_memory(self, values: np.ndarray) -> Floats | None:
        try:
            return np.array([*map(self.places.__getitem__, values.tolist())], float)
        except (KeyError, TypeError):
            return None

    def values_of(self, raw: RawColumn) -> Floats:
        recoded = np.array(
            [*(self.places.get(each, UNSEEN) for each in raw.categories or ()), np.nan]
        )
        return recoded[np.nan_to_num(raw.values, nan=-1).astype(np.int64)]

    def cell(self, value: float, unit: str) -> str:
        return self.categories[int(value)]

    def doubts(self, values: Floats) -> list[Doubt]:
        """A new category is like any of the others, however rare; or like any that is withheld."""
        if not (is_new := values == UNSEEN).any():
            return super().doubts(values)
        like = np.arange(len(self.categories))
        like = np.delete(like, self.shown) if len(self.shown) < len(like) else like
        unseen = Doubt(is_new, lambda levels: like[(levels * len(like)).astype(int)].astype(float))
        return [*super().doubts(values), unseen]

    def values_at(self, levels: Floats) -> Floats:
        return np.searchsorted(np.cumsum(self._shares[:-1]), levels).astype(float)

    def tally(self, filled: Floats) -> Floats:
        return np.bincount(filled.astype(int) + 1, minlength=len(self.categories) + 1)[1:] + 0.0

    def shift(self, shares: Floats) -> tuple[str, float, float] | None:
        counts = self.row_counts(1)
        trained = counts / counts.sum()
        most = int(np.abs(shares - trained).argmax())
        return shown(self.categories[most]), shares[most], trained[most]

    def decoded_filled(self, encoded: Floats) -> Floats:
        if len(self.categories) == 2:
            return np.where(encoded[:, 0] % 1, np.nan, encoded[:, 0])
        return encoded[:, : len(self.categories)].argmax(axis=1).astype(float)

    def own_axes(self, inputs: Integers, encoded: Floats, points: int, evenly: bool) -> list[Axis]:
        count = len(self.categories)
        cases = encoded[:, 0] if count == 2 else indicated_places(encoded)
        values = np.eye(count)[:, self._indicated]
        return [label_axis(self.name, inputs, values, self.categories, cases)]


@dataclass(frozen=True)
class ManyLabels(Label):
    """One input, the label's number. If training had gaps, a gap is one more label."""

    kind = "labels"

    counts: tuple[int, ...] = ()  # of the categories in training

    @classmethod
    def from_cells(cls, sample: Sample) -> RawColumn | None:
        return None  # `Label` learns which it is

    @cached_property
    def inputs(self) -> list[Input]:
        return [Input(self.name, "label", labels=(*self.categories, *[GAP] * self.marks_gaps))]

    def encode(self, values: Floats) -> Floats:
        gap = len(self.categories) if self.marks_gaps else UNSEEN
        return np.where(np.isnan(values), gap, values)[:, None]

    def features(self, encoded: Floats) -> Floats:
        common = np.argsort(self.counts, kind="stable")[-FEATURES:]
        indicators = encoded == np.append(common, [len(self.categories)] * self.marks_gaps)
        return indicators - indicators.mean(axis=0)

    def decoded(self, encoded: Floats) -> Floats:
        return np.where(
            np.isin(encoded[:, 0], (UNSEEN, len(self.categories))), np.nan, encoded[:, 0]
        )

    def row_counts(self, rows: int) -> Floats:
        return np.array(self.counts)

    def values_at(self, levels: Floats) -> Floats:
        passed = np.cumsum(self.counts)
        return np.searchsorted(passed, levels * passed[-1], "right").astype(float)

    def axes(
        self, inputs: Integers, encoded: Floats, points: int, evenly: bool = False
    ) -> list[Axis]:
        cases = np.where(encoded[:, 0] < len(self.categories), encoded[:, 0], np.nan)
        values = np.arange(len(self.categories), dtype=float)[:, None]
        return [label_axis(self.name, inputs, values, self.categories, cases).commonest(SHOWN)]

    def gap_axis(self, inputs: Integers, encoded: Floats) -> Axis:
        return super().gap_axis(inputs, encoded == len(self.categories))


def withheld_name(number: int) -> str:
    return f"(rare label {number + 1})"


def read_labels(sample: Sample, option: str) -> RawColumn:
    """`option` is the one that makes codes numbers."""
    if kind_of_labels(sample) == "codes":
        remark = f"{shown(sample.name)} holds codes, so it is read as labels"
        sample.setting.notes.add(f"{remark}; {option} overrules that")
    return read_categories(sample)


def read_categories(sample: Sample, by_value: bool = False) -> RawColumn:
    counts: Counter[str] = Counter()
    most = MAX_CLASSES if sample.is_target else MAX_LABELS
    if not sample.declared:  # reading all of an identifier would be slow, and in vain
        most = min(most, max(MAX_CLASSES, sum(len(cells.raw) for cells in sample.parts) // 2))
    for cells in sample.parts:
        refuse_unsaved(cells.coded.texts)
        cells.count_into(counts)
        if len(counts) > most + 3 * MAX_CLASSES:  # some may have a few spellings
            return _overflowed(sample)
    keys = label_keys(sample, counts, by_value)
    names: dict[str, str] = {}  # each category's commonest spelling
    merged = None
    for text, _ in counts.most_common():
        if (key := keys[text]) is None:
            continue
        spelling = " ".join(text.replace(LITERAL, "").split())
        name = names.setdefault(key, spelling)
        if merged is None and name != spelling and name.casefold() == spelling.casefold():
            merged = Merged(name, spelling)
    if len(names) > most:
        return _overflowed(sample)
    ordered = sorted(names, key=label_order)
    places: dict[str | None, int] = {key: place for place, key in enumerate(ordered)}
    values = [cells.mapped(lambda text: places.get(keys[text], math.nan)) for cells in sample.parts]
    return RawColumn(
        sample.name,
        Label,
        np.concatenate(values),
        [names[key] for key in ordered],
        merged=merged,
        spelling=Spelling(sample.name, by_value=by_value),
    )


def _overflowed(sample: Sample) -> RawColumn:
    rows = sum(len(cells.raw) for cells in sample.parts)
    return RawColumn(sample.name, Label, np.zeros(rows), [], overflowed=True)

"""A column of labels: which spellings count as one, and how each is given to the network."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np

from fbmpy.arrays import Floats, Integers
from fbmpy.blurring import FEWEST_SHARING
from fbmpy.data.columns.axes import MISSING as GAP
from fbmpy.data.columns.axes import Axis, indicated_places, label_axis
from fbmpy.data.columns.base import (
    FEW_LABELS,
    CellReader,
    Column,
    Doubt,
    Input,
    Merged,
    RawColumn,
    Sample,
    Style,
)
from fbmpy.data.columns.number import BOUND
from fbmpy.data.files import numbers
from fbmpy.data.files.cells import (
    ASIDE,
    INVISIBLE,
    LITERAL,
    MISSING,
    SHEET_ERROR,
    BadCell,
    Cells,
    is_missing,
    is_placeholder,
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
NUMBERED_CLASSES = 30  # the most, if they are called 0, 1, 2, ...

_PLAIN_NUMBER = re.compile(r"[-+]?\d{1,20}([.,](\d{0,2}|\d{4,20}|\d{1,20}[eE][-+]\d\d))?", re.ASCII)
_WITHHELD = re.compile(r"\(rare label \d+\)")
_NAMES = "Na", "Nan", "Null"  # sodium and people; no program spells a gap so
_HIDDEN = str.maketrans("", "", LITERAL + ASIDE + INVISIBLE)
_AS_TYPED = str.maketrans("‘’“”‐–—−", "''\"\"----")  # before a word processor replaced them
_WHOLE = re.compile(r"-?(0|[1-9]\d*)(\.0)?")
_PADDED = re.compile(r"0\d+(\.\d+)?")
_ABBREVIATION = re.compile("[A-Z]{2}")
# As floats: 250.0 and 250.00, 1E2 and 10E1, or long serial numbers.
_MAY_MERGE = re.compile(r"\d+\.\d+|\d+E\d\d?|\d{16,}")
_CODE = re.compile(r"[A-Za-z][A-Za-z./ -]*\d[\w./ -]*|\d+[AC-JLN-Z]\d*")  # 5K is an amount
NAMES_POSTCODE = re.compile(
    r"(?i)(^|[\W_])(zip|plz|cep|post(al)?[\W_]?code|zip[\W_]?code)($|[\W_\d])"
)
# What another unit or a gap does to the text of a frame's categories.
_INTERVAL = re.compile(r"[(\[][-\d.einf]+, [-\d.einf]+[)\]]")
_MOMENT = re.compile(r"(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(?:\.0+)?")
# The share of its rows that makes other spellings no slips: of an input's word, of a class or a
# letter, and of a code such as Aa.
COMMON_WORD, COMMON_CLASS, COMMON_CODE = 0.4, 0.2, 0.05


@dataclass(frozen=True)
class Label(Column):
    """Two categories are one indicator. More are `ManyLabels`, but have one each in older logs."""

    kind, noun, word = "label", "categorical", "labels"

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
            # A spreadsheet drops the quotation marks of "NA". It is a gap only if training had any.
            is_label = is_missing(text) and text in self.places and not self.marks_gaps
            key = label_key(text + LITERAL * is_label, True, by_value)
            if key not in (places := self._keyed_places(True, by_value)):
                key = label_key(text + LITERAL * is_label, match_case, by_value)
                places = self._keyed_places(match_case, by_value)
            if key and key not in places and _WHOLE.fullmatch(key):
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
        trained = self.row_counts(1) / self.row_counts(1).sum()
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


@lru_cache(maxsize=1 << 14)
def label_key(cell: str, match_case: bool, by_value: bool = False) -> str | None:
    """What the spellings of one label share, or None for a missing value.

    `by_value` makes 1.0 the same as 1, and even a quoted NA missing. It is for targets that are
    numbers, and for every column of a first-release log.
    """
    text = " ".join(unicodedata.normalize("NFKC", cell).translate(_HIDDEN).split())
    if text.lower() in MISSING and (by_value or not (LITERAL in cell or text in _NAMES)):
        return None
    if SHEET_ERROR.fullmatch(text):
        return None
    if _INTERVAL.fullmatch(text):
        return re.sub(r"\.0\b", "", text)
    if moment := _MOMENT.fullmatch(text):
        return " ".join(moment.groups()).removesuffix(" 00:00:00")
    if by_value and _PLAIN_NUMBER.fullmatch(text):  # 1.000 may be a thousand
        return f"{Decimal(text.replace(',', '.')).normalize() + 0:f}"
    if not by_value:
        text = text.translate(_AS_TYPED)
    if by_value or text[-2:-1].isalpha():
        text = text.removesuffix(".") or text
    return text if match_case else text.casefold()


def label_order(key: str) -> tuple[float, str]:
    return float(key.replace(",", ".")) if _PLAIN_NUMBER.fullmatch(key) else math.inf, key


def kind_of_labels(sample: Sample) -> Literal["labels", "codes", ""]:
    """Codes are labels that look like numbers. Empty if the cells are numbers."""
    if sample.declared:
        return "labels" if sample.declared == Label.kind else ""
    if sample.type in ("text", "labels"):
        return "labels"
    if sample.are_measurements:
        return ""
    counts, shape_of = sample.counts, sample.shape_of
    forms = _number_forms(shape_of, counts.total())
    words = [text for text, shape in shape_of.items() if shape not in forms]
    if len(counts) - len(words) > 2:  # so <1 is a number, but not beside only >=1
        words = [text for text in words if not (text[0] in "<>≤≥" and BOUND.fullmatch(text))]
    cells, others = counts.total(), sum(map(counts.__getitem__, words))
    if 2 * others >= cells > 0 and len(counts) - len(words) <= max(10, 0.9 * len(counts)):
        return "labels"
    if sample.is_target and len(counts) > NUMBERED_CLASSES:
        return ""
    repeats = len(counts) <= cells / 2
    if repeats and others >= 3 and len(counts) <= FEW_LABELS:  # such as 1, 2 and 3+
        return "codes"
    are_whole = not any(form.sign for form in forms.values())
    coded = sum(counts[text] for text in words if _CODE.fullmatch(text))
    if coded >= max(3, 0.9 * others) and (repeats or are_whole):  # such as V56 beside 428
        return "codes"
    if NAMES_POSTCODE.search(sample.name) and not sample.is_target:
        if repeats:
            return "codes"
        hint = "is read as a quantity, since few of its values recur; --categorical overrules that"
        sample.setting.notes.add(f"{shown(sample.name)} {hint}")
    is_padded = any(map(_PADDED.fullmatch, forms)) and (repeats or are_whole)  # 038
    merging = [*filter(_MAY_MERGE.fullmatch, counts)] if repeats else []
    has_twins = len({*map(float, merging)}) < len(merging)
    return "codes" if is_padded or has_twins else ""


def _number_forms(shape_of: dict[str, str], cells: int) -> dict[str, numbers.Form]:
    """By shape. Many values with one unit are numbers; 1st and 2nd, or seats 1A to 9F, are not."""
    distinct = Counter(shape_of.values())
    forms = {shape: form for shape in distinct if (form := numbers.form_of(shape))}
    units = {shape: form.unit for shape, form in forms.items() if not form.is_amount}
    are_many = sum(map(distinct.__getitem__, units)) > min(FEW_LABELS, max(3, cells / 2))
    if are_many and len({*units.values()}) <= 3:
        return forms
    return {shape: form for shape, form in forms.items() if form.is_amount}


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
    keys = _label_keys(sample, counts, by_value)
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


def _label_keys(sample: Sample, texts: Counter[str], by_value: bool) -> dict[str, str | None]:
    """None for a gap. Among abbreviations such as EU and AS, NA may be one too."""
    keys = {text: label_key(text, sample.match_case, by_value) for text in texts}
    if apart := _told_by_case(texts, keys, by_value, sample.is_target):
        keys |= {text: label_key(text, True, by_value) for text in texts if keys[text] in apart}
        remark = (
            f"spellings of {shown(min(apart))} are different labels, as more than one is common"
        )
        sample.setting.notes.add(f"in {shown(sample.name)}, {remark}")
    if by_value:
        keys |= dict.fromkeys(filter(is_placeholder, texts))
    elif "NA" in keys and len(keys) > 2 and all(map(_ABBREVIATION.fullmatch, {*keys} - {""})):
        if sample.setting.separator:
            remark = "NA is missing; a quoted one is a label"
        else:  # a workbook has no quotation marks, and its gaps are empty cells
            keys["NA"], remark = label_key("NA" + LITERAL, sample.match_case), "NA is a label"
        sample.setting.notes.add(f"in {shown(sample.name)}, {remark}")
    elif "NA" in keys and not sample.setting.separator:
        sample.setting.notes.add(f"in {shown(sample.name)}, NA counts as missing")
    return keys


def _told_by_case(
    counts: Counter[str], keys: dict[str, str | None], by_value: bool, are_classes: bool
) -> set[str]:
    """The keys that have more than one common spelling, unless those are only habits of typing."""
    shared, spellings = Counter(keys.values()), defaultdict[str, Counter[str]](Counter)
    for text, key in keys.items():
        if key is not None and shared[key] > 1:
            spellings[key][label_key(text, True, by_value) or ""] += counts[text]
    apart, all_words = set(), True
    for key, own in spellings.items():
        usual = {key, key.upper(), key.title(), key.capitalize()}
        is_word = (len(key) > 2 or key in ("no", "ok")) and own.keys() <= usual
        rest = own.total() - max(own.values())
        share = COMMON_CLASS if is_word or len(key) == 1 else COMMON_CODE
        if rest >= max(3, own.total() * (COMMON_WORD if is_word and not are_classes else share)):
            apart.add(key)
            all_words &= is_word
    # Yes and yes beside No and no are two files, or two typists.
    return set() if all_words and len(apart) > 1 else apart

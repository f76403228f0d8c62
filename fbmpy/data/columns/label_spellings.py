"""Which cells are labels, and which spellings count as one."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from decimal import Decimal
from functools import lru_cache
from typing import Literal

from fbmpy.data.columns.base import (
    FEW_LABELS,
    Sample,
)
from fbmpy.data.columns.number import BOUND
from fbmpy.data.files import numbers
from fbmpy.data.files.cells import (
    ASIDE,
    INVISIBLE,
    LITERAL,
    MISSING,
    SHEET_ERROR,
    is_placeholder,
)
from fbmpy.data.files.notes import shown

KIND = "label"
NUMBERED_CLASSES = 30  # the most, if they are called 0, 1, 2, ...

_PLAIN_NUMBER = re.compile(r"[-+]?\d{1,20}([.,](\d{0,2}|\d{4,20}|\d{1,20}[eE][-+]\d\d))?", re.ASCII)
_NAMES = "Na", "Nan", "Null"  # sodium and people; no program spells a gap so
_HIDDEN = str.maketrans("", "", LITERAL + ASIDE + INVISIBLE)
_AS_TYPED = str.maketrans("‘’“”‐–—−", "''\"\"----")  # before a word processor replaced them
WHOLE = re.compile(r"-?(0|[1-9]\d*)(\.0)?")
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
        return "labels" if sample.declared == KIND else ""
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


def label_keys(sample: Sample, texts: Counter[str], by_value: bool) -> dict[str, str | None]:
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
    elif sample.setting.quotes_every_cell:
        quoted = [text for text in texts if text.endswith(LITERAL)]
        keys |= {text: None for text in quoted if label_key(text.rstrip(LITERAL), True) is None}
        gaps = {text for text, key in keys.items() if key is None}
        if (na := "NA" + LITERAL) in keys and _are_abbreviations(texts, gaps):
            keys[na] = label_key(na, sample.match_case)
    elif "NA" in keys and _are_abbreviations(texts, {""}):
        if sample.setting.separator:
            remark = "NA is missing; a quoted one is a label"
        else:  # a workbook has no quotation marks, and its gaps are empty cells
            keys["NA"], remark = label_key("NA" + LITERAL, sample.match_case), "NA is a label"
        sample.setting.notes.add(f"in {shown(sample.name)}, {remark}")
    elif "NA" in keys and not sample.setting.separator:
        sample.setting.notes.add(f"in {shown(sample.name)}, NA counts as missing")
    return keys


def _are_abbreviations(texts: Counter[str], gaps: set[str]) -> bool:
    return len(texts) > 2 and all(map(_ABBREVIATION.fullmatch, texts.keys() - gaps))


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

"""Cells as labels: which spellings count as one, and each cell's place among the categories."""

import math
import re
import unicodedata
from decimal import Decimal
from functools import lru_cache

from fbmpy.arrays import Floats
from fbmpy.data.cells import INVISIBLE, LITERAL, MISSING, BadCell, Cells, is_missing, refuse_unsaved
from fbmpy.data.notes import shown
from fbmpy.errors import listing
from fbmpy.spec.table import Column

_PLAIN_NUMBER = re.compile(r"[-+]?\d{1,20}([.,](\d{0,2}|\d{4,20}|\d{1,20}[eE][-+]\d\d))?", re.ASCII)
_NAMES = "Na", "Nan", "Null"  # sodium and people; no program spells a gap so
_UNSEEN = str.maketrans("", "", LITERAL + INVISIBLE)
_AS_TYPED = str.maketrans("‘’“”‐–—−", "''\"\"----")  # before a word processor replaced them
_WHOLE = re.compile(r"-?(0|[1-9]\d*)(\.0)?")


@lru_cache(maxsize=1 << 14)
def label_key(cell: str, match_case: bool, by_value: bool = False) -> str | None:
    """What the spellings of one label share, or None for a missing value.

    `by_value` makes 1.0 the same as 1, and even a quoted NA missing. It is for targets that are
    numbers, and for every column of a first-release log.
    """
    text = " ".join(unicodedata.normalize("NFKC", cell).translate(_UNSEEN).split())
    if text.lower() in MISSING and (by_value or not (LITERAL in cell or text in _NAMES)):
        return None
    if by_value and _PLAIN_NUMBER.fullmatch(text):  # 1.000 may be a thousand
        return f"{Decimal(text.replace(',', '.')).normalize() + 0:f}"
    if not by_value:
        text = text.translate(_AS_TYPED)
    if by_value or text[-2:-1].isalpha():
        text = text.removesuffix(".") or text
    return text if match_case else text.casefold()


def label_order(key: str) -> tuple[float, str]:
    return float(key.replace(",", ".")) if _PLAIN_NUMBER.fullmatch(key) else math.inf, key


def label_places(
    cells: Cells, column: Column, match_case: bool, by_value: bool, allow_unseen: bool
) -> Floats:
    """Each cell's place among the column's categories, or NaN."""
    labels = column.categories
    keys = (label_key(label + LITERAL, match_case, by_value) for label in labels)
    places = {key: place for place, key in enumerate(keys) if key is not None}
    refuse_unsaved(cells.coded.texts)

    def place_of(text: str) -> float:
        # A spreadsheet drops the quotation marks of "NA", which is a gap only if training had any.
        is_label = is_missing(text) and text in labels and not column.marks_gaps
        key = label_key(text + LITERAL * is_label, match_case, by_value)
        if key and key not in places and _WHOLE.fullmatch(key):
            key = key[:-2] if "." in key else key + ".0"  # pandas adds .0 if a column has gaps
        if key not in places and not (allow_unseen or key is None or is_missing(text)):
            problem = f"{shown(text)} is a category that was not seen in training"
            raise BadCell(text, f"{problem} ({listing(labels)})")
        return places.get(key or "", math.nan)

    return cells.mapped(place_of)

"""Cells as labels: which spellings count as one, and each cell's place among the categories."""

import math
import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal
from functools import lru_cache

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.data.cells import LITERAL, MISSING, BadCell, Cells, is_missing, refuse_unsaved
from fbmpy.data.notes import shown

SHOWN_CATEGORIES = 8

_PLAIN_NUMBER = re.compile(r"[-+]?\d{1,20}([.,](\d{0,2}|\d{4,20}|\d{1,20}[eE][-+]\d\d))?", re.ASCII)
_WHOLE = re.compile(r"-?(0|[1-9]\d*)(\.0)?")


@lru_cache(maxsize=1 << 14)
def label_key(cell: str, match_case: bool, by_value: bool = False) -> str | None:
    """What the spellings of one label share, or None for a missing value.

    `by_value` makes 1.0 the same as 1, and even a quoted NA missing. It is for targets that are
    numbers, and for every column of a first-release log.
    """
    text = " ".join(unicodedata.normalize("NFKC", cell).replace(LITERAL, "").split())
    if text.lower() in MISSING and (by_value or LITERAL not in cell):
        return None
    if by_value and _PLAIN_NUMBER.fullmatch(text):  # 1.000 may be a thousand
        return f"{Decimal(text.replace(',', '.')).normalize() + 0:f}"
    if by_value or text[-2:-1].isalpha():
        text = text.removesuffix(".") or text
    return text if match_case else text.casefold()


def label_order(key: str) -> tuple[float, str]:
    return float(key.replace(",", ".")) if _PLAIN_NUMBER.fullmatch(key) else math.inf, key


def label_places(
    cells: Cells, labels: Sequence[str], match_case: bool, by_value: bool, allow_unseen: bool
) -> Floats:
    """Each cell's place among the labels, or NaN."""
    keys = (label_key(label + LITERAL, match_case, by_value) for label in labels)
    places = {key: place for place, key in enumerate(keys) if key is not None}
    (texts, codes), found = cells.coded, []
    refuse_unsaved(texts)
    for text in texts:
        key = label_key(text, match_case, by_value)
        if key and key not in places and _WHOLE.fullmatch(key):
            key = key[:-2] if "." in key else key + ".0"  # pandas adds .0 if a column has gaps
        if key not in places and not (allow_unseen or key is None or is_missing(text)):
            listed = ", ".join(labels[:SHOWN_CATEGORIES]) + ", ..." * (
                len(labels) > SHOWN_CATEGORIES
            )
            raise BadCell(
                text, f"{shown(text)} is a category that was not seen in training ({listed})"
            )
        found.append(places.get(key or "", math.nan))
    return np.array(found, float)[codes]

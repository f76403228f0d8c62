"""Which columns can be inputs, and what the user should know of them and of the others."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from fbmpy.data.columns import FEW_VALUES, MAX_CATEGORIES, RawColumn
from fbmpy.errors import UserError

_IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W_])(id|idx|index|key|row|no|nr|number|serial|uuid)\.?$|^id[\W_])|[a-z]I[dD]$"
)


def usable_columns(
    inputs: Sequence[RawColumn], declared: Collection[str] = ()
) -> tuple[list[RawColumn], list[str]]:
    """With notes on the others. `declared` names those that the user called categorical."""
    usable, notes = [], []
    for raw in inputs:
        if fault := _fault(raw, raw.name in declared):
            notes.append(f"Left out '{raw.name}': {fault}.")
            continue
        usable.append(raw)
        if _looks_like_identifier(raw):
            notes.append(
                f"Warning: '{raw.name}' looks like a row identifier, which says nothing about "
                "new rows; leave it out with --drop."
            )
    return usable, notes


def merging_notes(columns: Sequence[RawColumn]) -> list[str]:
    return [
        f"In '{raw.name}', '{raw.merged.other}' counts as '{raw.merged.kept}'; "
        "--match-case keeps them apart."
        for raw in columns
        if raw.merged
    ]


def _fault(raw: RawColumn, is_declared: bool) -> str | None:
    texts = "different texts, as identifiers or free text do"
    if raw.overflowed:
        if is_declared:
            raise UserError(f"'{raw.name}' is over the limit of {MAX_CATEGORIES} categories")
        return f"it has over {MAX_CATEGORIES} {texts}"
    filled, count = raw.values[~np.isnan(raw.values)], len(raw.categories or ())
    if count > max(FEW_VALUES, len(filled) / 2) and not is_declared:
        return f"it has {count} {texts}; --categorical keeps it"
    if not len(filled):
        return "it is empty"
    if len(filled) == len(raw.values) and filled.min() == filled.max():
        return "it is constant"
    return None


def _looks_like_identifier(raw: RawColumn) -> bool:
    values = raw.values
    if raw.categories is not None or raw.date or len(values) < 5 or (values % 1 != 0).any():
        return False
    distinct = np.unique(values)
    if _IDENTIFIER_NAME.search(raw.name):
        return len(distinct) >= 0.9 * len(values)
    # Measurements this close together would have ties.
    dense = distinct[-1] - distinct[0] < len(values) * max(1, len(values) / 20)
    in_order = len(values) >= 20 and bool((np.diff(values) > 0).all())
    return len(distinct) == len(values) and (dense or in_order)

"""Rows that repeat exactly, as after a careless join or a file appended twice.

Counted as separate cases they make the noise seem small, and the networks learn it by heart.
"""

from typing import NamedTuple

import numpy as np

from fbmpy.arrays import Floats, Integers
from fbmpy.data.training.training_set import RawRows

REPEATED_SHARE = 0.1
HARMFUL_COPIES = 1.2  # of the usual row: as when a quarter of them stand twice
# In some column, for few rows and for many: coarse answers make equal rows by right.
FINE_VALUES = 15, 50
FAR_BEYOND = 8
AGREEING_SHARE = 0.9  # distinct inputs over distinct rows; separate cases differ in their outcomes


class Copies(NamedTuple):
    usual: int  # how many times a row stands
    is_kept: np.ndarray


def find_copies(raw: RawRows) -> Copies | None:
    """The first of each set of equal rows is kept. Weights say themselves how rows count.

    A row that is common in truth, as an idle customer's is, must keep its share of the table. So
    far beyond the usual number of copies, one in that number is kept too.
    """
    if raw.table.weights:
        return None
    rows = np.column_stack([each.values for each in (*raw.inputs, *raw.outcomes.values())])
    if not repeated_rows(rows):
        return None
    sets, input_sets = _equal_sets(rows), _equal_sets(rows[:, : len(raw.inputs)])
    sizes = np.bincount(sets)
    typical = np.exp(np.log(sizes).mean())
    if typical < HARMFUL_COPIES or input_sets.max() + 1 < AGREEING_SHARE * len(sizes):
        return None
    fine = np.clip(len(sizes) / 2, *FINE_VALUES)
    if not any(len(np.unique(each)) >= fine for each in rows.T):
        return None
    earlier, usual = np.empty_like(sets), max(round(typical), 2)
    starts = np.repeat(np.cumsum(sizes) - sizes, sizes)
    earlier[np.argsort(sets, kind="stable")] = np.arange(len(sets)) - starts
    is_common = (earlier >= FAR_BEYOND * usual) & (earlier % usual == 0)
    return Copies(usual, (earlier == 0) | is_common)


def _equal_sets(rows: Floats) -> Integers:
    """A number for each row, which it shares with its equals. A gap equals a gap."""
    as_bytes = np.ascontiguousarray(rows, float).view(f"V{8 * rows.shape[1]}")
    return np.unique(as_bytes[:, 0], return_inverse=True)[1]


def repeated_rows(rows: Floats) -> int:
    """How many repeat an earlier row, if that is many and far more than chance explains; else 0."""
    repeats = _repeats(rows)
    if repeats < REPEATED_SHARE * len(rows):
        return 0
    by_chance = _repeats(np.random.default_rng(0).permuted(rows, axis=0))
    # Columns with few values make equal rows anyway, and the more so when they go together.
    is_beyond_chance = (
        len(rows) - by_chance > 1.1 * (len(rows) - repeats) and repeats > 2 * by_chance
    )
    return repeats if is_beyond_chance else 0


def _repeats(rows: Floats) -> int:
    # Equal rows have equal checksums, and comparing only those is several times as fast.
    sums = np.ascontiguousarray(rows, float).view(np.uint64).sum(axis=1)
    ordered = np.sort(sums)
    alike = rows[np.isin(sums, ordered[1:][ordered[1:] == ordered[:-1]], kind="sort")]
    return len(alike) - len(np.unique(_equal_sets(alike)))

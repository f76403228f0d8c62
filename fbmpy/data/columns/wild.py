"""Values so far from all the others that they would spoil a fit in silence."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.data.columns.base import RawColumn

WILD_GAP = 20  # from the other values, in units of their range
SENTINEL_GAP = 1  # the same, for a number such as -999 that people write for "unknown"
MOST_WILD = 3  # different values at each end
FEWEST_ROWS = 20

_SENTINEL = re.compile(r"9{2,}(\.9*0?)?|9{3,}[78]\.0")


def wild_values(values: Floats) -> tuple[float, ...]:
    """The few values that lie far beyond all the others. A long tail has no such gap."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if counts.sum() < FEWEST_ROWS:
        return ()
    ends = range(MOST_WILD + 1)
    for low, high in sorted(((a, b) for a in ends for b in ends), key=sum, reverse=True):
        stop = len(distinct) - high
        if low + high and stop - low >= 2 and _stand_apart(distinct, counts, low, stop):
            return (*distinct[:low].tolist(), *distinct[stop:].tolist())
    return ()


@np.errstate(over="ignore")
def _stand_apart(distinct: Floats, counts: np.ndarray, start: int, stop: int) -> bool:
    """Whether all the values outside distinct[start:stop] are wild beside those within."""
    least, greatest = distinct[start], distinct[stop - 1]
    for place in (*range(start), *range(stop, len(distinct))):
        gap = max(least - distinct[place], distinct[place] - greatest) / (greatest - least)
        if _SENTINEL.fullmatch(str(abs(distinct[place]))) and gap > SENTINEL_GAP:
            continue
        # A common value is a level of its column, and a few values show little of their range.
        is_rare = counts[place] <= max(counts.sum() / 50, 1)
        if (
            gap <= WILD_GAP
            or not is_rare
            or (stop - start < 5 and start + len(distinct) - stop > 1)
        ):
            return False
    return True


def wild_note(
    raw: RawColumn, wild: Sequence[float], outcome: str, text: Callable[[float], str]
) -> str:
    is_wild = np.isin(raw.values, wild)
    rows, others = np.flatnonzero(is_wild), raw.values[~is_wild]
    shown = raw.values[rows[0]], np.nanmin(others), np.nanmax(others)
    value, least, greatest = (text(float(each)) for each in shown)
    more = f", as do the values in {len(rows) - 1:,} more row(s)" * (len(rows) > 1)
    return (
        f"Warning: {raw.place(rows[0])}, column '{raw.name}': {value} lies far beyond the others "
        f"({least} to {greatest}){more}, so {outcome}; --keep-wild overrules that."
    )

"""Values so far from all the others that they would spoil a fit in silence."""

import math
import re
from collections.abc import Callable, Sequence

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.data.columns.base import RawColumn

WILD_GAP = 20  # from the other values, in units of their range
SENTINEL_GAP = 1  # the same, for a number such as -999 that people write for "unknown"
MOST_WILD = 3  # different values at each end
FEWEST_ROWS = 20

RARE, RARE_SENTINEL = 0.02, 0.05  # shares of the rows
BY_CHANCE = 0.01  # with which some other column would single out a value's rows

_SENTINEL = re.compile(r"9{2,}\.[09]|9{3,}(\.9+|[78]\.0)")  # 99.99 is a price


def wild_values(values: Floats, common_codes: bool = False) -> tuple[float, ...]:
    """The rare values that lie far beyond all the others. A long tail has no such gap.

    With `common_codes`, a whole number such as -999 need not be rare.
    """
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if counts.sum() < FEWEST_ROWS:
        return ()
    ends = range(MOST_WILD + 1)
    for low, high in sorted(((a, b) for a in ends for b in ends), key=sum, reverse=True):
        stop = len(distinct) - high
        if (
            low + high
            and stop - low >= 2
            and _stand_apart(distinct, counts, low, stop, common_codes)
        ):
            return (*distinct[:low].tolist(), *distinct[stop:].tolist())
    return ()


@np.errstate(over="ignore")
def _stand_apart(
    distinct: Floats, counts: np.ndarray, start: int, stop: int, common_codes: bool
) -> bool:
    """Whether all the values outside distinct[start:stop] are wild beside those within."""
    least, greatest = distinct[start], distinct[stop - 1]
    for place in (*range(start), *range(stop, len(distinct))):
        gap = max(least - distinct[place], distinct[place] - greatest) / (greatest - least)
        is_code = is_sentinel(distinct[place])
        # A common value is a level of its column, and a few values show little of their range.
        is_rare = counts[place] <= max(counts.sum() * (RARE_SENTINEL if is_code else RARE), 1)
        if (
            is_code
            and gap > SENTINEL_GAP
            and (is_rare or (common_codes and not distinct[place] % 1))
        ):
            continue
        shows_range = stop - start >= 5 or start + len(distinct) - stop == 1
        if gap <= WILD_GAP or not is_rare or not shows_range:
            return False
    return True


def is_sentinel(value: float) -> bool:
    return bool(_SENTINEL.fullmatch(str(abs(value))))


def unaccounted(values: Floats, others: Sequence[RawColumn]) -> tuple[float, ...]:
    """The wild values, less those at an end whose rows another column singles out."""
    if not (wild := np.array(wild_values(values))).size:
        return ()
    is_high = wild > np.median(values)
    return tuple(
        value
        for end in (wild[~is_high], wild[is_high])
        if not any(_singles_out(raw, np.isin(values, end), len(others)) for raw in others)
        for value in end.tolist()
    )


def _singles_out(raw: RawColumn, rows: np.ndarray, columns: int) -> bool:
    """Whether its values in these rows are far out too, or more alike than by chance.

    A gap or a code accounts for nothing, as a row that lacks one value often lacks several.
    """
    own, rest = raw.values[rows], raw.values[~rows & ~np.isnan(raw.values)]
    if (
        not len(own)
        or not len(rest)
        or np.isnan(own).any()
        or any(map(is_sentinel, np.unique(own)))
    ):
        return False
    if raw.categories:
        seen = np.unique(own)
        log_chance = (len(own) - len(seen)) * math.log(np.isin(raw.values, seen).mean())
    elif (np.maximum(rest.min() - own, own - rest.max()) > np.ptp(rest)).all():
        return True
    else:  # k values span a share s of the rows with a chance of about k s^(k - 1)
        share = np.mean((own.min() <= raw.values) & (raw.values <= own.max()))
        log_chance = math.log(len(own)) + (len(own) - 1) * math.log(share)
    return log_chance < math.log(BY_CHANCE / columns)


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

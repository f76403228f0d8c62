"""What in a table would spoil a fit in silence: wild values and repeated rows."""

import re

import numpy as np

from fbmpy.arrays import Floats

WILD_GAP = 20  # from the other values, in units of their range
SENTINEL_GAP = 1  # the same, for a number such as -999 that people write for "unknown"
MOST_WILD = 3  # different values at each end
FEWEST_ROWS = 20
REPEATED_SHARE = 0.1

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
    alike = rows[np.isin(sums, ordered[1:][ordered[1:] == ordered[:-1]])]
    return len(alike) - len({row.tobytes() for row in alike})

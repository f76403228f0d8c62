"""The networks that stand for a log's result, and how many of them a quick look can afford."""

import math
from collections.abc import Sequence

import numpy as np

from fbmpy.log import Log
from fbmpy.net.layout import Layout
from fbmpy.run.stored.selection import (
    NetworkPool,
    Selection,
    ends_optimised,
    filled_chains,
    non_empty,
    pool_networks,
    posterior_rows,
)
from fbmpy.spec.ranges import IterationRange

FEW_DRAWS = 20  # in each chain
MOST_NETWORKS, FEWEST_NETWORKS = 1000, 20
MOST_VALUES = 2e7  # outputs that are computed, or weights that are read, in one pass
MOST_WORK = 2e10  # connections times cases times networks: about a second


def result_pool(
    log: Log, span: IterationRange | None = None, chain: int | None = None
) -> NetworkPool:
    """A range; else the latest run's draws, finished members or last trained network.

    Until a few draws have followed the warm-up, its later half joins them: see `is_warmup`.
    """
    chains = filled_chains(log, chain)
    sampled = any(rows[-1:].read("sampler", 0).any() for rows in chains)
    if span is not None or not sampled or ends_optimised(chains[0]):
        return pool_networks(log, span, chain)
    draws = [rows[rows.read("sampler", 0) != 0] for rows in posterior_rows(log, None, chain)]
    warming = [np.flatnonzero(rows.read("warmup", 0)) for rows in chains]
    if sum(map(len, draws)) < min(FEW_DRAWS * len(chains), sum(map(len, warming)) / 4):
        halves = zip(chains, warming, strict=True)
        draws = [rows[places[len(places) // 2] :] for rows, places in halves if len(places)]
    draws = non_empty(draws)
    return NetworkPool(draws) if draws else pool_networks(log, None, chain)


def without_warmup(pool: NetworkPool) -> list[Selection]:
    """The pool's other rows, of the chains that have any."""
    return non_empty(rows[rows.read("warmup", 0) == 0] for rows in pool.selections)


def is_warmup(pool: NetworkPool) -> bool:
    """Whether the sampler was still tuning itself at any of these draws."""
    return any(rows.read("warmup", 0).any() for rows in pool.selections)


def affordable_evaluations(layout: Layout) -> int:
    """How many pairs of a network and a case fit in one pass."""
    passes = min(MOST_VALUES / layout.net.sizes[-1], MOST_WORK / layout.connection_count)
    return int(passes / layout.piece_count)


def affordable_networks(layout: Layout, cases: int) -> int:
    readable = int(MOST_VALUES / layout.weight_count)
    most = min(MOST_NETWORKS, readable, affordable_evaluations(layout) // max(cases, 1))
    return max(most, FEWEST_NETWORKS)


def thinned(chains: Sequence[Selection], most: int) -> NetworkPool:
    """Evenly spaced rows that end with each chain's last: about `most` in all, or fewer."""
    step = math.ceil(sum(map(len, chains)) / most)
    return NetworkPool([rows[(len(rows) - 1) % step :: step] for rows in chains])


def evenly_spaced(chains: Sequence[Selection], most: int) -> NetworkPool:
    """As `thinned`, but with as many rows as are allowed, so the steps vary a little."""
    ends = np.cumsum([len(rows) for rows in chains])
    count = min(most, ends[-1])
    chosen = np.zeros(ends[-1], bool)
    chosen[np.arange(1, count + 1) * ends[-1] // count - 1] = True
    parts = zip(chains, np.split(chosen, ends[:-1]), strict=True)
    return NetworkPool(non_empty(rows[kept] for rows, kept in parts))

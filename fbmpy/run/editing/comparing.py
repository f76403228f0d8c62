"""Say whether two logs hold the same at given iterations."""

import numpy as np

from fbmpy.log import Log, Row
from fbmpy.log.rows import stack_rows
from fbmpy.spec.record_types import IgnoredTypes

UNCOMPARED = ("iteration", "cpu_seconds")


def rows_at(log: Log, iteration: int, chain_number: int | None) -> list[Row | None]:
    """Each chain's row at this iteration, or None where it has none."""
    found = [(chain, chain.find(iteration)) for chain in log.chosen_chains(chain_number)]
    return [None if position is None else chain.row(position) for chain, position in found]


def same_rows(first: list[Row | None], second: list[Row | None], ignored: IgnoredTypes) -> bool:
    return len(first) == len(second) and all(
        _same_row(one, other, ignored) if one and other else one is other
        for one, other in zip(first, second, strict=True)
    )


def same_specs(first: Log, second: Log, ignored: IgnoredTypes) -> bool:
    """Compare the specifications that were set before any iteration."""
    names = filter(ignored.keeps_spec, {*first.stored_specs, *second.stored_specs})
    return all(
        dict(first.spec_history(name)).get(-1) == dict(second.spec_history(name)).get(-1)
        for name in names
    )


def _same_row(first: Row, second: Row, ignored: IgnoredTypes) -> bool:
    """Stacking fills in blanks, so a column that one log lacks equals a blank in the other."""
    return all(
        np.array_equal(pair[0], pair[1], equal_nan=True)
        for name, pair in stack_rows([first, second]).items()
        if name not in UNCOMPARED and ignored.keeps_column(name)
    )

"""Moves, one after another."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from fbmpy.mcmc.state import ChainState
from fbmpy.mcmc.statistics import Statistics

Transition = tuple[ChainState, "NamedTuple | None"]  # a move's new state, and its info
Move = Callable[[ChainState], Transition]


@dataclass(frozen=True)
class Repeat:
    times: int
    moves: Sequence["Move | Repeat"]


def run_moves(
    state: ChainState, moves: Sequence[Move | Repeat], statistics: Statistics, times: int = 1
) -> ChainState:
    """The state after the moves, whose infos are added to `statistics`."""
    for _ in range(times):
        for move in moves:
            if isinstance(move, Repeat):
                state = run_moves(state, move.moves, statistics, move.times)
                continue
            state, info = move(state)
            if info is not None:
                statistics.add(info)
    return state

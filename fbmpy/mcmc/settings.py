"""Operations that move nothing, but change how later moves work."""

from fbmpy.mcmc.level import Level
from fbmpy.mcmc.state import Coordinates, Move, State


def repeat(state: State, times: int, moves: list[Move]) -> None:
    for _ in range(times):
        for move in moves:
            move(state)


def set_adaptive_factor(state: State, value: float) -> None:
    state.adaptive_factor = value


def multiply_stepsizes(state: State, factor: float, among: Coordinates) -> None:
    """Holds until the iteration ends or the target changes."""
    chosen = state.coordinates(among, one_at_random=False)
    state.known_scales = state.scales().copy()
    state.known_scales[chosen.start : chosen.stop] *= factor


def set_level(state: State, drift: float | None, jitter: float) -> None:
    value = state.level.value if state.level else state.generator.uniform(-1, 1)
    state.level = Level(value) if drift is None else Level(value, drift, jitter)

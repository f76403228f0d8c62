"""One step along the schedule of Neal (2001), "Annealed importance sampling"."""

from collections.abc import Sequence
from typing import Protocol

from fbmpy.arrays import Floats
from fbmpy.mcmc.momentum import heatbath
from fbmpy.mcmc.sequence import Transition
from fbmpy.mcmc.state import ChainState


class Path(Protocol):
    """The target as a prior times a likelihood that is raised to an inverse temperature."""

    def draw_prior(self, state: ChainState) -> None: ...

    def minus_log_likelihood(self, position: Floats) -> float: ...

    def set_inverse_temperature(self, beta: float) -> None: ...


def anneal(state: ChainState, path: Path, schedule: Sequence[float]) -> Transition:
    """Go to the next inverse temperature; after the last, begin a new run from the prior."""
    if state.temperature_index is None or state.temperature_index + 1 >= len(schedule):
        path.draw_prior(state)
        heatbath(state)  # the last run's momentum would tie the runs together
        index, previous, state.log_weight = 0, 0.0, 0.0
    else:
        index, previous = state.temperature_index + 1, schedule[state.temperature_index]
    if rise := schedule[index] - previous:
        state.log_weight -= rise * path.minus_log_likelihood(state.position)
    state.temperature_index = index
    path.set_inverse_temperature(schedule[index])
    state.target_changed()
    return state, None

"""Spiral dynamics: the momentum grows at each step, and one state of the whole path is drawn.

The present state is put at a random place on the path, so every state on it would have made the
same path with the same chance. A state's weight is its density times the volume that the steps
have stretched it to, and a draw by those weights needs no further decision.
"""

import math
from typing import NamedTuple

from fbmpy.mcmc.arguments import StepRule
from fbmpy.mcmc.state import ChainState


class SpiralInfo(NamedTuple):
    move_offset: int
    spiral_start: int  # the place of the starting state, from 0 to the steps
    spiral_switch: int  # the place beyond which the momentum shrinks again
    nonfinite: int
    stepsize_factor: float


def spiral(
    state: ChainState, temper: float, steps: int, stepsize: StepRule, double: bool = False
) -> tuple[ChainState, SpiralInfo]:
    """A `double` spiral turns from growing to shrinking at a random place."""
    factor, generator = state.draw_factor(stepsize), state.generator
    start = int(generator.integers(steps + 1))
    switch = int(generator.integers(steps + 1)) if double else steps
    chosen = state.target.spiral(
        state.position,
        state.momentum,
        state.stepsizes(factor),
        steps,
        start=start,
        switch=switch,
        temper=temper,
        temperature=state.temperature,
        half_momentum=state.half_momentum,
        pick=generator.random(),
    )
    if chosen.index:
        state.position[:], state.momentum[:] = chosen.position, chosen.momentum
        state.known_energy = None
    nonfinite = int(not math.isfinite(chosen.free_energy))
    return state, SpiralInfo(chosen.index, start, switch, nonfinite, abs(factor))

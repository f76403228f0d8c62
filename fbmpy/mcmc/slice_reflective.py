"""Slice sampling along the momentum, which is reflected at the slice's boundary.

Neal (2003), "Slice sampling", section 7. A move that ends negates the momentum, to be reversible.
"""

import math

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.mcmc.arguments import Excursion, StepRule
from fbmpy.mcmc.state import ChainState
from fbmpy.mcmc.statistics import ProposalInfo


def reflect_inside(
    state: ChainState, steps: int, stepsize: StepRule
) -> tuple[ChainState, ProposalInfo]:
    """A step that would leave is replaced by a reflection. Each step counts as a proposal.

    The way back must reflect there too. If it would not, that is a rejection, and turns back.
    """
    factor, energy = state.draw_factor(stepsize), state.energy()
    if not math.isfinite(energy):
        return state, _impossible_start(factor)
    target, stepsizes, rejections = state.target, state.stepsizes(factor), 0
    height = energy + state.draw_allowance()
    position, momentum = state.position, state.momentum
    for _ in range(steps):
        ahead = position + stepsizes * momentum
        if (energy_ahead := target.energy(ahead)) < height:
            position, energy = ahead, energy_ahead
            continue
        reflected = _reflected(state, position, momentum)
        if target.energy(position - stepsizes * reflected) < height:
            momentum, rejections = -momentum, rejections + 1
        else:
            momentum = reflected
    state.move_within_slice(position, energy)
    np.negative(momentum, state.momentum)
    return state, ProposalInfo(proposals=steps, rejections=rejections, stepsize_factor=abs(factor))


def reflect_outside(
    state: ChainState, excursion: Excursion, stepsize: StepRule
) -> tuple[ChainState, ProposalInfo]:
    """Reflect at every point that is outside, and reject a path that ends at one."""
    factor, energy = state.draw_factor(stepsize), state.energy()
    if not math.isfinite(energy):
        return state, _impossible_start(factor)
    stepsizes, inside = state.stepsizes(factor), 0
    height = energy + state.draw_allowance()
    position, momentum = state.position, state.momentum
    for _ in range(excursion.steps):
        position = position + stepsizes * momentum
        if (energy := state.target.energy(position)) < height:
            inside += 1
            if inside == excursion.most_inside:
                break
        else:
            momentum = _reflected(state, position, momentum)
    if accepted := energy < height:
        state.move_within_slice(position, energy)
        np.negative(momentum, state.momentum)
    return state, ProposalInfo(
        proposals=1,
        rejections=int(not accepted),
        nonfinite=int(not math.isfinite(energy)),
        stepsize_factor=abs(factor),
    )


def _impossible_start(factor: float) -> ProposalInfo:
    return ProposalInfo(proposals=1, rejections=1, nonfinite=1, stepsize_factor=abs(factor))


def _reflected(state: ChainState, position: Floats, momentum: Floats) -> Floats:
    """In the plane across the energy's gradient; or straight back, where there is no such plane."""
    _, gradient = state.target.energy_gradient(position)
    square = float(gradient @ gradient)
    if not 0 < square < math.inf:
        return -momentum
    return momentum - 2 * (momentum @ gradient) / square * gradient

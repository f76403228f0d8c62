"""Hybrid (Hamiltonian) Monte Carlo, with windows, tempering, or a length set by acceptability.

Duane, Kennedy, Pendleton and Roweth (1987), "Hybrid Monte Carlo"; Neal (2011), "MCMC using
Hamiltonian dynamics", sections 5.4 (windows) and 5.7 (tempering). Acceptance negates the momentum.
"""

import math

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.mcmc.arguments import Adaptation, Coordinates, Length, StepRule
from fbmpy.mcmc.momentum import kinetic_energy
from fbmpy.mcmc.state import ALARM_FACTOR, ChainState
from fbmpy.mcmc.statistics import Decision, ProposalInfo


def hybrid(
    state: ChainState,
    length: Length,
    stepsize: StepRule,
    among: Coordinates | None = None,
    adaptation: Adaptation | None = None,
    temper: float = 1.0,
) -> tuple[ChainState, ProposalInfo]:
    """Follow one trajectory from the present momentum, and accept or reject its end."""
    factor = state.draw_factor(stepsize)
    stepsizes = state.stepsizes(factor)
    if among:
        stepsizes[: among.first] = stepsizes[among.last + 1 :] = 0
    if length.enough:
        decision, steps = _until_enough_acceptable(state, stepsizes, length)
    else:
        decision, steps = _between_windows(state, stepsizes, length, temper)
    if adaptation:
        _adapt(state, decision.energy_change, adaptation)
    return state, ProposalInfo.of([decision], steps, factor)


def _between_windows(
    state: ChainState, stepsizes: Floats, length: Length, temper: float
) -> tuple[Decision, int]:
    """Choose a window by its free energy, and move to its state. Also gives the steps moved."""
    offset, pick = 0, (0.0, 0.0)
    if length.window > 1:
        place, first, second = state.generator.random(3).tolist()
        offset, pick = int(place * length.window), (first, second)
    stay, move = state.target.trajectory(
        state.position,
        state.momentum,
        stepsizes,
        length.steps,
        window=length.window,
        jump=length.jump,
        offset=offset,
        temper=temper,
        temperature=state.temperature,
        half_momentum=state.half_momentum,
        pick=pick,
    )
    state.known_energy = None
    decision = state.decide(move.free_energy - stay.free_energy, state.draw_allowance())
    if decision.accepted:
        state.position[:] = move.position
        np.negative(move.momentum, state.momentum)
        return decision, move.index * length.jump
    if stay.index and math.isfinite(stay.free_energy):
        state.position[:], state.momentum[:] = stay.position, stay.momentum
        return decision, stay.index * length.jump
    return decision, 0


def _until_enough_acceptable(
    state: ChainState, stepsizes: Floats, length: Length
) -> tuple[Decision, int]:
    """The way back passes as many acceptable states, so it stops where this way started."""
    position, momentum = state.position.copy(), state.momentum.copy()
    start = state.energy() + kinetic_energy(state)
    allowance = state.draw_allowance()
    steps, acceptable, energy, change = 0, 0, math.nan, 0.0
    while acceptable != length.enough and steps < length.steps:
        state.target.leapfrog(position, momentum, stepsizes, length.jump, state.half_momentum)
        steps += length.jump
        energy = state.target.energy(position)
        change = energy + float(momentum @ momentum) / 2 - start
        acceptable += change < allowance
    decision = state.decide(change, allowance)
    if not decision.accepted:
        return decision, 0
    state.position[:], state.momentum[:], state.known_energy = position, -momentum, energy
    return decision, steps


def _adapt(state: ChainState, energy_change: float, adaptation: Adaptation) -> None:
    """Grow the factor if the chance of rejection was below the aim, and otherwise shrink it."""
    rise = max(energy_change / state.temperature, 0)
    state.adaptive_factor *= math.exp(adaptation.rate * (math.exp(-rise) - 1 + adaptation.aim))
    if rise > adaptation.alarm:
        state.adaptive_factor *= ALARM_FACTOR

"""Hybrid (Hamiltonian) Monte Carlo, with windows, tempering, or a length set by acceptability.

Duane, Kennedy, Pendleton and Roweth (1987), "Hybrid Monte Carlo"; Neal (2011), "MCMC using
Hamiltonian dynamics", sections 5.4 (windows) and 5.7 (tempering). Acceptance negates the momentum.
"""

import math

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.mcmc.momentum import kinetic_energy
from fbmpy.mcmc.state import ALARM_FACTOR, Adaptation, Coordinates, State, StepRule

# Leapfrog steps, states in a window, steps between states, and acceptable states that end it early.
Length = tuple[int, int, int, int | None]


def hybrid(
    state: State,
    length: Length,
    stepsize: StepRule,
    among: Coordinates = None,
    adaptation: Adaptation | None = None,
    temper: float = 1.0,
) -> None:
    steps, window, jump, enough = length
    stepsizes = state.stepsizes(stepsize)
    if among:
        stepsizes[: among[0]] = stepsizes[among[1] + 1 :] = 0
    if enough:
        _until_enough_acceptable(state, stepsizes, steps, jump, enough)
        return
    offset, pick = 0, (0.0, 0.0)
    if window > 1:
        place, first, second = state.generator.random(3).tolist()
        offset, pick = int(place * window), (first, second)
    stay, move = state.target.trajectory(
        state.position, state.momentum, stepsizes, steps, window, jump, offset,
        temper, state.temperature, state.half_momentum, pick,
    )  # fmt: skip
    state.known_energy = None
    if state.decide(move.free_energy - stay.free_energy, state.draw_allowance()):
        state.position[:] = move.position
        np.negative(move.momentum, state.momentum)
        state.statistics.move_offset = move.index * jump
    elif stay.index and math.isfinite(stay.free_energy):
        state.position[:] = stay.position
        state.momentum[:] = stay.momentum
        state.statistics.move_offset = stay.index * jump
    else:
        state.statistics.move_offset = 0
    if adaptation:
        _adapt(state, *adaptation)


def _adapt(state: State, rejection_aim: float, rate: float, alarm: float) -> None:
    minus_log_acceptance = max(state.statistics.energy_change / state.temperature, 0)
    state.adaptive_factor *= math.exp(rate * (math.exp(-minus_log_acceptance) - 1 + rejection_aim))
    if minus_log_acceptance > alarm:
        state.adaptive_factor *= ALARM_FACTOR


def _until_enough_acceptable(
    state: State, stepsizes: Floats, most_steps: int, jump: int, enough: int
) -> None:
    """The way back passes as many acceptable states, so it stops where this way started."""
    position, momentum = state.position.copy(), state.momentum.copy()
    start = state.energy() + kinetic_energy(state)
    allowance = state.draw_allowance()
    steps, energy, change = 0, math.nan, 0.0
    while enough and steps < most_steps:
        state.target.leapfrog(position, momentum, stepsizes, jump, state.half_momentum)
        steps += jump
        energy = state.target.energy(position)
        change = energy + float(momentum @ momentum) / 2 - start
        enough -= change < allowance
    state.statistics.move_offset = 0
    if state.decide(change, allowance):
        state.position[:] = position
        np.negative(momentum, state.momentum)
        state.known_energy, state.statistics.move_offset = energy, steps

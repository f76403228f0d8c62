"""Hamiltonian dynamics with no Metropolis test, which samples only approximately.

Andersen (1980), "Molecular dynamics simulations at constant pressure and/or temperature".
"""

import math

import numpy as np

from fbmpy.mcmc.momentum import kinetic_energy
from fbmpy.mcmc.state import ALARM_FACTOR, Adaptation, State, StepRule


def dynamic(
    state: State,
    steps: int,
    stepsize: StepRule,
    record: bool = False,
    reject_above: float | None = None,
    adaptation: Adaptation | None = None,
) -> None:
    statistics = state.statistics
    position, momentum = state.position.copy(), state.momentum.copy()
    stepsizes = state.stepsizes(stepsize)
    state.target.leapfrog(position, momentum, stepsizes, steps, state.half_momentum)
    kinetic = float(momentum @ momentum) / 2
    energy, change = None, 0.0
    if record:
        energy = state.target.energy(position)
        change = energy + kinetic - state.energy() - kinetic_energy(state)
        statistics.energy_change = change

    finite = math.isfinite(change + kinetic) and np.isfinite(position).all()
    if not finite:
        statistics.nonfinite += 1
        statistics.energy_change = change = math.inf
    rejected = not finite or (reject_above is not None and change > reject_above)
    statistics.proposals += rejected or reject_above is not None
    statistics.rejections += rejected
    if not rejected:
        state.position[:], state.momentum[:], state.known_energy = position, momentum, energy

    if adaptation:
        excess_aim, rate, alarm = adaptation
        excess = 2 * kinetic_energy(state) / (len(position) * state.temperature) - 1
        state.adaptive_factor *= math.exp(rate * (excess_aim - excess))
        if change > alarm:
            state.adaptive_factor *= ALARM_FACTOR

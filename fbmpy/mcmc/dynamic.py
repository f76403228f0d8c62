"""Hamiltonian dynamics with no Metropolis test, which samples only approximately.

Andersen (1980), "Molecular dynamics simulations at constant pressure and/or temperature".
"""

import math

import numpy as np

from fbmpy.mcmc.arguments import Adaptation, StepRule
from fbmpy.mcmc.momentum import kinetic_energy
from fbmpy.mcmc.state import ALARM_FACTOR, ChainState
from fbmpy.mcmc.statistics import ProposalInfo


def dynamic(
    state: ChainState,
    steps: int,
    stepsize: StepRule,
    record: bool = False,
    reject_above: float | None = None,
    adaptation: Adaptation | None = None,
) -> tuple[ChainState, ProposalInfo]:
    """`record` measures the change in energy. Only an end that may be rejected is a proposal."""
    position, momentum = state.position.copy(), state.momentum.copy()
    factor = state.draw_factor(stepsize)
    state.target.leapfrog(position, momentum, state.stepsizes(factor), steps, state.half_momentum)
    kinetic = float(momentum @ momentum) / 2
    energy, change = None, 0.0
    if record:
        energy = state.target.energy(position)
        change = energy + kinetic - state.energy() - kinetic_energy(state)

    finite = math.isfinite(change + kinetic) and np.isfinite(position).all()
    if not finite:
        change = math.inf
    rejected = not finite or (reject_above is not None and change > reject_above)
    if not rejected:
        state.position[:], state.momentum[:], state.known_energy = position, momentum, energy

    if adaptation:
        excess = 2 * kinetic_energy(state) / (len(position) * state.temperature) - 1
        state.adaptive_factor *= math.exp(adaptation.rate * (adaptation.aim - excess))
        if change > adaptation.alarm:
            state.adaptive_factor *= ALARM_FACTOR
    return state, ProposalInfo(
        proposals=int(rejected or reject_above is not None),
        rejections=int(rejected),
        nonfinite=int(not finite),
        energy_change=change if record or not finite else None,
        stepsize_factor=abs(factor),
    )

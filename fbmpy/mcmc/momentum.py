"""Updates of the momentum alone.

Partial refreshment is from Horowitz (1991), "A generalized guided Monte Carlo algorithm".
"""

import math

import numpy as np

from fbmpy.mcmc.sequence import Transition
from fbmpy.mcmc.state import ChainState


def kinetic_energy(state: ChainState) -> float:
    return float(state.momentum @ state.momentum) / 2


def heatbath(state: ChainState, decay: float = 0.0) -> Transition:
    """p becomes decay · p + sqrt(T (1 - decay²)) · N(0, 1), which keeps it N(0, T)."""
    momentum = state.momentum
    spread = math.sqrt(state.temperature * (1 - decay * decay))
    noise = state.generator.normal(0.0, spread, len(momentum))
    if decay:
        momentum *= decay
        momentum += noise
    else:
        momentum[:] = noise
    return state, None


def negate(state: ChainState) -> Transition:
    np.negative(state.momentum, state.momentum)
    return state, None


def radial_heatbath(state: ChainState) -> Transition:
    """Draw the momentum's length afresh, and keep its direction."""
    _rescale(state, state.temperature * state.generator.gamma(len(state.momentum) / 2))
    return state, None


def mix_momentum(state: ChainState, factor: float) -> Transition:
    """Turn the momentum at random, and keep its length."""
    size, kinetic = len(state.momentum), kinetic_energy(state)
    state.momentum += state.generator.normal(0.0, factor * math.sqrt(2 * kinetic / size), size)
    _rescale(state, kinetic)
    return state, None


def set_momentum(state: ChainState, value: float) -> Transition:
    state.momentum.fill(value)
    return state, None


def multiply_momentum(state: ChainState, factor: float) -> Transition:
    state.momentum *= factor
    return state, None


def _rescale(state: ChainState, kinetic: float) -> None:
    if present := kinetic_energy(state):
        state.momentum *= math.sqrt(kinetic / present)

"""Updates of the momentum alone.

Partial refreshment is from Horowitz (1991), "A generalized guided Monte Carlo algorithm".
"""

import math

import numpy as np

from fbmpy.mcmc.state import State


def kinetic_energy(state: State) -> float:
    return float(state.momentum @ state.momentum) / 2


def heatbath(state: State, decay: float = 0.0) -> None:
    momentum = state.momentum
    spread = math.sqrt(state.temperature * (1 - decay * decay))
    noise = state.generator.normal(0.0, spread, len(momentum))
    if decay:
        momentum *= decay
        momentum += noise
    else:
        momentum[:] = noise


def negate(state: State) -> None:
    np.negative(state.momentum, state.momentum)


def radial_heatbath(state: State) -> None:
    """Draw the momentum's length afresh, and keep its direction."""
    _rescale(state, state.temperature * state.generator.gamma(len(state.momentum) / 2))


def mix_momentum(state: State, factor: float) -> None:
    """Turn the momentum at random, and keep its length."""
    size, kinetic = len(state.momentum), kinetic_energy(state)
    state.momentum += state.generator.normal(0.0, factor * math.sqrt(2 * kinetic / size), size)
    _rescale(state, kinetic)


def set_momentum(state: State, value: float) -> None:
    state.momentum.fill(value)


def multiply_momentum(state: State, factor: float) -> None:
    state.momentum *= factor


def _rescale(state: State, kinetic: float) -> None:
    if present := kinetic_energy(state):
        state.momentum *= math.sqrt(kinetic / present)

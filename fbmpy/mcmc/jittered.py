"""Hybrid Monte Carlo made tolerant of imperfect tuning, by windows and a random step size.

Neal (2011), "MCMC using Hamiltonian dynamics", sections 4.2 and 5.4.
"""

import math

from fbmpy.mcmc.hybrid import hybrid
from fbmpy.mcmc.momentum import heatbath
from fbmpy.mcmc.state import State

JITTER_DECADES = 0.35
# Now and then a much smaller step, to get out of a region that is stiffer than those tuned for.
CAUTIOUS_SHARE, CAUTIOUS_FACTOR = 0.08, 0.3
WATCHED_STATES = 20  # along a trajectory, roughly; only those in the windows need an energy
WINDOW_SHARE = 5


def jittered_hybrid(state: State, step: float, steps: int) -> float:
    """Follow one trajectory of at most `steps` from fresh momenta; return its acceptance chance."""
    jump = max(1, steps // WATCHED_STATES)
    jumps = steps // jump
    if state.generator.random() < CAUTIOUS_SHARE:
        step *= CAUTIOUS_FACTOR
    heatbath(state)
    length = (jumps * jump, max(1, jumps // WINDOW_SHARE), jump, None)
    hybrid(state, length, (step, -JITTER_DECADES, False))
    return math.exp(-max(state.statistics.energy_change, 0))

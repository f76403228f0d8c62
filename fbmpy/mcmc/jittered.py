"""Hybrid Monte Carlo made tolerant of imperfect tuning, by windows and a random step size.

Neal (2011), "MCMC using Hamiltonian dynamics", sections 4.2 and 5.4.
"""

from fbmpy.mcmc.arguments import Length, StepRule
from fbmpy.mcmc.hybrid import hybrid
from fbmpy.mcmc.momentum import heatbath
from fbmpy.mcmc.state import ChainState
from fbmpy.mcmc.statistics import ProposalInfo

JITTER_DECADES = 0.35
# Now and then a much smaller step, to get out of a region that is stiffer than those tuned for.
CAUTIOUS_SHARE, CAUTIOUS_FACTOR = 0.08, 0.3
WATCHED_STATES = 20  # along a trajectory, roughly; only those in the windows need an energy
WINDOW_SHARE = 5


def jittered_hybrid(state: ChainState, step: float, steps: int) -> tuple[ChainState, ProposalInfo]:
    """Follow one trajectory of at most `steps` from fresh momenta."""
    jump = max(1, steps // WATCHED_STATES)
    jumps = steps // jump
    if state.generator.random() < CAUTIOUS_SHARE:
        step *= CAUTIOUS_FACTOR
    state, _ = heatbath(state)
    length = Length(steps=jumps * jump, window=max(1, jumps // WINDOW_SHARE), jump=jump)
    return hybrid(state, length, StepRule(factor=step, spread=-JITTER_DECADES))

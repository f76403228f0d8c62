"""Updates of the temperature, which is part of the chain's state.

Marinari and Parisi (1992), "Simulated tempering: a new Monte Carlo scheme". The chain spends time
at rung k in proportion to Z_k exp(-bias_k), where Z_k is the prior mean of the tempered likelihood.
"""

import math

from fbmpy.ladder import Ladder
from fbmpy.mcmc.path import Path, energy_rise, go_to_rung, present_rung
from fbmpy.mcmc.sequence import Transition
from fbmpy.mcmc.state import ChainState
from fbmpy.mcmc.statistics import Decision, ProposalInfo


def change_rung(state: ChainState, path: Path, ladder: Ladder) -> Transition:
    """Propose the next rung in the present direction. Acceptance reverses the direction."""
    old = present_rung(state, ladder)
    new = old + state.temperature_direction
    if 0 <= new < len(ladder):
        change = energy_rise(state, path, ladder[old], ladder[new])
        change += ladder.biases[new] - ladder.biases[old]
        accepted = change < state.draw_fresh_allowance()
        info = ProposalInfo.of([Decision(accepted, change)], int(accepted))
    else:
        accepted = False
        info = ProposalInfo(proposals=1, rejections=1, energy_change=math.inf, move_offset=0)
    if accepted:
        state.temperature_direction *= -1
    # Also after a rejection, or how long multiply-stepsizes lasts would depend on the state.
    go_to_rung(state, path, ladder, new if accepted else old)
    return state, info


def random_direction(state: ChainState, ladder: Ladder) -> Transition:
    state.temperature_index = present_rung(state, ladder)
    state.temperature_direction = 1 if state.generator.random() < 0.5 else -1
    return state, None


def negate_direction(state: ChainState, ladder: Ladder) -> Transition:
    state.temperature_index = present_rung(state, ladder)
    state.temperature_direction *= -1
    return state, None


def set_rung(state: ChainState, path: Path, ladder: Ladder, index: int) -> Transition:
    go_to_rung(state, path, ladder, index)
    state.temperature_direction = 1
    return state, None

"""Random-walk updates with Gaussian proposals, of all coordinates or of one at a time.

Metropolis, Rosenbluth, Rosenbluth, Teller and Teller (1953), "Equation of state calculations by
fast computing machines"; Barker (1965) for the acceptance probability R / (1 + R).
"""

import math

from fbmpy.mcmc.arguments import Coordinates, StepRule
from fbmpy.mcmc.state import ChainState
from fbmpy.mcmc.statistics import Decision, ProposalInfo


def metropolis(
    state: ChainState, stepsize: StepRule, barker: bool = False
) -> tuple[ChainState, ProposalInfo]:
    """Propose a change to all coordinates at once."""
    proposal = state.generator.standard_normal(len(state.position))
    factor = state.draw_factor(stepsize)
    proposal *= state.stepsizes(factor)
    proposal += state.position
    decision = _decide(state, state.energy(), state.target.energy(proposal), barker)
    if decision.accepted:
        state.position[:] = proposal
    return state, ProposalInfo.of([decision], int(decision.accepted), factor)


def metropolis_singly(
    state: ChainState,
    stepsize: StepRule,
    among: Coordinates | None = None,
    barker: bool = False,
    one_at_random: bool = False,
) -> tuple[ChainState, ProposalInfo]:
    """Propose a change to each coordinate in turn, or to one at random."""
    factor, decisions, accepted = state.draw_factor(stepsize), [], False
    position, stepsizes = state.position, state.stepsizes(factor)
    for coordinate in state.coordinates(among, one_at_random):
        old_energy, old = state.energy(), position[coordinate]
        position[coordinate] += stepsizes[coordinate] * state.generator.standard_normal()
        decisions.append(_decide(state, old_energy, state.target.energy(position), barker))
        if not (accepted := decisions[-1].accepted):
            position[coordinate] = old
    return state, ProposalInfo.of(decisions, int(accepted), factor)


def _decide(state: ChainState, old_energy: float, new_energy: float, barker: bool) -> Decision:
    """By Metropolis's rule, or by Barker's."""
    allowance = state.draw_allowance()
    if barker:  # u < R / (1 + R) is u / (1 - u) < R
        complement = -math.expm1(-allowance / state.temperature)
        allowance += state.temperature * math.log(complement) if complement > 0 else -math.inf
    decision = state.decide(new_energy - old_energy, allowance)
    if decision.accepted:
        state.known_energy = new_energy
    return decision

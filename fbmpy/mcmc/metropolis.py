"""Random-walk updates with Gaussian proposals, of all coordinates or of one at a time.

Metropolis, Rosenbluth, Rosenbluth, Teller and Teller (1953), "Equation of state calculations by
fast computing machines"; Barker (1965) for the acceptance probability R / (1 + R).
"""

import math

from fbmpy.mcmc.state import Coordinates, State, StepRule


def metropolis(state: State, stepsize: StepRule, barker: bool = False) -> None:
    proposal = state.generator.standard_normal(len(state.position))
    proposal *= state.stepsizes(stepsize)
    proposal += state.position
    if _accept(state, state.energy(), state.target.energy(proposal), barker):
        state.position[:] = proposal


def metropolis_singly(
    state: State,
    stepsize: StepRule,
    among: Coordinates = None,
    barker: bool = False,
    one_at_random: bool = False,
) -> None:
    position, stepsizes = state.position, state.stepsizes(stepsize)
    for coordinate in state.coordinates(among, one_at_random):
        old_energy, old = state.energy(), position[coordinate]
        position[coordinate] += stepsizes[coordinate] * state.generator.standard_normal()
        if not _accept(state, old_energy, state.target.energy(position), barker):
            position[coordinate] = old


def _accept(state: State, old_energy: float, new_energy: float, barker: bool) -> bool:
    allowance = state.draw_allowance()
    if barker:  # u < R / (1 + R) is u / (1 - u) < R
        complement = -math.expm1(-allowance / state.temperature)
        allowance += state.temperature * math.log(complement) if complement > 0 else -math.inf
    accepted = state.decide(new_energy - old_energy, allowance)
    state.statistics.move_offset = int(accepted)
    if accepted:
        state.known_energy = new_energy
    return accepted

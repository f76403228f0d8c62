"""Updates that set coordinates outright: to a value, or to a draw from an assumed conditional."""

import math

from fbmpy.mcmc.arguments import Coordinates
from fbmpy.mcmc.sequence import Transition
from fbmpy.mcmc.state import ChainState
from fbmpy.mcmc.statistics import ProposalInfo

ROUNDING = 1e-3  # a parabola that misses the energy by no more than this is taken to be exact


def set_value(state: ChainState, value: float, among: Coordinates | None) -> Transition:
    state.position[state.coordinates(among, one_at_random=False)] = value
    state.known_energy = None
    return state, None


def binary_gibbs(state: ChainState, among: Coordinates | None, one_at_random: bool) -> Transition:
    """Gibbs sampling of the target confined to 0 and 1 in each of these coordinates."""
    for coordinate in state.free_coordinates(among, one_at_random):
        at_zero, at_one = (_energy_at(state, coordinate, value) for value in (0.0, 1.0))
        if min(at_zero, at_one) < math.inf:
            is_one = at_one - at_zero < state.temperature * state.generator.logistic()
            state.position[coordinate] = float(is_one)
            state.known_energy = at_one if is_one else at_zero
    return state, None


def gaussian_gibbs(state: ChainState, among: Coordinates | None, one_at_random: bool) -> Transition:
    """Draw each coordinate from the Gaussian whose energy agrees with the target's at -1, 0 and 1.

    That Gaussian does not depend on the present value, so a Metropolis-Hastings decision makes the
    update exact whatever the conditional is. Only where it is not Gaussian is there a proposal to
    count. A parabola that opens downward is a rejection.
    """
    proposals = rejections = 0
    for coordinate in state.free_coordinates(among, one_at_random):
        below, middle, above = (_energy_at(state, coordinate, x) for x in (-1.0, 0.0, 1.0))
        curvature = below + above - 2 * middle
        if not 0 < curvature < math.inf:
            proposals, rejections = proposals + 1, rejections + 1
            continue
        mean, old = (below - above) / (2 * curvature), state.position[coordinate]
        new = state.generator.normal(mean, math.sqrt(state.temperature / curvature))
        energy = _energy_at(state, coordinate, new)
        misfit = energy - state.energy() - curvature * (new - old) * (new + old - 2 * mean) / 2
        if accepted := bool(misfit < state.draw_fresh_allowance()):
            state.position[coordinate], state.known_energy = new, energy
        if not (accepted and abs(misfit) < ROUNDING):
            proposals, rejections = proposals + 1, rejections + (not accepted)
    return state, ProposalInfo(proposals, rejections)


def _energy_at(state: ChainState, coordinate: int, value: float) -> float:
    position = state.position.copy()
    position[coordinate] = value
    energy = state.target.energy(position)
    return energy if math.isfinite(energy) else math.inf

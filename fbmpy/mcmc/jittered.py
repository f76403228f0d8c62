"""Hybrid Monte Carlo that imperfect tuning cannot stall: windows, a random step, and retries.

For windows and random steps see Neal (2011), "MCMC using Hamiltonian dynamics", sections 4.2 and
5.4. The retries are a form of delayed rejection (Green and Mira, 2001). A trajectory whose energy
strays is abandoned, and followed again with a shorter step, until one holds. Straying is a property
of the whole path, so the one that held would hold from its other end too. The move is then
reversible if that end would have come down to the same step: that is, if every longer step strays
from there as well. Otherwise the proposal is rejected.
"""

import math
from typing import NamedTuple

from fbmpy.arrays import Floats
from fbmpy.mcmc.state import ChainState
from fbmpy.mcmc.target import Target, Window

JITTER_DECADES = 0.35  # less suits a mild posterior, but can halve the mixing of a stiff one
# Now and then a much smaller first step: retries seldom lead out of a stiff region in one move.
CAUTIOUS_SHARE, CAUTIOUS_FACTOR = 0.08, 0.3
WATCHED_STATES = 20  # along a trajectory, roughly
WINDOW_SHARE = 5
TOLERANCE = 8.0  # of the energy's range along a trajectory; about where half would be rejected
SHRINKAGE = 3  # of the step at a retry; at 2, the ends disagree so often that half may be rejected
MOST_RETRIES = 6


class Attempt(NamedTuple):
    accepted: bool
    energy_change: float  # infinite if every try strayed
    step: float  # of the last try
    first_chance: float  # of acceptance without a retry, by which a warm-up sets the step


class _Path(NamedTuple):
    """The shape of a trajectory, which all its tries share."""

    target: Target
    stepsizes: Floats
    jumps: int
    jump: int
    window: int
    pick: tuple[float, float]

    def follow(
        self, position: Floats, momentum: Floats, offset: int, retries: int
    ) -> tuple[Window, Window] | None:
        """Its reject and accept windows, or None if the energy strays."""
        stay, move = self.target.trajectory(
            position,
            momentum,
            self.stepsizes / SHRINKAGE**retries,
            steps=self.jumps * self.jump,
            window=self.window,
            jump=self.jump,
            offset=offset,
            pick=self.pick,
            tolerance=TOLERANCE,
        )
        return (stay, move) if math.isfinite(stay.free_energy) else None


def jittered_hybrid(state: ChainState, step: float, steps: int) -> tuple[ChainState, Attempt]:
    """Make one proposal, by trajectories of at most `steps` from fresh momenta."""
    jitter, caution, place, stay_pick, move_pick = state.generator.random(5).tolist()
    step *= 10 ** (JITTER_DECADES * (jitter - 0.5))
    if caution < CAUTIOUS_SHARE:
        step *= CAUTIOUS_FACTOR
    jump = max(1, round(steps / WATCHED_STATES))
    jumps = steps // jump
    window = max(1, jumps // WINDOW_SHARE)
    path = _Path(state.target, state.stepsizes(step), jumps, jump, window, (stay_pick, move_pick))
    momentum, offset = state.generator.standard_normal(len(state.position)), int(place * window)

    for retries in range(MOST_RETRIES + 1):
        if windows := path.follow(state.position, momentum, offset, retries):
            break
    else:
        return state, Attempt(False, math.inf, step / SHRINKAGE**MOST_RETRIES, 0.0)

    stay, move = windows
    change = move.free_energy - stay.free_energy
    accepted = change < state.draw_allowance()
    state.known_energy = None
    if retries == 0:
        state.position[:] = move.position if accepted else stay.position
        return state, Attempt(accepted, change, step, math.exp(-max(change, 0)))

    end, offset_back = move.position.copy(), jumps - offset - move.index  # the check overwrites it
    accepted = accepted and _would_retry(path, end, -move.momentum, offset_back, retries)
    if accepted:
        state.position[:] = end
    return state, Attempt(accepted, change, step / SHRINKAGE**retries, 0.0)


def _would_retry(
    path: _Path, position: Floats, momentum: Floats, offset: int, retries: int
) -> bool:
    """Whether every try with fewer retries strays from this start."""
    return not any(path.follow(position, momentum, offset, fewer) for fewer in range(retries))

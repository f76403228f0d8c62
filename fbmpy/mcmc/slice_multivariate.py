"""Slice sampling of all coordinates at once, from a shrinking box or by Gaussian crumbs.

Neal (2003), "Slice sampling", sections 5.1 and 5.2.
"""

import math
from collections.abc import Callable, Generator
from functools import partial
from typing import NamedTuple

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.mcmc.arguments import StepRule
from fbmpy.mcmc.slice import MOST_TRIALS
from fbmpy.mcmc.state import ChainState

Trials = Generator[Floats, float, None]  # is sent each missed point's energy above the slice

MOST_SHARPENING = 1e12  # of one crumb's precision over the last's, even for an infinite energy


class MultivariateInfo(NamedTuple):
    stepsize_factor: float
    slices: int = 0
    slice_evaluations: int = 0
    nonfinite: int = 0
    energy_change: float | None = None


def slice_in_box(
    state: ChainState, stepsize: StepRule, steepest: bool, steep: bool
) -> tuple[ChainState, MultivariateInfo]:
    """A miss shrinks every side; or only the `steepest`, or those at least half as `steep`."""
    share = 0.5 if steep else 1.0 if steepest else None
    return _first_inside(state, stepsize, partial(_box_trials, share=share))


def slice_by_crumbs(
    state: ChainState, stepsize: StepRule, by_energy: bool
) -> tuple[ChainState, MultivariateInfo]:
    """With `by_energy`, a miss that is far above the slice narrows the later crumbs."""
    return _first_inside(state, stepsize, partial(_crumb_trials, by_energy=by_energy))


def _first_inside(
    state: ChainState, stepsize: StepRule, make_trials: Callable[[ChainState, Floats], Trials]
) -> tuple[ChainState, MultivariateInfo]:
    factor, old_energy = state.draw_factor(stepsize), state.energy()
    if not math.isfinite(old_energy):
        return state, MultivariateInfo(abs(factor), nonfinite=1)
    height = old_energy + state.draw_allowance()
    trials = make_trials(state, state.stepsizes(factor))
    trial, evaluations, change = next(trials), 0, 0.0
    while evaluations < MOST_TRIALS:
        energy = state.target.energy(trial)
        evaluations += 1
        if not math.isfinite(energy):
            energy = math.inf
        if energy < height:
            state.move_within_slice(trial, energy)
            change = energy - old_energy
            break
        trial = trials.send(energy - height)
    return state, MultivariateInfo(
        abs(factor), slices=1, slice_evaluations=evaluations, energy_change=change
    )


def _box_trials(state: ChainState, widths: Floats, share: float | None) -> Trials:
    old, generator = state.position, state.generator
    low = old - widths * generator.random(len(old))
    high = low + widths
    while True:
        trial = low + (high - low) * generator.random(len(old))
        yield trial
        cut = np.ones(len(old), bool)
        if share:
            rises = abs(state.target.energy_gradient(trial)[1]) * (high - low)
            if 0 < (most := rises.max()) < math.inf:
                cut = rises >= share * most
        low = np.where(cut & (trial < old), trial, low)
        high = np.where(cut & (trial >= old), trial, high)


def _crumb_trials(state: ChainState, widths: Floats, by_energy: bool) -> Trials:
    """Crumbs fall around the present point, and a trial is a draw of where they could be from.

    In units of the widths, crumbs c of precisions w put it at N(Σ w c / Σ w, 1 / Σ w).
    """
    old, normal = state.position, state.generator.standard_normal
    precision, total_precision, weighted_sum = 1.0, 0.0, np.zeros(len(old))
    while True:
        weighted_sum += math.sqrt(precision) * normal(len(old))
        total_precision += precision
        shift = weighted_sum / total_precision + normal(len(old)) / math.sqrt(total_precision)
        excess = yield old + widths * shift
        if by_energy:  # a quadratic energy would then be about 1 above the slice
            precision *= min(max(excess / state.temperature, 1), MOST_SHARPENING)

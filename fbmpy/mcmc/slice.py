"""Slice sampling of one coordinate at a time.

Neal (2003), "Slice sampling": stepping out, doubling and shrinkage are its figures 3 to 6.
"""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from fbmpy.mcmc.arguments import Coordinates, Shrinkage, StepRule
from fbmpy.mcmc.state import ChainState

Excess = Callable[[float], float]  # a value's energy above the slice; negative inside it

# Limits that keep a hopeless step size from hanging; neither harms invariance.
MOST_INTERVALS = 1_000_000
MOST_TRIALS = 100_000


class SliceInfo(NamedTuple):
    slices: int
    slice_evaluations: int
    nonfinite: int
    stepsize_factor: float


def slice_singly(
    state: ChainState,
    stepsize: StepRule,
    intervals: int,
    among: Coordinates | None,
    one_at_random: bool,
    shrinkage: Shrinkage,
) -> tuple[ChainState, SliceInfo]:
    """`intervals` limits stepping out, or if negative, doubling."""
    factor, slices, evaluations = state.draw_factor(stepsize), 0, 0
    position, generator, widths = state.position, state.generator, state.stepsizes(factor)
    for coordinate in state.coordinates(among, one_at_random):
        old, width, energy = float(position[coordinate]), float(widths[coordinate]), state.energy()
        if not math.isfinite(energy):
            return state, SliceInfo(slices, evaluations, 1, abs(factor))
        height = energy + state.draw_allowance()
        excess = cache(partial(_excess, state, coordinate, height))
        left = old - width * generator.random()
        if intervals < 0:
            interval = _double(excess, left, width, -intervals, generator)
        else:
            interval = _step_out(excess, left, width, intervals or MOST_INTERVALS, generator)
        reversible = partial(_could_double_back, excess, old, interval, width)
        new = _shrink(
            excess, old, interval, shrinkage, reversible if intervals < 0 else None, generator
        )
        position[coordinate] = new
        state.known_energy = None if new == old else height + excess(new)
        state.used_allowance(state.energy() - energy)
        slices, evaluations = slices + 1, evaluations + excess.cache_info().misses
    return state, SliceInfo(slices, evaluations, 0, abs(factor))


def _excess(state: ChainState, coordinate: int, height: float, value: float) -> float:
    state.position[coordinate] = value
    energy = state.target.energy(state.position)
    return energy - height if math.isfinite(energy) else math.inf


def _step_out(
    excess: Excess, left: float, width: float, intervals: int, generator: np.random.Generator
) -> tuple[float, float]:
    """Widen by whole widths, at most `intervals` in all, until both ends are outside."""
    right = left + width
    leftward = int(intervals * generator.random())
    for _ in range(leftward):
        if excess(left) >= 0:
            break
        left -= width
    for _ in range(intervals - 1 - leftward):
        if excess(right) >= 0:
            break
        right += width
    return left, right


def _double(
    excess: Excess, left: float, width: float, intervals: int, generator: np.random.Generator
) -> tuple[float, float]:
    """Double on a random side until both ends are outside."""
    right = left + width
    for _ in range(intervals - 1):
        if excess(left) >= 0 and excess(right) >= 0:
            break
        if generator.random() < 0.5:
            left -= right - left
        else:
            right += right - left
    return left, right


def _could_double_back(
    excess: Excess, old: float, interval: tuple[float, float], width: float, new: float
) -> bool:
    """Whether doubling from `new` could have found the same interval."""
    (left, right), parted = interval, False
    while right - left > 1.1 * width and left < (middle := (left + right) / 2) < right:
        parted = parted or (old < middle) != (new < middle)
        left, right = (left, middle) if new < middle else (middle, right)
        if parted and excess(left) >= 0 and excess(right) >= 0:
            return False
    return True


def _shrink(
    excess: Excess,
    old: float,
    interval: tuple[float, float],
    shrinkage: Shrinkage,
    reversible: Callable[[float], bool] | None,
    generator: np.random.Generator,
) -> float:
    """Draw from the interval, cutting it toward `old` at each miss, until a point is inside."""
    (left, right), (parts, threshold) = interval, shrinkage
    for _ in range(MOST_TRIALS):
        new = left + (right - left) * generator.random()
        if excess(new) < 0 and (reversible is None or reversible(new)):
            return new
        if parts > 0:
            left, right = (new, right) if new < old else (left, new)
        part = (right - left) / abs(parts)
        if not 0 < part < math.inf:
            break
        if abs(parts) > 1 and excess(new) > threshold:
            left += part * min((old - left) // part, abs(parts) - 1)
            right = left + part
    return old

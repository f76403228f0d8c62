"""What moves change and record, and the two things they share: step sizes and acceptance."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.mcmc.level import Level
from fbmpy.mcmc.target import Target

# A factor (negative: ignore the target's scales), the shape of its random spread (0: none;
# negative: that many decades), and whether the adaptive factor applies.
StepRule = tuple[float, float, bool]
Coordinates = tuple[int, int] | None  # first and last; None is all
Adaptation = tuple[float, float, float]  # the aim, the rate, and the energy change that alarms
ALARM_FACTOR = 0.9


@dataclass(slots=True)
class Statistics:
    proposals: int = 0
    rejections: int = 0
    nonfinite: int = 0
    slices: int = 0
    slice_evaluations: int = 0
    # Of the latest move:
    energy_change: float = 0.0
    move_offset: int = 0
    stepsize_factor: float = 1.0
    accepts_in_a_row: int = 0
    accepts_before_rejection: int = 0


@dataclass(slots=True, eq=False)
class State:
    """A chain during one iteration. Moves change `position` and `momentum` in place."""

    target: Target
    generator: np.random.Generator
    position: Floats
    momentum: Floats
    temperature: float = 1.0
    half_momentum: bool = True
    adaptive_factor: float = 1.0
    level: Level | None = None  # None draws each decision's uniform afresh, and keeps none
    temperature_index: int | None = None  # in an annealing schedule
    log_weight: float = 0.0
    statistics: Statistics = field(default_factory=Statistics)
    known_energy: float | None = None  # a move that changes the position sets or clears it
    known_scales: Floats | None = None

    def energy(self) -> float:
        if self.known_energy is None:
            self.known_energy = self.target.energy(self.position)
        return self.known_energy

    def scales(self) -> Floats:
        if self.known_scales is None:
            self.known_scales = self.target.step_scales()
        return self.known_scales

    def target_changed(self) -> None:
        self.known_energy = self.known_scales = None

    def stepsizes(self, rule: StepRule) -> Floats:
        """A new array of step sizes for one move."""
        factor, shape, adaptive = rule
        if shape > 0:
            factor /= math.sqrt(max(self.generator.gamma(shape / 2, 2 / shape), 1e-300))
        elif shape < 0:
            factor *= 10 ** (shape * (self.generator.random() - 0.5))
        if adaptive:
            factor *= self.adaptive_factor
        self.statistics.stepsize_factor = abs(factor)
        if factor > 0:
            return self.scales() * factor
        self.known_scales = None  # as in FBM, this ends the effect of multiply-stepsizes
        return np.full(len(self.position), -factor)

    def coordinates(self, among: Coordinates, one_at_random: bool) -> range:
        first, last = among or (0, len(self.position) - 1)
        if one_at_random:
            first = last = first + int(self.generator.random() * (last - first + 1))
        return range(first, last + 1)

    def draw_allowance(self) -> float:
        """The rise in energy that the next decision allows: exponential, of mean temperature."""
        uniform = self.level.advance(self.generator) if self.level else self.generator.random()
        return -self.temperature * math.log(uniform or 5e-324)

    def used_allowance(self, energy_change: float) -> None:
        """Keep a persistent level at the same height under the density after a move."""
        if self.level:
            self.level.rescale(energy_change / self.temperature)

    def decide(self, energy_change: float, allowance: float) -> bool:
        """Accept or reject a proposal, and record it. A non-finite energy is a rejection."""
        statistics = self.statistics
        statistics.proposals += 1
        if not math.isfinite(energy_change):
            statistics.nonfinite += 1
            energy_change = math.inf
        statistics.energy_change = energy_change
        if energy_change < allowance:
            self.used_allowance(energy_change)
            statistics.accepts_before_rejection = 0
            statistics.accepts_in_a_row += 1
            return True
        statistics.rejections += 1
        statistics.accepts_before_rejection = statistics.accepts_in_a_row
        statistics.accepts_in_a_row = 0
        return False


Move = Callable[[State], None]

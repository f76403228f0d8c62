"""The predictive distribution, noise included, as a mixture with a component for each network.

The networks are run once if their outputs can be held, and otherwise for each pass, so that memory
does not depend on their number. The CDF is inverted by Newton's method inside a shrinking bracket,
each step being a pass for the cases that are not yet solved. A likelihood may offer a quicker
method of its own, which is given all the networks for a few cases at a time.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fbmpy.arrays import Floats, Integers
from fbmpy.engines.alignment import round_up
from fbmpy.engines.mixture import WIDEST
from fbmpy.net.activations import softmax
from fbmpy.net.layout import Layout
from fbmpy.net.likelihoods import Given
from fbmpy.predict.average import WeightedMean
from fbmpy.predict.outputs import Evaluation, Networks, Predictor

LEVEL_TOLERANCE = 1e-4  # before a last Newton step, which roughly squares it
STEP_TOLERANCE = 1e-3  # of the first bracket; where the CDF is flat, a small gap proves little
MOST_PASSES = 200
HELD_VALUES = 1 << 23  # outputs held at once
POOLED_VALUES = 1 << 15  # networks times cases that a likelihood's own method is given


class Components(NamedTuple):
    given: Given
    log_weights: Floats

    def take(self, rows: Integers) -> "Components":
        given = replace(self.given, outputs=self.given.outputs.take(rows, axis=2))
        return Components(given, self.log_weights)


def held_cases(layout: Layout, networks: int) -> int:
    """How many cases' outputs a mixture can hold."""
    return max(1, HELD_VALUES // (networks * layout.net.sizes[-1] * layout.piece_count))


class Mixture:
    """On the network's scale. `networks` may be read several times."""

    def __init__(self, predictor: Predictor, networks: Iterable[Networks]) -> None:
        self.predictor, self._networks = predictor, networks
        self._likelihood, self._held = predictor.likelihood, list[Components]()

    def evaluations(self) -> Iterator[Evaluation]:
        """Run the networks, and keep their outputs if there is room."""
        held, room = [], HELD_VALUES * (not self._likelihood.classifies)
        for block in self.predictor.blocks(self._networks):
            yield block
            room -= len(block) * math.prod(self.predictor.shape)
            # Not the block itself, which has its networks' weights.
            held.append(Components(replace(block.given), block.networks.log_weights))
            if room < 0:
                held.clear()
        self._held = held

    def components(self) -> Iterable[Components]:
        return self._held or (
            Components(block.given, block.networks.log_weights) for block in self.evaluations()
        )

    def take(self, rows: Integers) -> "Mixture":
        """Of some cases, in order."""
        whole = self.predictor
        if len(rows) == len(whole.cases):
            return self
        cases = whole.cases.without_targets().take(rows)
        part = Mixture(Predictor(whole.layout, cases, whole.precision), self._networks)
        part._held = [each.take(rows) for each in self._held]
        return part

    def cdf_and_density(self, points: Floats) -> tuple[Floats, Floats]:
        """`points` are any number by targets by cases, and so are the results."""
        cdfs, densities = [WeightedMean() for _ in points], [WeightedMean() for _ in points]
        for given, log_weights in self.components():
            for at, cdf, density in zip(points, cdfs, densities, strict=True):
                own_cdf, own_density = self._likelihood.cdf_and_density(given, at)
                cdf.add(own_cdf, log_weights)
                density.add(own_density, log_weights)
        return np.array([each.value for each in cdfs]), np.array([each.value for each in densities])

    @np.errstate(all="ignore")
    def quantiles(self, levels: Sequence[float]) -> Floats:
        """Levels by cases by targets."""
        count = len(self.predictor.cases)
        if not self._likelihood.pools_quantiles or not count:
            return self._solve(levels)
        size = count
        if not self._held:
            size = held_cases(self.predictor.layout, sum(map(len, self._networks)))
        found = np.hstack([self.take(rows)._pool(levels) for rows in runs(count, size)])
        if len(left := np.flatnonzero(np.isnan(found).any(axis=0))):
            found[:, left] = self.take(left)._solve(levels)[:, :, 0]
        return found[:, :, None]

    def _pool(self, levels: Sequence[float]) -> Floats:
        """Levels by cases, by the likelihood's own method."""
        parts, found = [], []
        for given, logs in self.components():
            parts.append((given.outputs, given.noise, logs))
        outputs, noise, log_weights = map(np.concatenate, zip(*parts, strict=True))
        shares = softmax(log_weights[None])[0]
        for rows in runs(outputs.shape[2], round_up(POOLED_VALUES // len(outputs) + 1, WIDEST)):
            some = replace(given, outputs=outputs[:, :, rows[0] : rows[-1] + 1], noise=noise)
            found.append(some.pooled_quantiles(shares, np.array(levels)))
        return np.hstack(found)

    def _solve(self, levels: Sequence[float]) -> Floats:
        wanted, counts = np.array(levels)[:, None, None], self._likelihood.discrete
        low, points, high = self._brackets(levels)
        if counts:
            low, points = low - 1, np.floor(points)  # the answer lies above `low`
        resolution = 1 if counts else 1e-9 * np.minimum(high - low, 1)
        open_ = high - low > resolution
        points = np.where(open_, points, high)
        last_gaps, short_step = np.full(points.shape, np.inf), STEP_TOLERANCE * (high - low)
        for _ in range(MOST_PASSES):
            left = np.flatnonzero(open_.any(axis=(0, 1)))
            if not len(left):
                break
            gaps, density = np.zeros((2, *points.shape))
            cdf, density[..., left] = self.take(left).cdf_and_density(points[..., left])
            gaps[..., left] = cdf - wanted
            low, high = np.where(gaps < 0, points, low), np.where(gaps < 0, high, points)
            newton = points - gaps / density
            trusted = (low <= newton) & (newton <= high) & (np.abs(gaps) < last_gaps / 2)
            # Halving in asinh crosses many orders of magnitude as fast as a narrow bracket.
            middle = np.sinh((np.arcsinh(low) + np.arcsinh(high)) / 2)
            middle = np.maximum(np.floor(middle), low + 1) if counts else middle
            closed = ~(high - low > np.maximum(resolution, 1e-12 * np.abs(high)))
            steps = np.where(trusted, newton, np.where(closed, high, middle))
            settled = (np.abs(gaps) < LEVEL_TOLERANCE) & (np.abs(steps - points) < short_step)
            points, last_gaps = np.where(open_, steps, points), np.abs(gaps)
            open_ &= ~closed & ~(trusted & settled)
        return points.transpose(0, 2, 1)

    def _brackets(self, levels: Sequence[float]) -> tuple[Floats, Floats, Floats]:
        """The least, mean and greatest of the networks' own quantiles, which enclose its own."""
        low, mean, high = np.array(np.inf), WeightedMean(), np.array(-np.inf)
        for given, log_weights in self.components():
            by_level = [self._likelihood.quantiles(given, level) for level in levels]
            own = np.stack(by_level, axis=1, dtype=float)
            low, high = np.minimum(low, own.min(axis=0)), np.maximum(high, own.max(axis=0))
            mean.add(own, log_weights)
        return low, np.clip(mean.value, low, high), high


def runs(count: int, size: int) -> list[Integers]:
    return np.split(np.arange(count), range(size, count, size))

"""Quantiles of the predictive distribution, noise included, without sampling.

That distribution is a mixture with a component for each network. Its CDF is inverted by Newton's
method inside a shrinking bracket. Each step is a pass over the networks for the cases that are
not yet solved, so memory does not depend on the number of networks.
"""

import math
from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.net.layout import Layout
from fbmpy.net.losses import Loss, row_losses
from fbmpy.predict.average import WeightedMean
from fbmpy.predict.outputs import Evaluation, Networks, Predictor
from fbmpy.predict.survival import hazards_at, lifetimes_at

LEVEL_TOLERANCE = 1e-4  # before a last Newton step, which roughly squares it
STEP_TOLERANCE = 1e-3  # of the first bracket; where the CDF is flat, a small gap proves little
MOST_PASSES = 200


class NoiseTable:
    """The CDF of Gaussian or t noise of unit scale, interpolated evenly in asinh of the noise."""

    REACH, STEPS = 40.0, 1 << 16

    def __init__(self, alpha: float) -> None:
        self.step = 2 * self.REACH / self.STEPS
        self.knots = np.linspace(-self.REACH, self.REACH, self.STEPS + 1)
        middles = self.knots[:-1, None] + self.step / 2
        loss = Loss.GAUSSIAN if math.isinf(alpha) else Loss.STUDENT
        density = np.exp(-row_losses(loss, np.sinh(middles), 0 * middles, alpha=alpha))
        self.rises = density * np.cosh(middles[:, 0]) * self.step
        self.levels = np.concatenate([[0], self.rises.cumsum()]) + (1 - self.rises.sum()) / 2

    def quantile(self, level: float) -> float:
        return math.sinh(np.interp(level, self.levels, self.knots))

    def cdf_and_density(self, noise: Floats) -> tuple[Floats, Floats]:
        place = np.clip((np.arcsinh(noise) + self.REACH) / self.step, 0, self.STEPS - 1)
        knot = place.astype(np.intp)
        rise = self.rises.take(knot, mode="clip")
        cdf = self.levels.take(knot, mode="clip") + (place - knot) * rise
        return cdf, rise / (self.step * np.sqrt(1 + noise * noise))


noise_table = cache(NoiseTable)


def own_quantiles(block: Evaluation, level: float) -> Floats:
    """Each network's own quantile, networks by targets by cases."""
    model = block.layout.model
    if model is None:
        return block.outputs
    if model.kind == "real":
        noise = 0.0 if level == 0.5 else noise_table(block.layout.noise_alpha).quantile(level)
        return block.outputs + noise * block.noise[:, :, None]
    if model.kind == "survival":
        return lifetimes_at(model, block.outputs, -math.log1p(-level))
    assert model.kind == "count", "classes have no order"
    from scipy.special import pdtr, pdtrik

    counts = np.ceil(pdtrik(level, block.means))
    counts -= (counts > 0) & (pdtr(counts - 1, block.means) >= level)  # undo rounding at a step
    return np.where(np.isnan(counts), np.round(block.means), counts)


def _cdf_and_density(block: Evaluation, points: Floats) -> tuple[Floats, Floats]:
    """Of each network at `points`, targets by cases. Step functions have a density of zero."""
    model = block.layout.model
    if model is None:
        return (block.outputs <= points).astype(float), np.zeros(block.outputs.shape)
    if model.kind == "real":
        scales = block.noise[:, :, None]
        table = noise_table(block.layout.noise_alpha)
        cdf, density = table.cdf_and_density((points - block.outputs) / scales)
        return cdf, density / scales
    if model.kind == "survival":
        cumulative, hazard = hazards_at(model, block.outputs, points)
        surviving = np.exp(-cumulative)
        return 1 - surviving, hazard * surviving
    from scipy.special import pdtr

    return pdtr(points, block.means), np.zeros(block.means.shape)


def quantiles(
    layout: Layout,
    inputs: Floats,
    networks: Iterable[Networks],
    levels: Sequence[float],
    precision: str | None = None,
) -> Floats:
    """Levels by cases by targets, on the network's scale. `networks` is read several times."""
    wanted = np.array(levels)[:, None, None]
    counts = layout.kind == "count"
    with np.errstate(all="ignore"):
        low, points, high = _brackets(Predictor(layout, inputs, None, precision), networks, levels)
        if counts:
            low, points = low - 1, np.floor(points)  # the answer lies above `low`
        resolution = 1 if counts else 1e-9 * np.minimum(high - low, 1)
        open_ = high - low > resolution
        points = np.where(open_, points, high)
        last_gaps, short_step = np.full(points.shape, np.inf), STEP_TOLERANCE * (high - low)
        for _ in range(MOST_PASSES):
            cases = np.flatnonzero(open_.any(axis=(0, 1)))
            if not len(cases):
                break
            gaps, density = np.zeros((2, *points.shape))
            predictor = Predictor(layout, inputs[cases], None, precision)
            cdf, density[..., cases] = mixture_cdf(predictor, networks, points[..., cases])
            gaps[..., cases] = cdf - wanted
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


def _brackets(
    predictor: Predictor, networks: Iterable[Networks], levels: Sequence[float]
) -> tuple[Floats, Floats, Floats]:
    """The least, mean and greatest of the networks' own quantiles, which enclose the mixture's."""
    low, mean, high = np.array(np.inf), WeightedMean(), np.array(-np.inf)
    for block in predictor.blocks(networks):
        own = np.stack([own_quantiles(block, level) for level in levels], axis=1, dtype=float)
        low, high = np.minimum(low, own.min(axis=0)), np.maximum(high, own.max(axis=0))
        mean.add(own, block.networks.log_weights)
    return low, np.clip(mean.value, low, high), high


def mixture_cdf(
    predictor: Predictor, networks: Iterable[Networks], points: Floats
) -> tuple[Floats, Floats]:
    """The predictive CDF and density at `points`, which are any number by targets by cases."""
    sums = [(WeightedMean(), WeightedMean()) for _ in points]
    for block in predictor.blocks(networks):
        for level_points, level_sums in zip(points, sums, strict=True):
            for mean, values in zip(level_sums, _cdf_and_density(block, level_points), strict=True):
                mean.add(values, block.networks.log_weights)
    return np.array([cdf.value for cdf, _ in sums]), np.array([pdf.value for _, pdf in sums])

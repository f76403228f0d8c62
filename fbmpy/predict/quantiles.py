"""Quantiles of the predictive distribution, noise included, without sampling.

That distribution is a mixture with a component for each network. Its CDF is inverted by Newton's
method inside a shrinking bracket. Each step is a pass over the networks for the cases that are
not yet solved, so memory does not depend on the number of networks. A likelihood may offer a
quicker method of its own, which is given all the networks for a few cases at a time.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from fbmpy.arrays import Floats, Integers
from fbmpy.cases import Cases
from fbmpy.net.activations import softmax
from fbmpy.net.layout import Layout
from fbmpy.net.likelihoods import Given
from fbmpy.predict.average import WeightedMean
from fbmpy.predict.outputs import Networks, Predictor

LEVEL_TOLERANCE = 1e-4  # before a last Newton step, which roughly squares it
STEP_TOLERANCE = 1e-3  # of the first bracket; where the CDF is flat, a small gap proves little
MOST_PASSES = 200
HELD_VALUES = 1 << 23  # outputs held at once for a likelihood's own method
POOLED_VALUES = 1 << 15  # networks times cases that it is given at once, to stay in cache


class Mixture(NamedTuple):
    """The predictive distribution at some points, in their shape."""

    cdf: Floats
    density: Floats


def quantiles(
    layout: Layout,
    cases: Cases,
    networks: Iterable[Networks],
    levels: Sequence[float],
    precision: str | None = None,
) -> Floats:
    """Levels by cases by targets, on the network's scale. `networks` is read several times."""
    cases = cases.without_targets()
    if layout.likelihood.pooled_quantiles is None or not len(cases):
        return _solve(layout, cases, networks, levels, precision)
    count = sum(map(len, networks))
    size = max(1, HELD_VALUES // (count * layout.net.sizes[-1]))
    parts = (cases.take(rows) for rows in _runs(len(cases), size))
    found = np.hstack(
        [_pool(Predictor(layout, part, precision), networks, levels) for part in parts]
    )
    if len(left := np.flatnonzero(np.isnan(found).any(axis=0))):
        found[:, left] = _solve(layout, cases.take(left), networks, levels, precision)[:, :, 0]
    return found[:, :, None]


def _runs(count: int, size: int) -> list[Integers]:
    return np.split(np.arange(count), range(size, count, size))


@np.errstate(all="ignore")
def _pool(predictor: Predictor, networks: Iterable[Networks], levels: Sequence[float]) -> Floats:
    """Levels by cases, by the likelihood's own method."""
    likelihood = predictor.likelihood
    assert likelihood.pooled_quantiles is not None
    # Not the blocks themselves, which would keep every network's weights in memory.
    kept = [(b.outputs, b.noise, b.networks.log_weights) for b in predictor.blocks(networks)]
    outputs, noise, log_weights = map(np.concatenate, zip(*kept, strict=True))
    shares, found = softmax(log_weights[None])[0], []
    for rows in _runs(outputs.shape[2], max(1, POOLED_VALUES // len(outputs))):
        given = Given(likelihood, outputs.take(rows, axis=2), noise)
        found.append(likelihood.pooled_quantiles(given, shares, np.array(levels)))
    return np.hstack(found)


def _solve(
    layout: Layout,
    cases: Cases,
    networks: Iterable[Networks],
    levels: Sequence[float],
    precision: str | None,
) -> Floats:
    wanted = np.array(levels)[:, None, None]
    counts = layout.likelihood.discrete
    with np.errstate(all="ignore"):
        low, points, high = _brackets(Predictor(layout, cases, precision), networks, levels)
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
            predictor = Predictor(layout, cases.take(left), precision)
            cdf, density[..., left] = mixture_cdf(predictor, networks, points[..., left])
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


def _brackets(
    predictor: Predictor, networks: Iterable[Networks], levels: Sequence[float]
) -> tuple[Floats, Floats, Floats]:
    """The least, mean and greatest of the networks' own quantiles, which enclose the mixture's."""
    low, mean, high = np.array(np.inf), WeightedMean(), np.array(-np.inf)
    for block in predictor.blocks(networks):
        by_level = [block.likelihood.quantiles(block.given, level) for level in levels]
        own = np.stack(by_level, axis=1, dtype=float)
        low, high = np.minimum(low, own.min(axis=0)), np.maximum(high, own.max(axis=0))
        mean.add(own, block.networks.log_weights)
    return low, np.clip(mean.value, low, high), high


def mixture_cdf(predictor: Predictor, networks: Iterable[Networks], points: Floats) -> Mixture:
    """`points` are any number by targets by cases."""
    cdfs, densities = [WeightedMean() for _ in points], [WeightedMean() for _ in points]
    for block in predictor.blocks(networks):
        for at, cdf, density in zip(points, cdfs, densities, strict=True):
            own_cdf, own_density = block.likelihood.cdf_and_density(block.given, at)
            cdf.add(own_cdf, block.networks.log_weights)
            density.add(own_density, block.networks.log_weights)
    return Mixture(
        np.array([each.value for each in cdfs]), np.array([each.value for each in densities])
    )

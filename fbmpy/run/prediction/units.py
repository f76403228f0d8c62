"""Carrying means, quantiles and densities from the network's scale to the targets' own units."""

from collections.abc import Iterable, Sequence

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.data import transforms
from fbmpy.errors import UserError
from fbmpy.net.layout import Layout
from fbmpy.predict.outputs import Evaluation, Networks, Predictor
from fbmpy.predict.quantiles import quantiles
from fbmpy.spec.data import DataSpec
from fbmpy.spec.transform import IDENTITY, Transform


def output_scale(layout: Layout, spec: DataSpec) -> Sequence[Transform]:
    """The transformation of each column of a prediction. Probabilities have none."""
    return (IDENTITY,) * layout.columns if layout.likelihood.classifies else spec.target_transforms


def log_jacobians(predictor: Predictor, scale: Sequence[Transform]) -> Floats:
    """What to add to each case's log probability so that it is in the targets' own units."""
    assert predictor.targets is not None
    density = predictor.likelihood.has_density(predictor.targets)
    return (transforms.log_jacobian(scale, predictor.targets) * density).sum(axis=1)


def raw_quantiles(
    predictor: Predictor,
    networks: Iterable[Networks],
    levels: Sequence[float],
    scale: Sequence[Transform],
) -> Floats:
    """Levels by cases by targets."""
    layout, cases = predictor.layout, predictor.cases
    if not len(levels):
        return np.empty((0, len(cases), len(scale)))
    if layout.likelihood.classifies:
        raise UserError("classes have no order, and so no quantiles")
    if outside := [level for level in levels if not 0 < level < 1]:
        raise UserError(f"a quantile's level must lie between 0 and 1, not {outside[0]:g}")
    found = quantiles(layout, cases, networks, levels, predictor.precision)
    if any(reversing := [transform.scale < 0 for transform in scale]):
        opposite = [1 - level for level in levels]
        mirrored = quantiles(layout, cases, networks, opposite, predictor.precision)
        found = np.where(reversing, mirrored, found)
    return transforms.invert(scale, found)


def network_means(block: Evaluation, scale: Sequence[Transform]) -> Floats:
    """Each network's expected targets or class probabilities: networks by cases by columns.

    If s (log y + shift) is Gaussian with mean μ and variance σ², then y is log-normal, and its mean
    is the inverse transformation of μ + σ² / 2s. Under other noise it has no mean.
    """
    means = block.means.transpose(0, 2, 1)
    logged = np.array([transform.log for transform in scale])
    if logged.any() and not block.likelihood.gaussian:
        means = np.where(logged, np.nan, means)
    elif logged.any() and block.noise.size:
        lift = logged / (2 * np.array([transform.scale for transform in scale]))
        means = means + lift * block.noise[:, None, :] ** 2
    return transforms.invert(scale, means)

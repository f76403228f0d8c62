"""Random targets from each network's own distribution."""

import math
from typing import Any

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.net.layout import Layout
from fbmpy.predict.outputs import expected_targets
from fbmpy.predict.survival import lifetimes_at

LARGEST_POISSON_MEAN = 1e18  # NumPy's limit; beyond it a draw is its mean, to rounding


def draw_targets(
    layout: Layout,
    outputs: Floats,
    noise: Floats,
    generator: np.random.Generator,
    logistic_outputs: Any = False,
) -> Floats:
    """Networks by targets by cases, from the arrays of an `Evaluation`. A class is one target."""
    model, alpha = layout.model, layout.noise_alpha
    means = expected_targets(layout, outputs, logistic_outputs)
    assert model is not None
    if model.kind == "real":
        gaussian, shape = math.isinf(alpha), means.shape
        errors = generator.normal(size=shape) if gaussian else generator.standard_t(alpha, shape)
        return means + noise[:, :, None] * errors
    if model.kind == "binary":
        return (generator.random(means.shape) < means).astype(float)
    if model.kind == "count":
        usual = means < LARGEST_POISSON_MEAN
        return np.where(usual, generator.poisson(np.where(usual, means, 0)), means)
    one_target = len(means), 1, means.shape[2]
    if model.kind == "class":
        passed = means[:, :-1].cumsum(axis=1) <= generator.random(one_target)
        return passed.sum(axis=1, keepdims=True, dtype=float)
    return lifetimes_at(model, outputs, generator.exponential(size=one_target))

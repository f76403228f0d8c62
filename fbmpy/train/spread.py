"""Sigmas that suit a trained network, so that a Markov chain can continue from it.

Each free sigma is the root mean square of the values under it, with its prior counting as alpha
more values. So none is ever zero, and a fixed or tied level keeps its width or its parent's value.
"""

import numpy as np

from fbmpy.arrays import Floats, Integers
from fbmpy.net.layout import NONE, Layout

HEAVY_TAIL_PASSES = 20  # of the EM algorithm for the scale of a t distribution


def spread_sigmas(layout: Layout, weights: Floats, residuals: Floats | None = None) -> Floats:
    """All the sigmas, from the weights and a real model's residuals.

    `residuals` is cases by outputs, NaN where a target is missing. Without it the noise sigmas
    are their prior's width.
    """
    values, owners, alphas = weights, layout.weight_sigma, layout.weight_alpha
    if residuals is not None and layout.has_noise:
        case, output = np.nonzero(~np.isnan(residuals))
        values = np.concatenate([values, residuals[case, output]])
        owners = np.concatenate([owners, layout.output_noise.start + output])
        alphas = np.concatenate([alphas, np.full(len(case), layout.noise_alpha)])

    squares = values**2
    sigmas = _pooled(layout, owners, squares)
    heavy = np.isfinite(alphas)
    for _ in range(HEAVY_TAIL_PASSES if heavy.any() else 0):
        alpha, square = alphas[heavy], values[heavy] ** 2
        squares[heavy] = square * (alpha + 1) / (alpha + square / sigmas[owners[heavy]] ** 2)
        sigmas = _pooled(layout, owners, squares)

    adjusted = np.flatnonzero(layout.weight_adjustment != NONE)
    if len(adjusted):
        adjustments = layout.weight_adjustment[adjusted]
        relative = squares[adjusted] / sigmas[owners[adjusted]] ** 2
        sigmas[adjustments] = _pooled(layout, adjustments, relative)[adjustments]
    return sigmas


def _pooled(layout: Layout, owners: Integers, squares: Floats) -> Floats:
    """Every sigma, given squared values and the sigma that owns each."""
    size, parent = layout.sigma_count, layout.sigma_parent
    child = parent != NONE
    counts = np.bincount(owners, minlength=size).astype(float)
    sums = np.bincount(owners, squares, size).astype(float)
    counts += np.bincount(parent[child], counts[child], size)
    sums += np.bincount(parent[child], sums[child], size)

    def shrunk_to(centres: Floats) -> Floats:
        share = counts / (counts + layout.sigma_alpha)  # zero where alpha is infinite
        estimate = np.sqrt((1 - share) * centres**2 + share * sums / np.maximum(counts, 1))
        return np.where(share > 0, estimate, centres)

    roots = shrunk_to(layout.sigma_width)
    return shrunk_to(np.where(child, roots[parent], layout.sigma_width))

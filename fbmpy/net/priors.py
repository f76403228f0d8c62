"""The prior of the weights given the sigmas, over an array namespace `xp`, and draws from it."""

from typing import Any

import numpy as np

from fbmpy.arrays import AnyArray, Floats, Integers
from fbmpy.net.layout import NONE, Layout
from fbmpy.net.student import student_normaliser


def for_weights(layout: Layout, by_sigma: AnyArray, index: Integers, xp: Any = np) -> AnyArray:
    """`by_sigma[index]`, where the index is `weight_sigma` or `weight_adjustment`."""
    if xp is np:
        return by_sigma.take(index, -1)
    # Differentiated, a lookup would have all a GPU's threads queue to add to a few numbers. Within
    # a group the index varies by source or by unit, so most of it can be a broadcast instead.
    parts = []
    for group in layout.groups:
        block = index[group.weights].reshape(-1, group.units if group.configured is None else 1)
        edge = block[:1] if (block == block[:1]).all() else block[:, :1]
        parts.append(xp.broadcast_to(by_sigma[edge], block.shape).ravel())
    return xp.concatenate(parts)


def weight_scales(layout: Layout, sigmas: AnyArray, xp: Any = np) -> AnyArray:
    """The scale of each weight's prior: its sigma times its adjustment."""
    padded = xp.concatenate([sigmas, xp.ones_like(sigmas[..., :1])], axis=-1)
    adjustments = for_weights(layout, padded, layout.weight_adjustment, xp)
    return for_weights(layout, sigmas, layout.weight_sigma, xp) * adjustments  # NONE finds the 1


def prior_energy(layout: Layout, weights: AnyArray, sigmas: AnyArray, xp: Any = np) -> AnyArray:
    """Minus the log prior of the weights, less the terms that do not depend on them.

    Pinned weights have no density. As in FBM, they count as they would without their `!`.
    """
    return standard_energies(layout, weights / weight_scales(layout, sigmas, xp), xp).sum()


def standard_energies(layout: Layout, standard: AnyArray, xp: Any = np) -> AnyArray:
    """Each weight's term in `prior_energy`, given its size over its prior's scale."""
    squares = standard**2
    gaussian = np.isinf(layout.weight_alpha)
    alpha = np.where(gaussian, 1, layout.weight_alpha)
    return xp.where(gaussian, squares, (alpha + 1) * xp.log1p(squares / alpha)) / 2


def log_prior(layout: Layout, weights: Floats, sigmas: Floats) -> float:
    """The normalised log prior of the weights."""
    alphas, counts = np.unique(layout.weight_alpha, return_counts=True)
    constant = sum(n * student_normaliser(alpha) for alpha, n in zip(alphas, counts, strict=True))
    log_scales = np.log(weight_scales(layout, sigmas)).sum()
    return float(-prior_energy(layout, weights, sigmas) - log_scales - constant)


def fixed_sigmas(
    layout: Layout, value: float | None = None, out_value: float | None = None
) -> Floats:
    """Sigmas at their priors' widths, or at `value` wherever a prior lets them vary.

    `out_value` replaces `value` in the groups of the output layer. Adjustments and the noise are
    always at their widths.
    """
    sigmas = layout.sigma_width.copy()
    varies = np.isfinite(layout.sigma_alpha)
    varies |= (layout.sigma_parent != NONE) & varies[layout.sigma_parent]
    for group in layout.groups:
        to_outputs = group.spec.layer == layout.net.output_layer
        wanted = out_value if to_outputs and out_value is not None else value
        if wanted is not None and group.spec.kind != "adjustments":
            sigmas[group.sigmas][varies[group.sigmas]] = wanted
    return sigmas


def draw_sigmas(layout: Layout, generator: np.random.Generator, *networks: int) -> Floats:
    """For one network, or in rows for a number of them."""
    relative = _draw_relative_sigmas(layout.sigma_alpha, generator, networks)
    from_parent = np.where(layout.sigma_parent == NONE, 1, relative[..., layout.sigma_parent])
    return layout.sigma_width * from_parent * relative


def draw_weights(layout: Layout, sigmas: Floats, generator: np.random.Generator) -> Floats:
    """For one network's sigmas, or for each row of them."""
    relative = _draw_relative_sigmas(layout.weight_alpha, generator, sigmas.shape[:-1])
    scales = weight_scales(layout, sigmas) * relative
    normals = generator.standard_normal(scales.shape)
    return scales * np.where(layout.is_pinned, pinned_signs(layout, normals), normals)


def pinned_signs(layout: Layout, values: AnyArray, xp: Any = np) -> AnyArray:
    """The sign that each `!` prior asks for; where either will do, the value's own."""
    return xp.where(layout.pin_sign != 0, layout.pin_sign, xp.where(values < 0, -1.0, 1.0))


def with_pinned(layout: Layout, weights: Floats, generator: np.random.Generator) -> Floats:
    """Starting weights, with the pinned ones drawn from their priors at the widths."""
    if not layout.is_pinned.any():
        return weights
    return np.where(layout.is_pinned, draw_weights(layout, layout.sigma_width, generator), weights)


def _draw_relative_sigmas(
    alphas: Floats, generator: np.random.Generator, rows: tuple[int, ...]
) -> Floats:
    """Sigmas whose precisions are Gamma with mean 1; exactly 1 where alpha is infinite."""
    free = np.isfinite(alphas)
    precisions, shape = np.ones((*rows, len(alphas))), (*rows, free.sum())
    precisions[..., free] = generator.gamma(alphas[free] / 2, 2 / alphas[free], shape)
    return np.maximum(precisions, 1e-100) ** -0.5  # a tiny alpha can underflow to zero

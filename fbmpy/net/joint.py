"""Coordinates in which the weights and their sigmas move together, over an array namespace `xp`.

A position is z, one for each weight, followed by the log of each sigma that is free to vary
(noise aside). A weight is z σ / sqrt(1 + c σ²), where c, one for each sigma, stands for the
likelihood's curvature along its weights. That factor is the weight's conditional spread, so z
keeps a scale near one whatever σ does: non-centred where the prior rules, and centred where the
data pin the weights down. Any c ≥ 0 gives the same posterior.

A pinned weight is ± σ a, with a its adjustment. Its z then only carries the sign, from so far out
that no trajectory changes it, and the energy is flat along it. If the prior has an alpha α for
each weight, the weight is ± |z| σ a, where 1 / z² is Gamma with shape α / 2 and mean 1.
"""

from typing import Any

import numpy as np

from fbmpy.arrays import AnyArray, Floats, Integers
from fbmpy.net.layout import NONE, Layout
from fbmpy.net.priors import for_weights, pinned_signs, standard_energies, weight_scales

FAR_OUT = 1e6


class JointCoordinates:
    def __init__(self, layout: Layout) -> None:
        self.layout, self._has_pins = layout, bool(layout.is_pinned.any())
        is_free = np.isfinite(layout.sigma_alpha)
        is_free[layout.noise_sigmas] = False
        self.free: Integers = np.flatnonzero(is_free)
        self.size = layout.weight_count + len(self.free)
        # The coordinate that holds each sigma's log: its own, its parent's if tied, or NONE.
        own = np.where(is_free, layout.weight_count + np.cumsum(is_free) - 1, NONE)
        of_parent = np.append(own, NONE)[layout.sigma_parent]
        self.coordinate: Integers = np.where(is_free, own, of_parent)

    def position(self, weights: Floats, sigmas: Floats, curvatures: Floats) -> Floats:
        layout, z = self.layout, weights / self._spreads(sigmas, curvatures, np)
        if self._has_pins:
            sizes = np.abs(weights / weight_scales(layout, sigmas))
            sizes[np.isinf(layout.weight_alpha)] = FAR_OUT
            z = np.where(layout.is_pinned, pinned_signs(layout, weights) * sizes, z)
        return np.concatenate([z, np.log(sigmas[self.free])])

    def state(
        self, position: AnyArray, fixed_sigmas: AnyArray, curvatures: AnyArray, xp: Any = np
    ) -> tuple[AnyArray, AnyArray]:
        """The weights and sigmas at a position. Sigmas that it lacks come from `fixed_sigmas`."""
        moving = self.coordinate != NONE
        sigmas = xp.where(moving, xp.exp(position[self.coordinate] * moving), fixed_sigmas)
        layout, z = self.layout, position[: self.layout.weight_count]
        weights = z * self._spreads(sigmas, curvatures, xp)
        if self._has_pins:
            sizes = xp.where(np.isinf(layout.weight_alpha), 1, abs(z))
            pinned = pinned_signs(layout, z, xp) * sizes * weight_scales(layout, sigmas, xp)
            weights = xp.where(layout.is_pinned, pinned, weights)
        return weights, sigmas

    def prior_energy(
        self, position: AnyArray, fixed_sigmas: AnyArray, curvatures: AnyArray, xp: Any = np
    ) -> AnyArray:
        """Minus the log prior density of a position, up to a constant."""
        layout = self.layout
        weights, sigmas = self.state(position, fixed_sigmas, curvatures, xp)
        standard = weights / weight_scales(layout, sigmas, xp)
        energies, loose = standard_energies(layout, standard, xp), ~layout.is_pinned
        if self._has_pins:
            has_own = layout.is_pinned & np.isfinite(layout.weight_alpha)
            alpha = np.where(has_own, layout.weight_alpha, 0)
            squares = xp.where(has_own, standard**2, 1)
            energies = xp.where(loose, energies, (alpha + 1) * xp.log(squares) / 2)
            energies += alpha / squares / 2
        adjusted = layout.weight_adjustment[loose & (layout.weight_adjustment != NONE)]
        log_adjustments = np.bincount(adjusted, minlength=len(sigmas)) * xp.log(sigmas)
        members = np.bincount(layout.weight_sigma[loose], minlength=len(sigmas))
        shrinkage = members * xp.log1p(curvatures * sigmas**2) / 2
        parents = layout.sigma_parent[self.free]
        means = xp.where(parents == NONE, layout.sigma_width[self.free], sigmas[parents])
        ratios = sigmas[self.free] / means
        hyperprior = layout.sigma_alpha[self.free] * (xp.log(ratios) + 0.5 / ratios**2)
        normalisers = shrinkage.sum() + log_adjustments.sum()
        return energies.sum() + normalisers + hyperprior.sum()

    def _spreads(self, sigmas: AnyArray, curvatures: AnyArray, xp: Any) -> AnyArray:
        spreads = sigmas / xp.sqrt(1 + curvatures * sigmas**2)
        return for_weights(self.layout, spreads, self.layout.weight_sigma, xp)

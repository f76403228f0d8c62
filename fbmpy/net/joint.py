"""Coordinates in which the weights and their sigmas move together, over an array namespace `xp`.

A position is z, one for each weight, followed by the log of each sigma that is free to vary
(noise aside). A weight is z σ / sqrt(1 + c σ²), where c, one for each sigma, stands for the
likelihood's curvature along its weights. That factor is the weight's conditional spread, so z
keeps a scale near one whatever σ does: non-centred where the prior rules, and centred where the
data pin the weights down. Any c ≥ 0 gives the same posterior.
"""

from typing import Any

import numpy as np

from fbmpy.arrays import AnyArray, Floats, Integers
from fbmpy.net.layout import NONE, Layout
from fbmpy.net.priors import for_weights, prior_energy


class JointCoordinates:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        is_free = np.isfinite(layout.sigma_alpha)
        is_free[layout.noise_sigmas] = False
        self.free: Integers = np.flatnonzero(is_free)
        self.size = layout.weight_count + len(self.free)
        # The coordinate that holds each sigma's log: its own, its parent's if tied, or NONE.
        own = np.where(is_free, layout.weight_count + np.cumsum(is_free) - 1, NONE)
        self.parent_coordinate: Integers = np.append(own, NONE)[layout.sigma_parent]
        self.coordinate: Integers = np.where(is_free, own, self.parent_coordinate)

    def position(self, weights: Floats, sigmas: Floats, curvatures: Floats) -> Floats:
        z = weights / self._spreads(sigmas, curvatures, np)
        return np.concatenate([z, np.log(sigmas[self.free])])

    def state(
        self, position: AnyArray, fixed_sigmas: AnyArray, curvatures: AnyArray, xp: Any = np
    ) -> tuple[AnyArray, AnyArray]:
        """The weights and sigmas at a position. Sigmas that it lacks come from `fixed_sigmas`."""
        moving = self.coordinate != NONE
        sigmas = xp.where(moving, xp.exp(position[self.coordinate] * moving), fixed_sigmas)
        z = position[: self.layout.weight_count]
        return z * self._spreads(sigmas, curvatures, xp), sigmas

    def prior_energy(
        self, position: AnyArray, fixed_sigmas: AnyArray, curvatures: AnyArray, xp: Any = np
    ) -> AnyArray:
        """Minus the log prior density of a position, up to a constant."""
        layout = self.layout
        weights, sigmas = self.state(position, fixed_sigmas, curvatures, xp)
        adjusted = layout.weight_adjustment[layout.weight_adjustment != NONE]
        log_adjustments = np.bincount(adjusted, minlength=len(sigmas)) * xp.log(sigmas)
        members = np.bincount(layout.weight_sigma, minlength=len(sigmas))
        shrinkage = members * xp.log1p(curvatures * sigmas**2) / 2
        parents = layout.sigma_parent[self.free]
        means = xp.where(parents == NONE, layout.sigma_width[self.free], sigmas[parents])
        ratios = sigmas[self.free] / means
        hyperprior = layout.sigma_alpha[self.free] * (xp.log(ratios) + 0.5 / ratios**2)
        normalisers = shrinkage.sum() + log_adjustments.sum()
        return prior_energy(layout, weights, sigmas, xp) + normalisers + hyperprior.sum()

    def _spreads(self, sigmas: AnyArray, curvatures: AnyArray, xp: Any) -> AnyArray:
        spreads = sigmas / xp.sqrt(1 + curvatures * sigmas**2)
        return for_weights(self.layout, spreads, self.layout.weight_sigma, xp)

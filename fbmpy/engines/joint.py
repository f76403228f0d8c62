"""The posterior of weights and sigmas together: the target of the self-tuning sampler."""

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.engines.cpu import Engine
from fbmpy.engines.dynamics import CompiledTarget
from fbmpy.engines.native.loader import load_kernels
from fbmpy.engines.posterior import describe_posterior
from fbmpy.engines.structs.joint import Joint
from fbmpy.net.joint import JointCoordinates


class JointPosterior(CompiledTarget):
    """The noise in `sigmas` and the coordinates' `curvatures` stay fixed; set both in place."""

    def __init__(self, engine: Engine) -> None:
        layout = engine.layout
        self.engine = engine
        self.coordinates = JointCoordinates(layout)
        self.sigmas: Floats = layout.sigma_width.copy()
        self.curvatures: Floats = np.zeros(layout.sigma_count)
        is_pinned, pin_signs = np.zeros(layout.sigma_count, np.int64), np.zeros(layout.sigma_count)
        is_pinned[layout.weight_sigma] = layout.is_pinned
        pin_signs[layout.weight_sigma] = layout.pin_sign
        self._sigmas, self._weights = (
            np.zeros(layout.noise_sigmas.start),
            np.zeros(layout.weight_count),
        )
        self._joint_kernels = load_kernels("joint")
        joint = Joint(
            posterior=describe_posterior(engine, self.sigmas),
            size=self.coordinates.size,
            sigma_count=layout.noise_sigmas.start,
            curvatures=self.curvatures,
            coordinate=self.coordinates.coordinate,
            parent=layout.sigma_parent,
            alphas=np.nan_to_num(layout.sigma_alpha, posinf=0),
            widths=layout.sigma_width,
            first_weight=np.searchsorted(layout.weight_sigma, np.arange(layout.sigma_count + 1)),
            is_pinned=is_pinned,
            pin_signs=pin_signs,
            sigmas=self._sigmas,
            spreads=np.zeros(layout.sigma_count),
            weights=self._weights,
        )
        super().__init__(self._joint_kernels, "joint_potential", joint, joint.size)

    def position(self, weights: Floats) -> Floats:
        """Of these weights, with its `sigmas`."""
        self._weights[:] = weights
        self._joint_kernels.joint_position(self.context.address, self._point[0])
        return self._position.copy()

    def state(self, position: Floats) -> tuple[Floats, Floats]:
        """The weights and sigmas there."""
        self._position[:], sigmas = position, self.sigmas.copy()
        self._joint_kernels.joint_state(self.context.address, self._point[0])
        sigmas[: len(self._sigmas)] = self._sigmas
        return self._weights.copy(), sigmas

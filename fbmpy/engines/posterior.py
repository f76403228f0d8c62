"""The posterior of the weights given the sigmas: the target of FBM's operations."""

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.engines.cpu import Engine
from fbmpy.engines.dynamics import CompiledTarget
from fbmpy.engines.native.loader import load_kernels
from fbmpy.engines.structs.posterior import WeightPosterior


def describe_posterior(engine: Engine, sigmas: Floats) -> WeightPosterior:
    """The kernel's struct. It points into `sigmas`, so it follows their changes."""
    layout = engine.layout
    return WeightPosterior(
        network=engine.network,
        evaluate=engine.kernels.address_of("evaluate"),
        beta=1.0,
        sigmas=sigmas,
        first_noise=layout.output_noise.start,
        noise_count=layout.output_noise.stop - layout.output_noise.start,
        weight_sigma=layout.weight_sigma,
        weight_adjustment=layout.weight_adjustment,
        inverse_alphas=1 / layout.weight_alpha,
        heavy_tailed=bool(np.isfinite(layout.weight_alpha).any()),
        precisions=np.zeros(layout.weight_count),
    )


class Posterior(CompiledTarget):
    """Its energy is beta times the loss, plus the prior's. Change `sigmas` in place."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.sigmas: Floats = engine.layout.sigma_width.copy()
        self._posterior = describe_posterior(engine, self.sigmas)
        kernels = load_kernels("posterior")
        super().__init__(kernels, "weight_potential", self._posterior, engine.layout.weight_count)

    @property
    def beta(self) -> float:
        return self._posterior.beta

    @beta.setter
    def beta(self, value: float) -> None:
        self._posterior.beta = value

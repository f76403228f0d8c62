"""Gradient descent on a posterior's energy, any number of iterations in one compiled call."""

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.engines.cpu import Engine
from fbmpy.engines.native.loader import load_kernels
from fbmpy.engines.native.structs import address
from fbmpy.engines.online import OnlineDescent
from fbmpy.engines.posterior import describe_posterior
from fbmpy.engines.structs.descent import Descending, WeightMatrix
from fbmpy.net.layout import Group


class DescentSteps:
    """By batch on the engine's rows; or, given `online`, by its passes, ignoring those rows."""

    def __init__(
        self,
        engine: Engine,
        sigmas: Floats,
        rates: Floats,
        differential: list[Group],
        online: OnlineDescent | None,
    ) -> None:
        self._kernels, self._online = load_kernels("descent"), online
        posterior = describe_posterior(engine, np.array(sigmas))
        matrices = [
            WeightMatrix.row(first=group.weights.start, stop=group.weights.stop, units=group.units)
            for group in differential
        ]
        self._plan = Descending(
            posterior=posterior,
            potential=load_kernels("posterior").address_of("weight_potential"),
            weight_count=len(rates),
            full_rates=rates,
            rates=rates.copy(),
            differential=np.array(matrices, dtype=np.int64),
            differential_count=len(matrices),
            shift=np.zeros(len(rates)),
        )
        if online:
            posterior.beta = 0.0
            self._plan.assign(
                run_pass=online.kernel_address,
                pass_plan=online.plan.address,
                case_count=online.plan.case_count,
            )

    def advance(self, count: int, weights: Floats, gradient: Floats) -> None:
        """See the kernel. Both arrays are contiguous float64, and are changed in place."""
        self._kernels.iterate(self._plan.address, count, address(weights), address(gradient))

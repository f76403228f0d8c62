"""ALECO-2 steps down an engine's loss, any number of them in one compiled call."""

import numpy as np

from fbmpy.engines.cpu import Engine
from fbmpy.engines.native.loader import load_kernels
from fbmpy.engines.structs.aleco import Stepping


class AlecoSteps:
    """Set `weights` and the previous `step` in place; `advance` changes both."""

    def __init__(self, engine: Engine, length: float, xi: float) -> None:
        self.engine = engine
        self.weights, self.step, gradient = np.zeros((3, engine.layout.weight_count))
        self._kernels = load_kernels("aleco")
        pinned = np.flatnonzero(engine.layout.is_pinned)
        self._plan = Stepping(
            network=engine.network.address,
            evaluate=engine.kernels.address_of("evaluate"),
            size=len(gradient),
            length=length,
            xi=xi,
            pinned=pinned,
            pinned_count=len(pinned),
            weights=self.weights,
            step=self.step,
            gradient=gradient,
        )

    def advance(self, count: int = 1) -> int:
        """Step on the engine's present rows and noise, stopping where the gradient vanishes.

        Returns the number of steps taken.
        """
        return int(self._kernels.advance(self._plan.address, count))

"""A sampler's target whose energy, gradient and whole trajectories are single compiled calls."""

import math

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.engines.native.loader import Kernels, load_kernels
from fbmpy.engines.native.structs import Struct, address
from fbmpy.engines.structs.dynamics import Dynamics, WindowMemory
from fbmpy.engines.structs.wanted import FRESH, GRADIENT, LOSS
from fbmpy.spec.integrators import Splitting


class CompiledWindow:
    """The states at one end of a trajectory, and the one that was drawn from them."""

    def __init__(self, size: int) -> None:
        self.position: Floats = np.zeros(size)
        self.momentum: Floats = np.zeros(size)
        self._report = np.zeros(2)
        self.memory = WindowMemory(
            position=self.position, momentum=self.momentum, report=self._report
        )

    def updated(self) -> "CompiledWindow":
        """Itself, with what the kernel has just reported."""
        index, self.free_energy = self._report.tolist()
        self.index = int(index)
        return self


class CompiledTarget:
    """Dynamics on the one of `kernels` named `potential`, whose first argument is `context`."""

    def __init__(self, kernels: Kernels, potential: str, context: Struct, size: int) -> None:
        self._kernels = load_kernels("dynamics")
        self.size = size
        self.context = context
        self._potential = getattr(kernels, potential)
        self.potential_address = kernels.address_of(potential)
        self._stay, self._move = CompiledWindow(size), CompiledWindow(size)
        self._start_position, self._start_momentum, self._stepsizes = np.zeros((3, size))
        self._position, self._momentum, self._gradient = np.zeros((3, size))
        self._point = address(self._position), address(self._gradient)
        self._system = Dynamics(
            potential=self.potential_address,
            context=context.address,
            size=size,
            start_position=self._start_position,
            start_momentum=self._start_momentum,
            start_gradient=np.zeros(size),
            stepsizes=self._stepsizes,
            position=self._position,
            momentum=self._momentum,
            gradient=self._gradient,
            stay=self._stay.memory,
            move=self._move.memory,
            stages=0,
        )

    def use_integrator(self, splitting: Splitting) -> None:
        """Take its steps from now on, in place of the leapfrog's."""
        kicks, drifts = map(np.array, splitting)
        self._system.assign(stages=len(drifts), kicks=kicks, drifts=drifts)

    def energy(self, position: Floats) -> float:
        self._position[:] = position
        return self._potential(self.context.address, LOSS | FRESH, *self._point)

    def energy_gradient(self, position: Floats) -> tuple[float, Floats]:
        self._position[:] = position
        energy = self._potential(self.context.address, LOSS | GRADIENT | FRESH, *self._point)
        return energy, self._gradient.copy()

    def leapfrog(
        self,
        position: Floats,
        momentum: Floats,
        stepsizes: Floats,
        steps: int,
        half_momentum: bool = True,
    ) -> None:
        self._begin(position, momentum, stepsizes)
        self._kernels.leapfrog(self._system.address, steps, half_momentum)
        position[:], momentum[:] = self._position, self._momentum

    def trajectory(
        self,
        position: Floats,
        momentum: Floats,
        stepsizes: Floats,
        steps: int,
        window: int = 1,
        jump: int = 1,
        offset: int = 0,
        temper: float = 1.0,
        temperature: float = 1.0,
        half_momentum: bool = True,
        pick: tuple[float, float] = (0.0, 0.0),
        tolerance: float = math.inf,
    ) -> tuple[CompiledWindow, CompiledWindow]:
        """The reject and accept windows, which the next call overwrites."""
        self._begin(position, momentum, stepsizes)
        path = steps // jump, jump, window, offset, half_momentum
        self._kernels.trajectory(self._system.address, *path, temper, temperature, *pick, tolerance)
        return self._stay.updated(), self._move.updated()

    def spiral(
        self,
        position: Floats,
        momentum: Floats,
        stepsizes: Floats,
        steps: int,
        start: int,
        switch: int,
        temper: float,
        temperature: float,
        half_momentum: bool,
        pick: float,
    ) -> CompiledWindow:
        self._begin(position, momentum, stepsizes)
        path = steps, start, switch, half_momentum
        self._kernels.spiral(self._system.address, *path, temper, temperature, pick)
        return self._move.updated()

    def _begin(self, position: Floats, momentum: Floats, stepsizes: Floats) -> None:
        self._start_position[:] = position
        self._start_momentum[:] = momentum
        self._stepsizes[:] = stepsizes

"""One chain's targets on the device, with the interfaces of Posterior and JointPosterior."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.engines.gpu import energies, trajectories
from fbmpy.engines.gpu.engine import GpuEngine
from fbmpy.net.joint import JointCoordinates
from fbmpy.spec.integrators import Splitting


@dataclass(frozen=True, eq=False)
class GpuWindow:
    position: Floats
    momentum: Floats
    index: int
    free_energy: float


def _window(state: Floats, report: list[float]) -> GpuWindow:
    (position, momentum), (index, free_energy) = state, report
    return GpuWindow(position, momentum, int(index), free_energy)


class GpuTarget(ABC):
    """Each method is one call to the device."""

    def __init__(self, engine: GpuEngine, energy: energies.Energy, size: int) -> None:
        self.engine, self._energy, self.size = engine, energy, size
        self.sigmas: Floats = engine.layout.sigma_width.copy()
        self._splitting: Splitting | None = None

    @abstractmethod
    def _fixed(self) -> Any:
        """What the energy depends on besides the position."""

    def use_integrator(self, splitting: Splitting) -> None:
        self._splitting = splitting

    def energy(self, position: Floats) -> float:
        return float(self.engine.call((self._energy,), self._fixed(), position))

    def energy_gradient(self, position: Floats) -> tuple[float, Floats]:
        program = energies.with_gradient, self._energy
        energy, gradient = self.engine.call(program, self._fixed(), position)
        return float(energy), gradient

    def leapfrog(
        self,
        position: Floats,
        momentum: Floats,
        stepsizes: Floats,
        steps: int,
        half_momentum: bool = True,
    ) -> None:
        program = trajectories.leapfrog, self._energy, self._splitting or half_momentum
        vectors = np.stack([position, momentum, stepsizes])
        position[:], momentum[:] = self.engine.call(program, self._fixed(), vectors, steps)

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
    ) -> tuple[GpuWindow, GpuWindow]:
        states, reports = self.engine.call(
            (trajectories.trajectory, self._energy, self._splitting or half_momentum),
            self._fixed(),
            np.stack([position, momentum, stepsizes]),
            np.array([steps // jump, jump, window, offset]),
            np.array([temper, temperature, tolerance, *pick], dtype=float),
        )
        stay, move = map(_window, states, reports.tolist())
        return stay, move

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
    ) -> GpuWindow:
        state, report = self.engine.call(
            (trajectories.spiral, self._energy, self._splitting or half_momentum),
            self._fixed(),
            np.stack([position, momentum, stepsizes]),
            np.array([steps, start, switch]),
            np.array([temper, temperature, pick], dtype=float),
        )
        return _window(state, report.tolist())


class GpuPosterior(GpuTarget):
    def __init__(self, engine: GpuEngine) -> None:
        super().__init__(engine, energies.weight_energy, engine.layout.weight_count)
        self.beta = 1.0

    def _fixed(self) -> Any:
        return self.sigmas, float(self.beta)


class GpuJointPosterior(GpuTarget):
    def __init__(self, engine: GpuEngine) -> None:
        self.coordinates = JointCoordinates(engine.layout)
        self.curvatures: Floats = np.zeros(engine.layout.sigma_count)
        super().__init__(engine, energies.joint_energy, self.coordinates.size)

    def position(self, weights: Floats) -> Floats:
        return self.coordinates.position(weights, *self._fixed())

    def state(self, position: Floats) -> tuple[Floats, Floats]:
        return self.coordinates.state(position, *self._fixed())

    def _fixed(self) -> Any:
        return self.sigmas, self.curvatures


class GpuWhitenedTarget(GpuTarget):
    def __init__(self, inner: GpuJointPosterior, matrix: Floats) -> None:
        self._inner, self.matrix = inner, matrix
        self.origin, self.spreads = np.zeros(inner.size), np.ones(inner.size)
        super().__init__(inner.engine, energies.whitened_energy, inner.size)

    def _fixed(self) -> Any:
        return self._inner._fixed(), self.origin, self.spreads, self.matrix

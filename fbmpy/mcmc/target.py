"""All that a move may know of the distribution it samples."""

import math
from typing import Protocol

from fbmpy.arrays import Floats


class Window(Protocol):
    """The states at one end of a trajectory, and the one chosen by its Boltzmann weight."""

    @property
    def position(self) -> Floats: ...

    @property
    def momentum(self) -> Floats: ...

    @property
    def index(self) -> int:
        """Jumps from the start to the chosen state."""

    @property
    def free_energy(self) -> float:
        """Of the whole window; infinite if no state in it has a finite energy."""


class Target(Protocol):
    """A density proportional to exp(-energy). Momenta have unit mass."""

    def energy(self, position: Floats, /) -> float: ...

    def energy_gradient(self, position: Floats, /) -> tuple[float, Floats]: ...

    def leapfrog(
        self,
        position: Floats,
        momentum: Floats,
        stepsizes: Floats,
        steps: int,
        half_momentum: bool,
        /,
    ) -> None:
        """Follow the dynamics in place, with half steps for the momentum or the position.

        Here and below, a target that was given another integrator takes that one's steps.
        """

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
    ) -> tuple[Window, Window]:
        """The reject and accept windows of a trajectory that starts `offset` jumps back.

        `temper` multiplies the momentum in the first half and divides it in the second. `pick`
        has a uniform number for each window, which decides the state that it chooses. Once the
        total energies of two states differ by a finite `tolerance`, the trajectory is abandoned,
        and both windows have an infinite free energy.
        """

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
    ) -> Window:
        """All the states of a path that has the present one at its place `start`.

        Each step up to the place `switch` multiplies the momentum by `temper`, and each later one
        divides it. A state's weight includes the change in volume that leads to it.
        """

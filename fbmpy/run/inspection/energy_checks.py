"""The energy, its gradient and the step sizes at a stored network, with finite differences."""

from collections.abc import Iterator
from typing import NamedTuple

from fbmpy.arrays import Floats
from fbmpy.engines.step_scales import StepScales
from fbmpy.engines.targets import make_engine, make_target
from fbmpy.log import Log
from fbmpy.run.stored.cases import load_observations
from fbmpy.run.stored.network import load_layout, load_row


class Difference(NamedTuple):
    """A quantity half a step behind a point, and half a step ahead."""

    behind: float
    ahead: float


class StoredPoint:
    def __init__(self, path: str, iteration: int, chain: int | None, precision: str | None) -> None:
        with Log(path) as log:
            layout, row = load_layout(log), load_row(log, iteration, chain)
            self.target = make_target(
                make_engine(layout, load_observations(log, layout), precision)
            )
        self.target.sigmas[:] = row["sigmas"]
        self.weights: Floats = row["weights"]

    def step_scales(self) -> Floats:
        return StepScales.for_engine(self.target.engine).compute(self.target.sigmas)

    def energies_around(self, coordinate: int, delta: float) -> Difference:
        return Difference(*map(self.target.energy, self._neighbours(coordinate, delta)))

    def slopes_around(self, coordinate: int, delta: float) -> Difference:
        neighbours = self._neighbours(coordinate, delta)
        return Difference(*(self.target.energy_gradient(at)[1][coordinate] for at in neighbours))

    def _neighbours(self, coordinate: int, delta: float) -> Iterator[Floats]:
        for shift in (-delta / 2, delta / 2):
            moved = self.weights.copy()
            moved[coordinate] += shift
            yield moved

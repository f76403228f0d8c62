"""What a sampler declares and does. Nothing else asks which sampler a chain has."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar

import numpy as np

from fbmpy.engines.interfaces import AnyEngine
from fbmpy.ladder import Ladder
from fbmpy.net.layout import Layout
from fbmpy.rows import Row
from fbmpy.spec.operations import McSpec
from fbmpy.spec.sampling import Sampling


class Sampler(ABC):
    """Makes a chain's next row from its last row and a generator, and remembers nothing else."""

    code: ClassVar[int]  # stored as "sampler" in its rows, so never changed; 0 is for no sampler
    rejection_advice: ClassVar[str]  # what net-diag says when most proposals are rejected
    retunes: ClassVar[bool] = False  # a new mc-spec starts it afresh, with a new warm-up
    tempers: ClassVar[bool] = False  # it obeys net-mc's decay and temperature, and the schedule's
    expands: ClassVar[bool] = False  # it can do with cases that are kept compactly
    bookkeeping: ClassVar[tuple[str, ...]] = ()  # numbers in its rows that serve only to resume
    caveat: ClassVar[str] = ""  # said by net-mc and net-diag, if its draws are not exact

    on_plot: Callable[[Row], None] | None = None  # is shown the state at each `plot` operation

    @classmethod
    @abstractmethod
    def build(
        cls, spec: McSpec, engine: AnyEngine, schedule: Ladder, sampling: Sampling
    ) -> "Sampler":
        """`schedule` has the inverse temperatures for annealing and tempering."""

    @classmethod
    def carried_arrays(cls, spec: McSpec, layout: Layout) -> dict[str, int]:
        """The length of each array in its rows besides weights and sigmas, for the log's room."""
        return {}

    def resumes(self, last: Row) -> bool:
        """Whether it can `iterate` from this row, or else must `start` there."""
        return last.get("sampler") == self.code

    def start_apart(self, generator: np.random.Generator, origin: Row | None) -> Row | None:
        """A network for a further chain to `start` at; None if `start` draws its own."""
        return None

    @abstractmethod
    def start(self, generator: np.random.Generator, first: Row | None) -> Row:
        """A row to iterate from, given one that this sampler did not make, or none."""

    @abstractmethod
    def iterate(self, last: Row, generator: np.random.Generator) -> Row:
        """The next row. One that belongs to a warm-up has "warmup" set to 1."""

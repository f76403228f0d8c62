"""Cases as one object, which is how they travel from tables to engines, trainers and predictors."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from fbmpy.arrays import Floats, Integers

PIECE = 1 << 16  # values at a time, so that temporary arrays stay small
MAX_WEIGHT = 1e12
MAX_MAGNITUDE = 1e30  # after transformation; single precision ends at 3e38

Faults = Iterable[tuple[np.ndarray, str]]  # which targets are wrong, and what to say after one
Alike = TypeVar("Alike", bound="Cases")


@dataclass(frozen=True, eq=False)
class StandIns:
    """What takes the place of cells that training could not prepare for, such as a new category.

    Each network is given other values for them, so that their doubt shows in the predictions.
    """

    marks: np.ndarray  # cases by sorts of cell: whether the case has such a one
    inputs: Sequence[range]  # of each sort
    values: Sequence[Floats]  # of each sort: those inputs, in a row for each network in turn
    offsets: Integers | None = None  # like `marks`: where in that turn each cell begins

    def take(self, rows: Integers, axis: int) -> "StandIns":
        offsets = None if self.offsets is None else self.offsets.take(rows, axis)
        return replace(self, marks=self.marks.take(rows, axis), offsets=offsets)


@dataclass(frozen=True, eq=False)
class Expansion:
    """Lets one number, a position among the rows of a table, stand for several inputs.

    They are linear in it between rows, and beyond the ends.
    """

    tables: tuple[Floats, ...]  # one for each column

    PLAIN = np.array([[0.0], [1.0]])  # gives the position itself

    def take(self, rows: Integers, axis: int) -> "Expansion":
        return self

    def inputs(self, positions: Floats) -> Floats:
        values, slopes, columns, firsts, last_rows = self._flat
        inputs, size = np.empty((len(columns), len(positions))), 1 + PIECE // len(columns)
        for start in range(0, len(positions), size):
            own = positions[start : start + size].T
            left = np.fmax(np.fmin(own, last_rows), 0).astype(np.int64)
            places = firsts + left[columns]
            found = slopes.take(places) * (own - left)[columns]
            np.add(found, values.take(places), out=inputs[:, start : start + size])
        return inputs.T

    @cached_property
    def _flat(self) -> tuple[np.ndarray, ...]:
        """All inputs' values, and their slopes; each one's column and start; the columns' ends."""
        values = np.concatenate([each.T.ravel() for each in self.tables])
        columns = np.repeat(range(len(self.tables)), [each.shape[1] for each in self.tables])
        heights = np.array([[len(each)] for each in self.tables])
        firsts = heights[columns].cumsum(axis=0) - heights[columns]
        return values, np.diff(values), columns, firsts, heights - 2


@dataclass(frozen=True, eq=False)
class Cases:
    """Every array has a row for each case."""

    inputs: Floats  # cases by inputs
    targets: Floats | None = None  # cases by targets; NaN where one is missing
    case_weights: Floats | None = None  # a case of weight 3 counts as three; see `multiplicities`
    exposures: Floats | None = None  # factors of the mean of a count
    stand_ins: StandIns | None = None  # only new rows have any
    shifts: Floats | None = None  # of a network's outputs; see predict/neighbours.py
    expansion: Expansion | None = None  # if there is one, `inputs` holds its positions

    @classmethod
    def joined(cls, parts: Sequence["Cases"]) -> "Cases":
        """Only their inputs and exposures."""
        exposures = [each.exposures for each in parts if each.exposures is not None]
        inputs = np.concatenate([each.inputs for each in parts])
        return cls(inputs, exposures=np.concatenate(exposures) if exposures else None)

    def __len__(self) -> int:
        return len(self.inputs)

    def take(self: Alike, rows: Integers) -> Alike:
        present = {name: values for name, values in vars(self).items() if values is not None}
        return type(self)(**{name: values.take(rows, axis=0) for name, values in present.items()})

    def first(self: Alike, count: int) -> Alike:
        return self.take(np.arange(min(count, len(self))))

    def expanded(self: Alike) -> Alike:
        if self.expansion is None:
            return self
        return replace(self, inputs=self.expansion.inputs(self.inputs), expansion=None)

    def with_first_input(self: Alike, values: Floats) -> Alike:
        expansion = self.expansion and Expansion((Expansion.PLAIN, *self.expansion.tables))
        return replace(self, inputs=np.column_stack([values, self.inputs]), expansion=expansion)

    def of_target(self: Alike, place: int) -> Alike:
        return replace(self, targets=None if self.targets is None else self.targets[:, place, None])

    def with_known_targets(self: Alike) -> Alike:
        """The cases in which none is missing."""
        assert self.targets is not None
        known = ~np.isnan(self.targets).any(axis=1)
        return self if known.all() else self.take(np.flatnonzero(known))

    def without_targets(self) -> "Cases":
        return replace(self, targets=None, case_weights=None)

    @property
    def multiplicities(self) -> Floats:
        """How many cases each row stands for."""
        return np.ones(len(self)) if self.case_weights is None else self.case_weights

    @property
    def total_weight(self) -> float:
        return float(self.multiplicities.sum())

    @property
    def heaviness(self) -> float:
        """The rows' mean weight, or 1 if that is less."""
        return (
            float(self.multiplicities.sum() / len(self)) if self.total_weight > len(self) else 1.0
        )

    def column_sums(self, values: Floats) -> Floats:
        """Weighted, of values that are rows by columns, leaving out NaN."""
        return np.nansum(values * self.multiplicities[:, None], axis=0)

    def typical_rows(self, count: int, generator: "np.random.Generator") -> Integers:
        """Up to `count` rows in random order; if weighted, each about as often as it counts."""
        order = generator.permutation(len(self))
        if self.case_weights is None:
            return order[:count]
        # Systematic resampling, which repeats rows exactly by whole weights if there is room.
        ends = np.cumsum(self.case_weights[order])
        count = min(count, max(len(self), round(ends[-1])))
        rows = order[np.searchsorted(ends, (np.arange(count) + 0.5) / count * ends[-1])]
        return generator.permutation(rows)


@dataclass(frozen=True, eq=False)
class Observations(Cases):
    """Cases as a likelihood has coded them for its loss: a row each, or several."""

    targets: Floats
    case_of_row: Integers | None = None  # None where each case has one row

    @property
    def total_weight(self) -> float:
        """Of the cases, however many rows each has."""
        if self.case_of_row is None:
            return super().total_weight
        return float(self.multiplicities[np.unique(self.case_of_row, return_index=True)[1]].sum())

"""Cases as one object, which is how they travel from tables to engines, trainers and predictors."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from fbmpy.arrays import Floats, Integers

Faults = Iterable[tuple[np.ndarray, str]]  # which targets are wrong, and what to say after one
Alike = TypeVar("Alike", bound="Cases")


@dataclass(frozen=True, eq=False)
class Cases:
    """Every field has a row for each case, or is None."""

    inputs: Floats  # cases by inputs
    targets: Floats | None = None  # cases by targets; NaN where one is missing

    def __len__(self) -> int:
        return len(self.inputs)

    def take(self: Alike, rows: Integers) -> Alike:
        present = {name: values for name, values in vars(self).items() if values is not None}
        return type(self)(**{name: values.take(rows, axis=0) for name, values in present.items()})

    def first(self: Alike, count: int) -> Alike:
        return self.take(np.arange(min(count, len(self))))

    def without_targets(self) -> "Cases":
        return replace(self, targets=None)


@dataclass(frozen=True, eq=False)
class Observations(Cases):
    """Cases as a likelihood has coded them for its loss: a row each, or several."""

    targets: Floats
    case_of_row: Integers | None = None  # None where each case has one row

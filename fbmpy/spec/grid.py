"""A grid of points, each axis written `low:high%step`."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from fbmpy.errors import UserError
from fbmpy.spec.numbers import is_real

MAX_POINTS = 100_000_000


@dataclass(frozen=True)
class Axis:
    multiples: range
    step: float

    @classmethod
    def parse(cls, word: str) -> "Axis":
        """The multiples of the step from low to high, ends included despite rounding."""
        match = re.fullmatch(r"(.*):(.*)%(.*)", word)
        if not match or not all(map(is_real, match.groups())):
            raise UserError(f"'{word}' is not LOW:HIGH%STEP")
        low, high, step = map(float, match.groups())
        if low > high or step <= 0:
            raise UserError(f"'{word}' needs a positive step, and its low end first")
        if max(abs(low), abs(high)) / step > 1e15:
            raise UserError(f"'{word}' has too small a step for its ends")
        slack = min(1e-6 / step, 1e-3)
        return cls(range(math.ceil(low / step - slack), math.floor(high / step + slack) + 1), step)


def grid_points(axes: Sequence[Axis]) -> Iterator[list[float]]:
    """Every point, with the last axis changing fastest."""
    count = math.prod(len(axis.multiples) for axis in axes)
    if count > MAX_POINTS:
        raise UserError(f"the grid has more than {MAX_POINTS:,} points")
    for index in range(count):
        point = []
        for axis in reversed(axes):
            index, position = divmod(index, len(axis.multiples))
            point.append(axis.multiples[position] * axis.step)
        yield point[::-1]

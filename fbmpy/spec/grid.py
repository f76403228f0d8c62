"""A grid of points, each axis written `low:high%step`."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from fbmpy.errors import UserError
from fbmpy.spec.numbers import is_real

MAX_POINTS, LINES_AT_ONCE = 100_000_000, 10_000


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


def grid_lines(axes: Sequence[Axis]) -> Iterator[str]:
    """Every point, with the last axis changing fastest. A string may hold several lines."""
    if math.prod(len(axis.multiples) for axis in axes) > MAX_POINTS:
        raise UserError(f"the grid has more than {MAX_POINTS:,} points")
    *outer, last = axes
    starts = chain.from_iterable(map(str.splitlines, grid_lines(outer))) if outer else [""]
    for start in starts:
        for first in range(0, len(last.multiples), LINES_AT_ONCE):
            values = [each * last.step for each in last.multiples[first : first + LINES_AT_ONCE]]
            yield "\n".join([start + " %+e"] * len(values)) % tuple(values)

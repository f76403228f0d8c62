"""What the transformation `~K` learnt from an input's training values; see net/curves.py."""

from dataclasses import dataclass, replace
from typing import Any

MAX_DETAILS = 64


@dataclass(frozen=True)
class Curve:
    details: int  # further inputs, which follow the input itself into the network
    anchor: float = 0.0
    width: float = 0.0  # of the bend; zero for none
    knots: tuple[float, ...] = ()  # in transformed units
    shapes: tuple[tuple[float, ...], ...] = ()  # each detail's values at the knots
    wanders: bool = False  # the input is a time, and its last two details reach beyond the data

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> "Curve":
        knots, shapes = tuple(value["knots"]), tuple(map(tuple, value["shapes"]))
        return replace(cls(**value), knots=knots, shapes=shapes)

"""What a quantity's definition is given, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, Protocol

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.net.layout import Layout
from fbmpy.predict.outputs import Networks, Predictor
from fbmpy.spec.quantities import Quantity

Side = Literal["train", "test"]


class Rows(Protocol):
    """A block of one chain's iterations."""

    def __len__(self) -> int: ...
    @property
    def chain_number(self) -> int: ...
    def read(self, name: str, default: float | None = None) -> np.ndarray: ...
    def networks(self) -> Networks: ...


class Source(Protocol):
    """A log, as quantities see it. Cases are loaded only when a quantity asks for them."""

    layout: Layout
    generator: np.random.Generator

    def predictor(self, side: Side) -> Predictor | None: ...
    def column_shapes(self) -> dict[str, tuple[int, ...]]: ...


@dataclass(frozen=True)
class Series:
    """How to compute a quantity: a value for each iteration, or a row of `length` values.

    `evaluate` gets `Rows` or, if there is a `side`, an `Evaluation` on those cases.
    """

    evaluate: Callable[[Any], Floats]
    length: int | None = None
    side: Side | None = None
    reads: int = 1  # values read from the log for each iteration
    open_end: int | None = None  # where a range without an end stops, if short of the last value


class Unavailable(Exception):
    """Why a quantity is not defined here; the message follows the quantity's name."""


Definition = Callable[[Quantity, Source], Series]


def require(condition: object, reason: str) -> None:
    if not condition:
        raise Unavailable(reason)


def no_modifier(quantity: Quantity) -> None:
    require(quantity.modifier is None, "takes no number")


def index_below(quantity: Quantity, count: int, things: str) -> int:
    """The modifier as an index counted from 0, which is its default."""
    index = quantity.modifier or 0
    require(index < count, f"needs a number below {count}, the number of {things}")
    return index


def whole_network(layout: Layout) -> int:
    return layout.weight_count + layout.sigma_count

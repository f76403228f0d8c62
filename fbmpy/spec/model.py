"""The data model: how targets depend on a network's outputs."""

from dataclasses import dataclass
from typing import Literal

from fbmpy.spec.prior import Prior


@dataclass(frozen=True)
class ModelSpec:
    kind: Literal["real", "binary", "class", "count", "survival"]
    noise: Prior | None = None  # of a real model; a finite third alpha gives t noise
    time_points: tuple[float, ...] = ()  # of a piecewise constant hazard; none if it is constant
    log_time: bool = False

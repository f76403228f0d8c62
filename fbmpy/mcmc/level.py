"""A persistent uniform for accept/reject decisions and slice levels, which clusters rejections.

Neal (2020), "Non-reversibly updating a uniform [0,1] value for Metropolis accept/reject decisions".
"""

import math
from dataclasses import dataclass

import numpy as np


@dataclass(slots=True)
class Level:
    value: float  # in [-1, 1]; decisions use its size
    drift: float = 0.0
    jitter: float = 1.0  # 1 covers the circle, so that each value is independent of the last

    def advance(self, generator: np.random.Generator) -> float:
        shift = self.drift + self.jitter * (2 * generator.random() - 1)
        self.value = (self.value + shift + 1) % 2 - 1
        return abs(self.value)

    def rescale(self, log_factor: float) -> None:
        self.value *= math.exp(min(log_factor, 700))

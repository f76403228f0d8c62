"""What the importance weights of annealing runs say (Neal 2001, Annealed importance sampling)."""

import math
from dataclasses import dataclass

import numpy as np

from fbmpy.arrays import Floats


@dataclass(frozen=True)
class Importance:
    log_marginal_likelihood: float
    standard_error: float  # of that logarithm
    adjusted_sample_size: float

    @classmethod
    def of(cls, log_weights: Floats) -> "Importance":
        count, peak = len(log_weights), float(log_weights.max())
        weights = np.exp(log_weights - peak)
        variance = float(np.var(weights / weights.mean()))
        log_mean = peak + math.log(weights.mean())
        return cls(log_mean, math.sqrt(variance / count), count / (1 + variance))

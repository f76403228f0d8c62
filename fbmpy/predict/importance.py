"""What the importance weights of annealing runs say (Neal 2001, Annealed importance sampling)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fbmpy.arrays import Floats

ROUNDING = 1e-10  # in a sum of shares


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


def weighted_quantiles(draws: Floats, log_weights: Floats, levels: Sequence[float]) -> Floats:
    """Of the networks' own values, which lie along the first axis.

    A level that falls between two draws gives their mean, so that both tails are treated alike.
    """
    order = np.argsort(draws, axis=0)
    weights = np.exp(log_weights - log_weights.max())
    passed = np.cumsum(weights[order[:-1]], axis=0) / weights.sum()
    ordered = np.take_along_axis(draws, order, axis=0)

    def reaching(margin: float) -> Floats:
        places = np.array([(passed < level + margin).sum(axis=0) for level in levels])
        return np.take_along_axis(ordered, places, axis=0)

    return (reaching(-ROUNDING) + reaching(ROUNDING)) / 2

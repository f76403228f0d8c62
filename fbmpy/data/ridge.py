"""A quick stand-in for the network, by which a fit's choices are made.

It is ridge regression on the inputs and on random tanh features of them, whose leave-one-out
residuals cost no refitting: each is the residual over one less its leverage.
"""

import math
from collections.abc import Callable

import numpy as np

from fbmpy.arrays import Floats, Integers

MOST_ROWS, FEATURES = 1500, 200
PENALTIES = np.logspace(-4, 2, 7)

Features = Callable[[Integers], Floats]  # gives well-scaled inputs for some rows


class Ridge:
    def __init__(self, inputs: Floats, weights: Floats) -> None:
        generator = np.random.default_rng(0)
        self._shares, self._roots = weights / weights.sum(), np.sqrt(weights / weights.mean())
        inputs = inputs / (math.sqrt(np.mean(np.sum(inputs**2, axis=1))) or 1)
        hidden = inputs @ generator.standard_normal((inputs.shape[1], FEATURES))
        hidden = np.tanh(hidden + generator.standard_normal(FEATURES) / 2) / 10
        features = np.hstack([inputs, hidden])
        self._axes, lengths, _ = np.linalg.svd(
            self._roots[:, None] * (features - self.mean(features)), False
        )
        self._kept = lengths[:, None] ** 2 / (lengths[:, None] ** 2 + PENALTIES)
        self._leverages = self._axes**2 @ self._kept + self._shares[:, None]

    def mean(self, values: Floats) -> Floats:
        return self._shares @ values

    def variance(self, targets: Floats) -> float:
        return float(self.mean(self.residuals(targets) ** 2))

    def residuals(self, targets: Floats) -> Floats:
        """Left out one at a time, at the penalty that makes them least."""
        centred = self._roots * (targets - self.mean(targets))
        fitted = self._axes @ (self._kept * (self._axes.T @ centred)[:, None])
        residuals = (centred[:, None] - fitted) / np.maximum(1 - self._leverages, 1e-9)
        residuals /= self._roots[:, None]
        return residuals[:, self.mean(np.abs(residuals)).argmin()]

    def misfit(self, targets: Floats) -> float:
        """Minus the mean log density, up to a constant, if the residuals were Laplace's."""
        return math.log(self.mean(np.abs(self.residuals(targets))) + 1e-300)


def some_rows(count: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(count)[:MOST_ROWS]


def among(features: Features, kept: np.ndarray) -> Features:
    """For rows that are counted among those kept."""
    return lambda rows: features(np.flatnonzero(kept)[rows])


def rank_shares(values: np.ndarray) -> Floats:
    """The share of its column that lies below each value, with half of those that equal it."""
    shares = np.empty(values.shape)
    for own, column in zip(shares.T, values.T, strict=True):
        _, places, counts = np.unique(column, return_inverse=True, return_counts=True)
        own[:] = (np.cumsum(counts) - counts / 2)[places]
    return shares / len(values)


def standard_ranks(values: np.ndarray) -> Floats:
    """Within each column, with a mean of 0 and an sd of 1."""
    ranks = rank_shares(values)
    return (ranks - ranks.mean(axis=0)) / (ranks.std(axis=0) + 1e-9)

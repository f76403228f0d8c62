"""A streaming, importance-weighted average of networks' predictions. Results are cases first."""

import math
from collections.abc import Iterable

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.predict.outputs import Evaluation, Networks, Predictor

SHORT_SUM = 32  # so few terms add up accurately in single precision, and faster


def _total(values: Floats) -> Floats:
    if len(values) == 1:
        return values[0]
    return values.sum(axis=0, dtype=None if len(values) <= SHORT_SUM else float)


class WeightedMean:
    """A running mean over the first axis, with weights given by their logarithms."""

    def __init__(self) -> None:
        self._peak, self._weight = -math.inf, 0.0  # both sums are relative to exp(peak)
        self._sum: Floats | None = None

    def add(self, values: Floats, log_weights: Floats) -> None:
        if self._sum is None:
            self._sum = np.zeros(values.shape[1:])
        peak = float(log_weights.max())
        if peak > self._peak:
            shrink = math.exp(self._peak - peak)
            self._peak, self._weight, self._sum = peak, self._weight * shrink, self._sum * shrink
        weights = np.exp(log_weights - self._peak)
        self._weight += weights.sum()
        if weights.min() < 1:
            values = values * weights.reshape(-1, *[1] * (values.ndim - 1))
        self._sum += _total(values)

    @property
    def value(self) -> Floats:
        assert self._sum is not None, "nothing has been added"
        return self._sum / self._weight


class LogSum:
    """A running log of the sum of exponentials over the first axis."""

    REACH = 60  # exponents within this stay clear of overflow, and of slow denormal numbers

    def __init__(self) -> None:
        # The sum is relative to exp(base), and the base is a term that is never far from the top.
        self._base: Floats = np.array([np.finfo(np.float32).min])
        self._sum: Floats = np.zeros(1)

    def add(self, logs: Floats) -> None:
        excess = logs - self._base
        if not excess.max(initial=0) < self.REACH:
            base = np.maximum(self._base, logs.max(axis=0))
            self._sum = self._sum * np.exp(self._base - base, dtype=float)
            self._base, excess = base, logs - base
        np.maximum(excess, -self.REACH, out=excess)
        self._sum = self._sum + _total(np.exp(excess, out=excess))

    @property
    def value(self) -> Floats:
        return np.where(self._sum < 0.5, -np.inf, np.log(self._sum) + self._base)


class Average:
    """Gathers only what is asked for, and can be read after any `add`."""

    def __init__(
        self, means: bool = True, log_probabilities: bool = False, variances: bool = False
    ) -> None:
        self.count = 0
        self._wants_means, self._wants_variances = means or variances, variances
        self._wants_probabilities = log_probabilities
        self._means, self._squares, self._noise = WeightedMean(), WeightedMean(), WeightedMean()
        self._probabilities, self._weights = LogSum(), LogSum()
        self._origin: Floats = np.empty(0)  # squares are taken about a point near the mean

    def add(self, block: Evaluation) -> None:
        log_weights = block.networks.log_weights
        self.count += len(log_weights)
        if self._wants_probabilities:
            logs = block.log_probabilities
            self._probabilities.add(logs + log_weights[:, None] if log_weights.any() else logs)
            self._weights.add(log_weights[:, None])
        if self._wants_means:
            self._means.add(block.means, log_weights)
        if self._wants_variances:
            if not self._origin.size:
                self._origin = block.means[0].copy()
            self._squares.add((block.means - self._origin) ** 2, log_weights)
            self._noise.add(block.given.variances, log_weights)

    @property
    def means(self) -> Floats:
        """Cases by targets, or by classes."""
        return self._means.value.T

    @property
    def log_probabilities(self) -> Floats:
        """Of each case's targets, under the mixture of the networks."""
        return self._probabilities.value - self._weights.value

    @property
    def function_variances(self) -> Floats:
        """The variance of the networks' means: what more training cases would reduce."""
        return np.maximum(self._squares.value - (self._means.value - self._origin) ** 2, 0).T

    @property
    def noise_variances(self) -> Floats:
        """The targets' mean variance given a network; with the function's, it makes the total."""
        return np.broadcast_to(self._noise.value, self.means.T.shape).T


def average(predictor: Predictor, source: Iterable[Networks], **wanted: bool) -> Average:
    result = Average(**wanted)
    for block in predictor.blocks(source):
        result.add(block)
    return result

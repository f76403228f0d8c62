"""Targets of 0 or 1: each output is the logit of a 1."""

from typing import Any

import numpy as np

from fbmpy.arrays import AnyArray, Floats
from fbmpy.cases import Observations
from fbmpy.net.activations import logistic, softplus
from fbmpy.net.likelihoods.base import Given, Likelihood
from fbmpy.net.likelihoods.loss import Loss
from fbmpy.net.likelihoods.squares import LogisticSquares


class Binary(Likelihood):
    word, title, twin = "binary", "Binary classification", "bernoulli"
    usage = "binary             a logistic probability for each target"
    examples, unsuitable_options = ("binary",), "rdDqQ"
    squares: Loss | None = LogisticSquares()
    classifies = discrete = True

    def class_count(self, outputs: int) -> int:
        return 2

    def _terms(self, outputs: AnyArray, targets: AnyArray, noise: AnyArray, xp: Any) -> AnyArray:
        return softplus(outputs * (1 - 2 * targets), xp)

    def _derivatives(self, outputs: Floats, targets: Floats, noise: float) -> tuple[Any, Any]:
        chances = logistic(outputs)
        return chances - targets, chances * (1 - chances)

    def curvatures(self, rows: Observations) -> Floats:
        return np.full(rows.targets.shape[1], rows.total_weight / 4)

    def means(self, given: Given) -> Floats:
        return 1 / (1 + np.exp(-given.outputs))

    def variances(self, given: Given) -> Floats:
        return given.means * (1 - given.means)

    def draw(self, given: Given, generator: "np.random.Generator") -> Floats:
        return (generator.random(given.means.shape) < given.means).astype(float)

"""Sums of squares, which trainers may minimise in place of a model's own loss."""

from typing import Any

import numpy as np

from fbmpy.arrays import AnyArray, Floats
from fbmpy.net.activations import ACTIVATIONS, logistic
from fbmpy.net.likelihoods.loss import Loss


class Squares(Loss):
    """Half the squared error."""

    twin, is_sum_of_squares = "gaussian", True

    def _terms(self, outputs: AnyArray, targets: AnyArray, noise: AnyArray, xp: Any) -> AnyArray:
        return (outputs - targets) ** 2 / 2

    def _derivatives(self, outputs: Floats, targets: Floats, noise: float) -> tuple[Any, Any]:
        return outputs - targets, np.ones_like(outputs)


class LogisticSquares(Loss):
    """Half the squared error of logistic(output)."""

    twin, is_sum_of_squares = "logistic_squares", True

    def _terms(self, outputs: AnyArray, targets: AnyArray, noise: AnyArray, xp: Any) -> AnyArray:
        return (logistic(outputs, xp) - targets) ** 2 / 2

    def _derivatives(self, outputs: Floats, targets: Floats, noise: float) -> tuple[Any, Any]:
        values = logistic(outputs)
        slope, bend = ACTIVATIONS["logistic"].derivatives(values)
        return (values - targets) * slope, slope**2 + (values - targets) * bend

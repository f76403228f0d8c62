"""First and second derivatives of the losses, for the exact Hessian."""

import math

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.net.activations import ACTIVATIONS, logistic
from fbmpy.net.losses import Loss, log_factorials


def loss_derivatives(
    loss: Loss, outputs: Floats, targets: Floats, noise: float = 1.0, alpha: float = math.inf
) -> tuple[Floats, Floats]:
    """Each row's gradient (rows, outputs) and Hessian (rows, outputs, outputs) in the outputs."""
    known = ~np.isnan(targets)
    targets = np.where(known, targets, 0)
    identity = np.eye(outputs.shape[1])
    if loss == Loss.SOFTMAX:
        shares = _normalised_exp(outputs) * targets.sum(axis=1, keepdims=True)
        return shares - targets, shares[:, :, None] * (identity - shares[:, None, :])
    first, second = _separate_derivatives(loss, outputs, targets, noise, alpha)
    return np.where(known, first, 0), np.where(known, second, 0)[:, :, None] * identity


def _separate_derivatives(
    loss: Loss, outputs: Floats, targets: Floats, noise: float, alpha: float
) -> tuple[Floats, Floats]:
    """The derivatives of a loss that has one term for each output."""
    if loss in (Loss.SQUARES, Loss.GAUSSIAN):
        precision = noise**-2 if loss == Loss.GAUSSIAN else 1.0
        return precision * (outputs - targets), np.full_like(outputs, precision)
    if loss == Loss.STUDENT:
        residuals = outputs - targets
        spread = alpha * noise**2 + residuals**2
        return (alpha + 1) * residuals / spread, (alpha + 1) * (
            1 - 2 * residuals**2 / spread
        ) / spread
    if loss in (Loss.BERNOULLI, Loss.LOGISTIC_SQUARES):
        values = logistic(outputs)
        slope, bend = ACTIVATIONS["logistic"].derivatives(values)
        if loss == Loss.BERNOULLI:
            return values - targets, slope
        return (values - targets) * slope, slope**2 + (values - targets) * bend
    if loss == Loss.HAZARD:
        expected = np.abs(targets) * np.exp(outputs)
        return expected - (targets > 0), expected
    if loss == Loss.POISSON:
        mean, variance = _allowed_count_moments(outputs, targets)
        return np.exp(outputs) - mean, np.exp(outputs) - variance
    raise NotImplementedError(f"no derivatives of {loss.name}")


def _allowed_count_moments(log_means: Floats, targets: Floats) -> tuple[Floats, Floats]:
    """The mean and variance of a Poisson count, given that it is one that its target allows."""
    mean, variance = targets.copy(), np.zeros_like(targets)
    for most in np.unique(-targets[targets < 0]):
        censored = targets == -most
        counts = np.arange(most + 1)
        shares = _normalised_exp(log_means[censored][:, None] * counts - log_factorials(counts))
        mean[censored] = shares @ counts
        variance[censored] = shares @ counts**2 - mean[censored] ** 2
    return mean, variance


def _normalised_exp(logs: Floats) -> Floats:
    values = np.exp(logs - logs.max(axis=1, keepdims=True))
    return values / values.sum(axis=1, keepdims=True)

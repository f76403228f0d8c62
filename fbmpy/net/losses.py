"""Minus log likelihoods and sums of squares, over an array namespace `xp`.

Every loss is a function of outputs and `Observations.targets`, both rows by outputs, so that
engines need not know how a model codes its targets. A target of NaN is missing and costs nothing.
"""

import math
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np

from fbmpy.arrays import AnyArray, Floats, Integers
from fbmpy.net.activations import logistic, softplus
from fbmpy.net.layout import Layout
from fbmpy.spec.model import ModelSpec

COUNT_BLOCK = 64  # counts summed at once: enough to keep a traced program short


class Loss(IntEnum):
    GAUSSIAN = 0
    STUDENT = 1
    BERNOULLI = 2
    SOFTMAX = 3  # targets are one-hot
    POISSON = 4  # a target of -a means "at most a"
    HAZARD = 5  # a target is a time at risk, negative if the subject survived it
    SQUARES = 6  # half the squared error
    LOGISTIC_SQUARES = 7  # half the squared error of logistic(output)


def likelihood_loss(layout: Layout) -> Loss:
    """The data model's own loss; without a model, squared error."""
    if layout.model is None:
        return Loss.SQUARES
    return {
        "real": Loss.GAUSSIAN if math.isinf(layout.noise_alpha) else Loss.STUDENT,
        "binary": Loss.BERNOULLI,
        "class": Loss.SOFTMAX,
        "count": Loss.POISSON,
        "survival": Loss.HAZARD,
    }[layout.model.kind]


@dataclass(frozen=True, eq=False)
class Observations:
    """Cases as the network sees them: a row each, or a row for each piece of a survival time."""

    inputs: Floats
    targets: Floats
    cases: Integers | None = None  # the case of each row, where they are not the same


def observations(layout: Layout, inputs: Floats, targets: Floats) -> Observations:
    """Code cases, with targets as a data file has them, for the losses."""
    model = layout.model
    if model is not None and model.kind == "class":
        one_hot = targets == np.arange(layout.net.sizes[-1])
        return Observations(inputs, np.where(np.isnan(targets), np.nan, one_hot))
    if model is not None and model.time_points:
        return _pieces_at_risk(model, inputs, targets[:, 0])
    return Observations(inputs, targets)


def no_observations(layout: Layout) -> Observations:
    """With these, the posterior is the prior."""
    return Observations(np.empty((0, layout.net.sizes[0])), np.empty((0, layout.net.sizes[-1])))


def hazard_pieces(model: ModelSpec) -> tuple[Floats, Floats]:
    """The bounds of a piecewise hazard's pieces, and the time input that stands for each piece."""
    points = np.array(model.time_points)
    scaled = np.log(points) if model.log_time else points
    time_inputs = np.concatenate([scaled[:1], (scaled[1:] + scaled[:-1]) / 2, scaled[-1:]])
    return np.concatenate([[0], points, [np.inf]]), time_inputs


def _pieces_at_risk(model: ModelSpec, covariates: Floats, times: Floats) -> Observations:
    bounds, time_inputs = hazard_pieces(model)
    lived = np.abs(times)
    last_piece = np.searchsorted(bounds[1:], np.nan_to_num(lived))
    case, piece = np.nonzero(np.arange(len(time_inputs)) <= last_piece[:, None])
    at_risk = np.minimum(lived[case], bounds[piece + 1]) - bounds[piece]
    died = (piece == last_piece[case]) & (times[case] > 0)
    inputs = np.column_stack([time_inputs[piece], covariates[case]])
    return Observations(inputs, np.where(died, at_risk, -at_risk)[:, None], case)


def student_normaliser(alpha: float) -> float:
    """Minus the log density at zero of a t distribution with unit scale; Gaussian if infinite."""
    if math.isinf(alpha):
        return math.log(2 * math.pi) / 2
    return math.lgamma(alpha / 2) - math.lgamma((alpha + 1) / 2) + math.log(math.pi * alpha) / 2


def censoring_bound(counts: Floats) -> int:
    """The largest a of any target that means "at most a"."""
    return int(-np.nanmin(counts, initial=0))


def log_factorials(counts: AnyArray, xp: Any = np) -> AnyArray:
    """log(n!) for each count, and zero for censored or missing ones."""
    if xp is not np:
        from jax.scipy.special import gammaln

        return gammaln(xp.where(counts > 0, counts, 0) + 1)
    values, places = np.unique(np.where(counts > 0, counts, 0), return_inverse=True)
    return np.array([math.lgamma(n + 1) for n in values])[places].reshape(counts.shape)


def row_losses(
    loss: Loss,
    outputs: AnyArray,
    targets: AnyArray,
    noise: AnyArray = 1.0,
    alpha: float = math.inf,
    xp: Any = np,
    bound: int | None = None,
) -> AnyArray:
    """Each row's loss, with all normalising terms. `noise` holds each output's noise sigma.

    `bound` is the counts' `censoring_bound`, for callers whose targets cannot be inspected.
    """
    known = ~xp.isnan(targets)
    # Outputs too, as an overflow beside a missing target would make its derivative NaN.
    outputs, targets = xp.where(known, outputs, 0), xp.where(known, targets, 0)
    if loss in (Loss.GAUSSIAN, Loss.STUDENT):
        squares = ((outputs - targets) / noise) ** 2
        misfit = squares if loss == Loss.GAUSSIAN else (alpha + 1) * xp.log1p(squares / alpha)
        terms = misfit / 2 + xp.log(noise) + student_normaliser(alpha)
    elif loss == Loss.BERNOULLI:
        terms = softplus(outputs * (1 - 2 * targets), xp)
    elif loss == Loss.SOFTMAX:
        shifted = outputs - outputs.max(axis=1, keepdims=True)
        terms = targets * (xp.log(xp.exp(shifted).sum(axis=1, keepdims=True)) - shifted)
    elif loss == Loss.POISSON:
        bound = censoring_bound(targets) if bound is None else bound
        terms = xp.exp(outputs) - _log_poisson_terms(outputs, targets, bound, xp)
    elif loss == Loss.HAZARD:
        terms = xp.abs(targets) * xp.exp(outputs) - (targets > 0) * outputs
    elif loss == Loss.SQUARES:
        terms = (outputs - targets) ** 2 / 2
    else:
        terms = (logistic(outputs, xp) - targets) ** 2 / 2
    return xp.where(known, terms, 0).sum(axis=1)


def _log_poisson_terms(log_means: AnyArray, counts: AnyArray, bound: int, xp: Any) -> AnyArray:
    """log Σ mean^n / n!, over the counts n that each target allows."""
    total = xp.maximum(counts, 0) * log_means - log_factorials(counts, xp)
    for first in range(1, bound + 1, COUNT_BLOCK):
        block = np.arange(first, min(first + COUNT_BLOCK, bound + 1), dtype=float)
        terms = block * log_means[..., None] - log_factorials(block)
        terms = xp.where(block <= -counts[..., None], terms, -np.inf)
        top = xp.maximum(total, terms.max(axis=-1))
        total = top + xp.log(xp.exp(total - top) + xp.exp(terms - top[..., None]).sum(axis=-1))
    return total

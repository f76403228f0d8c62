"""Weighted means of batches of rows, with standard errors."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.data.fbm.piped import piped_error
from fbmpy.errors import UserError


@dataclass(frozen=True, eq=False)
class BatchMeans:
    batches: int
    batch_size: int
    means: Floats
    errors: Floats
    log_mean_weight: float
    weight_variance: float  # of the batches' weights, scaled to a mean of 1

    @property
    def log_mean_weight_error(self) -> float:
        return math.sqrt(self.weight_variance / self.batches)


def weighted_rows(
    rows: Iterable[tuple[int, list[float]]], weights: bool, log_weights: bool
) -> tuple[Floats, Floats]:
    """Log weights and values, from lines that may start with a weight or its logarithm."""
    kept: list[list[float]] = []
    for line, values in rows:
        if not values:
            continue
        if kept and len(values) != len(kept[0]):
            problem = f"{len(values)} numbers, where earlier lines have {len(kept[0])}"
            raise piped_error(line, min(len(values), len(kept[0])) + 1, problem)
        if (weights and not 0 <= values[0] < math.inf) or (
            log_weights and not values[0] < math.inf
        ):
            raise piped_error(line, 1, f"{values[0]:g} cannot be a {'log ' * log_weights}weight")
        kept.append(values)
    if not kept:
        raise UserError("standard input has no numbers")
    table = np.array(kept)
    if not weights and not log_weights:
        return np.zeros(len(table)), table
    with np.errstate(divide="ignore"):
        return np.log(table[:, 0]) if weights else table[:, 0], table[:, 1:]


def batch_means(log_weights: Floats, values: Floats, batch_size: int) -> BatchMeans:
    """Means over whole batches, which are taken to be independent."""
    batches = len(values) // batch_size
    log_weights = log_weights[: batches * batch_size]
    top = log_weights.max(initial=-np.inf)
    if top == -np.inf:
        raise UserError(f"no whole batch of {batch_size} lines has any weight")
    weights = np.exp(log_weights - top).reshape(batches, batch_size, 1)
    values = values[: len(log_weights)].reshape(batches, batch_size, values.shape[1])
    with np.errstate(all="ignore"):
        sums = np.where(weights > 0, weights * values, 0).sum(axis=1)
        batch_weights, total = weights.sum(axis=1), weights.sum()
        means = sums.sum(axis=0) / total
        errors = np.sqrt(((sums - batch_weights * means) ** 2).sum(axis=0)) / total
        variance = np.var(batch_weights / batch_weights.mean(), ddof=int(batches > 1))
    return BatchMeans(batches, batch_size, means, errors, top + np.log(weights.mean()), variance)

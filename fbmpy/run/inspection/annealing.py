"""mc-ais's job: the importance weights of annealing runs at each rung of their schedule."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.errors import UserError, note
from fbmpy.log import Log
from fbmpy.run.stored.selection import select
from fbmpy.run.stored.temperatures import require_schedule, rungs, tempered
from fbmpy.spec.ranges import IterationRange, LogRange


@dataclass(frozen=True)
class RungWeights:
    """Variances divide by one less than the count. As in FBM, a lone weight gives zeros."""

    index: int
    inverse_temperature: float
    log_mean: float
    variance: float = 0.0  # of the weights over their mean
    log_variance: float = 0.0  # of their logarithms
    adjusted_sample_size: float = 0.0

    @classmethod
    def of(cls, index: int, beta: float, log_weights: Floats) -> "RungWeights":
        count = len(log_weights)
        log_mean = float(np.logaddexp.reduce(log_weights)) - math.log(count)
        if count == 1:
            return cls(index, beta, log_mean)
        if not log_weights.any():
            log_mean = 0.0  # and not the sum's rounding error
        with np.errstate(invalid="ignore"):  # the logarithm of a weight of zero has no variance
            variance = float(np.var(np.exp(log_weights - log_mean), ddof=1))
            log_variance = float(np.var(log_weights, ddof=1))
        return cls(index, beta, log_mean, variance, log_variance, count / (1 + variance))


def weights_by_rung(sources: Sequence[LogRange], chain: int | None = None) -> list[RungWeights]:
    """Pool the chains of some logs that share a schedule. Rungs with no iteration are left out."""
    betas: list[float] = []
    indexes, log_weights, untempered = [], [], 0
    for path, span in sources:
        with Log(path) as log:
            own = require_schedule(log).inverse_temperatures
            if betas and own != betas:
                raise UserError(f"{path} and {sources[0][0]} have different schedules")
            betas = own
            for rows in select(log, span or IterationRange(), chain):
                kept = tempered(rows)
                indexes.append(rungs(kept))
                log_weights.append(kept.log_weights())
                untempered += len(rows) - len(kept)
    if not any(map(len, indexes)):
        raise UserError("no iteration in the range belongs to an annealing run; see AIS in mc-spec")
    if untempered:
        note(f"Left out: {untempered} iteration(s) that belong to no annealing run.")

    every_index, every_weight = np.concatenate(indexes), np.concatenate(log_weights)
    order = np.argsort(every_index, kind="stable")
    present, starts = np.unique(every_index[order], return_index=True)
    if present[-1] >= len(betas):
        raise UserError(f"some iterations are at index {present[-1]}, beyond the schedule's end")
    if weightless := np.count_nonzero((every_weight == 0) & (np.take(betas, every_index) > 0)):
        note(
            f"Warning: {weightless} iteration(s) have no importance weight, as after sim-temp; "
            "with those, M is no marginal likelihood."
        )
    groups = np.split(every_weight[order], starts[1:])
    return [
        RungWeights.of(index, betas[index], group)
        for index, group in zip(present.tolist(), groups, strict=True)
    ]

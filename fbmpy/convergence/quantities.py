"""Measure how well the chains of each traced quantity have mixed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.convergence import diagnostics
from fbmpy.convergence.stationarity import chains_disagree, drifting_fraction

MAX_RHAT = 1.05
BATCH_VALUES = 200_000


@dataclass(frozen=True)
class Quantity:
    """Its measures are NaN if it never changed, or was not always finite."""

    name: str
    kind: str  # "likelihood", "sigma" or "prediction"
    mean: float
    sd: float
    error: float  # the Monte Carlo error of the mean
    rhat: float
    bulk_ess: float
    tail_ess: float
    drift: float  # the fraction of the draws, from the start, that must go to end a drift
    disagrees: bool

    @property
    def ess(self) -> float:
        return self.bulk_ess if math.isnan(self.tail_ess) else min(self.bulk_ess, self.tail_ess)


def measure(names: Sequence[str], kinds: Sequence[str], values: Floats) -> list[Quantity]:
    """`values` is quantities by chains by draws."""
    size = max(1, BATCH_VALUES // values[0].size)
    is_likelihood = np.array(kinds) == "likelihood"
    quantities = []
    for start in range(0, len(values), size):
        batch = slice(start, start + size)
        measures = _measure_batch(values[batch], is_likelihood[batch])
        for place, (name, kind) in enumerate(zip(names[batch], kinds[batch], strict=True)):
            own = {field: column[place].item() for field, column in measures.items()}
            quantities.append(Quantity(name, kind, **own))
    return quantities


@np.errstate(all="ignore")
def _measure_batch(values: Floats, is_likelihood: np.ndarray) -> dict[str, np.ndarray]:
    """A column for each of Quantity's measures."""
    pooled = diagnostics.POOLED
    draws = np.where(np.isfinite(values).all(axis=pooled, keepdims=True), values, 0)
    scores = diagnostics.normal_scores(draws)
    # Ranks would hide how far below the rest the first few log likelihoods lie.
    drift = drifting_fraction(np.where(is_likelihood[:, None, None], draws, scores))
    settled = slice(draws.shape[-1] // 2, None)  # so that a slow start is no disagreement
    spreads = diagnostics.normal_scores(diagnostics.folded(draws[..., settled]))
    apart = chains_disagree(scores[..., settled]) | chains_disagree(spreads)
    rhat = diagnostics.rank_rhat(draws)
    return {
        "mean": values.mean(axis=pooled),
        "sd": (values - values[:, :1, :1]).std(axis=pooled, ddof=1),  # exactly zero if constant
        "error": diagnostics.monte_carlo_error(draws),
        "rhat": rhat,
        "bulk_ess": diagnostics.bulk_ess(draws),
        "tail_ess": diagnostics.tail_ess(draws),
        "drift": drift,
        "disagrees": (apart | (chains_disagree(scores) & (drift == 0))) & (rhat > MAX_RHAT),
    }

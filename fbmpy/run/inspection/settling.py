"""How far more sampling would move a log's predictions."""

import math
from collections.abc import Sequence

import numpy as np

from fbmpy.cases import Cases
from fbmpy.convergence.settling import movement
from fbmpy.predict.average import average
from fbmpy.predict.outputs import Predictor
from fbmpy.run.stored.results import thinned
from fbmpy.run.stored.selection import NetworkPool, Selection

MOVING_CASES = 500  # training cases
MOST_DRAWS = 200  # of half a chain


@np.errstate(all="ignore")
def prediction_movement(chains: Sequence[Selection], train: Cases, precision: str | None) -> float:
    """Relative to their own uncertainty; see convergence/settling.py. NaN if it cannot be told."""
    layout = NetworkPool(chains).layout
    if layout.model is None or not len(train):
        return math.nan
    probes = train.take(train.typical_rows(MOVING_CASES, np.random.default_rng(0)))
    predictor = Predictor(layout, probes.without_targets(), precision)
    means, variances = [], []
    for rows in chains:
        for half in rows[: len(rows) // 2], rows[len(rows) // 2 :]:
            own = average(predictor, thinned([half], MOST_DRAWS), variances=True)
            means.append(own.means)
            variances.append(own.function_variances + own.noise_variances)
    with_spreads = not (layout.model.classifies or layout.model.discrete)
    return movement(np.array(means), np.array(variances), with_spreads)

"""How far more sampling would move a log's predictions."""

import math
from collections.abc import Sequence

import numpy as np

from fbmpy.cases import Cases
from fbmpy.convergence.settling import movement
from fbmpy.predict.average import Average
from fbmpy.predict.outputs import Predictor
from fbmpy.run.stored.results import thinned
from fbmpy.run.stored.selection import NetworkPool, Selection

PROBES = 500  # training cases
MOST_DRAWS = 200  # of half a chain


def prediction_movement(chains: Sequence[Selection], train: Cases, precision: str | None) -> float:
    """Relative to their own uncertainty; see convergence/settling.py. NaN if it cannot be told."""
    layout = NetworkPool(list(chains)).layout
    if layout.model is None or not len(train):
        return math.nan
    probes = train.take(train.typical_rows(PROBES, np.random.default_rng(0)))
    predictor = Predictor(layout, probes.without_targets(), precision)
    means, variances = [], []
    for rows in chains:
        for half in rows[: len(rows) // 2], rows[len(rows) // 2 :]:
            average = Average(variances=True)
            with np.errstate(all="ignore"):
                for block in predictor.blocks(thinned([half], MOST_DRAWS)):
                    average.add(block)
                means.append(average.means)
                variances.append(average.function_variances + average.noise_variances)
    with_spreads = not (layout.model.classifies or layout.model.discrete)
    return movement(np.array(means), np.array(variances), with_spreads)

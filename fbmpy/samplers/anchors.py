"""The anchors of `auto`: a few states from the warm-up, whose Hessians give its whitening.

A row must hold all that the next iteration needs. The whitening has the square of a network's size,
so the row holds the anchors instead, and the whitening is found again from them.
"""

from functools import lru_cache

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.engines.interfaces import AnyJointPosterior, AnyWhitenedTarget
from fbmpy.engines.targets import make_whitened_target
from fbmpy.mcmc.whitening import absolute_hessian, whitening
from fbmpy.rows import Row
from fbmpy.samplers.auto_tuning import TUNED_BY_SIGMA, Placement, prior_distance
from fbmpy.spec.operations import ANCHORS_KEPT, MOST_ANCHORED_WEIGHTS

ANCHORS = "tuned_anchors"  # oldest first; NaN where there is none yet
PARTS = 10  # an anchor is taken after each tenth of the warm-up
LAST_PART = 8  # the rest is left for the step to settle
SHORTEST_PART = 10  # iterations

# A step's extra cost is about the number of parameters over the number of cases.
ALWAYS_AFFORDABLE = 128
STIFF = 10  # at a smaller prior distance, whitening costs more than it gains
CHAINS_REMEMBERED = 16  # where they take turns on one core

_BY_SIGMA = ("sigmas", *TUNED_BY_SIGMA)  # an anchor is these, and then the weights


class Anchors:
    """It takes anchors from rows, and whitens the target by them."""

    def __init__(self, target: AnyJointPosterior, warmup: int) -> None:
        self._target, self._layout, self._part = target, target.engine.layout, warmup // PARTS
        affordable = min(max(len(target.engine.rows), ALWAYS_AFFORDABLE), MOST_ANCHORED_WEIGHTS)
        self._is_used = self._layout.weight_count <= affordable and self._part >= SHORTEST_PART
        self._hessian = lru_cache(ANCHORS_KEPT + 1)(self._find_hessian)
        self._view = lru_cache(CHAINS_REMEMBERED)(self._find_view)

    def carried(self, last: Row, row: Row) -> Row:
        """The anchors for a new row: those of the last, or else with itself as the newest."""
        anchors = last.get(ANCHORS)
        if self._is_used and self._is_due(row):
            newest = np.concatenate([*(row[name] for name in _BY_SIGMA), row["weights"]])
            older = np.full(ANCHORS_KEPT * len(newest), np.nan) if anchors is None else anchors
            anchors = np.concatenate([older[len(newest) :], newest])
        return {} if anchors is None else {ANCHORS: anchors}

    def whitened(self, row: Row) -> "AnyWhitenedTarget | None":
        """The target as the row's anchors whiten it, if it has any. This may move the target."""
        return self._view(row[ANCHORS].tobytes()) if ANCHORS in row else None

    def _is_due(self, row: Row) -> bool:
        parts, beyond = divmod(row["auto_iterations"], self._part)
        return not beyond and parts <= LAST_PART and prior_distance(self._layout, row) > STIFF

    def _find_view(self, anchors: bytes) -> "AnyWhitenedTarget | None":
        states = np.frombuffer(anchors).reshape(ANCHORS_KEPT, -1)
        hessians = [self._hessian(state.tobytes()) for state in states if not np.isnan(state[0])]
        finite = [each for each in hessians if np.isfinite(each).all()]
        return make_whitened_target(self._target, whitening(finite)) if finite else None

    def _find_hessian(self, anchor: bytes) -> Floats:
        target, count = self._target, self._layout.sigma_count
        *by_sigma, weights = np.split(
            np.frombuffer(anchor), count * np.arange(1, len(_BY_SIGMA) + 1)
        )
        row = dict(zip(_BY_SIGMA, by_sigma, strict=True), weights=weights)
        return absolute_hessian(lambda at: target.energy_gradient(at)[1], *Placement(target)(row))

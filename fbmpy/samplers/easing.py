"""Letting heavy case weights in gradually, over the first part of a warm-up.

A step sheds only a bounded amount of energy, and the energy of a random start grows with the
weights. So at first a batch weighs no more than one of plain cases, and then its weight grows by a
constant factor in each iteration.
"""

from dataclasses import replace

import numpy as np

from fbmpy.engines.cpu import Engine

EASING = 0.2, 0.8  # where in the warm-up the growth begins and ends


class Easing:
    def __init__(self, engine: Engine, warmup: int, batch: int) -> None:
        self._engine, self._rows, self._power = engine, engine.rows, 1.0
        self._begin, self._end = (int(share * warmup) for share in EASING)
        total, rows = engine.rows.total_weight, max(engine.row_count, 1)
        batch_weight = min(batch * max(engine.rows.lumpiness, 1) * total / rows, total)
        self._growth = max(batch_weight / batch, 1)

    def prepare(self, done: int) -> float:
        """Give the engine its weights after so many iterations, and return their share."""
        left = np.clip((self._end - done) / max(self._end - self._begin, 1), 0, 1)
        power = float(self._growth**-left)
        if power != self._power:
            eased = replace(self._rows, case_weights=power * self._rows.multiplicities)
            self._engine.set_rows(eased)
            self._power = power
        return power

"""On-line gradient descent on the data model's loss, a whole pass in one compiled call."""

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.engines.cpu import Engine
from fbmpy.engines.native.structs import address
from fbmpy.engines.online_struct import Pass
from fbmpy.net.layout import Layout
from fbmpy.net.losses import Observations


class OnlineDescent:
    def __init__(
        self, layout: Layout, rows: Observations, noise: Floats, precision: str | None = None
    ) -> None:
        from fbmpy.engines.native.loader import load_kernels

        row_count = len(rows.inputs)
        counts = np.ones(row_count, np.int64) if rows.cases is None else np.bincount(rows.cases)
        most = int(counts.max())
        engine = Engine(layout, rows.inputs[:most], rows.targets[:most], precision=precision)
        engine.noise[:] = noise if len(noise) else 1
        self._kernels = load_kernels("online", engine.precision)
        self._plan = Pass(
            network=engine.network,
            evaluate=engine.kernels.address_of("evaluate"),
            inputs=np.array(rows.inputs, float, order="C"),
            targets=np.array(rows.targets, float, order="C"),
            case_starts=np.concatenate([[0], np.cumsum(counts)]),
            case_count=len(counts),
            most_rows=most,
            case_gradient=np.empty(layout.weight_count),
        )

    def descend(self, weights: Floats, rates: Floats, shift: Floats) -> Floats:
        """For each case in turn, `weights -= rates * (its gradient + shift)`.

        Returns the sum of the bracketed terms. All arrays are contiguous float64.
        """
        total = np.zeros(len(weights))
        self._kernels.descend(self._plan.address, *map(address, (weights, rates, shift, total)))
        return total

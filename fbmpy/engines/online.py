"""On-line gradient descent on the data model's loss, a whole pass in one compiled call."""

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.cases import Observations
from fbmpy.engines.cpu import Engine, log_exposures
from fbmpy.engines.native.structs import address
from fbmpy.engines.precision import REAL_TYPES
from fbmpy.engines.structs import Pass
from fbmpy.net.layout import Layout


class OnlineDescent:
    def __init__(
        self, layout: Layout, rows: Observations, noise: Floats, precision: str | None = None
    ) -> None:
        from fbmpy.engines.native.loader import load_kernels

        owners = rows.case_of_row
        counts = np.ones(len(rows), np.int64) if owners is None else np.bincount(owners)
        engine = Engine(layout, rows.first(counts.max()), precision=precision)
        engine.noise[:] = noise if len(noise) else 1
        real = REAL_TYPES[engine.precision]
        self._kernels = load_kernels("online", engine.precision)
        self._plan = Pass(
            network=engine.network,
            evaluate=engine.kernels.address_of("evaluate"),
            most_rows=counts.max(),
            gradient=np.zeros(layout.weight_count),
            inputs=np.array(rows.inputs, real, order="C"),
            targets=np.array(rows.targets, real, order="C"),
            case_weights=rows.multiplicities.astype(real),
            log_exposures=log_exposures(rows).astype(real),
            case_starts=np.concatenate([[0], np.cumsum(counts)]),
            case_count=len(counts),
        )

    def descend(self, weights: Floats, rates: Floats, shift: Floats) -> Floats:
        """For each case in turn, `weights -= rates * (its gradient + shift)`.

        Returns the sum of the bracketed terms. All arrays are contiguous float64.
        """
        total = np.zeros(len(weights))
        self._kernels.descend(self._plan.address, *map(address, (weights, rates, shift, total)))
        return total

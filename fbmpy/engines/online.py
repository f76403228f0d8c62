"""On-line gradient descent on the data model's loss, a whole pass in one compiled call.

Most networks take vectors across units. Those with layers that join units, or with several rows
or outputs to a target, go through the tile code, a case at a time.
"""

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.cases import Observations
from fbmpy.engines.cpu import Engine, aligned_zeros, log_exposures
from fbmpy.engines.native.loader import load_kernels
from fbmpy.engines.native.structs import address
from fbmpy.engines.precision import REAL_TYPES, resolve_precision
from fbmpy.engines.program import stages_of
from fbmpy.engines.structs.across_units import CELL_VECTORS, UnitPass
from fbmpy.engines.structs.online import Pass
from fbmpy.engines.unit_program import UnitProgram, suits_units
from fbmpy.net.layout import Layout

UNIT_LOSSES = ("gaussian", "student", "bernoulli", "hazard", "poisson", "softmax")
MAX_CELLS = 2**24  # a large, sparse network would be mostly empty cells


class OnlineDescent:
    def __init__(
        self, layout: Layout, rows: Observations, noise: Floats, precision: str | None = None
    ) -> None:
        precision, name = resolve_precision(precision), layout.likelihood.twin
        noise = np.broadcast_to(noise if len(noise) else 1.0, layout.net.sizes[-1])
        kernels, plan = load_kernels("across_units", precision), None
        is_simple = rows.case_of_row is None and name in UNIT_LOSSES
        is_simple = is_simple and suits_units(stages := stages_of(layout))
        # Interpreted, `lane_count` would not tell how wide the compiled kernel's vectors are.
        if is_simple and kernels.is_compiled(name) and kernels.is_compiled("lane_count"):
            program = UnitProgram(stages, lanes := int(kernels.lane_count()))
            if program.source_count * lanes <= MAX_CELLS:
                plan = _unit_pass(layout, program, lanes, rows, noise, REAL_TYPES[precision])
        if plan is None:
            kernels, name = load_kernels("online", precision), "descend"
        self.plan = plan or _tile_pass(layout, rows, noise, precision)
        self.kernel_address, self._kernel = kernels.address_of(name), getattr(kernels, name)

    def descend(self, weights: Floats, rates: Floats, shift: Floats) -> Floats:
        """For each case in turn, `weights -= rates * (its gradient + shift)`.

        Returns the sum of the bracketed terms. All arrays are contiguous float64.
        """
        total = np.zeros(len(weights))
        self._kernel(self.plan.address, *map(address, (weights, rates, shift, total)))
        return total


def _unit_pass(
    layout: Layout, program: UnitProgram, lanes: int, rows: Observations, noise: Floats, real: type
) -> UnitPass:
    @np.errstate(over="ignore")
    def padded(values: np.ndarray) -> Floats:
        """With room for the last vector to overhang."""
        result = aligned_zeros(real, values.size + lanes)
        result[: values.size].reshape(values.shape)[:] = values
        return result

    return UnitPass(
        bundles=program.bundles,
        forward_count=program.forward_count,
        bundle_count=len(program.bundles),
        sources=program.sources,
        cells=aligned_zeros(real, program.source_count * CELL_VECTORS * lanes),
        link_count=len(program.weights),
        link_weights=program.weights,
        link_sources=program.link_sources,
        link_units=program.link_units,
        forward_cells=program.forward_cells,
        backward_cells=program.backward_cells,
        shared_starts=program.shared_starts,
        shared_count=len(program.shared_starts) - 1,
        units=aligned_zeros(real, 4 * program.place_count),
        place_count=program.place_count,
        one=program.one,
        first_output=program.first_output,
        input_count=layout.net.sizes[0],
        output_count=len(noise),
        counting=padded(np.arange(len(noise) + lanes)),
        precisions=padded(noise**-2.0),
        loss_parameter=layout.likelihood.parameter,
        case_count=len(rows),
        inputs=padded(rows.inputs),
        targets=padded(rows.targets),
        is_weighted=rows.case_weights is not None,
        case_weights=padded(rows.multiplicities),
        is_exposed=rows.exposures is not None,
        log_exposures=padded(log_exposures(rows)),
    )


def _tile_pass(layout: Layout, rows: Observations, noise: Floats, precision: str) -> Pass:
    owners, real = rows.case_of_row, REAL_TYPES[precision]
    counts = np.ones(len(rows), np.int64) if owners is None else np.bincount(owners)
    engine = Engine(layout, rows.first(counts.max()), precision=precision)
    engine.noise[:] = noise
    return Pass(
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

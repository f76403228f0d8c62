"""On-line gradient descent on the data model's loss, a whole pass in one compiled call.

Most networks take vectors across units. Those with embeddings, or with several rows to a case,
go through the tile code, a case at a time.
"""

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.cases import Observations
from fbmpy.engines.alignment import aligned_zeros
from fbmpy.engines.cpu import Engine, log_exposures
from fbmpy.engines.native.loader import Kernels, load_kernels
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
        precision = resolve_precision(precision)
        noise = np.broadcast_to(noise if len(noise) else 1.0, layout.net.sizes[-1])
        kernels, name = load_kernels("across_units", precision), layout.likelihood.twin
        name = name if name in UNIT_LOSSES else "any_other"
        self.plan: UnitPass | Pass
        if program := _unit_program(layout, rows, kernels, name):
            self.plan = _unit_pass(layout, program, rows, noise, precision)
        else:
            kernels, name = load_kernels("online", precision), "descend"
            self.plan = _tile_pass(layout, rows, noise, precision)
        self.kernel_address, self._kernel = kernels.address_of(name), getattr(kernels, name)

    def descend(self, weights: Floats, rates: Floats, shift: Floats) -> Floats:
        """For each case in turn, `weights -= rates * (its gradient + shift)`.

        Returns the sum of the bracketed terms. All arrays are contiguous float64.
        """
        total = np.zeros(len(weights))
        self._kernel(self.plan.address, *map(address, (weights, rates, shift, total)))
        return total


def _unit_program(
    layout: Layout, rows: Observations, kernels: Kernels, name: str
) -> UnitProgram | None:
    """None if vectors across units do not suit."""
    stages = stages_of(layout)
    if rows.case_of_row is not None or layout.net.tables or not suits_units(stages):
        return None
    # Interpreted, `lane_count` would not tell how wide the compiled kernel's vectors are.
    if not (kernels.is_compiled(name) and kernels.is_compiled("lane_count")):
        return None
    program = UnitProgram(stages, int(kernels.lane_count()))
    return program if program.source_count * program.lanes <= MAX_CELLS else None


def _unit_pass(
    layout: Layout, program: UnitProgram, rows: Observations, noise: Floats, precision: str
) -> UnitPass:
    lanes, real = program.lanes, REAL_TYPES[precision]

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
        units=aligned_zeros(real, 4 * program.place_count + lanes),
        factors=aligned_zeros(real, program.place_count),
        network=Engine(layout, rows.first(1), precision=precision).network,
        target_count=layout.columns,
        place_count=program.place_count,
        one=program.one,
        first_output=program.first_output,
        input_count=layout.net.sizes[0],
        output_count=len(noise),
        counting=padded(np.arange(len(noise) + lanes)),
        precisions=padded(noise**-2.0),
        loss_parameter=layout.likelihood.parameters[0],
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

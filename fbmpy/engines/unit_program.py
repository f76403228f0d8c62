"""A network as tables for kernels/across_units.py, where a vector holds units of one case.

Each unit has a place in an array of values, and each stage starts on a whole vector. A bundle is
one vector of units, with every source that any of them has. For each source it has a vector of
cells, one for each possible connection. A bundle of few units and many sources is turned about:
each of its units takes a dot product with whole vectors of sources. Backpropagation has bundles of
its own, on the reversed connections, so most weights have two cells.
"""

import numpy as np

from fbmpy.arrays import Integers
from fbmpy.engines.alignment import round_up
from fbmpy.engines.program import Stage, all_links
from fbmpy.engines.structs.across_units import (
    CELL_VECTORS,
    SET_ACTIVATIONS,
    UNIT_ACTIVATIONS,
    Bundle,
)
from fbmpy.engines.structs.network import CONSTANT_ONE

DOT_PRODUCT_COST = 4  # of summing a vector's lanes, in vectors of cells


def suits_units(stages: list[Stage]) -> bool:
    """The kernel must have each activation, and no two units may be joined twice."""
    source, row, _ = all_links(stages)
    is_simple = len(np.unique(source * stages[-1].rows.stop + row)) == len(row)
    return is_simple and all(
        stage.activation in UNIT_ACTIVATIONS + SET_ACTIVATIONS for stage in stages
    )


class UnitProgram:
    def __init__(self, stages: list[Stage], lanes: int) -> None:
        self.lanes = lanes
        # The inputs have the first places, and the constant comes after their last vector.
        input_count = stages[0].rows.start - 1
        self.one = round_up(input_count, lanes)
        self.place_count = self.one + lanes
        stage_places = []
        for stage in stages:
            stage_places.append((stage, self.place_count + np.arange(len(stage.rows))))
            self.place_count += round_up(len(stage.rows), lanes)
        of_stages = [places for _, places in stage_places]
        self.first_output = int(of_stages[-1][0])
        place_of_row = np.concatenate([[self.one], np.arange(input_count), *of_stages])

        (source, row, self.weights), self.shared_starts = _shared_last(all_links(stages))
        self.link_sources, self.link_units = place_of_row[source], place_of_row[row]

        self._bundles: list[list[int]] = []
        self._sources: list[Integers] = []
        self.source_count = 0
        self.forward_cells = self._add_bundles(stage_places, self.link_sources, self.link_units)
        self.forward_count = len(self._bundles)
        hidden = stage_places[-2::-1]  # the loss gives the outputs' slopes
        self.backward_cells = self._add_bundles(hidden, self.link_units, self.link_sources)
        self.bundles: Integers = np.array(self._bundles)
        self.sources: Integers = np.concatenate(self._sources)

    def _add_bundles(
        self, stages: list[tuple[Stage, Integers]], source: Integers, unit: Integers
    ) -> Integers:
        """Add these stages' bundles. Returns each link's cell among them, or -1."""
        lanes, cells, order = self.lanes, np.full(len(unit), -1), np.argsort(unit, kind="stable")
        bounds = np.searchsorted(unit[order], np.arange(0, self.place_count + 1, lanes))
        for stage, places in stages:
            for first in places[::lanes]:
                links = order[bounds[first // lanes] : bounds[first // lanes + 1]]
                cells[links] = self._add_bundle(
                    stage, places, first, source[links], unit[links] - first
                )
        return cells

    def _add_bundle(
        self, stage: Stage, places: Integers, first: int, source: Integers, lane: Integers
    ) -> Integers:
        lanes, start, units = self.lanes, self.source_count, lane.max(initial=-1) + 1
        sources, numbers = np.unique(source, return_inverse=True)
        vectors, vector_numbers = np.unique(source // lanes * lanes, return_inverse=True)
        by_dots = units * (len(vectors) + DOT_PRODUCT_COST) < len(sources)
        if by_dots:
            sources, numbers, lane = vectors, lane * len(vectors) + vector_numbers, source % lanes
        self._sources.append(np.tile(sources, units if by_dots else 1))
        self.source_count += len(self._sources[-1])
        has_sets = stage.activation in SET_ACTIVATIONS
        self._bundles.append(
            Bundle.row(
                activation=UNIT_ACTIVATIONS.index("identity" if has_sets else stage.activation),
                set_activation=SET_ACTIVATIONS.index(stage.activation) if has_sets else 0,
                set_size=stage.set_rows * (has_sets and first + lanes > places[-1]),
                first_set=places[0],
                sets_stop=places[-1] + 1,
                first_place=first,
                sources_start=start,
                source_count=len(sources),
                dot_products=units if by_dots else 0,
            )
        )
        return (start + numbers) * CELL_VECTORS * lanes + lane


def _shared_last(links: Integers) -> tuple[Integers, Integers]:
    """The links with each shared weight's together, after the rest; and where those groups lie."""
    weight = links[2]
    _, numbers, uses = np.unique(weight, return_inverse=True, return_counts=True)
    is_shared = (uses[numbers] > 1) & (weight != CONSTANT_ONE)
    order = np.lexsort((weight, is_shared))
    unshared = np.count_nonzero(~is_shared)
    _, firsts = np.unique(weight[order[unshared:]], return_index=True)
    return links[:, order].copy(), np.append(unshared + firsts, len(weight))

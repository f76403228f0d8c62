"""Any network as tables for two primitives, so that no architecture needs kernels of its own.

Units are rows of a scratch area: row 0 is all ones, and feeds biases and offsets. A stage
computes some rows as weighted sums of earlier ones. Rows that have the same sources, as a dense
layer's do or a convolution's channels at one place, share blocks, whose weights are packed in
the order of use. Backpropagation is the same thing on the reversed connections.

Some activations take a set of consecutive rows together. For softmax and normalize, a set is its
units and then a spare row, which keeps the factor that scaled them. For a product, it is copies of
the two factors and then the result.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fbmpy.arrays import Integers
from fbmpy.engines.structs.across_units import SET_ACTIVATIONS
from fbmpy.engines.structs.network import CONSTANT_ONE, MAX_HEIGHT, Block, TileStage
from fbmpy.net.layout import Group, Layout
from fbmpy.spec.network import NetSpec


@dataclass(frozen=True, eq=False)
class Stage:
    activation: str
    rows: range
    links: Integers  # columns of (source row, row, weight index)
    set_rows: int  # how many the activation takes together


class Program:
    """The tables of `Network`, with rows given by number."""

    def __init__(self, layout: Layout, stage_kernel: Callable[[str], int], in_place: bool) -> None:
        """`stage_kernel` gives the address of an activation's kernel.

        Inputs can be read `in_place` unless they are expanded or looked up for each tile.
        """
        stages = stages_of(layout)
        links = all_links(stages)
        self.row_count = stages[-1].rows.stop
        self.connection_count = links.shape[1]
        self._blocks: list[list[int]] = []
        self._rows = _Pool()
        self._packed = _Pool()
        forward = [self._add_blocks(stage.rows, *stage.links) for stage in stages]
        self.forward_packed = self._packed.size
        source, row, weight = links
        backward = [self._add_blocks(stage.rows, row, source, weight) for stage in stages[:-1]]
        backward.append(range(0))  # the loss gives the outputs' slopes
        first_block = len(self._blocks)
        for each in layout.net.tables:
            self._add_blocks(range(1 + each.first, 1 + each.units.stop), row, source, weight)
        self.embedding_blocks = range(first_block, len(self._blocks))  # give those inputs' slopes
        self.blocks: Integers = np.array(self._blocks)
        self.rows = self._rows.joined()

        self.mixes_inputs = False  # whether a stage reads inputs from the scratch
        self.is_input_row = np.zeros(len(self.rows), bool)  # of `inputs`, not of the scratch
        table = []
        for stage, ahead, back in zip(stages, forward, backward, strict=True):
            sources = stage.links[0]
            are_inputs = sources[sources > 0] < stages[0].rows.start
            reads_inputs = in_place and bool(are_inputs.all())
            if reads_inputs:
                self._read_in_place(ahead)
            elif are_inputs.any():
                self.mixes_inputs = True
            kernel = stage_kernel(stage.activation)
            table.append(_stage_row(stage, kernel, reads_inputs, ahead, back))
        self.stages: Integers = np.array(table)
        self.packed_index = self._packed.joined()
        self.first_packed, self.repeats = self._places_of_weights(layout.weight_count)

    def _read_in_place(self, blocks: range) -> None:
        for number in blocks:
            block = dict(zip(Block.fields, self._blocks[number], strict=True))
            start = block["rows_start"] + block["height"]
            self.is_input_row[start : start + block["source_count"]] = True

    def _places_of_weights(self, count: int) -> tuple[Integers, Integers]:
        places = np.flatnonzero(self.packed_index[: self.forward_packed] != CONSTANT_ONE)
        weights, firsts = np.unique(self.packed_index[places], return_index=True)
        first_packed = np.full(count, -1)
        first_packed[weights] = places[firsts]
        return first_packed, np.delete(places, firsts)

    def _add_blocks(self, rows: range, source: Integers, row: Integers, weight: Integers) -> range:
        """Add the blocks that compute these rows from the links into them; give their numbers."""
        inside = np.flatnonzero((row >= rows.start) & (row < rows.stop))
        order = inside[np.lexsort((source[inside], row[inside]))]
        source, weight = source[order], weight[order]
        bounds = np.searchsorted(row[order], np.arange(rows.start, rows.stop + 1)).tolist()
        spans = {r: slice(*bounds[place : place + 2]) for place, r in enumerate(rows)}
        alike: dict[bytes, list[int]] = {}
        for r, span in spans.items():
            alike.setdefault(source[span].tobytes(), []).append(r)

        first_block = len(self._blocks)
        for members in alike.values():
            sources = source[spans[members[0]]]
            for block in np.array_split(members, math.ceil(len(members) / MAX_HEIGHT)):
                weights = np.column_stack([weight[spans[r]] for r in block])
                entry = Block.row(
                    height=len(block),
                    source_count=len(sources),
                    rows_start=self._rows.add(np.concatenate([block, sources])),
                    packed_start=self._packed.add(weights),
                )
                self._blocks.append(entry)
        return range(first_block, len(self._blocks))


def _stage_row(
    stage: Stage, kernel: int, reads_inputs: bool, forward: range, backward: range
) -> list[int]:
    return TileStage.row(
        activation=kernel,
        first_row=stage.rows.start,
        row_count=len(stage.rows),
        set_rows=stage.set_rows,
        reads_inputs=reads_inputs,
        forward_start=forward.start,
        forward_stop=forward.stop,
        backward_start=backward.start,
        backward_stop=backward.stop,
    )


class _Pool:
    """Index arrays laid end to end. Equal ones are kept once, as shared weights should be."""

    def __init__(self) -> None:
        self.size = 0
        self._starts: dict[bytes, int] = {}

    def add(self, indexes: Integers) -> int:
        key = indexes.tobytes()
        if key not in self._starts:
            self._starts[key] = self.size
            self.size += indexes.size
        return self._starts[key]

    def joined(self) -> Integers:
        return np.frombuffer(b"".join(self._starts), dtype=np.int64).copy()


def stages_of(layout: Layout) -> list[Stage]:
    """A stage for each layer after the inputs, and one more for a product or for offsets."""
    net = layout.net
    stages: list[Stage] = []
    passed_on: list[Integers] = []  # the row of each layer's units, as later layers see them
    units = 1 + np.arange(net.sizes[0])

    def add_stage(activation: str, set_rows: int, row_count: int, links: list[Integers]) -> int:
        """In `links`, the stage's own rows count from 0. Returns its first row."""
        first = stages[-1].rows.stop if stages else 1 + net.sizes[0]
        joined = np.concatenate([np.empty((3, 0), dtype=np.int64), *links], axis=1)
        joined[1] += first
        stages.append(Stage(activation, range(first, first + row_count), joined, set_rows))
        return first

    for layer, size in enumerate(net.sizes):
        own = np.arange(size)
        if layer > 0:
            places, set_rows, row_count = _unit_places(net, layer)
            groups = layout.find("weights", layer) + layout.find("biases", layer)
            links = [_links(group, passed_on, places) for group in groups]
            units = places + add_stage(net.activation_name(layer), set_rows, row_count, links)
        if product := net.product(layer):
            gates = passed_on[product.gate][product.gate_units]
            links = [_copies(units, 3 * own), _copies(gates, 3 * own + 1)]
            units = 3 * own + 2 + add_stage("product", 3, 3 * size, links)
        for group in layout.find("offsets", layer):
            links = [_copies(units, own), _links(group, passed_on, own)]
            units = own + add_stage("identity", 1, size, links)
        passed_on.append(units)
    return stages


def all_links(stages: list[Stage]) -> Integers:
    return np.concatenate([stage.links for stage in stages], axis=1)


def _unit_places(net: NetSpec, layer: int) -> tuple[Integers, int, int]:
    """Each unit's row within its layer's stage, the rows of a set, and the rows in all."""
    size = net.sizes[layer]
    if net.activation_name(layer) not in SET_ACTIVATIONS:
        return np.arange(size), 1, size
    sets, places = net.unit_sets(layer), np.empty(size, dtype=np.int64)
    rows = np.arange(size + len(sets)).reshape(len(sets), -1)
    places[sets] = rows[:, :-1]
    return places, rows.shape[1], rows.size


def _links(group: Group, passed_on: list[Integers], places: Integers) -> Integers:
    source, unit, weight = group.connections()
    source_rows = source if group.spec.source is None else passed_on[group.spec.source][source]
    return np.stack([source_rows, places[unit], weight])


def _copies(sources: Integers, rows: Integers) -> Integers:
    return np.stack(np.broadcast_arrays(sources, rows, CONSTANT_ONE))

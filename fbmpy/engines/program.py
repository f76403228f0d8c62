"""Any network as tables for two primitives, so that no architecture needs kernels of its own.

Units are rows of a scratch area: row 0 is all ones, and feeds biases and offsets. A stage
computes some rows as weighted sums of earlier ones. Rows that have the same sources, as a dense
layer's do or a convolution's channels at one place, share blocks, whose weights are packed in
the order of use. Backpropagation is the same thing on the reversed connections.
"""

from dataclasses import dataclass

import numpy as np

from fbmpy.arrays import Integers
from fbmpy.engines.structs import CONSTANT_ONE, MAX_HEIGHT, Block, TileStage
from fbmpy.net.activations import KERNEL_NUMBERS
from fbmpy.net.layout import Layout


@dataclass(frozen=True, eq=False)
class Stage:
    activation: str
    rows: range
    links: Integers  # columns of (source row, row, weight index)


class Program:
    """The tables of `Network`, with rows given by number."""

    def __init__(self, layout: Layout) -> None:
        stages = stages_of(layout)
        links = np.concatenate([stage.links for stage in stages], axis=1)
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
        self.stages: Integers = np.array([*map(_stage_row, stages, forward, backward)])
        self.blocks: Integers = np.array(self._blocks)
        self.rows = self._rows.joined()
        self.packed_index = self._packed.joined()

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
            for block in np.array_split(members, -(-len(members) // MAX_HEIGHT)):
                weights = np.column_stack([weight[spans[r]] for r in block])
                entry = Block.row(
                    height=len(block),
                    source_count=len(sources),
                    rows_start=self._rows.add(np.concatenate([block, sources])),
                    packed_start=self._packed.add(weights),
                )
                self._blocks.append(entry)
        return range(first_block, len(self._blocks))


def _stage_row(stage: Stage, forward: range, backward: range) -> list[int]:
    return TileStage.row(
        activation=KERNEL_NUMBERS[stage.activation],
        first_row=stage.rows.start,
        row_count=len(stage.rows),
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
    """A stage for each layer after the inputs, and one more wherever offsets are added."""
    net = layout.net
    stages: list[Stage] = []
    passed_on: list[int] = []  # the first row of each layer, as later layers see it
    rows = range(1, 1 + net.sizes[0])
    for layer, activation in enumerate([None, *net.activations, "identity"]):
        if activation is not None:
            rows = range(rows.stop, rows.stop + net.sizes[layer])
            links = [np.empty((3, 0), dtype=np.int64)]
            for group in layout.find("weights", layer) + layout.find("biases", layer):
                source, unit, weight = group.connections()
                first = 0 if group.spec.source is None else passed_on[group.spec.source]
                links.append(np.stack([first + source, rows.start + unit, weight]))
            stages.append(Stage(activation, rows, np.concatenate(links, axis=1)))
        for group in layout.find("offsets", layer):
            ones, unit, weight = group.connections()
            copies = np.stack([rows.start + unit, rows.stop + unit, ones + CONSTANT_ONE])
            offsets = np.stack([ones, rows.stop + unit, weight])
            rows = range(rows.stop, rows.stop + len(rows))
            stages.append(Stage("identity", rows, np.concatenate([copies, offsets], axis=1)))
        passed_on.append(rows.start)
    return stages

"""Many networks side by side, so that a few matrix products run them all.

For a few cases that is far quicker than the engines, which take one network at a time. It is also
what an ONNX file holds, so `outputs` keeps to operations that report/graph can record.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fbmpy.arrays import AnyArray, Floats, look_up
from fbmpy.net.activations import ACTIVATIONS
from fbmpy.net.layout import Layout


def obstacle(layout: Layout) -> str:
    """What keeps such networks from being stacked, if anything."""
    net = layout.net
    found = [f"a {name} layer" for name in net.activations if name not in ACTIVATIONS]
    found += ["a product layer"] * bool(net.products)
    found += ["censored times"] * (layout.piece_count > 1)
    found += ["offsets" for each in layout.groups if each.spec.kind == "offsets"]
    found += ["a configured group" for each in layout.groups if each.configured is not None]
    return next(iter(found), "")


class Stack:
    def __init__(self, layout: Layout, weights: Floats, dtype: Any) -> None:
        """`weights` has a row for each network."""
        self._net, self._dtype, count = layout.net, dtype, len(weights)
        # For each layer after the inputs; the matrices are networks by units by sources.
        self.matrices: list[dict[int, Floats]] = []
        self._biases = [np.zeros((count, size, 1), dtype) for size in layout.net.sizes[1:]]
        for layer, biases in enumerate(self._biases, 1):
            self.matrices.append({})
            for group in layout.find("biases", layer):
                biases[:, :, 0] = weights[:, group.weights]
            for group in layout.find("weights", layer):
                source = group.spec.source or 0
                matrix = np.zeros((count, group.units, layout.net.sizes[source]), dtype)
                own = weights[:, group.weights].reshape(count, -1, group.units)
                matrix[:, :, group.sources], self.matrices[-1][source] = own.swapaxes(1, 2), matrix
        self._tables = []  # networks by width by labels, after a place for an unknown one
        for table, places in layout.tables():
            rows = weights[:, places].reshape(count, table.labels, table.width).astype(dtype)
            self._tables.append((table, np.pad(rows.swapaxes(1, 2), ((0, 0), (0, 0), (1, 0)))))
        self._is_plain = np.ones((layout.net.sizes[0], 1), dtype)
        self._is_plain[[unit for each in layout.net.tables for unit in each.units]] = 0

    def outputs(
        self, inputs: AnyArray, marks: AnyArray = None, extra: Sequence[tuple[range, Floats]] = ()
    ) -> AnyArray:
        """Networks by outputs by cases, from inputs by cases.

        Where a case has one of the `marks`, some inputs get `extra` values, a row for each network.
        """
        codes = [look_up(1 + inputs[it.first].astype(int), rows, 2) for it, rows in self._tables]
        values = [
            inputs.astype(self._dtype) * self._is_plain if codes else inputs.astype(self._dtype)
        ]
        for layer, (matrices, summed) in enumerate(
            zip(self.matrices, self._biases, strict=True), 1
        ):
            for source, matrix in matrices.items():
                if source:
                    summed = summed + matrix @ values[source]
                    continue
                summed = summed + _shared_product(matrix, values[0])
                for (table, _), own in zip(self._tables, codes, strict=True):
                    summed = summed + matrix[:, :, table.first : table.units.stop] @ own
                if extra:
                    parts = [matrix[:, :, each[0]] @ self._embedded(*each) for each in extra]
                    added = np.concatenate(parts, axis=2, dtype=self._dtype)
                    summed = summed + _shared_product(added, marks.astype(self._dtype))
            values.append(ACTIVATIONS[self._net.activation_name(layer)].value(summed, np))
        return values[-1]

    def _embedded(self, units: range, values: Floats) -> Floats:
        """Networks by those inputs, by 1."""
        for table, rows in self._tables:
            if table.first == units.start:
                values = rows[range(len(rows)), :, 1 + values[:, 0].astype(int)]
        return values[:, :, None]


def _shared_product(matrices: Floats, shared: AnyArray) -> AnyArray:
    networks, units, sources = matrices.shape
    return (matrices.reshape(-1, sources) @ shared).reshape(networks, units, -1)

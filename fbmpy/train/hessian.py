"""The exact Hessian of a loss in the weights, accumulated over tiles of cases.

This is Bishop's calculation (Neural Computation 4, 1992), for any network. In one case, a
parameter acts by pushing units along a *direction*, scaled by a *multiplier*. All weights into a
unit share that unit's direction, and their multipliers are their sources' values; an offset or a
configured parameter has a direction of its own. Second derivatives are found between directions,
which are few, and one matrix product a direction spreads them over the parameters.

Arrays here have the cases last.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from fbmpy.arrays import Floats, Integers
from fbmpy.net.activations import ACTIVATIONS
from fbmpy.net.forward import group_matrix, unit_values
from fbmpy.net.layout import Group, Layout

TILE_CASES = 256
TILE_NUMBERS = 4_000_000  # tiles of large networks shrink to hold about this many

# From a tile's outputs and its rows' places, what `Loss.derivatives` returns.
OutputDerivatives = Callable[[Floats, slice], tuple[Floats, Floats]]


@dataclass
class _Tile:
    """What is known of each layer in some cases."""

    passed_on: list[Floats]  # (units, cases), offsets included
    slopes: list[Any]  # of the activation; like bends, only for hidden layers
    bends: list[Any]
    outputs: Floats  # (cases, outputs)


class Hessian:
    """Computes Hessians for one network."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.weight_groups = [group for group in layout.groups if group.spec.kind == "weights"]
        self.direction: Integers = np.empty(layout.weight_count, dtype=np.int64)
        self.direction_count = 0
        first_of_layer: dict[int, int] = {}
        for group in layout.groups:
            if group.configured is not None or group.spec.kind == "offsets":
                first, within = self.direction_count, np.arange(group.size)
            else:
                within = np.arange(group.size) % group.units
                first = self.direction_count
                if group.size:
                    first = first_of_layer.setdefault(group.spec.layer, first)
            self.direction[group.weights] = first + within
            self.direction_count = max(self.direction_count, first + within.max(initial=-1) + 1)
        # Sorted by direction, a parameter comes after all that can move its source.
        self.place = np.argsort(np.argsort(self.direction, kind="stable"))
        self._sums = {g: _connection_sums(g) for g in layout.groups if g.configured is not None}

    @property
    def numbers_per_case(self) -> int:
        """About how many numbers are held for each case of a tile."""
        directions, sizes = int(self.direction_count), self.layout.net.sizes
        units = sum(sizes[0 if self.layout.find("offsets", 0) else 1 :])
        connections = sum(len(group.connections()[0]) for group in self.layout.groups)
        return directions * (2 * directions + 3 * units) + 3 * connections + sizes[0]

    def __call__(self, weights: Floats, inputs: Floats, derivatives: OutputDerivatives) -> Floats:
        matrices = {group: group_matrix(group, weights) for group in self.weight_groups}
        half = np.zeros((len(weights), len(weights)))
        cases = max(1, min(TILE_CASES, TILE_NUMBERS // self.numbers_per_case))
        for start in range(0, len(inputs), cases):
            rows = slice(start, start + cases)
            tile = self._forward(weights, inputs[rows])
            self._add_tile(half, matrices, tile, *derivatives(tile.outputs, rows))
        return (half + half.T)[np.ix_(self.place, self.place)]

    def _forward(self, weights: Floats, inputs: Floats) -> _Tile:
        values = unit_values(self.layout, weights, inputs)
        blank = [None] * len(values)
        tile = _Tile([layer.T.copy() for layer in values], blank, blank.copy(), values[-1])
        for layer, name in enumerate(self.layout.net.activations, start=1):
            derivatives = ACTIVATIONS[name].derivatives(tile.passed_on[layer])
            tile.slopes[layer], tile.bends[layer] = derivatives
        for group in self.layout.groups:
            if group.spec.kind == "offsets":
                tile.passed_on[group.spec.layer] += weights[group.weights, None]
        return tile

    def _add_tile(
        self,
        half: Floats,
        matrices: dict[Group, Floats],
        tile: _Tile,
        first: Floats,
        second: Floats,
    ) -> None:
        """Add the upper triangle of the tile's Hessian, in blocks, with parameters at `place`."""
        deltas, curvatures = self._backward(matrices, tile, first.T)
        summed_tangents, passed_tangents = self._tangents(matrices, tile)

        # Curvature between directions arises at the loss and at each hidden activation.
        by_case = np.concatenate(summed_tangents, axis=1).transpose(2, 0, 1).copy()
        hidden = by_case.shape[2] - first.shape[1]
        curved = np.empty_like(by_case)
        curved[:, :, hidden:] = by_case[:, :, hidden:] @ second
        if hidden:
            curved[:, :, :hidden] = by_case[:, :, :hidden] * np.concatenate(curvatures).T[:, None]
        between = (curved @ by_case.transpose(0, 2, 1)).transpose(1, 2, 0).copy()

        multipliers = self._multipliers(tile)
        moving = {layer: np.asarray(t.any(axis=(1, 2))) for layer, t in passed_tangents.items()}
        directions = np.sort(self.direction)
        bounds = np.searchsorted(directions, np.arange(self.direction_count + 1))
        for direction, (start, stop) in enumerate(pairwise(bounds)):
            terms = between[direction][directions[start:]]
            terms *= multipliers[start:]
            terms[: stop - start] /= 2  # the transpose adds this block again
            # A weight's gradient is its source's value times a delta, and that value moves too.
            for group in self.weight_groups:
                source = group.spec.source or 0
                if source in moving and moving[source][direction]:
                    tangent, delta = passed_tangents[source][direction], deltas[group.spec.layer]
                    terms[self.place[group.weights] - start] += self._products(
                        group, tangent, delta
                    )
            half[start:stop, start:] += multipliers[start:stop] @ terms.T

    def _backward(
        self, matrices: dict[Group, Floats], tile: _Tile, output_deltas: Floats
    ) -> tuple[dict[int, Floats], list[Floats]]:
        """The loss's slope in each layer's summed inputs, and each activation's own curvature."""
        last = self.layout.net.output_layer
        deltas, curvatures = {last: output_deltas}, []
        for layer in range(last - 1, 0, -1):
            slope = np.zeros_like(tile.passed_on[layer])
            for group in self.weight_groups:
                if group.spec.source == layer:
                    slope[group.sources] += matrices[group] @ deltas[group.spec.layer]
            deltas[layer] = slope * tile.slopes[layer]
            curvatures.append(slope * tile.bends[layer])
        return deltas, curvatures[::-1]

    def _tangents(
        self, matrices: dict[Group, Floats], tile: _Tile
    ) -> tuple[list[Floats], dict[int, Floats]]:
        """How summed inputs and passed-on values move: (directions, units, cases) a layer."""
        summed: list[Floats] = []
        passed: dict[int, Floats] = {}
        for layer, values in enumerate(tile.passed_on):
            offsets = self.layout.find("offsets", layer)
            if layer == 0 and not offsets:
                continue
            tangent = np.zeros((self.direction_count, *values.shape))
            for group in self.layout.find("weights", layer) + self.layout.find("biases", layer):
                self._push(tangent, group, tile)
            for group in self.layout.find("weights", layer):
                if group.spec.source in passed:
                    tangent += matrices[group].T @ passed[group.spec.source][:, group.sources]
            if layer > 0:
                summed.append(tangent)
            if layer < self.layout.net.output_layer:
                passed[layer] = tangent * tile.slopes[layer] if layer else tangent
                for group in offsets:
                    self._push(passed[layer], group, tile)
        return summed, passed

    def _push(self, tangent: Floats, group: Group, tile: _Tile) -> None:
        """Set the direct effect on a layer of a group's own directions."""
        directions = self.direction[group.weights]
        if group.configured is None:
            units = np.arange(min(group.units, group.size))
            tangent[directions[units], units] = 1
            return
        source, unit, _ = group.connections()
        layer = group.spec.source
        values = 1.0 if layer is None else tile.passed_on[layer][source]
        np.add.at(tangent, (directions[group.configured[:, 2]], unit), values)

    def _multipliers(self, tile: _Tile) -> Floats:
        multipliers = np.ones((self.layout.weight_count, len(tile.outputs)))
        for group in self.weight_groups:
            if group.configured is None:
                source, _, _ = group.connections()
                values = tile.passed_on[group.spec.source or 0]
                multipliers[self.place[group.weights]] = values[source]
        return multipliers

    def _products(self, group: Group, sources: Floats, units: Floats) -> Floats:
        """For each parameter, the sum over its connections of source times unit."""
        if group.configured is None:
            return (sources[group.sources, None] * units).reshape(group.size, units.shape[1])
        source, unit, _ = group.connections()
        return self._sums[group] @ (sources[source] * units[unit])


def _connection_sums(group: Group) -> Any:
    """The sparse matrix that sums a configured group's connections by parameter."""
    from scipy.sparse import csr_array

    parameters = group.connections()[2] - group.weights.start
    places = parameters, np.arange(len(parameters))
    return csr_array((np.ones(len(parameters)), places), shape=(group.size, len(parameters)))

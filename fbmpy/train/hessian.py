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
from fbmpy.net.forward import group_matrix, layer_values
from fbmpy.net.layout import Group, Layout
from fbmpy.train.local_derivatives import LocalDerivatives, local_derivatives

TILE_CASES = 256
TILE_NUMBERS = 4_000_000  # tiles of large networks shrink to hold about this many

# From a tile's outputs and its rows' places, what `Loss.derivatives` returns.
OutputDerivatives = Callable[[Floats, slice], tuple[Floats, Floats]]


@dataclass
class _Tile:
    """What is known of each layer in some cases."""

    activated: list[Floats]  # (units, cases)
    passed_on: list[Floats]  # after products and offsets
    derivatives: dict[int, LocalDerivatives]  # of the hidden layers' activations
    outputs: Floats  # (cases, outputs)


@dataclass
class _Slopes:
    """The loss's derivatives by each layer's values, at three stages."""

    summed: dict[int, Floats]
    activated: dict[int, Floats]
    passed_on: dict[int, Floats]


class Hessian:
    """Computes Hessians for one network."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.weight_groups = [group for group in layout.groups if group.spec.kind == "weights"]
        self.direction: Integers = np.empty(layout.weight_count, dtype=np.int64)
        self.direction_count = 0
        first_of_layer: dict[int, int] = {}
        for group in layout.groups:
            first, within = self.direction_count, np.arange(group.size)
            if group.size and group.configured is None and group.spec.kind != "offsets":
                # A layer's dense weights and biases share its units' directions.
                first = first_of_layer.setdefault(group.spec.layer, first)
                within %= group.units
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
        units += 2 * sum(sizes[product.layer] for product in self.layout.net.products)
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
        net, layers = self.layout.net, list(layer_values(self.layout, weights, inputs))
        activated = [layer.activated.T.copy() for layer in layers]
        derivatives = {
            number: local_derivatives(net, number, layers[number].summed.T, activated[number])
            for number in range(1, net.output_layer)
        }
        passed_on = [layer.passed_on.T.copy() for layer in layers]
        return _Tile(activated, passed_on, derivatives, layers[-1].activated)

    def _add_tile(
        self,
        half: Floats,
        matrices: dict[Group, Floats],
        tile: _Tile,
        first: Floats,
        second: Floats,
    ) -> None:
        """Add the upper triangle of the tile's Hessian, in blocks, with parameters at `place`."""
        slopes = self._backward(matrices, tile, first.T)
        summed_tangents, passed_tangents = self._tangents(matrices, tile)
        between = self._between_directions(tile, slopes, summed_tangents, passed_tangents, second)
        deltas = slopes.summed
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
                    places = self.place[group.weights] - start
                    terms[places] += self._products(group, tangent, delta)
            half[start:stop, start:] += multipliers[start:stop] @ terms.T

    def _backward(
        self, matrices: dict[Group, Floats], tile: _Tile, output_deltas: Floats
    ) -> _Slopes:
        net = self.layout.net
        hidden = range(net.output_layer - 1, 0, -1)
        passed = {layer: np.zeros_like(tile.passed_on[layer]) for layer in hidden}
        slopes = _Slopes({net.output_layer: output_deltas}, {}, passed)
        for layer in hidden:
            slope = passed[layer]
            for group in self.weight_groups:
                if group.spec.source == layer:
                    slope[group.sources] += matrices[group] @ slopes.summed[group.spec.layer]
            if product := net.product(layer):
                by_gate = slope * tile.activated[layer]
                shared = product.unit is not None
                passed[product.gate][product.gate_units] += by_gate.sum(0) if shared else by_gate
                slope = slope * tile.passed_on[product.gate][product.gate_units]
            slopes.activated[layer] = slope
            slopes.summed[layer] = tile.derivatives[layer].carry(slope)
        return slopes

    def _tangents(
        self, matrices: dict[Group, Floats], tile: _Tile
    ) -> tuple[dict[int, Floats], dict[int, Floats]]:
        """How summed inputs and passed-on values move: (directions, units, cases) a layer."""
        summed: dict[int, Floats] = {}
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
                summed[layer] = tangent
            if layer < self.layout.net.output_layer:
                passed[layer] = tile.derivatives[layer].carry(tangent) if layer else tangent
                if product := self.layout.net.product(layer):
                    gate, units = product.gate, product.gate_units
                    passed[layer] *= tile.passed_on[gate][units]
                    passed[layer] += tile.activated[layer] * passed[gate][:, units]
                for group in offsets:
                    self._push(passed[layer], group, tile)
        return summed, passed

    def _between_directions(
        self,
        tile: _Tile,
        slopes: _Slopes,
        summed: dict[int, Floats],
        passed: dict[int, Floats],
        second: Floats,
    ) -> Floats:
        """Curvature, as (directions, directions, cases), from activations, products and the loss.

        Each adds the inner product of one direction's tangents with what they bend into along the
        other. A product a b with slope g adds g (a′ b″ + b′ a″), for tangents ′ and ″.
        """
        *hidden, last = summed
        tangents = [summed[layer] for layer in hidden]
        bent = [tile.derivatives[n].bend(slopes.activated[n], summed[n]) for n in hidden]
        for product in self.layout.net.products:
            layer = product.layer
            of_own = tile.derivatives[layer].carry(summed[layer])
            of_gate = np.broadcast_to(passed[product.gate][:, product.gate_units], of_own.shape)
            tangents += [of_own, of_gate]
            bent += [slopes.passed_on[layer] * of_gate, slopes.passed_on[layer] * of_own]
        by_case = np.concatenate([*tangents, summed[last]], axis=1).transpose(2, 0, 1).copy()
        curved, width = np.empty_like(by_case), by_case.shape[2] - second.shape[1]
        curved[:, :, width:] = by_case[:, :, width:] @ second
        if bent:
            np.concatenate(bent, axis=1, out=curved[:, :, :width].transpose(1, 2, 0))
        return (curved @ by_case.transpose(0, 2, 1)).transpose(1, 2, 0).copy()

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

"""Estimate the energy's curvature along each weight from the sigmas alone."""

import math

from fbmpy.engines.native.language import export, inline, kernel, row_reader
from fbmpy.engines.native.structs import Doubles
from fbmpy.engines.structs.step_scales import Graph, NormalisedSet
from fbmpy.net.normalisers import FLOOR

_set = row_reader(NormalisedSet)


@inline
def _variance(sigmas: Doubles, sigma: int, adjustment: int) -> float:
    return (sigmas[sigma] * sigmas[adjustment] if adjustment >= 0 else sigmas[sigma]) ** 2


@kernel
def _find_squares(graph: Graph, sigmas: Doubles) -> None:
    """A forward pass of typical squared values."""
    for layer in range(graph.layer_count):
        units = range(graph.first_unit[layer], graph.first_unit[layer + 1])
        for unit in units:
            if graph.offset[unit] >= 0:
                graph.offset_variances[unit] = sigmas[graph.weight_sigma[graph.offset[unit]]] ** 2
        if layer == 0:
            continue
        for unit in units:
            graph.squares[unit] = 0.0
        for link in range(graph.first_link[layer], graph.first_link[layer + 1]):
            source, weight = graph.link_source[link], graph.link_weight[link]
            variance = _variance(sigmas, graph.link_sigma[link], graph.weight_adjustment[weight])
            graph.link_variances[link] = variance
            square = graph.squares[source] + graph.offset_variances[graph.link_offset[link]]
            graph.squares[graph.link_unit[link]] += (
                square * variance * graph.variance_factors[weight]
            )
        for number in range(graph.first_set[layer], graph.first_set[layer + 1]):
            members, total, size = _set(graph.sets, number), 0.0, 0
            for unit in range(members.first, members.stop, members.step):
                total, size = total + graph.squares[unit], size + 1
            graph.set_squares[number] = FLOOR + total / size
        at_zero, squared_slope = graph.squares_at_zero[layer], graph.squared_slopes[layer]
        floor, ceiling = graph.floors[layer], graph.ceilings[layer]
        for unit in units:
            square = at_zero + squared_slope * graph.squares[unit]
            graph.squares[unit] = graph.own_squares[unit] = min(max(square, floor), ceiling)
            if graph.gate[unit] >= 0:
                graph.squares[unit] *= graph.squares[graph.gate[unit]]


@kernel
def _share_with_offsets_and_gates(graph: Graph, layer: int) -> None:
    curvatures = graph.unit_curvatures
    for unit in range(graph.first_unit[layer], graph.first_unit[layer + 1]):
        if graph.offset[unit] >= 0:
            graph.result[graph.offset[unit]] = curvatures[unit]
        if graph.gate[unit] >= 0:
            curvatures[graph.gate[unit]] += graph.own_squares[unit] * curvatures[unit]


@export
def find_curvatures(graph: Graph, sigmas: Doubles) -> None:
    """The loss's curvatures, by a backward pass that ignores cross terms."""
    _find_squares(graph, sigmas)
    curvatures, first_output = graph.unit_curvatures, graph.first_unit[graph.layer_count - 1]
    for weight in range(graph.weight_count):
        graph.result[weight] = 0.0
    for unit in range(first_output):
        curvatures[unit] = 0.0
    for output in range(graph.first_unit[graph.layer_count] - first_output):
        noise = sigmas[graph.first_noise + output] if graph.first_noise >= 0 else 1.0
        curvatures[first_output + output] = graph.output_curvatures[output] / noise**2

    for layer in range(graph.layer_count - 1, -1, -1):
        if not graph.shares_late[layer]:
            _share_with_offsets_and_gates(graph, layer)
        for unit in range(graph.first_unit[layer], graph.first_unit[layer + 1]):
            curvatures[unit] *= graph.squared_slopes[layer]
            if graph.gate[unit] >= 0:
                curvatures[unit] *= graph.squares[graph.gate[unit]]
        for number in range(graph.first_set[layer], graph.first_set[layer + 1]):
            members = _set(graph.sets, number)
            for unit in range(members.first, members.scaled_stop, members.step):
                curvatures[unit] /= graph.set_squares[number]
        if graph.shares_late[layer]:
            _share_with_offsets_and_gates(graph, layer)
        for link in range(graph.first_link[layer], graph.first_link[layer + 1]):
            source, curvature = graph.link_source[link], curvatures[graph.link_unit[link]]
            graph.result[graph.link_weight[link]] += graph.squares[source] * curvature
            curvatures[source] += graph.link_variances[link] * curvature


@export
def find_step_scales(graph: Graph, sigmas: Doubles, beta: float) -> None:
    """One over the root of β times the loss's curvature, plus the prior's."""
    if beta:
        find_curvatures(graph, sigmas)
    for weight in range(graph.weight_count):
        variance = _variance(sigmas, graph.weight_sigma[weight], graph.weight_adjustment[weight])
        of_loss = beta * graph.result[weight] if beta else 0.0
        graph.result[weight] = 1 / math.sqrt(of_loss + graph.peak_factors[weight] / variance)

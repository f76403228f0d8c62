"""The reference forward pass, over an array namespace `xp`: NumPy, or JAX on a GPU."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from fbmpy.arrays import AnyArray
from fbmpy.net.activations import ACTIVATIONS
from fbmpy.net.embeddings import embedded
from fbmpy.net.layout import Group, Layout
from fbmpy.net.normalisers import NORMALISERS, in_sets, in_units
from fbmpy.spec.network import NetSpec


class LayerValues(NamedTuple):
    """Each is cases by units."""

    summed: AnyArray
    activated: AnyArray
    gated: AnyArray  # after any product
    passed_on: AnyArray  # after any offsets too


def group_matrix(group: Group, weights: AnyArray, xp: Any = np) -> AnyArray:
    """A group's parameters as a matrix of its sources by its units."""
    shape = len(group.sources), group.units
    if group.configured is None:
        return weights[group.weights].reshape(shape)
    source, unit, index = group.connections()
    cells = source * group.units + unit
    if xp is np:
        return np.bincount(cells, weights[index], shape[0] * shape[1]).reshape(shape)
    return xp.zeros(shape, weights.dtype).at[source, unit].add(weights[index])


def layer_values(
    layout: Layout, weights: AnyArray, inputs: AnyArray, xp: Any = np
) -> Iterator[LayerValues]:
    """From the inputs to the outputs."""
    passed_on: list[AnyArray] = []
    for layer, size in enumerate(layout.net.sizes):
        if layer == 0:
            summed = embedded(layout, weights, inputs, xp)
        else:
            summed = xp.zeros((len(inputs), size), weights.dtype)
        for group in layout.find("weights", layer):
            source = passed_on[group.spec.source or 0]
            kept = source[:, group.sources] if group.spec.omitted else source
            summed = summed + kept @ group_matrix(group, weights, xp)
        for group in layout.find("biases", layer):
            summed = summed + group_matrix(group, weights, xp)
        gated = activated = _activate(layout.net, layer, summed, xp)
        if product := layout.net.product(layer):
            gated = activated * passed_on[product.gate][:, product.gate_units]
        value = gated
        for group in layout.find("offsets", layer):
            value = value + weights[group.weights]
        passed_on.append(value)
        yield LayerValues(summed, activated, gated, value)


def _activate(net: NetSpec, layer: int, summed: AnyArray, xp: Any) -> AnyArray:
    name = net.activation_name(layer)
    if name in ACTIVATIONS:
        return ACTIVATIONS[name].value(summed, xp)
    sets = net.unit_sets(layer)
    return in_units(NORMALISERS[name].value(in_sets(summed.T, sets), xp), sets).T


def unit_values(
    layout: Layout, weights: AnyArray, inputs: AnyArray, xp: Any = np
) -> list[AnyArray]:
    """Each layer's values, cases by units, before products and offsets. The last is the output."""
    return [layer.activated for layer in layer_values(layout, weights, inputs, xp)]


def network_outputs(layout: Layout, weights: AnyArray, inputs: AnyArray, xp: Any = np) -> AnyArray:
    return unit_values(layout, weights, inputs, xp)[-1]


def exposed(layout: Layout, outputs: AnyArray, exposures: AnyArray, xp: Any = np) -> AnyArray:
    """The outputs with any exposures' logarithms added to those that are log means."""
    if exposures is None:
        return outputs
    return outputs + xp.where(
        np.arange(outputs.shape[1]) < layout.columns, xp.log(exposures)[:, None], 0
    )

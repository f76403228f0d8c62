"""The reference forward pass, over an array namespace `xp`: NumPy, or JAX on a GPU."""

from typing import Any

import numpy as np

from fbmpy.arrays import AnyArray
from fbmpy.net.activations import ACTIVATIONS
from fbmpy.net.layout import Group, Layout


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


def unit_values(
    layout: Layout, weights: AnyArray, inputs: AnyArray, xp: Any = np
) -> list[AnyArray]:
    """Each layer's values, cases by units, before its offsets are added. The last is the output."""
    values: list[AnyArray] = []
    passed_on: list[AnyArray] = []
    for layer, size in enumerate(layout.net.sizes):
        value = inputs if layer == 0 else xp.zeros((len(inputs), size), weights.dtype)
        for group in layout.find("weights", layer):
            source = passed_on[group.spec.source or 0]
            kept = source[:, group.sources] if group.spec.omitted else source
            value = value + kept @ group_matrix(group, weights, xp)
        for group in layout.find("biases", layer):
            value = value + group_matrix(group, weights, xp)
        if 0 < layer < layout.net.output_layer:
            value = ACTIVATIONS[layout.net.activations[layer - 1]].value(value, xp)
        values.append(value)
        for group in layout.find("offsets", layer):
            value = value + weights[group.weights]
        passed_on.append(value)
    return values


def network_outputs(layout: Layout, weights: AnyArray, inputs: AnyArray, xp: Any = np) -> AnyArray:
    return unit_values(layout, weights, inputs, xp)[-1]


def exposed(layout: Layout, outputs: AnyArray, exposures: AnyArray, xp: Any = np) -> AnyArray:
    """The outputs with any exposures' logarithms added to those that are log means."""
    if exposures is None:
        return outputs
    return outputs + xp.where(
        np.arange(outputs.shape[1]) < layout.columns, xp.log(exposures)[:, None], 0
    )

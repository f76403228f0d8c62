"""A pass of on-line gradient descent: the weights change after every case."""

import math

from fbmpy.engines.native.language import call, export, inline
from fbmpy.engines.native.structs import Doubles
from fbmpy.engines.structs.online import Pass
from fbmpy.engines.structs.wanted import GRADIENT


@inline
def _find_gradient(plan: Pass, case: int, weights: Doubles) -> None:
    """Bind the case's rows to the network, leaving its other rows' targets missing."""
    network, first = plan.network, plan.case_starts[case]
    inputs, targets, padded = network.input_count, network.target_count, network.input_stride
    count = plan.case_starts[case + 1] - first
    for row in range(count):
        for unit in range(inputs):
            place = (1 + unit) * network.input_stride + row
            network.inputs[place] = plan.inputs[(first + row) * inputs + unit]
        if network.is_weighted:
            network.case_weights[row] = plan.case_weights[first + row]
        if network.is_exposed:
            network.log_exposures[row] = plan.log_exposures[first + row]
    for row in range(plan.most_rows):
        for column in range(targets):
            target = plan.targets[(first + row) * targets + column] if row < count else math.nan
            network.targets[column * padded + row] = target
    call(plan.evaluate, (network, GRADIENT, weights, plan.gradient))


@export
def descend(plan: Pass, weights: Doubles, rates: Doubles, shift: Doubles, summed: Doubles) -> None:
    """Step against each case's gradient plus `shift`, and add all those directions to `summed`."""
    gradient = plan.gradient
    for case in range(plan.case_count):
        _find_gradient(plan, case, weights)
        for index in range(plan.network.weight_count):
            slope = gradient[index] + shift[index]
            weights[index] -= rates[index] * slope
            summed[index] += slope

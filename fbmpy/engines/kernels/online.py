"""A pass of on-line gradient descent: the weights change after every case."""

import math

from fbmpy.engines.native.language import call, export, kernel
from fbmpy.engines.native.structs import Doubles
from fbmpy.engines.network_struct import GRADIENT
from fbmpy.engines.online_struct import Pass


@kernel
def _bind_case(plan: Pass, case: int) -> None:
    network, first = plan.network, plan.case_starts[case]
    inputs, outputs, padded = network.input_count, network.output_count, network.padded_cases
    for place in range(plan.most_rows):
        present = first + place < plan.case_starts[case + 1]
        row = first + place if present else first
        for unit in range(inputs):
            network.inputs[unit * padded + place] = plan.inputs[row * inputs + unit]
        for unit in range(outputs):
            target = plan.targets[row * outputs + unit] if present else math.nan
            network.targets[unit * padded + place] = target


@export
def descend(plan: Pass, weights: Doubles, rates: Doubles, shift: Doubles, total: Doubles) -> None:
    """Step against each case's gradient plus `shift`, and add all those directions to `total`."""
    network, gradient = plan.network, plan.case_gradient
    for case in range(plan.case_count):
        _bind_case(plan, case)
        call(plan.evaluate, (network.own_address, GRADIENT, weights, gradient))
        for index in range(network.weight_count):
            slope = gradient[index] + shift[index]
            weights[index] -= rates[index] * slope
            total[index] += slope

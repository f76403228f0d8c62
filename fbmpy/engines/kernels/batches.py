"""The gradient of a random batch of cases, with the friction that makes up for its noise.

Cases are drawn with replacement, and one that is drawn π times a step on average has weight k =
1/π. A step then kicks the momentum p by noise of covariance h² Σ k g gᵀ, where g is a case's
gradient and h the step size. That heats the very directions which the cases pin down. As in
Matthews and Weare (2018), "Langevin Markov chain Monte Carlo with stochastic gradients", a friction
of half that covariance keeps p standard normal. The batch itself estimates the friction's kick,

    -½ h² Σ k² g gᵀ p = -h Σ k g (k Δ / 2),

since h gᵀ p is Δ, the rise in the case's loss over the last step. So it costs one more forward
pass, at the last step's weights, after which each case's weight is multiplied by 1 + k Δ / 2. The
tile takes 1 + tanh(k Δ / 2), so that no weight is negative.

That friction also quells instabilities and the fall from a random start, just where they arise. So
a whole batch is given the noise that goes with it: a case's weight w becomes w ± √w, and k is 1.
"""

import math

from fbmpy.engines.kernels.network import run_rows
from fbmpy.engines.native.language import call, export, kernel, uniform
from fbmpy.engines.native.structs import Indexes, Reals
from fbmpy.engines.native.vectors import LANES, copy_transposed
from fbmpy.engines.structs.langevin import Batches
from fbmpy.engines.structs.network import CONSTANT_ONE
from fbmpy.engines.structs.wanted import DRAGGED, GRADIENT, ROW_LOSSES


@export
def find_aliases(batches: Batches, stack: Indexes) -> None:
    """By Vose's method, from chances whose mean is 1. The stack has room for every case."""
    chances, count = batches.chances, batches.case_count
    small, large = 0, count  # they fill it from its two ends
    for case in range(count):
        batches.aliases[case] = case
        if chances[case] < 1:
            stack[small], small = case, small + 1
        else:
            stack[large - 1], large = case, large - 1
    while small > 0 and large < count:
        short, donor = stack[small - 1], stack[large]
        batches.aliases[short] = donor
        chances[donor] -= 1 - chances[short]
        if chances[donor] < 1:
            stack[small - 1], large = donor, large + 1
        else:
            small -= 1


@kernel
def gather(batches: Batches) -> None:
    """Copy the picked rows to the network, whose vectors run across cases."""
    network = batches.network
    stride = network.input_stride
    for case in range(0, network.padded_cases, LANES):
        for column in range(0, batches.width, LANES):
            target = network.inputs + ((1 + column) * stride + case)
            copy_transposed(batches.table + column, batches.picks + case, target, stride)


@export
def batch_gradient(batches: Batches, weights: Reals, gradient: Reals, generator: int) -> None:
    """The network must still hold the weights of the last step."""
    network = batches.network
    size, sums = network.padded_cases, network.slab_gradients
    if batches.is_whole:
        for case in range(batches.case_count):
            weight, sign = batches.chances[case], 1.0 if uniform(generator) < 0.5 else -1.0
            network.case_weights[case] = weight + sign * math.sqrt(weight)
    else:
        for place in range(size):
            drawn = uniform(generator) * batches.case_count
            case = int(drawn)
            is_own = drawn - case < batches.chances[case]
            batches.picks[place] = batches.width * (case if is_own else batches.aliases[case])
        gather(batches)
    if batches.set_codes:
        call(batches.set_codes, (batches.labels, 1))
    run_rows(network, ROW_LOSSES, network.scratch, sums, 0, size)
    if batches.set_codes:
        call(batches.set_codes, (batches.labels, 0))
    packed, index, first_packed = network.packed, network.packed_index, network.first_packed
    for k in range(network.all_packed):
        if index[k] != CONSTANT_ONE:
            packed[k] = weights[index[k]]
    run_rows(network, GRADIENT | DRAGGED, network.scratch, sums, 0, size)
    for k in range(network.weight_count):
        gradient[k] = 0
        if first_packed[k] >= 0:
            gradient[k] = sums[first_packed[k]]
    for k in range(network.repeat_count):
        gradient[index[network.repeats[k]]] += sums[network.repeats[k]]

"""A network's outputs, loss and gradient over all its cases, on one thread or several."""

import math

from fbmpy.engines.native.language import call, exchange, export, inline, kernel
from fbmpy.engines.native.structs import Doubles, Reals
from fbmpy.engines.native.vectors import WIDE, broadcast, load, store
from fbmpy.engines.structs.network import CONSTANT_ONE, LINE, Network
from fbmpy.engines.structs.wanted import GRADIENT, LOSS


@export
def vector_width() -> int:
    return WIDE


@inline
def _clear(values: Reals, cases: int) -> None:
    for k in range(0, cases, WIDE):
        store(values, k, broadcast(0.0))


@kernel
def run_rows(
    network: Network, wanted: int, scratch: Reals, gradient: Reals, first: int, stop: int
) -> float:
    """Sum the rows' loss and packed gradient, a tile at a time."""
    if wanted & GRADIENT:
        _clear(gradient, network.slab_gradient_size)
    loss = 0.0
    while first < stop:
        cases = min(network.tile, stop - first)
        loss += call(network.run_tile, (network, wanted, scratch, gradient, first, cases))
        first += cases
    return loss


@kernel
def _add_slab(network: Network, target: int, source: int) -> None:
    sums, size = network.slab_gradients, network.slab_gradient_size
    for k in range(0, size, WIDE):
        place = target * size + k
        store(sums, place, load(sums, place) + load(sums, source * size + k))


@export
def run_slab(network: Network, wanted: int, thread: int, slab: int) -> float:
    """Returns 1 if it was the last slab to end.

    Slabs are summed in pairs, then pairs of pairs and so on, by whoever finishes the second half.
    The last sum is left to `evaluate`, whose thread will read it.
    """
    count, vectors = network.slab_count, network.padded_cases // WIDE
    first, stop = vectors * slab // count * WIDE, vectors * (slab + 1) // count * WIDE
    scratch = network.scratch + thread * network.scratch_size
    gradient = network.slab_gradients + slab * network.slab_gradient_size
    network.slab_losses[slab] = run_rows(network, wanted, scratch, gradient, first, stop)
    half = 1
    while half < count:
        left = slab & ~(2 * half - 1)
        is_half_done = network.half_done + (left + half) * LINE
        if not exchange(is_half_done, 1):
            return 0.0
        is_half_done[0] = 0
        if wanted & GRADIENT and 2 * half < count:
            _add_slab(network, left, left + half)
        half *= 2
    return 1.0


@kernel
def _pack(network: Network, weights: Doubles, count: int) -> None:
    packed, packed_index = network.packed, network.packed_index
    for k in range(count):
        index = packed_index[k]
        if index != CONSTANT_ONE:  # those are set from the start
            packed[k] = weights[index]


@kernel
def _unpack(network: Network, gradient: Doubles) -> None:
    """From the first slab, summing the connections that share each weight."""
    for index in range(network.weight_count):
        place = network.first_packed[index]
        gradient[index] = network.slab_gradients[place] if place >= 0 else 0.0
    for number in range(network.repeat_count):
        place = network.repeats[number]
        gradient[network.packed_index[place]] += network.slab_gradients[place]


@export
def evaluate(network: Network, wanted: int, weights: Doubles, gradient: Doubles) -> float:
    """Do what the flags in `wanted` ask, over all cases; return the loss if it is wanted."""
    _pack(network, weights, network.all_packed if wanted & GRADIENT else network.forward_packed)
    if network.lookup_count:
        call(network.look_up, (network, weights))
    if network.threads > 1:
        call(network.lead, (network, wanted))
    else:
        for slab in range(network.slab_count):
            run_slab(network, wanted, 0, slab)
    if wanted & GRADIENT:
        if network.slab_count > 1:
            _add_slab(network, 0, network.slab_count // 2)
        _unpack(network, gradient)
        if network.lookup_count:
            call(network.scatter, (network, gradient))
    if not wanted & LOSS:
        return 0.0
    loss = network.loss_constant
    for slab in range(network.slab_count):
        loss += network.slab_losses[slab]
    for unit in range(network.output_count):
        if network.noisy_targets[unit]:
            loss += network.noisy_targets[unit] * math.log(network.noise[unit])
    return loss

"""Langevin dynamics of weights and sigmas together, on mini-batches, with no accept step.

The coordinates are non-centred. A free sigma is its parent, or its width, times exp(u); a weight
is z times its sigma and its adjustment. A priori the coordinates are then independent:

    -log p(z) = z² / 2, or (α + 1) log(1 + z² / α) / 2 for a t prior,
    -log p(u) = α (exp(-2u) / 2 + u),

and with g the loss's derivative by a weight w, the loss's derivatives are

    by z:  g σ a,        by u:  the sum of g w over every weight that the sigma scales.

A step is the BAOAB splitting of Leimkuhler and Matthews (2013), with one batch's gradient scaled
up to stand for all the cases', as in Chen, Fox and Guestrin (2014). The O part, which renews some
of the momentum, is taken only at every few steps, as random numbers cost more than the rest.
"""

import math

from fbmpy.engines.native.language import call, export, inline, kernel, normal, row_reader
from fbmpy.engines.native.structs import Indexes
from fbmpy.engines.structs.langevin import RENEWAL_STEPS, Langevin, WeightRun

GREATEST_KICK = 3.0  # of a momentum in one step; only a wild batch or a bad start reaches it

_run = row_reader(WeightRun)


@inline
def _scale(system: Langevin, run: WeightRun) -> float:
    adjustment = system.sigmas[run.adjustment] if run.adjustment >= 0 else 1.0
    return system.sigmas[run.sigma] * adjustment


@export
def find_network(system: Langevin) -> None:
    """Fill in the sigmas and the weights. A parent comes before its children."""
    logs, position, weights = system.position + system.weight_count, system.position, system.weights
    for k in range(system.sigma_count):
        above = system.sigmas[system.parent[k]] if system.parent[k] >= 0 else system.widths[k]
        system.sigmas[k] = above * math.exp(logs[k])
    for number in range(system.run_count):
        run = _run(system.runs, number)
        scale = _scale(system, run)
        for i in range(run.first, run.stop):
            weights[i] = scale * position[i]


@kernel
def _find_gradient(system: Langevin, first_row: int, stop_row: int) -> None:
    """One batch's loss gradient by the coordinates. Its squares are added to `squares`."""
    find_network(system)
    gradient, weights = system.gradient, system.weights
    call(system.batch_gradient, (system.network, first_row, stop_row, weights, gradient))
    by_log = gradient + system.weight_count
    for k in range(system.sigma_count):
        by_log[k] = 0.0
    for number in range(system.run_count):
        run = _run(system.runs, number)
        scale, stretch, squares = _scale(system, run), 0.0, 0.0
        for i in range(run.first, run.stop):
            stretch += gradient[i] * weights[i]
            gradient[i] *= scale
            squares += gradient[i] ** 2
        system.squares[number] += squares / (run.stop - run.first)
        by_log[run.sigma] += stretch
        if run.adjustment >= 0:
            by_log[run.adjustment] += stretch
    for k in range(system.sigma_count - 1, -1, -1):
        if system.parent[k] >= 0:
            by_log[system.parent[k]] += by_log[k]
        system.squares[system.run_count + k] += by_log[k] ** 2


@inline
def _move(system: Langevin, i: int, step: float, force: float, kept: float, fresh: float) -> None:
    kicked = system.momentum[i] + min(max(step * force, -GREATEST_KICK), GREATEST_KICK)
    renewed = kept * kicked + fresh * system.noise[i]
    system.momentum[i] = renewed
    system.position[i] += step * (kicked + renewed) / 2


@kernel
def _step(system: Langevin, size: float, kept: float) -> None:
    """`kept` is the share of the momentum that is not renewed."""
    position, gradient, batches = system.position, system.gradient, system.batch_count
    fresh = math.sqrt(1 - kept**2)
    for number in range(system.run_count):
        run = _run(system.runs, number)
        step, inverse_alpha = size * system.scales[number], system.inverse_alphas[run.first]
        for i in range(run.first, run.stop):
            z = position[i]
            pull = z * (1 + inverse_alpha) / (1 + inverse_alpha * z * z) if inverse_alpha else z
            _move(system, i, step, -batches * gradient[i] - pull, kept, fresh)
    for k in range(system.sigma_count):
        i, step = system.weight_count + k, size * system.scales[system.run_count + k]
        pull = system.alphas[k] * (1 - math.exp(-2 * position[i]))
        _move(system, i, step, -batches * gradient[i] - pull, kept, fresh)


@export
def langevin_steps(
    system: Langevin, batches: Indexes, count: int, size: float, friction: float, generator: int
) -> None:
    """A step on each of `count` batches. A momentum fades by a factor of exp(-friction) a step."""
    for number in range(count):
        batch = batches[number]
        _find_gradient(system, system.batch_starts[batch], system.batch_starts[batch + 1])
        kept = 1.0
        if number % RENEWAL_STEPS == 0:
            kept = math.exp(-friction * RENEWAL_STEPS)
            for i in range(system.weight_count + system.sigma_count):
                system.noise[i] = normal(generator)
        _step(system, size, kept)

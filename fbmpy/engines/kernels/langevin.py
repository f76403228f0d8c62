"""Dynamics of weights and sigmas together, on mini-batches, with no accept step.

The coordinates are non-centred. A free sigma is its parent, or its width, times exp(u); a weight
is z times its sigma and its adjustment. A priori the coordinates are then independent:

    -log p(z) = z² / 2, or (α + 1) log(1 + z² / α) / 2 for a t prior,
    -log p(u) = α (exp(-2u) / 2 + u),

and with g the loss's derivative by a weight w, the loss's derivatives are

    by z:  g σ a,        by u:  the sum of g w over every weight that the sigma scales.

The steps are leapfrog's. Their only noise and friction are those of the batches (see batches.py),
so directions that the data leave free are crossed without a random walk.
"""

from fbmpy.engines.kernels.elementary import clamp, exp
from fbmpy.engines.native.language import call, export, inline, kernel, row_reader
from fbmpy.engines.native.structs import Reals
from fbmpy.engines.native.vectors import (
    LANES,
    WIDE,
    Vector,
    broadcast,
    broadcast_narrow,
    load,
    load_narrow,
    store,
    total,
)
from fbmpy.engines.structs.langevin import (
    COUPLING,
    GREATEST_KICK,
    HEAT,
    PROBE_STEPS,
    PROBES,
    Langevin,
    WeightRun,
)

_run = row_reader(WeightRun)


# Here `cases` counts coordinates; the reference engine takes a vector's length from that name.


@inline
def _exponentiate(values: Reals, logs: Reals, cases: int) -> None:
    for i in range(0, cases, WIDE):
        store(values, i, exp(load(logs, i)))


@inline
def _scale_weights(system: Langevin, cases: int) -> None:
    for i in range(0, cases, WIDE):
        store(system.weights, i, load(system.scales, i) * load(system.position, i))


@inline
def fill_run(values: Reals, run: WeightRun, value: float) -> None:
    """The next run mends what this oversteps."""
    for i in range(run.first, run.stop, LANES):
        store(values, i, broadcast_narrow(value))


@inline
def sum_run(values: Reals, run: WeightRun, masks: Reals) -> float:
    sums, i = broadcast_narrow(0.0), run.first
    while i + LANES < run.stop:
        sums += load_narrow(values, i)
        i += LANES
    return total(sums + load_narrow(values, i) * load_narrow(masks, WIDE - (run.stop - i)))


@export
def find_network(system: Langevin) -> None:
    """Fill in the scales, the sigmas and the weights. A parent comes before its children."""
    scales, sigmas, first = system.scales, system.sigmas, system.first_sigma
    _exponentiate(scales + first, system.position + first, system.coordinate_count - first)
    for k in range(system.sigma_count):
        above = sigmas[system.parent[k]] if system.parent[k] >= 0 else system.widths[k]
        sigmas[k] = above * scales[first + k]
    for number in range(system.run_count):
        run = _run(system.runs, number)
        adjustment = sigmas[run.adjustment] if run.adjustment >= 0 else 1.0
        fill_run(scales, run, sigmas[run.sigma] * adjustment)
    _scale_weights(system, first)


@inline
def _kick_and_drift(system: Langevin, i: int, slope: Vector, pull: Vector, kick: float) -> None:
    steps = load(system.steps, i)
    store(system.gradient, i, slope)
    store(system.squares, i, load(system.squares, i) + slope * slope)
    change = clamp(steps * kick * (slope + pull), -GREATEST_KICK, GREATEST_KICK)
    momentum = load(system.momentum, i) - change
    store(system.momentum, i, momentum)
    store(system.position, i, load(system.position, i) + steps * momentum)


@kernel
def _sum_stretches(system: Langevin) -> None:
    """The loss's derivatives by the sigmas' coordinates."""
    by_log = system.sigma_stretches
    for k in range(system.sigma_count):
        by_log[k] = 0.0
    for number in range(system.run_count):
        run = _run(system.runs, number)
        stretch = sum_run(system.stretches, run, system.masks)
        by_log[run.sigma] += stretch
        if run.adjustment >= 0:
            by_log[run.adjustment] += stretch
    for k in range(system.sigma_count - 1, -1, -1):
        if system.parent[k] >= 0:
            by_log[system.parent[k]] += by_log[k]
        system.gradient[system.first_sigma + k] = by_log[k]


@kernel
def _move_weights(system: Langevin, kick: float, cases: int) -> None:
    """Kick by this share of a step, given the gradient by the weights, and drift."""
    for i in range(0, cases, WIDE):
        slope, z = load(system.gradient, i) * load(system.scales, i), load(system.position, i)
        store(system.stretches, i, slope * z)
        pull = z
        if system.heavy_tailed:
            inverse = load(system.alphas, i)
            pull = z * (1.0 + inverse) / (1.0 + inverse * z * z)
        _kick_and_drift(system, i, slope, pull, kick)


@kernel
def _move_sigmas(system: Langevin, kick: float, cases: int) -> None:
    for i in range(system.first_sigma, system.first_sigma + cases, WIDE):
        factor = load(system.scales, i)
        pull = load(system.alphas, i) * (1.0 - 1.0 / (factor * factor))
        _kick_and_drift(system, i, load(system.gradient, i), pull, kick)


@kernel
def _read_gauges(system: Langevin, cases: int) -> None:
    """Keep the greatest heat, and add the squared product of two kicks by the loss."""
    heat, product = broadcast(0.0), broadcast(0.0)
    for i in range(0, cases, WIDE):
        kick, momentum = load(system.gradient, i) * load(system.steps, i), load(system.momentum, i)
        heat += momentum * momentum
        product += kick * load(system.probe, i)
        store(system.probe, i, kick)
    readings = system.readings
    if not total(heat) <= readings[HEAT]:  # NaN too
        readings[HEAT] = total(heat)
    readings[COUPLING] += total(product) ** 2
    readings[PROBES] += 1


@export
def langevin_steps(system: Langevin, count: int, first_kick: float, generator: int) -> None:
    """The first kick is half a step's if the momenta have just been drawn."""
    for number in range(count):
        find_network(system)
        call(system.batch_gradient, (system.batches, system.weights, system.gradient, generator))
        kick = 1.0 if number else first_kick
        if system.batches.kick_codes:
            call(system.batches.kick_codes, (system.batches.labels, kick))
        _move_weights(system, kick, system.first_sigma)
        _sum_stretches(system)
        _move_sigmas(system, kick, system.coordinate_count - system.first_sigma)
        if number % PROBE_STEPS == 0:
            _read_gauges(system, system.coordinate_count)

"""The twins of net/likelihoods: each loss less its `row_constants`, and its slopes at the outputs.

Values are computed only on request: steps inside a trajectory need no logarithms.
"""

import math
from typing import Any

from fbmpy.engines.kernels.elementary import (
    exp,
    exp_nonpositive,
    log,
    logistic,
    maximum,
    softplus,
)
from fbmpy.engines.native.language import export, inline, kernel, switch
from fbmpy.engines.native.structs import Reals
from fbmpy.engines.native.vectors import WIDE, Vector, broadcast, load, select, store, total
from fbmpy.engines.structs import Network, twin_number

Term = tuple[Vector, Vector]  # a loss, and its slope


@inline
def _gaussian(output: Vector, target: Vector, precision: Vector, _: float) -> Term:
    error = output - target
    slope = error * precision
    return 0.5 * slope * error, slope


@inline
def _student(output: Vector, target: Vector, precision: Vector, alpha: float) -> Term:
    error = output - target
    slope = error * precision
    excess = slope * error * (1 / alpha)
    base = 1.0 + excess
    log1p = log(base) + (excess - (base - 1.0)) / base  # exact enough for a huge alpha
    return log1p * ((alpha + 1) / 2), slope * (1 + 1 / alpha) / base


@inline
def _bernoulli(output: Vector, target: Vector, _: Vector, __: float) -> Term:
    return softplus(output * (1.0 - 2.0 * target)), logistic(output) - target


@inline
def _logistic_squares(output: Vector, target: Vector, _: Vector, __: float) -> Term:
    guess = logistic(output)
    error = guess - target
    return 0.5 * error * error, error * (guess - guess * guess)


@inline
def _hazard(output: Vector, target: Vector, _: Vector, __: float) -> Term:
    exposure, died = abs(target) * exp(output), select(target > 0.0, 1.0, 0.0)
    return exposure - died * output, exposure - died


@inline
def _poisson(output: Vector, target: Vector, _: Vector, __: float) -> Term:
    # A censored target allows many counts: sum their terms, and find their expected count.
    count = maximum(target, 0.0)
    log_sum = count * output
    n = 1.0
    while total(select(n <= -target, 1.0, 0.0)) > 0:
        log_term = n * output - math.lgamma(n + 1)
        allowed = n <= -target
        count = select(allowed, count + (n - count) * logistic(log_term - log_sum), count)
        log_sum = select(allowed, log_sum + softplus(log_term - log_sum), log_sum)
        n += 1
    mean = exp(output)
    return mean - log_sum, mean - count


def _each_output(term: Any) -> Any:
    """The twin whose loss is a sum over the outputs, each with its own target and noise."""

    @kernel
    def twin(
        network: Network, outputs: Reals, targets: Reals,
        losses: Reals, with_losses: bool, cases: int,
    ) -> None:  # fmt: skip
        if with_losses:
            for case in range(0, cases, WIDE):
                store(losses, case, broadcast(0.0))
        parameter = network.loss_parameter
        for unit in range(network.output_count):
            output, target = outputs + unit * network.stride, targets + unit * network.padded_cases
            slopes = output + network.slopes_start
            precision = broadcast(1 / network.noise[unit] ** 2)
            for case in range(0, cases, WIDE):
                wanted = load(target, case)
                value, slope = term(load(output, case), wanted, precision, parameter)
                known = wanted == wanted
                store(slopes, case, select(known, slope, 0.0))
                if with_losses:
                    store(losses, case, load(losses, case) + select(known, value, 0.0))

    return twin


@kernel
def _softmax(
    network: Network, outputs: Reals, targets: Reals, losses: Reals, with_losses: bool, cases: int
) -> None:
    units, stride, slopes = network.output_count, network.stride, outputs + network.slopes_start
    padded = network.padded_cases
    # Short passes, so that the processor can overlap many vectors' chains of operations.
    for case in range(0, cases, WIDE):
        largest = load(outputs, case)
        for unit in range(1, units):
            largest = maximum(load(outputs, unit * stride + case), largest)
        store(losses, case, largest)
    for unit in range(units):
        for case in range(0, cases, WIDE):
            place = unit * stride + case
            store(slopes, place, exp_nonpositive(load(outputs, place) - load(losses, case)))
    for case in range(0, cases, WIDE):
        normaliser = load(slopes, case)
        for unit in range(1, units):
            normaliser += load(slopes, unit * stride + case)
        reciprocal = 1.0 / normaliser
        known = load(targets, case) >= 0.0
        for unit in range(units):
            place, target = unit * stride + case, load(targets, unit * padded + case)
            store(slopes, place, select(known, load(slopes, place) * reciprocal - target, 0.0))
        if with_losses:
            value, largest = log(normaliser), load(losses, case)
            for unit in range(units):
                target = load(targets, unit * padded + case)
                value += target * (largest - load(outputs, unit * stride + case))
            store(losses, case, select(known, value, 0.0))


TWINS = {
    "gaussian": _each_output(_gaussian),
    "student": _each_output(_student),
    "bernoulli": _each_output(_bernoulli),
    "logistic_squares": _each_output(_logistic_squares),
    "hazard": _each_output(_hazard),
    "poisson": _each_output(_poisson),
    "softmax": _softmax,
}
_NUMBERS = tuple(map(twin_number, TWINS))
_chosen_twin = switch(dict(zip(_NUMBERS, TWINS.values(), strict=True)))


@export
def has_twin(number: int) -> float:
    return 1.0 if number in _NUMBERS else 0.0


@kernel
def score(
    network: Network, outputs: Reals, targets: Reals, losses: Reals, with_losses: bool, cases: int
) -> None:
    """Set the slopes of a tile's output rows and, if asked, each case's loss."""
    _chosen_twin(network.loss, (network, outputs, targets, losses, with_losses, cases))

"""The twins of net/likelihoods: each loss less its `row_constants`, and its slopes at the outputs.

A twin sets the slopes of a tile's output rows. It sets each case's loss only on request, as steps
inside a trajectory need no logarithms.
"""

import math
from typing import Any

from fbmpy.engines.kernels.elementary import (
    clamp,
    exp,
    exp_nonpositive,
    log,
    log1p_fraction,
    logistic,
    maximum,
    polynomial,
    softplus,
)
from fbmpy.engines.native.language import call, export, inline, row_reader
from fbmpy.engines.native.structs import Reals
from fbmpy.engines.native.vectors import WIDE, Vector, broadcast, load, select, store, total
from fbmpy.engines.structs.network import Network
from fbmpy.net.likelihoods.negative_binomial import LOG_DISPERSION_LIMIT
from fbmpy.net.likelihoods.varying import LOG_SCALE_SHIFT

Term = tuple[Vector, Vector]  # a loss, and its slope
JointTerm = tuple[Vector, ...]  # a loss, and its slope at each of a target's outputs

_part = row_reader(Network)
_STIRLING = (1 / 156, -691 / 360360, 1 / 1188, -1 / 1680, 1 / 1260, -1 / 360, 1 / 12)  # in 1/z²
_STIRLING_SLOPE = tuple((2 * k - 13) * term for k, term in enumerate(_STIRLING))
_STIRLING_FROM = 8
_ATANH_REST = tuple(2 / n for n in range(19, 1, -2))  # (2 atanh(s) - 2s) / s³, in s²


@inline
def gaussian_term(output: Vector, target: Vector, precision: Vector, _: float) -> Term:
    error = output - target
    slope = error * precision
    return 0.5 * slope * error, slope


@inline
def student_term(output: Vector, target: Vector, precision: Vector, alpha: float) -> Term:
    error = output - target
    slope = error * precision
    excess = slope * error * (1 / alpha)
    base = 1.0 + excess
    log1p = log(base) + (excess - (base - 1.0)) / base  # exact enough for a huge alpha
    return log1p * ((alpha + 1) / 2), slope * (1 + 1 / alpha) / base


@inline
def bernoulli_term(output: Vector, target: Vector, _: Vector, __: float) -> Term:
    return softplus(output * (1.0 - 2.0 * target)), logistic(output) - target


@inline
def logistic_squares_term(output: Vector, target: Vector, _: Vector, __: float) -> Term:
    guess = logistic(output)
    error = guess - target
    return 0.5 * error * error, error * (guess - guess * guess)


@inline
def hazard_term(output: Vector, target: Vector, _: Vector, __: float) -> Term:
    exposure, died = abs(target) * exp(output), select(target > 0.0, 1.0, 0.0)
    return exposure - died * output, exposure - died


@inline
def poisson_term(output: Vector, target: Vector, _: Vector, __: float) -> Term:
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


@inline
def _varying(outputs: Reals, stride: int, target: Vector, degrees: float) -> JointTerm:
    # In logarithms, so that no scale and no error can overflow.
    error, output = load(outputs, 0) - target, load(outputs, stride)
    stretch = select(output > 0.0, 1.0 + output, 1.0)  # d output / d log_scale
    log_scale = select(output > 0.0, log(stretch), output)
    log_excess = 2.0 * (log(abs(error)) - log_scale) - (2 * LOG_SCALE_SHIFT + math.log(degrees))
    log_excess = select(error == 0.0, -math.inf, log_excess)
    pull = logistic(log_excess) * (degrees + 1)
    value = softplus(log_excess) * ((degrees + 1) / 2) + log_scale
    return value, select(error == 0.0, 0.0, pull / error), (1.0 - pull) / stretch


@inline
def _varying_or_zero(outputs: Reals, stride: int, target: Vector, degrees: float) -> JointTerm:
    value, centre_slope, scale_slope = _varying(outputs, stride, target, degrees)
    is_zero, logit = target == -math.inf, load(outputs, 2 * stride)
    return (
        select(is_zero, 0.0, value) + softplus(select(is_zero, -logit, logit)),
        select(is_zero, 0.0, centre_slope),
        select(is_zero, 0.0, scale_slope),
        logistic(logit) - select(is_zero, 1.0, 0.0),
    )


@inline
def _stirling_error(z: Vector, log_z: Vector) -> tuple[Vector, Vector]:
    """δ(z) = log Γ(z) - (z - ½) log z + z - ½ log 2π, and z δ'(z)."""
    is_small = z < _STIRLING_FROM
    far = select(is_small, z + _STIRLING_FROM, z)
    inverse = 1.0 / far
    error = inverse * polynomial(_STIRLING, inverse * inverse)
    slope = z * inverse * inverse * polynomial(_STIRLING_SLOPE, inverse * inverse)
    # The series needs a large argument, and Γ(far) = Γ(z) z (z + 1) ... (far - 1).
    product, product_slope = z + 1.0, broadcast(1.0)
    for k in range(2, _STIRLING_FROM):
        product, product_slope = product * (z + k), product_slope * (z + k) + product
    log_far = log(far)
    shift = (far - 0.5) * log_far - (z + 0.5) * log_z - log(product) - _STIRLING_FROM
    shift_slope = z * (log_far - log_z - 0.5 * inverse - product_slope / product) - 0.5
    return error + select(is_small, shift, 0.0), slope + select(is_small, shift_slope, 0.0)


@inline
def _deviance(count: Vector, excess: Vector, log_ratio: Vector) -> Vector:
    """excess - count log(1 + excess / count), given that logarithm, without cancellation."""
    s = excess / (2.0 * count + excess)
    series = s * (excess - count * s * s * polynomial(_ATANH_REST, s * s))
    return select(abs(excess) < 0.25 * count, series, excess - count * log_ratio)


@inline
def _negative_binomial(outputs: Reals, stride: int, count: Vector, _: float) -> JointTerm:
    """The saddle-point form of Loader ("Fast and accurate computation of binomial probabilities",
    2000), none of whose terms is much larger than their sum. With n = y + r and d = nq - y, it is
    deviance(y, d) + deviance(r, -d) + ½ log(n/r) + δ(r) - δ(n).
    """
    log_mean = load(outputs, 0)
    log_size = -clamp(load(outputs, stride), -LOG_DISPERSION_LIMIT, LOG_DISPERSION_LIMIT)
    size, logit = exp(log_size), log_mean - log_size  # r, and the logit of q
    odds = exp_nonpositive(-abs(logit))
    excess = select(logit < 0.0, exp(log_mean) - count, size - count * odds) / (1.0 + odds)
    log_trials, rest = log(count + size), log1p_fraction(odds)
    log_q, log_p = -maximum(-logit, 0.0) - rest, -maximum(logit, 0.0) - rest
    of_count = _deviance(count, excess, log_trials - log(maximum(count, 1.0)) + log_q)
    of_size = _deviance(size, -excess, log_trials - log_size + log_p)
    size_error, size_slope = _stirling_error(size, log_size)
    trials_error, trials_slope = _stirling_error(count + size, log_trials)
    value = of_count + of_size + 0.5 * (log_trials - log_size) + size_error - trials_error
    slope = (0.5 * count + size * trials_slope) / (count + size) - size_slope - of_size
    return value, excess, slope


def _one_target(term: Any) -> Any:
    """The twin for a single target, whose distribution takes all the outputs."""

    @export
    def twin(
        network: Network, outputs: Reals, targets: Reals,
        losses: Reals, with_losses: int, cases: int,
    ) -> None:  # fmt: skip
        stride, parameter = network.stride, network.loss_parameters[0]
        slopes = outputs + network.slopes_start
        for case in range(0, cases, WIDE):
            wanted = load(targets, case)
            known, found = wanted == wanted, term(outputs + case, stride, wanted, parameter)
            for unit in range(len(found) - 1):
                store(slopes, unit * stride + case, select(known, found[1 + unit], 0.0))
            if with_losses:
                store(losses, case, select(known, found[0], 0.0))

    return twin


def _each_output(term: Any) -> Any:
    """The twin whose loss is a sum over the outputs, each with its own target and noise."""

    @export
    def twin(
        network: Network, outputs: Reals, targets: Reals,
        losses: Reals, with_losses: int, cases: int,
    ) -> None:  # fmt: skip
        if with_losses:
            for case in range(0, cases, WIDE):
                store(losses, case, broadcast(0.0))
        parameter = network.loss_parameters[0]
        for unit in range(network.output_count):
            output, target = outputs + unit * network.stride, targets + unit * network.input_stride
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


@export
def ordered(
    network: Network, outputs: Reals, targets: Reals, losses: Reals, with_losses: int, cases: int
) -> None:
    """Going up, each cut's row of slopes takes that by f - cₖ; coming down, those are summed."""
    units, stride, slopes = network.output_count, network.stride, outputs + network.slopes_start
    for case in range(0, cases, WIDE):
        below = load(targets, case)
        known, beyond, loss = below == below, load(outputs, case), broadcast(0.0)
        for k in range(1, units):
            output, own = (
                load(outputs, k * stride + case),
                load(targets, k * network.input_stride + case),
            )
            beyond = beyond - (softplus(output) if k > 1 else output)
            store(slopes, k * stride + case, (below + own) * logistic(beyond) - own)
            if with_losses:
                loss = loss + own * softplus(-beyond) + below * softplus(beyond)
                if k > 1:
                    loss = loss + below * softplus(-output)
            below = own
        later = broadcast(0.0)
        for k in range(units - 1, 0, -1):
            later = later + load(slopes, k * stride + case)
            slope = -later
            if k > 1:
                share = logistic(load(outputs, k * stride + case))
                is_below = load(targets, (k - 1) * network.input_stride + case)
                slope = slope * share - is_below * (1.0 - share)
            store(slopes, k * stride + case, select(known, slope, 0.0))
        store(slopes, case, select(known, later, 0.0))
        if with_losses:
            store(losses, case, select(known, loss, 0.0))


@export
def several(
    network: Network, outputs: Reals, targets: Reals, losses: Reals, with_losses: int, cases: int
) -> None:
    """The row after the losses is that of an input's slopes, which is free for now."""
    unit, column = 0, 0
    for number in range(network.part_count):
        part, own = _part(network.parts, number), losses + min(number, 1) * network.stride
        rows = outputs + unit * network.stride, targets + column * network.input_stride
        call(part.loss, (part, rows[0], rows[1], own, with_losses, cases))
        if with_losses and number:
            for case in range(0, cases, WIDE):
                store(losses, case, load(losses, case) + load(own, case))
        unit, column = unit + part.output_count, column + part.target_count


@export
def softmax(
    network: Network, outputs: Reals, targets: Reals, losses: Reals, with_losses: int, cases: int
) -> None:
    units, stride, slopes = network.output_count, network.stride, outputs + network.slopes_start
    apart = network.input_stride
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
            place, target = unit * stride + case, load(targets, unit * apart + case)
            store(slopes, place, select(known, load(slopes, place) * reciprocal - target, 0.0))
        if with_losses:
            value, largest = log(normaliser), load(losses, case)
            for unit in range(units):
                target = load(targets, unit * apart + case)
                value += target * (largest - load(outputs, unit * stride + case))
            store(losses, case, select(known, value, 0.0))


# Each is compiled only when a job asks for it, by the name in its `Loss.twin`.
gaussian = _each_output(gaussian_term)
student = _each_output(student_term)
bernoulli = _each_output(bernoulli_term)
logistic_squares = _each_output(logistic_squares_term)
hazard = _each_output(hazard_term)
poisson = _each_output(poisson_term)
varying = _one_target(_varying)
varying_or_zero = _one_target(_varying_or_zero)
negative_binomial = _one_target(_negative_binomial)

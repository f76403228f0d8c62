"""The twin of net/likelihoods/mixture.py: its loss, its moments, and pooled quantiles."""

import numpy as np

from fbmpy.engines.kernels.elementary import clamp, exp, exp_nonpositive, log, maximum, polynomial
from fbmpy.engines.native.language import Real, export, inline
from fbmpy.engines.native.structs import Doubles, Reals
from fbmpy.engines.native.vectors import WIDE, Vector, broadcast, load, select, store, total
from fbmpy.engines.structs.mixture import Parts
from fbmpy.engines.structs.network import Network
from fbmpy.net.gaussian import KNEE, LOG_ROOT_TAU, tail_polynomial
from fbmpy.net.likelihoods.mixture import (
    BASE_SCALE,
    COUNT,
    FAR,
    FIRST_HEAP,
    FLOOR,
    HEAP_COUNT,
    HIGH,
    LEAST,
    LOW,
    MOST,
    REACH_SHARE,
    SIDE_LOGIT,
    SIDE_SCALE,
    SLACK,
)

_TAIL = tail_polynomial("single" if Real is np.float32 else "double")
_MOST_STEPS = 100
_CLOSE, _SHORT = 2e-3, 1e-4  # a gap over its tail, before a last step; a step over the least scale
_PEAK = float(np.exp(-LOG_ROOT_TAU))


@inline
def _scaled_tail(x: Vector) -> Vector:
    t = KNEE / (KNEE + x)
    return t * polynomial(_TAIL, 2.0 * t - 1.0)


@inline
def _bend(x: Vector) -> tuple[Vector, Vector]:
    """With its slope."""
    slope = exp_nonpositive(select(x > 0.0, 0.0, x))
    return select(x > 0.0, 1.0 + x, slope), slope


@inline
def _logit(outputs: Reals, stride: int, k: int) -> Vector:
    if k == 0:
        return broadcast(0.0)
    return load(outputs, (3 * k - 1) * stride) + SIDE_LOGIT


@inline
def _centre(
    given: Doubles, outputs: Reals, stride: int, k: int, base: Vector
) -> tuple[Vector, Vector, Vector, Vector]:
    """Gaussian k's, and its slopes by the main centre, the main scale and its own output."""
    main = load(outputs, 0)
    if k == 0:
        return main, broadcast(1.0), broadcast(0.0), broadcast(0.0)
    offset = load(outputs, 3 * k * stride) + (1.0 if k % 2 else -1.0)
    room = select(offset > 0.0, given[MOST] - main, main - given[LEAST])
    sign, limit = select(offset > 0.0, 1.0, -1.0), maximum(room, 0.0) + SLACK * base
    is_held = abs(offset) * base > limit
    return (
        main + select(is_held, sign * limit, base * offset),
        select(is_held, select(room > 0.0, 0.0, 1.0), 1.0),
        select(is_held, sign * SLACK, offset),
        select(is_held, 0.0, base),
    )


@inline
def _scale(
    given: Doubles, outputs: Reals, stride: int, k: int, base: Vector
) -> tuple[Vector, Vector, Vector]:
    """Gaussian k's without the floor, and its slopes by the main scale and its own output."""
    if k == 0:
        return base, broadcast(1.0), broadcast(0.0)
    ratio, slope = _bend(load(outputs, (3 * k + 1) * stride) + SIDE_SCALE)
    limit = SLACK * base + REACH_SHARE * (given[MOST] - given[LEAST])
    is_held = base * ratio > limit
    return (
        select(is_held, limit, base * ratio),
        select(is_held, SLACK, ratio),
        select(is_held, 0.0, base * slope),
    )


@inline
def _normaliser(outputs: Reals, stride: int, count: int, heaps: int) -> Vector:
    """The log of the sum of all the logits' exponentials."""
    top, first_heap = broadcast(0.0), 3 * count - 1
    for k in range(1, count):
        top = maximum(_logit(outputs, stride, k), top)
    for j in range(heaps):
        top = maximum(load(outputs, (first_heap + j) * stride), top)
    odds = exp_nonpositive(-top)
    for k in range(1, count):
        odds += exp_nonpositive(_logit(outputs, stride, k) - top)
    for j in range(heaps):
        odds += exp_nonpositive(load(outputs, (first_heap + j) * stride) - top)
    return top + log(odds)


@inline
def _gaussian_term(
    error: Vector, variance: Vector, side: Vector, is_bounded: bool
) -> tuple[Vector, Vector, Vector]:
    """The log likelihood, and its slopes by the centre and by the log of the scale.

    `side` is 1 at the low bound, where the whole tail counts, and -1 at the high one.
    """
    log_scale = 0.5 * log(variance)
    square = error * error / variance
    value, by_centre, by_scale = -0.5 * square - log_scale, error / variance, square - 1.0
    if is_bounded:
        inverse = exp(-log_scale)
        x = side * error * inverse
        scaled, height = _scaled_tail(abs(x)), exp_nonpositive(-0.5 * square)
        rest = 1.0 - scaled * height
        tail = log(select(x < 0.0, scaled, rest)) - select(x < 0.0, 0.5 * square, 0.0)
        ratio = _PEAK * select(x < 0.0, 1.0 / scaled, height / rest)  # density over tail
        value = select(side == 0.0, value, tail)
        by_centre = select(side == 0.0, by_centre, -side * ratio * inverse)
        by_scale = select(side == 0.0, by_scale, -x * ratio)
    return value, by_centre, by_scale


@export
def mixture(
    network: Network, outputs: Reals, targets: Reals, losses: Reals, with_losses: int, cases: int
) -> None:
    """A part's slopes are its own, times its responsibility for the target."""
    given, stride = network.loss_parameters, network.stride
    count, heaps, first_heap = int(given[COUNT]), int(given[HEAP_COUNT]), 3 * int(given[COUNT]) - 1
    for case in range(0, cases, WIDE):
        here, back = outputs + case, outputs + (network.slopes_start + case)
        target = load(targets, case)
        known = target == target
        side = select(target == given[HIGH], -1.0, select(target == given[LOW], 1.0, 0.0))
        side = select(target > -FAR, side, 0.0)
        is_bounded, heaped, top = total(abs(side)) > 0, broadcast(0.0), broadcast(-FAR)
        for j in range(heaps):
            is_here = target == given[FIRST_HEAP + j]
            heaped = select(is_here, 1.0, heaped)
            top = select(is_here, load(here, (first_heap + j) * stride), top)
        is_spread = heaped <= abs(side)
        target = select(is_spread, target, 0.0)
        base, base_slope = _bend(load(here, stride))
        base, base_slope = BASE_SCALE * base, BASE_SCALE * base_slope

        # Sums are relative to exp(top), the greatest term so far. Each part's slopes wait in place.
        odds, by_centre, by_base = heaped, broadcast(0.0), broadcast(0.0)
        for k in range(count):
            centre, follows, offset, by_offset = _centre(given, here, stride, k, base)
            scale, ratio, by_ratio = _scale(given, here, stride, k, base)
            variance = scale * scale + given[FLOOR] ** 2
            value, pull, stretch = _gaussian_term(target - centre, variance, side, is_bounded)
            value = select(is_spread, _logit(here, stride, k) + value, -FAR)
            stretch = stretch * scale / variance
            if k:
                store(back, (3 * k - 1) * stride, value)
                store(back, 3 * k * stride, pull * by_offset)
                store(back, (3 * k + 1) * stride, stretch * by_ratio)
            lesser = exp_nonpositive(-abs(value - top))
            old, new = select(value > top, lesser, 1.0), select(value > top, 1.0, lesser)
            odds, top = odds * old + new, maximum(value, top)
            by_centre = by_centre * old + new * pull * follows
            by_base = by_base * old + new * (pull * offset + stretch * ratio)

        normaliser, log_sum = _normaliser(here, stride, count, heaps), top + log(odds)
        store(back, 0, select(known, -by_centre / odds, 0.0))
        store(back, stride, select(known, -by_base * base_slope / odds, 0.0))
        for k in range(1, count):
            place = (3 * k - 1) * stride
            duty = exp_nonpositive(load(back, place) - log_sum)
            share = exp_nonpositive(_logit(here, stride, k) - normaliser)
            store(back, place, select(known, share - duty, 0.0))
            for each in range(place + stride, place + 3 * stride, stride):
                store(back, each, select(known, -duty * load(back, each), 0.0))
        for j in range(heaps):
            place = (first_heap + j) * stride
            logit, is_here = load(here, place), load(targets, case) == given[FIRST_HEAP + j]
            duty = select(is_here, exp(logit - log_sum), 0.0)
            store(back, place, select(known, exp_nonpositive(logit - normaliser) - duty, 0.0))
        if with_losses:
            store(losses, case, select(known, normaliser - log_sum, 0.0))


@export
def find_parts(parts: Parts, outputs: Reals, cases: int) -> None:
    """`outputs` has a row of `cases` for each."""
    given = parts.parameters
    count, heaps = int(given[COUNT]), int(given[HEAP_COUNT])
    for case in range(0, cases, WIDE):
        here = outputs + case
        base, normaliser = (
            BASE_SCALE * _bend(load(here, cases))[0],
            _normaliser(here, cases, count, heaps),
        )
        for k in range(count):
            logit, scale = _logit(here, cases, k), _scale(given, here, cases, k, base)[0]
            variance = scale * scale + given[FLOOR] ** 2
            store(parts.shares, k * cases + case, exp_nonpositive(logit - normaliser))
            store(parts.centres, k * cases + case, _centre(given, here, cases, k, base)[0])
            store(parts.sharpnesses, k * cases + case, exp(-0.5 * log(variance)))
        for j in range(heaps):
            logit = load(here, (3 * count - 1 + j) * cases)
            store(parts.shares, (count + j) * cases + case, exp_nonpositive(logit - normaliser))


@inline
def _cdf(x: Vector) -> tuple[Vector, Vector]:
    """With the density."""
    height = exp_nonpositive(-0.5 * x * x)
    tail = _scaled_tail(abs(x)) * height
    return select(x < 0.0, tail, 1.0 - tail), _PEAK * height


@inline
def _tilted(end: Vector, logs: Vector, width: Vector) -> Vector:
    """The integral of exp(logs + width x) times the density, to an end where that is up to 1."""
    x = end - width
    tail = _scaled_tail(abs(x)) * exp(logs + end * (width - 0.5 * end))
    return select(x < 0.0, tail, exp(logs + 0.5 * width * width) - tail)


@export
def find_moments(parts: Parts, means: Reals, variances: Reals, cases: int) -> None:
    """Of u or, with a knee, g(u), whose bounds and heaps are in `parts`. As in the reference."""
    given, centre, spread = parts.parameters, parts.centre, parts.spread
    count, low, high = int(given[COUNT]), given[LOW], given[HIGH]
    turn = min(max(-centre / spread, low), high) if parts.has_knee else low
    for case in range(0, cases, WIDE):
        total_first, total_second, anchor = broadcast(0.0), broadcast(0.0), broadcast(0.0)
        for k in range(count):
            place = k * cases + case
            middle, sharpness = load(parts.centres, place), load(parts.sharpnesses, place)
            logs, width = centre + spread * middle, spread / sharpness
            origin = clamp(_bend(logs)[0] if parts.has_knee else logs, parts.low, parts.high)
            anchor = anchor if k else origin
            start, stop = (turn - middle) * sharpness, (high - middle) * sharpness
            before, first_height, mass, last_height = (
                broadcast(0.0),
                broadcast(0.0),
                broadcast(1.0),
                broadcast(0.0),
            )
            first, second = broadcast(0.0), broadcast(0.0)
            if turn > -FAR:
                before, first_height = _cdf(start)
            if high < FAR:
                mass, last_height = _cdf(stop)
                first = (1.0 - mass) * (parts.high - origin)
                second = first * (parts.high - origin)
            mass, gap = mass - before, logs + parts.has_knee - origin
            mean, square = (
                first_height - last_height,
                mass + start * first_height - stop * last_height,
            )
            first += gap * mass + width * mean
            second += gap * gap * mass + width * (2.0 * gap * mean + width * square)
            below = broadcast(0.0)
            if low > -FAR:
                below = _cdf((low - middle) * sharpness)[0]
                first += below * (parts.low - origin)
                second += below * (parts.low - origin) * (parts.low - origin)
            if turn > low:
                one, two = _tilted(start, logs, width), _tilted(start, 2.0 * logs, 2.0 * width)
                if low > -FAR:
                    one -= _tilted((low - middle) * sharpness, logs, width)
                    two -= _tilted((low - middle) * sharpness, 2.0 * logs, 2.0 * width)
                first += one - origin * (before - below)
                second += two - 2.0 * origin * one + origin * origin * (before - below)
            share, shift = load(parts.shares, place), origin - anchor
            total_first += share * (first + shift)
            total_second += share * (second + shift * (2.0 * first + shift))
        for j in range(int(given[HEAP_COUNT])):
            share, shift = load(parts.shares, (count + j) * cases + case), parts.heaps[j] - anchor
            total_first += share * shift
            total_second += share * shift * shift
        store(means, case, anchor + total_first)
        store(variances, case, maximum(total_second - total_first * total_first, 0.0))


@inline
def _pooled_cdf(
    parts: Parts, rows: int, case: int, stride: int, point: Vector
) -> tuple[Vector, Vector]:
    cdf, density = broadcast(0.0), broadcast(0.0)
    for place in range(case, case + rows * stride, stride):
        share, sharpness = load(parts.shares, place), load(parts.sharpnesses, place)
        own, height = _cdf((point - load(parts.centres, place)) * sharpness)
        cdf, density = cdf + share * own, density + share * height * sharpness
    return cdf, density


@export
def find_cdf(parts: Parts, rows: int, point: float, found: Reals, cases: int) -> None:
    """Of the Gaussians of all the networks together, which are the first `rows` of the parts."""
    for case in range(0, cases, WIDE):
        store(found, case, _pooled_cdf(parts, rows, case, cases, broadcast(point))[0])


@export
def find_quantiles(parts: Parts, rows: int, levels: Reals, points: Reals, cases: int) -> None:
    """Where that CDF reaches each case's level: by Newton's method, in a shrinking bracket.

    At first `points` has the standard Gaussian's quantiles, for the levels within the Gaussians.
    """
    for case in range(0, cases, WIDE):
        level, standard, anchor = load(levels, case), load(points, case), load(parts.centres, case)
        low, high, sharpest = broadcast(FAR), broadcast(-FAR), broadcast(0.0)
        mass, first, second = broadcast(0.0), broadcast(0.0), broadcast(0.0)
        for place in range(case, case + rows * cases, cases):
            share, centre = load(parts.shares, place), load(parts.centres, place)
            scale, shift = 1.0 / load(parts.sharpnesses, place), centre - anchor
            own = centre + scale * standard
            low, high = select(own < low, own, low), maximum(own, high)
            sharpest = maximum(load(parts.sharpnesses, place), sharpest)
            mass, first, second = mass + share, first + share * shift, second + share * scale
        point = anchor + (first + second * standard) / mass
        point = select(point > low, select(point < high, point, high), low)
        is_open, last_gap = select(high > low, 1.0, 0.0), broadcast(FAR)
        for _ in range(_MOST_STEPS):
            if not total(is_open) > 0:
                break
            cdf, density = _pooled_cdf(parts, rows, case, cases, point)
            gap = cdf - level
            low, high = select(gap < 0.0, point, low), select(gap < 0.0, high, point)
            newton = point - gap / density
            trusted = select(newton >= low, select(newton <= high, 1.0, 0.0), 0.0)
            trusted = select(abs(gap) < 0.5 * last_gap, trusted, 0.0)
            step = select(trusted > 0.0, newton, 0.5 * (low + high))
            is_close = select(abs(gap) < _CLOSE * level * (mass - level), trusted, 0.0)
            is_close = select(abs(step - point) * sharpest < _SHORT, 1.0, is_close)
            point, last_gap = select(is_open > 0.0, step, point), abs(gap)
            is_open = select(is_close > 0.0, 0.0, is_open)
        store(points, case, point)

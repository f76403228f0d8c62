"""Draw each sigma from its conditional distribution, in terms of precisions τ = 1/σ²."""

import math

from fbmpy.engines.native.language import export, gamma, inline, kernel, uniform
from fbmpy.engines.native.structs import Doubles
from fbmpy.engines.structs.gibbs import Forest, Sweep

PRECISION_LIMIT = 1e100  # a draw under a tiny alpha can underflow; squares of sigmas must not


@inline
def _drop(x: float, right: float, left: float) -> float:
    """How far the log density of `draw_log_gig` lies below its peak, at x from the mode."""
    return right * (math.expm1(x) - x) + left * (math.expm1(-x) + x)


@kernel
def _tail(right: float, left: float) -> tuple[float, float]:
    """Where a tangent on the right reaches the peak's height, and the mean of its exponential."""
    # The tangent touches where the drop is near 1, which keeps the envelope tight for any shape.
    x = min(math.log1p(math.sqrt(2 / right) + 1 / right), math.sqrt(2 / left) + 1 / left)
    slope = right * math.expm1(x) - left * math.expm1(-x)
    return x - _drop(x, right, left) / slope, 1 / slope


@export
def draw_log_gig(generator: int, power: float, a: float, b: float) -> float:
    """Draw u from the density exp(power * u - a * exp(u) - b * exp(-u)), which is log-concave.

    Rejection from a flat top with exponential tails, after Devroye (2014), "Random variate
    generation for the generalized inverse Gaussian distribution".
    """
    root = math.sqrt(a) * math.sqrt(b)
    larger = (abs(power) + math.hypot(power, 2 * root)) / 2
    smaller = max((root / math.sqrt(larger)) ** 2, 1e-305)
    if power > 0:
        mode, right, left = math.log(larger) - math.log(a), larger, smaller
    else:
        mode, right, left = math.log(b) - math.log(larger), smaller, larger
    right_edge, right_mean = _tail(right, left)
    left_edge, left_mean = _tail(left, right)
    while True:
        place = uniform(generator) * (left_edge + right_edge + right_mean + left_mean)
        x, envelope_drop = place - left_edge, 0.0
        if x > right_edge:
            envelope_drop = -math.log1p(-uniform(generator))
            if x < right_edge + right_mean:
                x = right_edge + right_mean * envelope_drop
            else:
                x = -left_edge - left_mean * envelope_drop
        # Written so that NaN ends the loop.
        if not _drop(x, right, left) - envelope_drop > -math.log1p(-uniform(generator)):
            return mode + x


@inline
def _has_free_children(forest: Forest, k: int) -> bool:
    return forest.children[k] > 0 and forest.alphas[k + 1] < math.inf


@inline
def _prior_rate(forest: Forest, sigmas: Doubles, k: int) -> float:
    """Of sigma k's Gamma prior on τ, whose mean is its parent's precision or that of its width."""
    width = sigmas[forest.parent[k]] if forest.parent[k] >= 0 else forest.widths[k]
    return forest.alphas[k] * width**2 / 2


@inline
def _store(sigmas: Doubles, k: int, precision: float) -> None:
    if not math.isnan(precision):
        sigmas[k] = 1 / math.sqrt(min(max(precision, 1 / PRECISION_LIMIT), PRECISION_LIMIT))


@kernel
def _draw_upper(forest: Forest, sigmas: Doubles, k: int, generator: int) -> None:
    """Draw a sigma given its children's."""
    count, child_alpha = forest.children[k], forest.alphas[k + 1]
    precisions = 0.0
    for child in range(k + 1, k + 1 + count):
        precisions += 1 / sigmas[child] ** 2
    power = (forest.alphas[k] - count * child_alpha) / 2
    rate = _prior_rate(forest, sigmas, k)
    _store(sigmas, k, math.exp(draw_log_gig(generator, power, rate, child_alpha * precisions / 2)))


@kernel
def _draw_lower(
    forest: Forest, sigmas: Doubles, k: int, count: float, squares: float, generator: int
) -> None:
    """Draw a sigma, and those tied to it, given the sum of squares of `count` Gaussian values."""
    if math.isfinite(squares):
        rate = _prior_rate(forest, sigmas, k) + squares / 2
        _store(sigmas, k, gamma(generator, (forest.alphas[k] + count) / 2) / rate)
    for child in range(k + 1, k + 1 + forest.children[k]):
        sigmas[child] = sigmas[k]


@inline
def _weighted_square(
    value: float, sigma: float, alpha: float, beta: float, generator: int
) -> float:
    """A value's share in the sum of squares, when its density is raised to the power beta.

    A power of a t density is a mixture of Gaussians, over a Gamma factor of the precision
    that is drawn here and then forgotten.
    """
    if alpha == math.inf:
        return beta * value**2
    return value**2 * 2 * gamma(generator, beta * (alpha + 1) / 2) / (alpha + (value / sigma) ** 2)


@export
def sample_hyper(sweep: Sweep, sigmas: Doubles, weights: Doubles, generator: int) -> None:
    """Draw the sweep's sigmas in turn: each given its free children, or else its weights."""
    forest = sweep.forest
    for turn in range(sweep.length):
        k = sweep.order[turn]
        if _has_free_children(forest, k):
            _draw_upper(forest, sigmas, k, generator)
            continue
        first, stop = forest.first_member[k], forest.first_member[k + 1 + forest.children[k]]
        squares = 0.0
        for member in range(first, stop):
            i, partner = forest.members[member], forest.partners[member]
            value = weights[i] / sigmas[partner] if partner >= 0 else weights[i]
            squares += _weighted_square(value, sigmas[k], forest.weight_alpha[i], 1.0, generator)
        _draw_lower(forest, sigmas, k, float(stop - first), squares, generator)


@export
def sample_noise(
    sweep: Sweep, sigmas: Doubles, residuals: Doubles, case_weights: Doubles,
    rows: int, beta: float, generator: int,
) -> None:  # fmt: skip
    """`residuals` are outputs by rows, and NaN where a target is missing.

    A row's weight is a power of its density, as beta is of all the rows'.
    """
    forest = sweep.forest
    for turn in range(sweep.length):
        k = sweep.order[turn]
        if _has_free_children(forest, k):
            _draw_upper(forest, sigmas, k, generator)
            continue
        first, count, squares = max(k - forest.first_noise, 0), 0.0, 0.0
        for output in range(first, first + max(forest.children[k], 1)):
            for row in range(rows):
                value, power = residuals[output * rows + row], beta * case_weights[row]
                if not math.isnan(value):
                    count += case_weights[row]
                    squares += _weighted_square(
                        value, sigmas[k], forest.noise_alpha, power, generator
                    )
        _draw_lower(forest, sigmas, k, beta * count, squares, generator)

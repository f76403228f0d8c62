"""Curves: a number as one well-scaled input, and a few details that let its effect bend anywhere.

The bend is z = asinh((x - anchor) / width), then standardised. It is linear near the anchor and
logarithmic far from it, so it tames long tails without needing a sign or a bound. Beyond five
standard deviations z grows only as a logarithm, lest a new case far out get a wild prediction.

The details are the leading principal components of a Brownian motion in the number's rank, made
piecewise linear between knots and with the line in z taken out. Gaussian weights on them give a
Gaussian process that is as free to jump between neighbouring values as a tree is, wherever the
cases lie thick. Beyond the last knot they are constant, so only z extrapolates.

Along a time the motion goes on beyond the data, by two more details. One is the line again, larger,
so that a steady drift is not left to hidden units, which level off. The other, the horizon, is zero
within the data and sqrt(t + t²) at t times their span beyond: the sd of the motion, and of a drift
fitted to it. No case moves its weights from their prior, whose scale the other details set.
"""

from dataclasses import replace

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.blurring import FEWEST_SHARING, rounded
from fbmpy.spec.curve import Curve

FEWEST_INTERVALS, INTERVALS_A_DETAIL = 16, 2
DETAIL_SIZE = 2.0  # times the motion, which leaves the first detail about a third of z's spread
HORIZONS, DRIFT = 4.0 ** np.arange(-5, 2), 4.0  # values of t for knots; the size of the line
HIDDEN_WANDER = 1.25  # as seasons and hidden units take some of the motion for their own
DIGITS = 6  # of the stored shapes

PLAIN_SKEW, PLAIN_REACH = 0.5, 4.5  # a number within both, the second in sds, is not bent
END_WIDTHS = (3, 1, 0.3, 0.1, 0.03)  # tried at each end of the range, in units of the spread
MIDDLE_WIDTH = 3
END_PENALTY = 0.3  # of skewness, which a bend from one end must save
SKEW_CASES = 5000
REACH, SOFTNESS = 5.0, 0.5  # z is reined in beyond the first, over about the second
BEYOND = 512.0  # any z that is reined in


def choose_bend(curve: Curve, values: Floats) -> Curve:
    """With the anchor and width that leave these values least skewed."""
    ordered = np.sort(values)
    size = np.abs(ordered).max() or 1.0  # dividing by it keeps cubes within range
    sample = ordered[np.linspace(0, len(ordered) - 1, min(len(ordered), SKEW_CASES)).astype(int)]
    sample = sample / size
    middle, sd = np.median(sample), sample.std()
    is_plain = _skew(sample) < PLAIN_SKEW and np.abs(sample - middle).max() <= PLAIN_REACH * sd
    if is_plain or len(np.unique(sample)) <= 2:
        return curve
    low, high = np.quantile(sample, [0.1, 0.9])
    spread = (high - low) / 2.56 or sd  # a Gaussian's sd
    bends = [(middle, MIDDLE_WIDTH * spread)]
    bends += [(end, width * spread) for end in sample[[0, -1]] for width in END_WIDTHS]
    skews = np.array([_skew(bend(sample, *each)) for each in bends])
    skews[1:] += END_PENALTY
    anchor, width = bends[int(skews.argmin())]
    # As it was found it is one row's value, which a shared model must not hold.
    anchor += (sample.mean() - anchor + width / 60) % (width / 30) - width / 60
    return replace(curve, anchor=float(anchor * size), width=float(width * size))


def _skew(values: Floats) -> float:
    deviations = values - values.mean()
    variance = np.mean(deviations**2)
    return abs(np.mean(deviations**3)) / variance**1.5 if variance > 1e-200 else 0.0


def bend(values: Floats, anchor: Floats | float, width: Floats | float) -> Floats:
    return np.arcsinh((values - anchor) / width)


def unbend(values: Floats, anchor: Floats, width: Floats) -> Floats:
    return anchor + width * np.sinh(values)


def rein_in(z: Floats) -> Floats:
    near = np.clip(z, -REACH, REACH)
    return near + SOFTNESS * np.arcsinh((z - near) / SOFTNESS)


def let_out(z: Floats) -> Floats:
    near = np.clip(z, -REACH, REACH)
    return near + SOFTNESS * np.sinh((z - near) / SOFTNESS)


def most_details(values: Floats) -> int:
    """Any function of so many different values is a constant, a line and this many details."""
    return max(len(np.unique(values)) - 2, 0)


def choose_details(curve: Curve, z: Floats) -> Curve:
    """With knots and shapes for these bent and standardised values."""
    if not curve.details:
        return curve
    ordered = np.sort(z)
    knots = _knots(ordered, max(FEWEST_INTERVALS, INTERVALS_A_DETAIL * curve.details))
    below, up_to = (np.searchsorted(ordered, knots, side) for side in ("left", "right"))
    ranks = (below + up_to) / (2 * len(ordered))
    knots = np.where(up_to - below >= FEWEST_SHARING, knots, _rounded_knots(knots))
    shapes = np.zeros((curve.details, len(knots)))  # zero beyond what the knots can support
    if (count := min(curve.details - 2 * curve.wanders, len(knots) - 2)) > 0:
        shapes[:count] = _principal_shapes(ordered, knots, ranks)[:count]
    if curve.wanders and (span := np.ptp(knots)):
        first, last = let_out(knots[[0, -1]])
        before, after = first - span * HORIZONS[::-1], last + span * HORIZONS
        knots = np.concatenate([rein_in(before), knots, rein_in(after)])
        shapes = np.pad(shapes, ((0, 0), (len(HORIZONS), len(HORIZONS))), "edge")
        horizon = HIDDEN_WANDER * np.sqrt(HORIZONS + HORIZONS**2)
        shapes[-1, : len(horizon)], shapes[-1, -len(horizon) :] = horizon[::-1], horizon
        shapes[-2] = DRIFT * let_out(knots)
    stored = (DETAIL_SIZE * shapes).round(DIGITS).tolist()
    return replace(curve, knots=tuple(knots.tolist()), shapes=tuple(map(tuple, stored)))


def _knots(ordered: Floats, intervals: int) -> Floats:
    """At even ranks, and on each side of a very common value, which may be special, as 0 is."""
    distinct, counts = np.unique(ordered, return_counts=True)
    if len(distinct) <= intervals + 1:
        return distinct
    even = np.quantile(ordered, np.linspace(0, 1, intervals + 1), method="nearest")
    common = np.flatnonzero(counts > len(ordered) / intervals)
    beside = np.clip(np.concatenate([common - 1, common + 1]), 0, len(distinct) - 1)
    return np.unique(np.concatenate([even, distinct[beside]]))


def _rounded_knots(knots: Floats) -> Floats:
    """So that they are no rows' values, and still enclose them all."""
    gaps = np.r_[1, np.diff(knots), 1]
    steps = np.minimum(gaps[1:], gaps[:-1]) / 10
    found = rounded(knots, steps)
    found[0], found[-1] = rounded(knots, steps, np.floor)[0], rounded(knots, steps, np.ceil)[-1]
    return found


def _principal_shapes(ordered: Floats, knots: Floats, ranks: Floats) -> Floats:
    """Components by knots, the greatest first."""
    # Knots by intervals: the motion's increment over each interval, at every later knot.
    motion = np.tri(len(knots), len(knots) - 1, -1) * np.sqrt(np.diff(ranks))
    products = _mean_products(ordered, knots)
    line = np.column_stack([np.ones(len(knots)), knots])
    motion -= line @ np.linalg.solve(line.T @ products @ line, line.T @ products @ motion)
    components = np.linalg.eigh(motion.T @ products @ motion)[1][:, ::-1]
    shapes = (motion @ components).T
    return shapes * np.where(shapes[:, :1] < 0, -1, 1)  # an eigenvector's sign is arbitrary


def _mean_products(z: Floats, knots: Floats) -> Floats:
    """G, such that the mean of f(z) g(z) is f' G g for functions given at the knots."""
    position = np.interp(z, knots, np.arange(len(knots)))
    left = np.minimum(position.astype(int), len(knots) - 2)
    along = position - left
    size = len(knots)
    own = np.bincount(left, (1 - along) ** 2, size) + np.bincount(left + 1, along**2, size)
    shared = np.bincount(left, along * (1 - along), size - 1)
    return (np.diag(own) + np.diag(shared, 1) + np.diag(shared, -1)) / len(z)


def points(curve: Curve) -> Floats:
    """Rows of z and its details, between which all are linear."""
    knots = curve.knots or (0.0,)
    details = np.array(curve.shapes).T if curve.shapes else np.zeros((1, curve.details))
    return np.column_stack([[-BEYOND, *knots, BEYOND], details[[0, *range(len(knots)), -1]]])

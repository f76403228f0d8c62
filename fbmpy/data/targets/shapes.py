"""Choosing the likelihood that suits a quantity: its bounds, its heaps, and any bend.

What depends on the inputs is judged by a quick stand-in for the network; see data/ridge.py.
"""

import math
import re

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.data.ridge import Features, Ridge, among, some_rows
from fbmpy.data.targets.base import Choice
from fbmpy.errors import UserError, listing
from fbmpy.net.likelihoods import parse_model
from fbmpy.net.likelihoods.mixture import LEAST_FLOOR
from fbmpy.spec.numbers import real_word
from fbmpy.spec.transform import STANDARDISED

CHOICES = ("mixture", "negative-binomial", "real", "varying", "positive")
CONSTANT_NOISE = "0.05:0.5::12"  # t: heavy tails blunt outliers, but heavier ones give up on cases
KNEES = (1 / 16, 1 / 4, 1 / 2, 1, 2, 4, 16, 64)  # over the median target
HIGHEST_KNEE = 0.99  # a quantile of the target: growth beyond the data is linear, not exponential
FEWEST_ROWS = 20  # to judge a target's shape by
SMALL_COUNT = 20  # a median; larger counts are as good as continuous
POISSON_SHARE = 0.8  # of the mean, which the residual variance of counts must reach
CLEAR_OF_ZERO = 3  # residual sds
WORTH_A_BEND = 0.01  # in log probability for each case
GAUSSIANS, ROWS_FOR_THREE = 2, 1000
# A heap has this share of the rows, and this many times as many as its neighbours and other values.
HEAP_SHARE, HEAP_HEIGHT, MOST_HEAPS = 0.03, 5, 4
FEWEST_TIED, END_SHARE = 5, 0.005  # of the rows, at an end that is a bound
CROWD = 10  # values that lie closer to a round limit than to the one before them
FLOOR_ROWS, HIGHEST_FLOOR = 20, 0.4  # times the stand-in's mean error; the first over the rows
MARGIN = 0.1  # of the targets' range, by which the mixture's reach passes each end
ROUNDING = 0.3  # the sd that rounding to a grid adds, in steps of it
_NAMES_SHARE = re.compile(r"(?i)share|fraction|proportion|percent|pct|probability|%")


def for_quantity(
    name: str, inputs: Features, targets: Floats, wanted: str | None, weights: Floats | None = None
) -> Choice:
    """`wanted` is one of CHOICES if the user chose."""
    is_whole = not (targets % 1).any()
    weights = np.ones(len(targets)) if weights is None else weights
    if wanted in ("positive", "negative-binomial") and targets.min() < 0:
        raise UserError(f"'{name}' has negative values, which --likelihood {wanted} does not allow")
    if wanted == "negative-binomial" and not is_whole:
        raise UserError(f"'{name}' has fractions, which --likelihood {wanted} does not allow")
    if wanted == "negative-binomial":
        return counts("")
    if wanted == "real":
        model = parse_model(["real", CONSTANT_NOISE])
        return Choice(model, "one level of noise for all rows", "", STANDARDISED)
    if wanted == "varying":
        model = parse_model(["varying"])
        return Choice(model, "t noise that depends on the inputs", "", STANDARDISED)
    if wanted == "positive":
        return _positive(inputs, targets, weights)

    heaps, (low, high) = _heaps(targets, weights), _bounds(name, targets)
    may_count = is_whole and 0 <= targets.min() <= 1 and math.isinf(high) and not heaps.any()
    may_count = may_count and not wanted and len(targets) >= FEWEST_ROWS
    if may_count and _median(targets, weights) <= SMALL_COUNT:
        rows = some_rows(len(targets))
        ridge = Ridge(inputs(rows), weights[rows])
        if ridge.variance(targets[rows]) >= POISSON_SHARE * ridge.mean(targets[rows]):
            return counts("the target is small whole numbers that vary as counts do")
    return _mixture(inputs, targets, weights, heaps, low, high)


def counts(reason: str) -> Choice:
    return Choice(parse_model(["negative-binomial"]), "negative binomial counts", reason)


def _mixture(
    inputs: Features, targets: Floats, weights: Floats, heaps: Floats, low: float, high: float
) -> Choice:
    knee, rest = 0.0, ~np.isin(targets, heaps)
    if targets.min() >= 0 and (positive := rest & (targets > 0)).sum() >= FEWEST_ROWS:
        knee = _knee(
            among(inputs, positive), targets[positive], weights[positive], may_decline=True
        )
    if knee and targets.min() == 0:
        heaps, rest = np.union1d(heaps, [0]), rest & (targets > 0)
    if knee and low == 0:
        low = -math.inf  # which the bend sees to

    rest = rest if len(np.unique(targets[rest])) > 1 else np.ones(len(targets), bool)
    values = _bent(targets[rest] / knee) if knee else targets[rest]
    centre, spread = _centre_and_spread(values, weights[rest])
    # Without a floor, a Gaussian would shrink onto any value that recurs.
    distinct, tallies = np.unique(values, return_counts=True)
    step = _median(np.gradient(distinct), tallies.astype(float)) if len(distinct) > 1 else 0
    floor = ROUNDING * step * (1 - len(distinct) / len(values))
    if len(values) < ROWS_FOR_THREE:  # or onto a few cases, which the network can pass through
        scatter = math.exp(
            Ridge(inputs(np.flatnonzero(rest)), weights[rest]).misfit(values / spread)
        )
        floor = max(floor, spread * scatter * min(FLOOR_ROWS / len(values), HIGHEST_FLOOR))
    floor = float(f"{floor / spread:.2g}")
    numbers = {"centre": centre, "spread": spread, "floor": max(floor, LEAST_FLOOR)}
    numbers |= {"knee": knee or math.inf, "low": low, "high": high}
    words = [f"{name}={real_word(each)}" for name, each in numbers.items() if math.isfinite(each)]
    facts = ["its shape is learnt, and depends on the inputs"]
    facts += ["never negative" if 0 in heaps else "positive"] * bool(knee)
    facts += [f"at least {low:g}"] * math.isfinite(low)
    facts += [f"at most {high:g}"] * math.isfinite(high)
    if len(heaps):
        words.append(f"heaps={','.join(map(real_word, heaps.tolist()))}")
        facts.append(f"with a heap at {listing([f'{each:g}' for each in heaps])}")
    # Widened and rounded, so that a trend can go on, and it tells no row's value.
    ends = (distinct[[0, -1]] - centre) / spread
    least, most = np.floor(4 * (ends + np.ptp(ends) * np.array([-MARGIN, MARGIN]))) / 4
    words.append(f"reach={least:g},{most + 1 / 4:g}")
    count = GAUSSIANS + (len(values) >= ROWS_FOR_THREE)
    return Choice(parse_model(["mixture", str(count), *words]), "; ".join(facts))


def _heaps(targets: Floats, weights: Floats) -> Floats:
    """The values that stand far above those beside them, as zero does among costs."""
    distinct, places, tallies = np.unique(targets, return_inverse=True, return_counts=True)
    shares = np.bincount(places, weights) / weights.sum()
    beside = np.maximum(np.r_[0, tallies[:-1]], np.r_[tallies[1:], 0])
    # Where many values recur, they are only rounded.
    usual = np.sort(np.r_[[1] * MOST_HEAPS, tallies])[-MOST_HEAPS - 1]
    is_heap = (shares >= HEAP_SHARE) & (tallies >= HEAP_HEIGHT * np.maximum(beside, usual))
    return distinct[is_heap & (len(distinct) > 1)]


def _bounds(name: str, targets: Floats) -> tuple[float, float]:
    """An end at which values are tied is a bound. So are 0, and a share's limit of 1 or 100."""
    ordered, fewest = np.sort(targets), max(FEWEST_TIED, END_SHARE * len(targets))
    least, greatest = ordered[[0, -1]].tolist()
    low, high = (
        end if (targets == end).sum() >= fewest and least < greatest else side
        for end, side in ((least, -math.inf), (greatest, math.inf))
    )
    if least < 0:
        return low, high
    for limit in 1.0, 100.0:
        crowd = ordered[-min(CROWD, len(ordered) // 4 + 1)]
        is_crowded = limit - greatest < greatest - crowd < limit / 4  # a long tail is sparser
        is_share = _NAMES_SHARE.search(name) or is_crowded or (limit == 1 and greatest > 1 / 2)
        if greatest <= limit and is_share:
            return max(low, 0.0), min(high, limit)
    is_near_zero = least < CLEAR_OF_ZERO * np.std(targets / (greatest or 1)) * greatest
    return max(low, 0.0) if is_near_zero else low, high


def _knee(inputs: Features, targets: Floats, weights: Floats, may_decline: bool) -> float:
    """The one that fits these positive targets best; 0 if they need no bend."""
    rows, middle = some_rows(len(targets)), _median(targets, weights)
    ridge, relative = Ridge(inputs(rows), weights[rows]), targets[rows] / middle
    knees = np.unique(np.minimum(KNEES, np.quantile(relative, HIGHEST_KNEE)))
    # The second term is the log of dy/dz.
    misfits = [
        ridge.misfit(_bent(relative / each)) + ridge.mean(np.log(np.minimum(relative, each)))
        for each in knees
    ]
    is_clear = targets.min() / middle > CLEAR_OF_ZERO * ridge.variance(relative) ** 0.5
    if may_decline and is_clear and min(misfits) >= ridge.misfit(relative) - WORTH_A_BEND:
        return 0.0
    return float(f"{middle * knees[np.argmin(misfits)]:.2g}")


def _positive(inputs: Features, targets: Floats, weights: Floats) -> Choice:
    if not (above := targets > 0).any():
        raise UserError("the target is never positive")
    knee = _knee(among(inputs, above), targets[above], weights[above], may_decline=False)
    ratios = targets[above] / knee
    centre, spread = _centre_and_spread(ratios + np.log(-np.expm1(-ratios)), weights[above])
    words = ["positive", *map(real_word, (knee, centre, spread)), *["zeros"] * (not above.all())]
    return Choice(parse_model(words), "positive values, with t noise that depends on the inputs")


def _centre_and_spread(values: Floats, weights: Floats) -> tuple[float, float]:
    """Rounded to a thousandth of the spread, so that their words are short."""
    size = np.abs(values).max() or 1.0  # dividing by it keeps squares within range
    centre = np.average(values / size, weights=weights)
    spread = size * np.average((values / size - centre) ** 2, weights=weights) ** 0.5 or 1.0
    digits = 3 - math.floor(math.log10(spread))
    return round(float(size * centre), digits), round(float(spread), digits)


def _median(values: Floats, weights: Floats) -> float:
    order = np.argsort(values)
    passed = np.cumsum(weights[order])
    middles = [np.searchsorted(passed, passed[-1] / 2, side) for side in ("left", "right")]
    return float(values[order[middles]].mean())


def _bent(ratios: Floats) -> Floats:
    """The inverse of the mixture's g."""
    return np.where(ratios > 1, ratios - 1, np.log(np.maximum(ratios, 1e-300)))

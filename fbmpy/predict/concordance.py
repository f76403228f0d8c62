"""Harrell's concordance: how often the case that was predicted to last longer did."""

import math

import numpy as np

from fbmpy.arrays import Floats, Integers


def concordance(times: Floats, outlooks: Floats, weights: Floats) -> float:
    """Censored times are negative, and a greater outlook predicts a longer time.

    A pair counts, by the product of its weights, if one case had its event and the other is known
    to have outlasted it. Equal outlooks score a half. NaN if no pair counts.
    """
    # A case that is censored at the time of an event has outlasted it.
    order = np.lexsort((times < 0, np.abs(times)))
    times, outlooks, weights = times[order], outlooks[order], weights[order]
    steps = np.concatenate([[0], np.cumsum(times[1:] != times[:-1])])
    ranks = np.unique(outlooks, return_inverse=True)[1]
    of_events = weights * (times > 0)
    pairs = of_events @ _later_weights(np.zeros_like(steps), steps, weights)
    if not pairs > 0:
        return math.nan
    agreeing = of_events @ _later_weights(ranks, steps, weights) / 2
    # Two ranks that differ agree in some leading bits, and then the greater has a 1.
    for bit in range(int(ranks.max()).bit_length()):
        is_high = (ranks >> bit) & 1
        later = _later_weights(ranks >> (bit + 1), steps, weights * is_high)
        agreeing += (of_events * (1 - is_high)) @ later
    return float(agreeing / pairs)


def _later_weights(groups: Integers, steps: Integers, weights: Floats) -> Floats:
    """For each case, the weight of those in its group that have a greater step."""
    width = int(steps.max()) + 1
    keys = groups * width + steps
    order = np.argsort(keys, kind="stable")
    ordered, passed = keys[order], np.concatenate([[0], np.cumsum(weights[order])])
    group_ends = np.searchsorted(ordered, (groups + 1) * width)
    return passed[group_ends] - passed[np.searchsorted(ordered, keys, side="right")]

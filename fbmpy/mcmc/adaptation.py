"""Warm-up by stochastic approximation (Robbins and Monro, 1951; Andrieu and Thoms, 2008).

Each rule needs only its last value and the count, so a warm-up can resume from any iteration.
"""

import math

import numpy as np

from fbmpy.arrays import Floats

AIMED_ACCEPTANCE = 0.82
LARGEST_STEP = 1.5  # in units of a conditional spread; leapfrog is unstable beyond 2
SMALLEST_STEP = 1e-12
SURPRISE = 10  # a sample counts for at most this many times the average


def adapt_step(step: float, acceptance: float, done: int, warmup: int) -> float:
    """Quick at first, and slow near the end so that little noise is frozen in."""
    gain = min(1, 1.5 / math.sqrt(1 + done)) * min(1, 0.2 + 4 * (1 - done / warmup))
    step *= math.exp(gain * (acceptance - AIMED_ACCEPTANCE))
    return min(max(step, SMALLEST_STEP), LARGEST_STEP)


def follow(average: Floats, sample: Floats, done: int) -> Floats:
    """A running mean over about the latest fifth of the iterations."""
    return average + min(0.3, 5 / (1 + done)) * (sample - average)


def follow_squares(average: Floats, gradient_squares: Floats, done: int) -> Floats:
    """A running mean of squared gradients, which at equilibrium is the mean curvature.

    Far from equilibrium they are huge or not finite, and would take too long to forget.
    """
    return follow(average, np.fmin(gradient_squares, SURPRISE * average), done) + 1e-12

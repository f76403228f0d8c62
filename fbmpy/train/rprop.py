"""RPROP (Riedmiller and Braun, 1993), in the form that pauses a weight after it overshoots."""

import math
from collections.abc import Callable

import numpy as np

from fbmpy.arrays import Floats

FIRST_STEP, LEAST_STEP, GREATEST_STEP = 0.1, 1e-8, 50.0
GROWTH, SHRINKAGE = 1.2, 0.5


def rprop(
    objective: Callable[[Floats], tuple[float, Floats]], start: Floats, steps: Floats, epochs: int
) -> tuple[Floats, Floats]:
    """The lowest point found from `start`, and each weight's step size for carrying on.

    `objective` gives a value and its gradient. Where they are not finite, the search goes back
    to the lowest point with smaller steps.
    """
    best, lowest = start, math.inf
    weights, previous = start, np.zeros_like(start)
    factors = np.array([1.0, GROWTH, SHRINKAGE])  # by the product of two signs: 0, 1 and -1
    for _ in range(epochs):
        value, gradient = objective(weights)
        if not math.isfinite(value + gradient.sum()):
            weights, previous, steps = best, np.zeros_like(start), steps * SHRINKAGE
            continue
        if value <= lowest:
            best, lowest = weights, value
        signs = np.sign(gradient)
        agreement = (signs * previous).astype(np.intp)
        steps = np.minimum(np.maximum(steps * factors[agreement], LEAST_STEP), GREATEST_STEP)
        previous = signs * (agreement >= 0)
        weights = weights - previous * steps
    return best, steps

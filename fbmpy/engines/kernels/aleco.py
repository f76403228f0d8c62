"""The ALECO-2 step (Karras and Perantonis 1995; Nortje 2001, section 2.1.5).

Of the steps of length δP that lower the error by ξ δP |g| to first order, it takes the one
closest in direction to the previous step. The thesis' equation 2.12 has the previous weights
where the previous step belongs; with that corrected, equations 2.12 to 2.17 give this step.
"""

import math

from fbmpy.engines.kernels.lengths import dot, squared_length
from fbmpy.engines.native.language import call, export, kernel
from fbmpy.engines.structs.aleco import Stepping
from fbmpy.engines.structs.wanted import GRADIENT

PARALLEL = 1e-6  # the sine of an angle too small to give a perpendicular direction


@kernel
def _turn(plan: Stepping, slope: float) -> None:
    """Replace the previous step with the next. `slope` is the gradient's length."""
    gradient, step, size = plan.gradient, plan.step, plan.size
    along = dot(step, gradient, size) / slope**2
    for k in range(size):
        step[k] -= along * gradient[k]
    width = math.sqrt(squared_length(step, size))
    across, down = 0.0, plan.length / slope
    if width > PARALLEL * plan.length:
        across, down = plan.length * math.sqrt(1 - plan.xi**2) / width, plan.xi * down
    for k in range(size):
        step[k] = across * step[k] - down * gradient[k]


@export
def advance(plan: Stepping, count: int) -> float:
    """Take `count` steps, or fewer if the gradient vanishes, and return how many."""
    for taken in range(count):
        call(plan.evaluate, (plan.network, GRADIENT, plan.weights, plan.gradient))
        for k in range(plan.pinned_count):
            plan.gradient[plan.pinned[k]] = 0.0
        slope = math.sqrt(squared_length(plan.gradient, plan.size))
        if not 0 < slope < math.inf:
            return float(taken)
        _turn(plan, slope)
        for k in range(plan.size):
            plan.weights[k] += plan.step[k]
    return float(count)

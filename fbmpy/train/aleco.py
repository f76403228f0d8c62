"""The ALECO-2 step (Karras and Perantonis 1995; Nortje 2001, section 2.1.5).

Of the steps of length δP that lower the error by ξ δP |g| to first order, it takes the one
closest in direction to the previous step. The thesis' equation 2.12 has the previous weights
where the previous step belongs; with that corrected, equations 2.12 to 2.17 give this step.
"""

import math

from fbmpy.arrays import Floats

PARALLEL = 1e-6  # the sine of an angle too small to give a perpendicular direction


def aleco_step(gradient: Floats, previous: Floats, length: float, xi: float) -> Floats | None:
    """The next step, or None where the gradient vanishes. `previous` is zero at the start."""
    slope = math.sqrt(gradient @ gradient)
    if not 0 < slope < math.inf:
        return None
    uphill = gradient / slope
    across = previous - (previous @ uphill) * uphill
    width = math.sqrt(across @ across)
    if width <= PARALLEL * length:
        return -length * uphill
    return (length * math.sqrt(1 - xi * xi) / width) * across - (length * xi) * uphill

"""Numbers that describe a column, and yet are no single row's."""

import numpy as np

from fbmpy.arrays import Floats

FEWEST_SHARING = 5  # rows, which make a value or a label common
BLUR = 0.1  # of the spread or, if that is more, of a value's distance from the median


@np.errstate(all="ignore")
def blurred(values: Floats, among: Floats | None = None) -> Floats:
    """Those that few of the rows have are rounded, within the rows' range."""
    among = values if among is None else among
    if not len(ordered := np.sort(among[~np.isnan(among)])):
        return values
    least, low, middle, high, greatest = ordered[
        (np.array([0, 0.1, 0.5, 0.9, 1]) * (len(ordered) - 1)).astype(int)
    ]
    spread = (high / 2 - low / 2) / 1.28 or (greatest / 2 - least / 2) or abs(middle) or 1
    steps = BLUR * np.fmax(spread, np.abs(values / 2 - middle / 2) * 2)
    found = rounded(values, steps)
    found = np.where(found < least, rounded(values, steps, np.ceil), found)
    found = np.where(found > greatest, rounded(values, steps, np.floor), found)
    sharing = np.searchsorted(ordered, values, "right") - np.searchsorted(ordered, values)
    return np.where(sharing >= FEWEST_SHARING, values, found)


@np.errstate(all="ignore")
def rounded(values: Floats | float, steps: Floats | float, way: np.ufunc = np.rint) -> Floats:
    """To multiples of the greatest of 1, 2 or 5 times a power of ten that is within each step."""
    powers = np.floor(np.log10(steps))
    factors = np.array([1, 2, 5])[np.searchsorted([2, 5], steps / 10**powers, "right")]
    # Dividing by a power of ten gives the float that a decimal would, and multiplying would not.
    above, below = 10 ** np.maximum(powers, 0), 10 ** np.maximum(-powers, 0)
    found = way(values * below / (above * factors)) * factors * above / below + 0.0
    return np.where(np.isfinite(found), found, values)

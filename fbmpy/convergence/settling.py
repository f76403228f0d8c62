"""Whether the predictions have settled, which they may do long before the posterior is explored.

Each chain is cut in two, and each half gives its own predictive mean and standard deviation at
some cases. Halves differ if chains sit in different modes, drift, or are simply short. As in the
nested R-hat of Margossian and others (2024), their scatter estimates the error of their average:

    movement² = mean over cases of (var(half's mean) + var(half's sd)) / (halves × predictive var).

The sds are left out where the means all but fix them, as for classes and counts.
A movement of m costs about m² / 2 in log probability for each case.
"""

import math

import numpy as np

from fbmpy.arrays import Floats

MAX_MOVEMENT = 0.07


@np.errstate(all="ignore")
def movement(means: Floats, variances: Floats, with_spreads: bool) -> float:
    """Each argument has a row for each half. NaN if the predictions have no finite variance."""
    total = variances.mean(axis=0) + means.var(axis=0)
    scatter = means.var(axis=0, ddof=1)
    if with_spreads:
        scatter = scatter + np.sqrt(variances).var(axis=0, ddof=1)
    ratios = (scatter / (len(means) * total))[np.isfinite(total) & (total > 0)]
    return math.sqrt(ratios.mean()) if len(ratios) else math.nan

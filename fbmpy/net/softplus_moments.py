"""The mean and variance of softplus(m + s t), for Student's t.

Both the bend of softplus and the tail of t matter, so the quadrature needs hundreds of nodes. For
millions of values it is done only at the corners of a grid in m and s, each when first needed, and
the moments' logarithms are interpolated between those. They are within about 0.1% of the truth,
or 1% where the far tail decides them. The tail beyond t = 10,000 is only roughly counted.
"""

import math
from functools import cache

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.net.activations import softplus
from fbmpy.net.student import student_misfit

MOMENTS = "mean", "variance"
NODE_STEP, NODE_REACH = 0.03, 10  # in asinh of t
AT_ONCE = 100  # integrals, so that their nodes stay in cache
# The grid is even in asinh(m / CENTRE_UNIT) and in log s, with zero in the middle of each.
CENTRE_UNIT, CENTRE_STEP, LOG_SCALE_STEP, CORNERS = 8.0, 0.0125, 0.025, 1200


class SoftplusMoments:
    def __init__(self, degrees: float) -> None:
        places = np.linspace(-NODE_REACH, NODE_REACH, round(2 * NODE_REACH / NODE_STEP))
        self._nodes = np.sinh(places)
        weights = np.exp(-student_misfit(self._nodes, degrees)) * np.cosh(places)
        # The end nodes take the first two moments of all beyond them, which are geometric series.
        first, second = (-1 / math.expm1((power - degrees) * NODE_STEP) for power in (1, 2))
        self._nodes[[0, -1]] *= second / first
        weights[[0, -1]] *= first**2 / second
        self._weights = weights / weights.sum()
        self._logs = np.full((len(MOMENTS), CORNERS * CORNERS), np.nan, np.float32)

    def look_up(self, name: str, centres: Floats, scales: Floats) -> Floats:
        """One of the MOMENTS, for arrays of m and s of the same shape."""
        moment = MOMENTS.index(name)
        rows = np.arcsinh(centres / CENTRE_UNIT) / CENTRE_STEP + CORNERS // 2
        columns = np.log(scales) / LOG_SCALE_STEP + CORNERS // 2
        outside = ~((np.minimum(rows, columns) >= 0) & (np.maximum(rows, columns) < CORNERS - 1))
        rows[outside] = columns[outside] = CORNERS // 2
        row, column = rows.astype(np.intp), columns.astype(np.intp)
        first, across = row * CORNERS + column, columns - column
        a, b, c, d = (self._corners(moment, first + by) for by in (0, 1, CORNERS, CORNERS + 1))
        lower, upper = a + across * (b - a), c + across * (d - c)
        values = np.exp(lower + (rows - row) * (upper - lower))
        values[outside] = self._integrate(centres[outside], scales[outside])[moment]
        return values

    def _corners(self, moment: int, places: np.ndarray) -> Floats:
        """The moment's logarithm at these places of the grid."""
        logs = self._logs[moment].take(places)
        if not (unknown := np.isnan(logs)).any():
            return logs
        new = np.unique(places[unknown])
        row, column = np.array(np.divmod(new, CORNERS)) - CORNERS // 2
        centres, scales = CENTRE_UNIT * np.sinh(row * CENTRE_STEP), np.exp(column * LOG_SCALE_STEP)
        self._logs[:, new] = np.log(self._integrate(centres, scales) + np.finfo(float).tiny)
        return self._logs[moment].take(places)

    def _integrate(self, centres: Floats, scales: Floats) -> Floats:
        """Moments by cases, by the trapezoid rule."""
        moments = np.empty((len(MOMENTS), len(centres)))
        for start in range(0, len(centres), AT_ONCE):
            part = slice(start, start + AT_ONCE)
            values = softplus(centres[part, None] + scales[part, None] * self._nodes)
            means = values @ self._weights
            moments[:, part] = means, (values - means[:, None]) ** 2 @ self._weights
        return moments


softplus_moments = cache(SoftplusMoments)

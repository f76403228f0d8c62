"""A small figure for each traced quantity."""

import numpy as np
from matplotlib.ticker import MaxNLocator

from fbmpy.arrays import Floats
from fbmpy.report.canvas import PALETTE, Picture, drawable, new_axes, padded_range, picture
from fbmpy.run.inspection.history import History

OUTLYING = 1.5  # times the range of the later values; how far beyond it the axis will go


def trace_picture(history: History, name: str, title: str, first_used: int) -> Picture:
    """Iterations before `first_used` are shaded."""
    axes = new_axes("iteration", "", inches=(3.5, 2.1))
    chains, start = list(map(drawable, history.traces[name])), first_used
    for rows, values, colour in zip(history.chains, chains, PALETTE, strict=False):
        iterations, known = rows.read("iteration"), ~np.isnan(values)
        apart = known.sum() == 1 or rows.read("member", 0).all()  # members are not a sequence
        look = {"marker": "o", "markersize": 4, "linewidth": 0} if apart else {"linewidth": 0.8}
        axes.plot(iterations[known], values[known], color=colour, alpha=0.85, **look)
        start = min(start, int(iterations[0]))
    if start < first_used:
        axes.axvspan(start, first_used, color="black", alpha=0.06, linewidth=0)
    axes.set_ylim(_limits(chains))
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    return picture(axes, title)


def _limits(chains: list[Floats]) -> tuple[float, float]:
    """Leave out a wild start, which would flatten all the rest."""
    least, most = padded_range(*chains)
    later = np.concatenate([values[len(values) // 10 :] for values in chains])
    if len(np.unique(later[~np.isnan(later)])) < 2:
        return least, most
    low, high = padded_range(later)
    return max(least, low - OUTLYING * (high - low)), min(most, high + OUTLYING * (high - low))

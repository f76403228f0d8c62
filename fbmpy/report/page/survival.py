"""How long cases lasted, in groups by how long they were expected to.

A scatter of times would have to leave out the censored ones, which are the longest, and so would
make a calibrated model look too hopeful.
"""

from typing import NamedTuple

import numpy as np
from matplotlib.ticker import PercentFormatter

from fbmpy.arrays import Floats
from fbmpy.report.canvas import PALETTE, Picture, new_axes, picture
from fbmpy.report.scores import figure

MOST_GROUPS, FEWEST_CASES = 4, 15  # in each


class Group(NamedTuple):
    median: float  # of the predicted medians
    times: Floats
    surviving: Floats  # Kaplan and Meier's estimate, from each time on


def outlook_groups(lifetimes: Floats, medians: Floats) -> list[Group]:
    """Of equal size, the shortest-lived first. A censored lifetime is negative."""
    from scipy.stats import CensoredData, ecdf

    known = np.flatnonzero(~np.isnan(lifetimes))
    count, groups = min(max(len(known) // FEWEST_CASES, 1), MOST_GROUPS), []
    for rows in np.array_split(known[np.argsort(medians[known], kind="stable")], count):
        curve = ecdf(CensoredData.right_censored(np.abs(lifetimes[rows]), lifetimes[rows] < 0)).sf
        times, surviving = np.append(0, curve.quantiles), np.append(1, curve.probabilities)
        groups.append(Group(float(np.median(medians[rows])), times, surviving))
    return groups


def survival_picture(lifetimes: Floats, medians: Floats, name: str) -> Picture:
    axes, legend = new_axes(name, "cases that last longer"), []
    groups = outlook_groups(lifetimes, medians)
    for group, colour in zip(groups, PALETTE, strict=False):
        axes.step(group.times, group.surviving, where="post", color=colour)
        axes.scatter(group.median, 0.5, 36, colour, edgecolors="white", zorder=3)
        legend.append((colour, f"predicted median {figure(group.median)}"))
    axes.set(xlim=(0, 1.03 * max(group.times[-1] for group in groups)), ylim=(-0.03, 1.03))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    caption = (
        "Kaplan-Meier curves of what happened, for cases grouped by prediction. They lie "
        "apart if the model ranks well, and near their dots, the predicted medians, if it is "
        "calibrated."
    )
    return picture(axes, "Survival by prediction", caption, legend)

"""Counterparts of the thesis' figures. Each function draws on the axes that it is given."""

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import ListedColormap
from matplotlib.patches import Circle
from matplotlib.ticker import MaxNLocator

COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00"]
STOPPING = {"early": "early-stopped", "over": "overtrained"}
ACCURACY = "Test accuracy (%)"
CLASS_MEANS = [(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)]
CLASS_SD = 0.7
REACH = 2.6  # of the pictures of the five Gaussians
CURVE_PERCENTS = (90, 50, 40, 10)  # the subsets whose committees the thesis plots


def input_space(axes, results):
    train = results.first.table("train")
    _cases(axes, train, train[:, -1], size=9)
    for mean, colour in zip(CLASS_MEANS, COLOURS, strict=True):
        axes.add_patch(Circle(mean, CLASS_SD, fill=False, color=colour, linewidth=1.5))


def projected_guesses(axes, results, name):
    _cases(axes, results.first.table("test"), results.first.guesses(name), size=4)


def _cases(axes, inputs, classes, size):
    """Cases on the first two inputs, under the best possible boundaries."""
    axes.scatter(*inputs[:, :2].T, c=np.array(COLOURS)[classes.astype(int)], s=size, linewidths=0)
    corners = np.array([(1, 1), (1, -1), (-1, -1), (-1, 1), (1, 1)])
    axes.plot(*corners.T / 2, color="black", linewidth=1)
    for corner in corners[1:]:
        axes.plot(*np.outer(corner, [0.5, REACH]), color="black", linewidth=1)
    limits = -REACH, REACH
    axes.set(xlim=limits, ylim=limits, aspect=1, xlabel="Input 1", ylabel="Input 2")


def hyperparameter(axes, results, name):
    iterations, third, _, first = results.first.trace(name).T
    axes.plot(iterations, third, color=COLOURS[0], linewidth=1, label="third: hidden to output")
    axes.plot(iterations, first, color=COLOURS[1], linewidth=1, label="first: input to hidden")
    axes.axhline(0.4, color="black", linestyle="--", linewidth=1, label="the thesis' level, 0.4")
    axes.set(xlabel="Iteration", ylabel="Sigma", yscale="log")
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, fontsize=8, frameon=False)


def whole_set_committees(axes, results):
    for (stopping, label), colour in zip(STOPPING.items(), COLOURS, strict=False):
        ranked = results.first.members(stopping)
        unranked = results.first.run(f"{stopping}-random-100.unranked")
        _curve(axes, ranked.curve, color=colour, label=f"{label}, best first (leaks)")
        _curve(axes, unranked.curve, color=colour, linestyle=":", label=f"{label}, as trained")
    axes.legend()


def subset_committees(axes, results, stopping, start):
    shown = [percent for percent in CURVE_PERCENTS if percent in results.subsets]
    for percent, colour in zip(shown, COLOURS, strict=False):
        curve = results.first.members(stopping, start, percent).curve
        _curve(axes, curve, color=colour, label=f"{percent}% of the data")
    axes.legend(title="Best first (leaks)")


def _curve(axes, curve, **style):
    axes.plot(np.arange(1, len(curve) + 1), curve, **style)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="Members", ylabel=ACCURACY)


def single_networks(axes, results, stopping, start, on_spirals=False):
    folder, percents = results.spirals if on_spirals else results.first, results.percents(start)
    scores = np.array([folder.members(stopping, start, percent).members for percent in percents])
    means, sds = scores.mean(axis=1), scores.std(axis=1, ddof=1)
    axes.errorbar(percents, means, sds, fmt="o-", color=COLOURS[0], capsize=3)
    axes.set(xlabel="Subset (% of the training cases)", ylabel=ACCURACY, xlim=(105, 5))


def summary(axes, results):
    first = results.first
    runs = {"1 Bayesian": first.bayes("plain")}
    runs |= {f"{n} all data, {STOPPING[s]}": first.members(s) for n, s in enumerate(STOPPING, 2)}
    for start in "random", "same":
        for stopping, label in STOPPING.items():
            name = f"{len(runs) + 1} subsets, {start} start, {label}"
            runs[name] = results.best_subset(stopping, start)
    runs["8 hybrid"] = first.bayes("hybrid")
    curves = [run.curve for run in runs.values()]
    means, sds = [c.mean() for c in curves], [c.std(ddof=1) for c in curves]
    axes.errorbar(means, list(runs), xerr=sds, fmt="o", color=COLOURS[0], capsize=3)
    _rows_under_bayes_rate(axes, results)


def replicates(axes, results, methods):
    """Each data set's accuracy, and their mean, for each method."""
    for place, measure in enumerate(methods.values()):
        scores = results.over_sets(measure)
        heights = place + np.linspace(-0.22, 0.22, len(scores))
        axes.scatter(scores, heights, s=12, color=COLOURS[0], alpha=0.6, linewidths=0)
        axes.vlines(scores.mean(), place - 0.35, place + 0.35, color="black")
    axes.set_yticks(range(len(methods)), list(methods))
    _rows_under_bayes_rate(axes, results)


def _rows_under_bayes_rate(axes, results):
    axes.axvline(results.bayes_rate, color=COLOURS[1], linestyle="--", linewidth=1)
    axes.set_xlabel(f"{ACCURACY}; dashed: the Bayes rate")
    axes.invert_yaxis()


def burn_ins(axes, results, iterations=30):
    for name, label, colour in ("plain", "cold start", 0), ("hybrid", "ALECO-2 start", 1):
        traces = results.over_sets(lambda f, name=name: f.trace(name)[:iterations])
        low, middle, high = np.quantile(traces[:, :, 2], [0.1, 0.5, 0.9], axis=0)
        axes.fill_between(traces[0, :, 0], low, high, color=COLOURS[colour], alpha=0.2, linewidth=0)
        axes.plot(traces[0, :, 0], middle, color=COLOURS[colour], label=label)
    axes.set(xlabel="Iteration", ylabel="Minus log probability of a training case")
    axes.legend()


def spiral_regions(axes, results, name):
    grid, points = results.spirals.table("grid"), results.spirals.table("train")
    side = round(len(grid) ** 0.5)
    guesses = results.spirals.guesses(name).reshape(side, side).T
    extent = grid[0, 0], grid[-1, 0], grid[0, 1], grid[-1, 1]
    shades = ListedColormap([colormaps[hue](0.25) for hue in ("Blues", "Oranges")])
    axes.imshow(guesses, shades, origin="lower", extent=extent, vmin=0, vmax=1)
    for label, marker in enumerate("o^"):
        axes.scatter(*points[points[:, 2] == label, :2].T, s=14, c=COLOURS[label], marker=marker)
    axes.set(xlabel="x", ylabel="y")

"""Scores, predicted against actual, confusion matrices and calibration."""

from dataclasses import dataclass, field

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from fbmpy.arrays import Floats, Integers
from fbmpy.report.canvas import (
    BLUE,
    GREY,
    Picture,
    drawable,
    new_axes,
    padded_range,
    picture,
)
from fbmpy.report.page.survival import survival_picture
from fbmpy.report.scores import NAMES, ScoreText, figure
from fbmpy.run.inspection.assessment import Assessment
from fbmpy.run.stored.names import Names

MOST_TARGETS = 4
MOST_POINTS = 2000
MOST_CLASSES = 15  # in a confusion matrix; the rarer ones are merged
BINS = 10
Z_90 = 1.645


@dataclass(frozen=True)
class Confusion:
    title: str
    labels: list[str]
    counts: list[list[int]]  # actual by predicted


@dataclass
class Accuracy:
    scores: list[ScoreText] = field(default_factory=list)
    exhibits: list[Picture | Confusion] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def describe_accuracy(found: Assessment, names: Names) -> Accuracy:
    result, several = Accuracy(), len(names.targets) > 1
    for target, name in enumerate(names.targets[:MOST_TARGETS]):
        suffix = f", {name}" if several else ""
        if np.isnan(found.actual[:, target]).all():
            result.notes.append(f"No case has a known, uncensored {name}.")
        elif names.classes:
            actual, chances = found.choices(target, names.is_binary)
            chosen = chances.argmax(axis=1)
            result.scores.append(ScoreText(f"accuracy{suffix}", f"{np.mean(chosen == actual):.1%}"))
            result.exhibits.append(_confusion(actual, chosen, names.classes, suffix))
            result.exhibits.append(_reliability(actual, chances, names.classes, suffix))
        else:
            result.scores.append(ScoreText(NAMES["rmse"] + suffix, figure(found.rmse(target))))
            if found.lifetimes is not None and (found.lifetimes < 0).any():
                lifetimes, medians = found.lifetimes[:, target], found.guesses[:, target]
                result.exhibits.append(survival_picture(lifetimes, medians, name))
                if found.log_probability is not None and "event" not in names.table.roles():
                    result.notes.append("The error leaves out the censored cases.")
            else:
                result.exhibits.append(_against_actual(found, target, name, suffix))
            if found.ranks is not None:
                result.exhibits.append(_coverage(found, target, suffix))
    if found.log_probability is not None:
        result.scores.append(ScoreText(NAMES["log_prob"], figure(found.log_probability)))
    if found.ranks is not None:
        result.scores.append(ScoreText(NAMES["coverage"], f"{found.coverage(0.9):.1%}"))
    if found.log_probability is None and found.part != "held-out":
        result.notes.append("Without a data model there are no probabilities to calibrate.")
    if len(names.targets) > MOST_TARGETS:
        result.notes.append(f"The first {MOST_TARGETS} of {len(names.targets)} targets are shown.")
    return result


def _against_actual(found: Assessment, target: int, name: str, suffix: str) -> Picture:
    """Actual targets against their guesses, with the predictive intervals."""
    actual, guesses = (
        drawable(each[:MOST_POINTS, target]) for each in (found.actual, found.guesses)
    )
    axes = new_axes(f"predicted {name}", f"actual {name}")
    caption = f"Each point is a case and its predictive {'median' if found.by_median else 'mean'}."
    if found.intervals is not None:
        low, high = drawable(found.intervals[:, :, target])
        axes.vlines(guesses[: len(low)], low, high, color=BLUE, alpha=0.16, linewidth=1.5)
        of_some = f", for {len(low)} of the cases" if len(low) < len(found.actual) else ""
        caption += f" Bars are the 90% intervals{of_some}."
    if len(found.actual) > MOST_POINTS:
        caption += f" A random {MOST_POINTS:,} cases are drawn."
    if missing := np.isnan(actual).sum():
        caption += f" {missing:,} missing targets are left out, here and in the error."
    size, alpha = (14, 0.8) if len(actual) < 500 else (6, 0.45)
    axes.scatter(guesses, actual, size, BLUE, alpha=alpha, linewidths=0, rasterized=True)
    _diagonal(axes, *padded_range(actual, guesses))
    axes.set_xlim(padded_range(guesses))
    return picture(axes, f"Predicted against actual{suffix}", caption)


def _coverage(found: Assessment, target: int, suffix: str) -> Picture:
    """The share of targets within their central intervals, against those intervals' level."""
    assert found.ranks is not None
    levels, count = np.linspace(0, 1, 41), (~np.isnan(found.ranks[1][:, target])).sum()
    axes = _percent_axes("probability of the interval", "targets within it")
    chance = Z_90 * np.sqrt(levels * (1 - levels) / count)
    axes.fill_between(levels, levels - chance, levels + chance, color=GREY, alpha=0.2, linewidth=0)
    axes.plot(levels, [found.coverage(level, target) for level in levels], color=BLUE, linewidth=2)
    caption = (
        "Below the diagonal the intervals are too narrow, and above it too wide. A calibrated "
        "model stays within the grey band at about nine points in ten."
    )
    return picture(axes, f"Calibration{suffix}", caption)


def _reliability(actual: Integers, chances: Floats, labels: list[str], suffix: str) -> Picture:
    """How often predictions come true, against their probability, with Wilson's intervals."""
    if len(labels) == 2:
        stated, came_true = chances[:, 1], actual == 1
        axes = _percent_axes(f"probability of class {labels[1]}", "cases in that class")
    else:
        stated, came_true = chances.max(axis=1), chances.argmax(axis=1) == actual
        axes = _percent_axes("probability of the predicted class", "predictions that are right")
    bins = np.minimum(np.nan_to_num(stated) * BINS, BINS - 1).astype(np.int64)
    sums = np.array([np.bincount(bins, weights) for weights in (None, stated, came_true)])
    counts, stated, hits = sums[:, sums[0] > 0]
    # Wilson's interval, which stays sensible for a bin of one case.
    middle = (hits + Z_90**2 / 2) / (counts + Z_90**2)
    reach = Z_90 * np.sqrt(hits * (1 - hits / counts) + Z_90**2 / 4) / (counts + Z_90**2)
    axes.vlines(stated / counts, middle - reach, middle + reach, color=BLUE, alpha=0.45)
    axes.scatter(stated / counts, hits / counts, 14 + 70 * counts / counts.max(), BLUE, zorder=3)
    caption = (
        "Cases are grouped by probability; larger points hold more of them. For a calibrated "
        "model, nine bars in ten cross the diagonal."
    )
    return picture(axes, f"Calibration{suffix}", caption)


def _confusion(actual: Integers, chosen: Integers, labels: list[str], suffix: str) -> Confusion:
    if len(labels) > MOST_CLASSES:
        sizes = np.bincount(actual, minlength=len(labels))
        kept = np.sort(np.argsort(-sizes, kind="stable")[: MOST_CLASSES - 1])
        places = np.full(len(labels), len(kept))
        places[kept] = np.arange(len(kept))
        labels = [*(labels[k] for k in kept), f"{len(labels) - len(kept)} others"]
        actual, chosen = places[actual], places[chosen]
    counts = np.bincount(actual * len(labels) + chosen, minlength=len(labels) ** 2)
    return Confusion(f"Confusion matrix{suffix}", labels, counts.reshape(len(labels), -1).tolist())


def _percent_axes(across: str, up: str) -> Axes:
    axes = new_axes(across, up)
    _diagonal(axes, -0.03, 1.03)
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    return axes


def _diagonal(axes: Axes, low: float, high: float) -> None:
    axes.plot([low, high], [low, high], color=GREY, linewidth=1, linestyle="--")
    axes.set(xlim=(low, high), ylim=(low, high))

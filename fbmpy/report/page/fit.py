"""The fitted function with its bands, or the decision boundary, over the most relevant inputs."""

from collections.abc import Sequence
from itertools import islice

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis as DrawnAxis
from matplotlib.colors import to_rgba_array

from fbmpy.arrays import Floats
from fbmpy.data.columns.axes import Axis
from fbmpy.report.canvas import (
    BLUE,
    GREY,
    INK,
    PALETTE,
    Picture,
    drawable,
    new_axes,
    padded_range,
    picture,
)
from fbmpy.report.ticks import mark_positions, name_labels
from fbmpy.run.inspection.slices import CURVE_POINTS, MAP_POINTS, Curve, Slicer
from fbmpy.run.stored.names import Names

MOST_CURVES = 4
JITTER = 0.22  # of the space between categories


def fit_pictures(slicer: Slicer, ranked: Sequence[int], names: Names) -> list[Picture]:
    """`ranked` has the places of the table's columns, the most relevant first."""
    varying = _varying(slicer, ranked, CURVE_POINTS)
    if not names.classes:
        targets = range(min(len(names.targets), MOST_CURVES))
        curves = map(slicer.curve, varying[: MOST_CURVES // len(targets)])
        return [_fit(curve, target, names) for curve in curves for target in targets]
    chances = [_chances(slicer.curve(axis), names) for axis in varying[:1]]
    return boundary_pictures(slicer, ranked, names) + chances


def boundary_pictures(slicer: Slicer, ranked: Sequence[int], names: Names) -> list[Picture]:
    """One, if there are classes and two columns that vary."""
    varying = _varying(slicer, ranked, MAP_POINTS) if names.classes else []
    return [_boundary(slicer, names, *varying[:2])] if len(varying) > 1 else []


def _varying(slicer: Slicer, ranked: Sequence[int], points: int) -> list[Axis]:
    axes = (slicer.axis(place, points) for place in ranked)
    return list(islice(filter(None, axes), MOST_CURVES))


def _fit(curve: Curve, target: int, names: Names) -> Picture:
    """A numeric target along one input, with bands for the function and for new cases."""
    axis, name = curve.axis, names.targets[target]
    axes = _axes_along(axis, name)
    low, middle, high = drawable(curve.function[..., target])
    legend, shown = [(BLUE, "median"), (f"{BLUE}66", "90% of networks")], [low, high]
    if curve.interval is not None:
        lowest, highest = drawable(curve.interval[..., target])
        shown += [lowest, highest]
        _band(axes, axis, lowest, highest, BLUE, 0.14)
        legend.append((f"{BLUE}24", "90% of new cases"))
    _band(axes, axis, low, high, BLUE, 0.3)
    _line(axes, axis, middle, BLUE, 2)
    if curve.targets is not None:
        shown.append(targets := drawable(curve.targets[:, target]))
        size, alpha = (12, 0.7) if len(targets) < 300 else (5, 0.4)
        axes.scatter(_jittered(axis), targets, size, INK, alpha=alpha, lw=0, rasterized=True)
        legend.append((INK, "training cases"))
    elif len(curve.networks) > 1:
        for own in drawable(curve.networks[..., target]):
            _line(axes, axis, own, GREY, 0.7)
        legend.append((GREY, "single networks"))
    axes.set_ylim(padded_range(*shown))
    return picture(axes, f"{name} against {axis.name}", legend=legend)


def _chances(curve: Curve, names: Names) -> Picture:
    """Each class's probability along one input."""
    axis, function = curve.axis, curve.function
    axes = _axes_along(axis, "probability")
    first = 1 if names.is_binary else 0  # of two classes, only the second is drawn
    labels = [f"class {name}" for name in names.classes[first:]]
    legend = list(zip(PALETTE[first:], labels, strict=False))
    for place, (colour, _) in enumerate(legend):
        low, middle, high = function[..., place]
        _band(axes, axis, low, high, colour, 0.18)
        _line(axes, axis, middle, colour, 2)
    if names.is_binary and curve.targets is not None:
        targets = curve.targets[:, 0]
        axes.scatter(
            _jittered(axis), targets, 40, INK, marker="|", alpha=0.3, lw=1, rasterized=True
        )
        legend.append((INK, "training cases"))
    axes.set_ylim(-0.05, 1.05)
    caption = "Lines are medians over the networks, and bands hold 90% of them."
    return picture(axes, f"{names.targets[0]} against {axis.name}", caption, legend)


def _boundary(slicer: Slicer, names: Names, across: Axis, up: Axis) -> Picture:
    """A map of the likeliest class over two inputs."""
    chances = np.nan_to_num(slicer.probabilities(across, up))
    if names.is_binary:
        chances = np.stack([1 - chances[..., 0], chances[..., 0]], axis=-1)
    count = len(names.classes)
    palette = to_rgba_array((PALETTE + [GREY] * count)[:count])
    chosen, least = chances.argmax(axis=-1), 1 / max(count, 2)
    image = palette[chosen]
    image[..., 3] = np.clip(0.06 + 0.42 * (chances.max(axis=-1) - least) / (1 - least), 0, 1)

    axes = _axes_along(across, up.name)
    _mark(axes.yaxis, up)
    axes.grid(False)
    smooth = not (across.labels or up.labels)
    axes.imshow(
        image,
        origin="lower",
        aspect="auto",
        extent=(*_edges(across), *_edges(up)),
        interpolation="bilinear" if smooth else "nearest",
    )
    for winner in np.unique(chosen)[1:] if smooth else ():
        lead = chances[..., winner] - np.delete(chances, winner, axis=-1).max(axis=-1)
        axes.contour(across.positions, up.positions, lead, [0], colors=INK, linewidths=0.8)
    caption = "Colour shows the likeliest class, and is paler where that is less sure."
    if slicer.targets is not None:
        known = ~np.isnan(slicer.targets[:, 0])
        colours = palette[slicer.targets[known, 0].round().astype(np.int64)]
        x, y = _jittered(across)[known], _jittered(up, seed=1)[known]
        size = 20 if len(x) < 400 else 11
        axes.scatter(x, y, size, colours, edgecolors="white", lw=0.4, rasterized=True, zorder=3)
        caption += " Points are training cases."
    legend = [
        (colour, f"class {name}") for colour, name in zip(PALETTE, names.classes, strict=False)
    ]
    legend += [(GREY, "other classes")] * (count > len(PALETTE))
    return picture(axes, f"Decision boundary of {names.targets[0]}", caption, legend)


def _axes_along(axis: Axis, up: str) -> Axes:
    axes = new_axes(axis.name, up)
    _mark(axes.xaxis, axis)
    if axis.labels:
        axes.set_xlim(_edges(axis))
    return axes


def _mark(drawn: DrawnAxis, axis: Axis) -> None:
    if axis.labels:
        name_labels(drawn, axis.positions, axis.labels)
    else:
        mark_positions(drawn, axis.kind)


def _edges(axis: Axis) -> tuple[float, float]:
    half = (axis.positions[1] - axis.positions[0]) / 2
    return axis.positions[0] - half, axis.positions[-1] + half


def _jittered(axis: Axis, seed: int = 0) -> Floats:
    reach = JITTER if axis.labels else 0
    return axis.cases + np.random.default_rng(seed).uniform(-reach, reach, len(axis.cases))


def _band(axes: Axes, axis: Axis, low: Floats, high: Floats, colour: str, alpha: float) -> None:
    if axis.labels:
        axes.bar(axis.positions, high - low, 0.6, low, color=colour, alpha=alpha)
    else:
        axes.fill_between(axis.positions, low, high, color=colour, alpha=alpha, linewidth=0)


def _line(axes: Axes, axis: Axis, values: Floats, colour: str, width: float) -> None:
    if axis.labels:
        axes.hlines(values, axis.positions - 0.3, axis.positions + 0.3, colour, linewidth=width)
    else:
        axes.plot(axis.positions, values, color=colour, linewidth=width)

"""Curves of quantities as a PNG, SVG or PDF figure."""

from collections.abc import Iterable, Sequence
from itertools import cycle

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from fbmpy.errors import UserError
from fbmpy.report.canvas import save
from fbmpy.report.output_file import replacing_figure
from fbmpy.report.traces import Curve
from fbmpy.spec.quantities import Quantity

MOST_LEGEND_ENTRIES = 20
AXIS_NAMES = {
    "t": "iteration",
    "k": "CPU minutes",
    "r": "rejection rate",
    "E": "potential energy",
    "K": "kinetic energy",
    "H": "total energy",
    "P": "log prior",
    "l": "minus log probability, training",
    "L": "minus log probability, test",
}


def save_curves(
    found: Iterable[Curve],
    path: str,
    x_axis: Sequence[Quantity],
    y_axis: Sequence[Quantity],
    log_y: bool = False,
    points: bool = False,
) -> None:
    with replacing_figure(path) as scratch:
        save(_figure(list(found), x_axis, y_axis, log_y, points), scratch, dpi=150)


def _figure(
    curves: list[Curve],
    x_axis: Sequence[Quantity],
    y_axis: Sequence[Quantity],
    log_y: bool,
    points: bool,
) -> Figure:
    """Colour tells quantities apart or, if there is only one, chains."""
    if not curves:
        raise UserError("there is nothing to draw")
    if log_y and not any((curve.y > 0).any() for curve in curves):
        raise UserError("--log-y needs some positive values")
    labels = list(dict.fromkeys(curve.label for curve in curves))
    traces = list(dict.fromkeys(curve.trace for curve in curves))
    colours = _colours(labels if len(labels) > 1 else traces)
    dashes = dict(zip(traces, cycle(["-", "--", ":", "-."] if len(labels) > 1 else ["-"])))

    figure = Figure(figsize=(8, 4.5), layout="constrained")
    axes = figure.subplots()
    for curve in curves:
        dots = points or not np.ptp(curve.x)  # a line through one x would hide the values
        axes.plot(
            curve.x,
            curve.y,
            color=colours[curve.label if len(labels) > 1 else curve.trace],
            linestyle="none" if dots else dashes[curve.trace],
            linewidth=0.9,
            marker="." if dots else None,
            markersize=4,
            alpha=0.85,
        )
    axes.set(xlabel=_axis_name(x_axis), ylabel=_axis_name(y_axis))
    axes.set_yscale("log" if log_y else "linear")
    if all((curve.x == np.round(curve.x)).all() for curve in curves):
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)

    entries = [(name, Line2D([], [], color=colour)) for name, colour in colours.items()]
    if len(entries) > MOST_LEGEND_ENTRIES:  # the colours then form a ramp, so samples suffice
        entries = [entries[round(place)] for place in np.linspace(0, len(entries) - 1, 6)]
    if len(labels) > 1 and 1 < len(traces) <= len(set(dashes.values())) and not points:
        entries += [(name, Line2D([], [], color="grey", ls=dash)) for name, dash in dashes.items()]
    if len(entries) > 1:
        handles = [handle for _, handle in entries]
        legend = figure.legend(
            handles, "-" * len(handles), loc="outside right upper", frameon=False
        )
        for text, (name, _) in zip(legend.get_texts(), entries, strict=True):
            text.set(text=name, parse_math=False, fontsize="small")  # a log's name stays text
    return figure


def _colours(names: list[str]) -> dict[str, str]:
    if len(names) > MOST_LEGEND_ENTRIES:
        palette = colormaps["viridis"](np.linspace(0, 0.95, len(names)))
    else:
        palette = colormaps["tab10" if len(names) <= 10 else "tab20"](np.arange(len(names)))
    return dict(zip(names, map(to_hex, palette), strict=True))


def _axis_name(quantities: Sequence[Quantity]) -> str:
    words = [quantity.word() for quantity in quantities]
    if len(words) == 1 and words[0] in AXIS_NAMES:
        return f"{AXIS_NAMES[words[0]]} ({words[0]})"
    return ", ".join(word.replace("{", "").replace("}", "") for word in words)

"""Effects as figures: a curve with its band along a number or a date, and intervals by label."""

import math
from collections.abc import Iterable

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from fbmpy.arrays import Floats, Integers
from fbmpy.errors import UserError
from fbmpy.report.canvas import GREY, PALETTE, drawable, label, padded_range, page_style, save
from fbmpy.report.output_file import replacing_figure
from fbmpy.report.ticks import mark_positions, name_labels, tick_text
from fbmpy.run.inspection.effects import Effect

MOST_LABELS, MOST_OUTPUTS, MOST_PANELS = 15, 6, 60
PANEL_INCHES = 4.2, 3.2
LEAST_SPAN = 0.2  # of a vertical axis, beside the greatest effect


def save_effects(found: Iterable[Effect], path: str) -> None:
    """A panel for each effect."""
    with replacing_figure(path) as scratch, page_style():
        effects = list(found)
        if not 0 < len(effects) <= MOST_PANELS:
            raise UserError(f"a figure takes 1 to {MOST_PANELS} effects, not {len(effects)}")
        across = min(len(effects), 2 if len(effects) == 4 else 3)
        down = math.ceil(len(effects) / across)
        inches = max(PANEL_INCHES[0] * across, 5.5), PANEL_INCHES[1] * down + 0.5
        figure = Figure(figsize=inches, layout="constrained")
        for number, effect in enumerate(effects):
            axes = figure.add_subplot(down, across, number + 1)
            draw_effect(axes, effect, effects)
            # Above, as beneath slanted labels it would seem to name the next panel.
            axes.set_title(label(effect.name), fontsize=10, fontweight="bold")
            axes.set_xlabel(omission(effect), fontsize=8)
        figure.suptitle(f"{label(effects[0].measure, 60)}, with 90% credible bands", fontsize=11)
        if len(entries := legend_of(effects)) > 1:
            handles = [Line2D([], [], color=colour) for colour, _ in entries]
            names = [label(name, 20) for _, name in entries]
            figure.legend(handles, names, loc="outside lower center", ncols=3, frameon=False)
        save(figure, scratch, dpi=130)


def omission(effect: Effect) -> str:
    """Empty unless some categories are not drawn."""
    if len(_shown_points(effect)) == len(effect.texts):
        return ""
    return f"The {MOST_LABELS} commonest of {len(effect.texts):,} categories."


def shown_outputs(effects: list[Effect]) -> Integers:
    """All, or the likeliest classes."""
    return np.sort(np.argsort(-effects[0].shares @ effects[0].mean, kind="stable")[:MOST_OUTPUTS])


def legend_of(effects: list[Effect]) -> list[tuple[str, str]]:
    names = [effects[0].outputs[place].removeprefix("p_") for place in shown_outputs(effects)]
    return list(zip(PALETTE, names, strict=False))


def _limits(effect: Effect, effects: list[Effect]) -> tuple[float, float]:
    """Never far closer than the greatest effect's, so that a slight one looks slight."""

    def span(each: Effect, arrays: list[Floats]) -> tuple[float, float]:
        shown = np.ix_(_shown_points(each), shown_outputs(effects))
        return padded_range(*(values[shown] for values in arrays))

    greatest = max(np.ptp(span(each, [each.mean])) for each in effects)
    low, high = span(effect, [effect.mean, effect.low, effect.high])
    margin = max(LEAST_SPAN * greatest - (high - low), 0) / 2
    floor = 0 if low >= 0 else low - margin  # a probability or a price is never negative
    start = max(low - margin, floor)
    return start, start + high - low + 2 * margin


def draw_effect(axes: Axes, effect: Effect, effects: list[Effect]) -> None:
    """One of several. Grey bars along the foot show where the training rows lie."""
    limits, outputs = _limits(effect, effects), shown_outputs(effects)
    points = _shown_points(effect)
    is_gap, is_label = np.isnan(effect.positions[points]), effect.kind == "label"
    places = np.arange(len(points), dtype=float) if is_label else effect.positions[points]
    if is_label:
        name_labels(axes.xaxis, places, [effect.texts[point] for point in points])
        axes.set_xlim(-0.6, len(points) - 0.4)
        axes.grid(False, axis="x")
    else:
        mark_positions(axes.xaxis, effect.kind)
        if is_gap.any():
            _make_room_for_gap(axes, places)
    apart = is_gap | is_label
    for number, (colour, output) in enumerate(zip(PALETTE, outputs, strict=False)):
        mean, low, high = (
            drawable(a[points, output]) for a in (effect.mean, effect.low, effect.high)
        )
        along = ~apart
        axes.fill_between(places[along], low[along], high[along], color=colour, alpha=0.2, lw=0)
        axes.plot(places[along], mean[along], color=colour, linewidth=2)
        dodged = places[apart] + is_label * 0.1 * (number - (len(outputs) - 1) / 2)
        axes.vlines(dodged, low[apart], high[apart], colour, alpha=0.45, linewidth=3)
        axes.plot(dodged, mean[apart], "o", color=colour, markersize=5)
    heights = 0.08 * effect.shares[points] / (effect.shares[points].max() or 1)
    foot = axes.get_xaxis_transform()
    axes.vlines(places, 0, heights, GREY, alpha=0.5, linewidth=3, transform=foot)
    axes.set_ylim(limits[0] - 0.08 * (limits[1] - limits[0]), limits[1])
    axes.yaxis.set_major_formatter(ticker.FuncFormatter(tick_text))


def _make_room_for_gap(axes: Axes, places: Floats) -> None:
    """Give the last point, a gap, a place beyond the others, and its name as a tick."""
    low, high = places[0], places[-2]
    span = (high - low) or 1
    places[-1] = high + 0.25 * span
    axes.set_xlim(start := low - 0.03 * span, end := high + 0.02 * span)
    ticks = [tick for tick in axes.xaxis.get_majorticklocs() if start <= tick <= end]
    texts = axes.xaxis.get_major_formatter().format_ticks(ticks)
    axes.set_xticks([*ticks, places[-1]], [*texts, "missing"])
    axes.set_xlim(start, high + 0.35 * span)


def _shown_points(effect: Effect) -> Integers:
    if effect.kind != "label":
        return np.arange(len(effect.texts))
    return np.sort(np.argsort(-effect.shares, kind="stable")[:MOST_LABELS])

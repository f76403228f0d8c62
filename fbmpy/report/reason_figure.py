"""Columns' contributions to predictions: bars for a few rows, or else a dot for every row."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from fbmpy.arrays import Floats, Integers
from fbmpy.cases import Cases
from fbmpy.data.columns.label import Label
from fbmpy.data.table_spec import TableSpec
from fbmpy.data.targets.base import Answer
from fbmpy.report.canvas import BLUE, GREY, ORANGE, PALETTE, label, page_style, save
from fbmpy.report.output_file import replacing_figure

MOST_PANELS, MOST_COLUMNS, MOST_DOTS = 6, 12, 2000


def save_reasons(
    parts: Iterable[tuple[Sequence[Answer], Cases]], table: TableSpec, kept: int, path: str
) -> None:
    """The answers are so many kept columns, the output, prediction and base, and the reasons."""
    with replacing_figure(path) as scratch, page_style():
        columns: list[Any] = []
        inputs = []
        for part, cases in parts:
            columns = [
                [*old, *new.values]
                for old, new in zip(columns or [[]] * len(part), part, strict=True)
            ]
            inputs.append(cases.inputs)
            if len(columns[0]) >= MOST_DOTS:
                break
        names, changes = [each.name for each in part[kept + 3 :]], np.array(columns[kept + 3 :])
        outputs, predictions, bases = columns[kept : kept + 3]
        panels = len(outputs) if len(outputs) <= MOST_PANELS else 1
        across, height = min(panels, 2), 1.3 + 0.28 * min(len(names), MOST_COLUMNS + 1)
        figure = Figure(figsize=(6 * across, height * -(-panels // across)), layout="constrained")
        for row in range(panels):
            axes = figure.add_subplot(-(-panels // across), across, row + 1)
            if len(outputs) > MOST_PANELS:
                _draw_dots(axes, *_shown(axes, names, changes), table, np.concatenate(inputs))
                output = outputs[0] if len({*outputs}) == 1 else "the likeliest class's chance"
                title = f"Contributions to {label(output)}, in {len(outputs):,} rows"
            else:
                shown = _shown(axes, names, changes[:, row, None])[0][:, 0]
                axes.barh(
                    np.arange(len(shown)), shown, color=[PALETTE[int(it < 0)] for it in shown]
                )
                name = label(columns[0][row]) if kept else f"Row {row + 1}"
                title = f"{name}: {label(outputs[row])} is {predictions[row]:.4g}"
                title += f", from a base of {bases[row]:.4g}"
            axes.set_title(title, fontsize=10, fontweight="bold")
        save(figure, scratch, dpi=130)


def _shown(axes: Axes, names: Sequence[str], changes: Floats) -> tuple[Floats, Integers]:
    """The greatest columns' changes, then the others' sum; and their places. It names them."""
    order = np.argsort(-np.abs(changes).mean(axis=1), kind="stable")
    shown, texts = changes[order[:MOST_COLUMNS]], [label(names[n]) for n in order[:MOST_COLUMNS]]
    if len(rest := order[MOST_COLUMNS:]):
        shown, texts = np.vstack([shown, changes[rest].sum(axis=0)]), [*texts, f"{len(rest)} more"]
    axes.set_yticks(range(len(texts)), texts)
    axes.set_ylim(len(texts) - 0.4, -0.6)
    axes.axvline(0, color=GREY, linewidth=0.8)
    return shown, order[:MOST_COLUMNS]


def _draw_dots(
    axes: Axes, shown: Floats, places: Integers, table: TableSpec, inputs: Floats
) -> None:
    """Numbers are coloured by their rank. Of labels, those that move it most each way are named."""
    ranks, owners = np.full(shown.shape, np.nan), np.array(table.input_columns())
    for line, place in enumerate(places.tolist()):
        column = table.columns[place]
        values = column.decoded(inputs[:, owners == place])
        filled = np.flatnonzero(~np.isnan(values))
        distinct, codes, counts = np.unique(values[filled], return_inverse=True, return_counts=True)
        if not isinstance(column, Label):
            ranks[line, filled] = (counts.cumsum() - counts / 2)[codes] / len(filled)
        elif len(distinct) > 1:
            means = np.bincount(codes, shown[line, filled]) / counts
            for code, side in (means.argmin(), "right"), (means.argmax(), "left"):
                text = label(column.cell(distinct[code], ""))
                axes.text(means[code], line - 0.3, text, fontsize=7, ha=side, va="center")
    jitter = np.random.default_rng(0).uniform(-0.2, 0.3, shown.shape)
    heights = np.arange(len(shown))[:, None] + jitter
    colours = LinearSegmentedColormap.from_list("ranks", [BLUE, ORANGE]).with_extremes(bad=GREY)
    dots = axes.scatter(
        shown, heights, 6, ranks, cmap=colours, vmin=0, vmax=1, plotnonfinite=True, alpha=0.6, lw=0
    )
    axes.margins(x=0.12)
    if not np.isnan(ranks).all():
        bar = axes.figure.colorbar(dots, ax=axes, aspect=30, label="the column's value")
        bar.set_ticks([0, 1], labels=["low", "high"])

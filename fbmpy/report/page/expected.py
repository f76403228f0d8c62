"""What a client asks first: what the data hold, and whether predictions add up in groups."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib import ticker

from fbmpy.arrays import Floats, Integers
from fbmpy.blurring import FEWEST_SHARING, blurred
from fbmpy.cases import Cases
from fbmpy.data.columns import Column
from fbmpy.data.columns.label import Label
from fbmpy.data.columns.number import Number
from fbmpy.data.table_spec import TableSpec
from fbmpy.report.canvas import BLUE, ORANGE, Picture, drawable, new_axes, picture
from fbmpy.report.ticks import name_labels, tick_text
from fbmpy.run.inspection.assessment import Assessment

DECILES, MOST_GROUPS, GROUP_ROWS, MOST_COLUMNS, MOST_LISTED = 10, 6, 10, 5, 30
FEWEST_OF_CLASS, Z_90 = 20, 1.645
LEGEND = (BLUE, "actual, with its 90% range"), (ORANGE, "expected")


class ColumnSummary(NamedTuple):
    name: str
    kind: str
    gaps: float
    values: str


def column_summaries(
    table: TableSpec, training: Cases, ranked: Sequence[int]
) -> list[ColumnSummary]:
    """The target's, and then the most relevant columns'."""
    assert training.targets is not None
    target, rows = table.sole_target, training.typical_rows(len(training), np.random.default_rng(0))
    found = [_summary(target.column(), target.as_written(training.targets[rows, 0]), "the target")]
    for place in ranked[:MOST_LISTED]:
        column = table.columns[place]
        found.append(_summary(column, _values(table, place, training.inputs[rows]), column.word))
    return found


def _summary(column: Column, values: Floats, kind: str) -> ColumnSummary:
    filled, text = values[~np.isnan(values)], ""
    if isinstance(column, Label):
        counts = np.bincount(filled.astype(int))
        common = [n for n in np.argsort(-counts, kind="stable")[:3] if counts[n] >= FEWEST_SHARING]
        text = ", ".join(f"{column.categories[n]} {counts[n] / len(filled):.0%}" for n in common)
        text += f", of {len(column.categories):,} in all" * (len(common) < len(column.categories))
    elif isinstance(column, Number) and len(filled):
        low, middle, high = _texts(column, filled, [0.05, 0.5, 0.95])
        text = f"typically {middle}; mostly {low} to {high}"
    return ColumnSummary(
        column.name, kind, 1 - len(filled) / len(values), text.removeprefix(", of ")
    )


def _texts(column: Number, values: Floats, levels: Sequence[float]) -> list[str]:
    points = blurred(np.quantile(values, levels, method="nearest"), values)
    return [*map(column.text, points.tolist())]


def _values(table: TableSpec, place: int, inputs: Floats) -> Floats:
    return table.columns[place].decoded(inputs[:, np.equal(table.input_columns(), place)])


def expected_pictures(found: Assessment, table: TableSpec, ranked: Sequence[int]) -> list[Picture]:
    """Of a quantity's means, or of the chances of a class: the rarest that has rows enough."""
    target, actual, expected = table.sole_target, found.actual[:, 0], found.guesses[:, -1]
    if found.by_median or found.lifetimes is not None or len(actual) < 2 * GROUP_ROWS:
        return []
    measure = f"average {target.name}"
    if target.classes:
        counts = np.bincount(actual.astype(int), minlength=len(target.classes))
        label = int(np.where(counts >= FEWEST_OF_CLASS, counts, 2 * len(actual) - counts).argmin())
        actual, measure = 1.0 * (actual == label), f"share that is {target.classes[label]}"
        expected = found.choices(0, len(counts) == 2)[1][:, label]

    def shown(across: str, groups: Integers, names: list[str]) -> Picture:
        return _picture(actual, expected, groups, names, across, measure, bool(target.classes))

    count = min(DECILES, len(actual) // GROUP_ROWS)
    groups = expected.argsort().argsort() * count // len(actual)
    across = "decile of the prediction" if count == DECILES else "rank of the prediction"
    pictures = [shown(across, groups, [*map(str, range(1, count + 1))])]
    for place in ranked[:MOST_COLUMNS] if found.inputs is not None else ():
        assert found.inputs is not None
        column = table.columns[place]
        pictures.append(shown(column.name, *_groups(column, _values(table, place, found.inputs))))
    return pictures


def _groups(column: Column, values: Floats) -> tuple[Integers, list[str]]:
    """The commonest labels, or even shares of the rows; then the others, and the gaps."""
    filled = values[~np.isnan(values)]
    distinct, counts = np.unique(filled, return_counts=True)
    if isinstance(column, Number) and len(distinct) > MOST_GROUPS:
        count = int(np.clip(len(filled) // GROUP_ROWS, 2, MOST_GROUPS))
        edges = np.unique(
            blurred(np.quantile(filled, np.arange(1, count) / count, method="nearest"), filled)
        )
        texts = [*map(column.text, edges.tolist())]
        groups, names = (
            edges.searchsorted(values),
            [*(f"to {it}" for it in texts), f"over {texts[-1]}"],
        )
    else:
        order = np.argsort(-counts, kind="stable")[:MOST_GROUPS]
        kept = np.sort(distinct[order[counts[order] >= FEWEST_SHARING]])
        groups = np.where(np.isin(values, kept), kept.searchsorted(values), len(kept))
        names = [*(column.cell(each, "") for each in kept.tolist()), "others"]
    return np.where(np.isnan(values), len(names), groups), [*names, "missing"]


def _picture(
    actual: Floats,
    expected: Floats,
    groups: Integers,
    names: list[str],
    across: str,
    measure: str,
    are_chances: bool,
) -> Picture:
    # A chance gives its own variance, which is right even for a group in which nothing happened.
    squares = expected * (1 - expected) if are_chances else (actual - expected) ** 2
    sums = np.array([np.bincount(groups, each) for each in (None, actual, expected, squares)])
    present = np.flatnonzero(sums[0] >= FEWEST_SHARING)
    counts, places = sums[0, present], np.arange(len(present), dtype=float)
    means, wanted, variances = drawable(sums[1:, present] / counts)
    low, high = means + Z_90 * np.sqrt(variances / counts) * np.c_[[-1, 1]]
    axes = new_axes(across, measure, inches=(3.7, 3.0))
    if are_chances:
        low, high = low.clip(0), high.clip(max=1)
    axes.vlines(places, low, high, BLUE, alpha=0.4, linewidth=3)
    axes.plot(places, means, "o", color=BLUE, markersize=5)
    axes.plot(places, wanted, "_", color=ORANGE, markersize=15, markeredgewidth=2)
    name_labels(axes.xaxis, places, [names[each] for each in present])
    axes.set_xlim(-0.6, len(present) - 0.4)
    axes.grid(False, axis="x")
    percent = ticker.PercentFormatter(1)
    axes.yaxis.set_major_formatter(percent if are_chances else ticker.FuncFormatter(tick_text))
    return picture(axes, f"By {across}")

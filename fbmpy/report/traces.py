"""Traces of quantities as a table, as curves or as a histogram, in FBM's formats."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.errors import UserError
from fbmpy.report.number_rows import number_rows
from fbmpy.run.inspection.quantities import Trace


def table_text(traces: Iterable[Trace], headed: bool) -> Iterator[str]:
    labels = None
    for trace in traces:
        if labels is None:
            labels = trace.table.labels
            if headed:
                yield "".join(f"{label:>11}     " for label in labels) + "\n"
        elif labels != trace.table.labels:
            raise UserError(f"the arrays of {trace.name} differ in length from the first log's")
        for block in trace.blocks():
            yield from number_rows("%15.8e " * len(labels), block)


@dataclass(frozen=True, eq=False)
class Curve:
    trace: str
    label: str
    x: Floats
    y: Floats


def curves(traces: Iterable[Trace], x_quantities: int) -> Iterator[Curve]:
    """Pair the columns of each trace's first quantities with the rest of its columns."""
    for trace in traces:
        labels, split = trace.table.labels, trace.table.first_column(x_quantities)
        xs, ys = np.arange(split), np.arange(split, len(labels))
        if len(xs) != len(ys) and 1 not in (len(xs), len(ys)):
            raise UserError(f"the x axis has {len(xs)} values but the y axis has {len(ys)}")
        values = trace.values()
        for x, y in np.broadcast(xs, ys) if len(values) else ():
            yield Curve(
                trace.name, labels[x if len(xs) > len(ys) else y], values[:, x], values[:, y]
            )


def curve_text(found: Iterable[Curve]) -> Iterator[str]:
    for place, curve in enumerate(found):
        yield "\n" * (place > 0)
        yield from number_rows("%20.8e %20.8e", np.column_stack([curve.x, curve.y]))


def histogram_text(
    traces: Iterable[Trace], low: float, high: float, bins: int, fractions: bool
) -> Iterator[str]:
    counts, total = np.zeros(bins), 0
    for trace in traces:
        for block in trace.blocks():
            inside = block[(low <= block) & (block < high)]
            places = ((inside - low) / (high - low) * bins).astype(int)
            counts += np.bincount(np.minimum(places, bins - 1), minlength=bins)
            total += block.size
    centres = low + (np.arange(bins) + 0.5) * (high - low) / bins
    heights = counts / max(total, 1) if fractions else counts
    form = "%+.6e %.6f" if fractions else "%+.6e %6d"
    return number_rows(form, np.column_stack([centres, heights]))

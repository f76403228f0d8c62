"""What a column means: a file for each kind, and their registry."""

from dataclasses import replace

from fbmpy.data.columns import date, duration, label, number
from fbmpy.data.columns.base import Column, RawColumn, Sample

__all__ = ["KINDS", "Column", "RawColumn", "Sample", "read_input"]

# A column is of the first kind that takes it. The last takes any, and refuses what is no number.
KINDS: tuple[type[Column], ...] = (
    duration.Duration,
    date.Date,
    label.Label,
    label.ManyLabels,
    number.Number,
)


def read_input(sample: Sample) -> RawColumn:
    declared = "" if (sample.declared, sample.type) == ("number", "duration") else sample.declared
    kinds = [each for each in KINDS if declared in ("", each.kind)]
    raw = next(filter(None, (kind.from_cells(sample) for kind in kinds)))
    return replace(raw, is_declared=bool(sample.declared))

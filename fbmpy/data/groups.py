"""The column that says which rows belong together, as one patient's visits do."""

from collections.abc import Sequence

import numpy as np

from fbmpy.data.columns import RawColumn
from fbmpy.data.labels import label_key
from fbmpy.data.table import Chunk, Table


def read_groups(table: Table, chunks: Sequence[Chunk], column: int, match_case: bool) -> RawColumn:
    """A number for each row's group, and NaN for a gap. Unlike categories, they may be many."""
    numbers: dict[str | None, float] = {None: np.nan}

    def number_of(text: str) -> float:
        return numbers.setdefault(label_key(text, match_case), len(numbers))

    found = [chunk.saved(column).mapped(number_of) for chunk in chunks]
    lines = np.concatenate([chunk.lines for chunk in chunks])
    return RawColumn(table.names[column], np.concatenate(found), lines=lines)


def known_groups(table: Table, groups: RawColumn, target: RawColumn) -> RawColumn:
    """Of the rows that the target still has, each of which must have a group."""
    assert groups.lines is not None and target.lines is not None
    values = groups.values[np.searchsorted(groups.lines, target.lines)]
    if np.isnan(values).any():
        line = int(target.lines[np.isnan(values).argmax()])
        raise table.error(line, table.column(groups.name), "the group is missing")
    return RawColumn(groups.name, values)

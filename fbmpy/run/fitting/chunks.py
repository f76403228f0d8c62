"""A table's new rows as cases, a chunk at a time, with warnings of what had to be assumed."""

from collections.abc import Iterator

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.cases import Cases
from fbmpy.data import transforms
from fbmpy.data.encoding import TableEncoder, far_caveat
from fbmpy.data.sources import MAX_MAGNITUDE
from fbmpy.data.table import Chunk, Table
from fbmpy.errors import note
from fbmpy.run.fitting.fitted import FittedModel
from fbmpy.spec.table import TableSpec

SHOWN_COLUMNS = 5
BATCH_VALUES = 1 << 20  # of encoded inputs or of probabilities; categories multiply a row's width


def checked_chunks(
    model: FittedModel, table: Table, with_targets: bool, allow_unseen: bool
) -> Iterator[tuple[Chunk, Cases]]:
    """Cases that the model can take. Absent columns are refused before the first."""
    owners = model.table.input_columns()
    for chunk, cases in encoded_chunks(model.table, table, with_targets, allow_unseen):
        inputs = transforms.apply(model.data.input_transforms, cases.inputs)
        if (faults := np.abs(inputs) > MAX_MAGNITUDE).any():
            row, place = np.argwhere(faults)[0]
            column = table.column(model.table.columns[owners[place]].name)
            raise chunk.error(row, column, "the value is too far from those in training")
        yield chunk, cases


def cases_as_trained(spec: TableSpec, table: Table, allow_unseen: bool) -> Iterator[Cases]:
    """With targets if the table has them, of which those that training left out are missing."""
    with_targets = spec.target.casefold() in (name.casefold() for name in table.names or ())
    for _, cases in encoded_chunks(spec, table, with_targets, allow_unseen):
        if cases.targets is not None:
            cases.targets[np.isin(as_written(spec, cases.targets), spec.wild_targets)] = np.nan
        yield cases


def as_written(spec: TableSpec, targets: Floats) -> Floats:
    """Without the minus sign by which cases mark a censored time."""
    return np.abs(targets) if spec.roles.event else targets


def encoded_chunks(
    spec: TableSpec, table: Table, with_targets: bool, allow_unseen: bool
) -> Iterator[tuple[Chunk, Cases]]:
    encoder = TableEncoder(spec, table, allow_unseen)
    size = max(1, BATCH_VALUES // (len(spec.input_names()) + len(spec.labels)))
    for whole in table:
        for start in range(0, len(whole), size):
            chunk = whole if len(whole) <= size else whole.part(slice(start, start + size))
            yield chunk, encoder.cases(chunk, with_targets)
    _warn_of_assumptions(encoder)


def _warn_of_assumptions(encoder: TableEncoder) -> None:
    for name, count in encoder.filled_gaps.items():
        note(
            f"Warning: '{name}' had no gaps in training, so its average stood in for {count} "
            "missing value(s); those predictions are less sure than they seem."
        )
    for column, far in [*encoder.far_values.items()][:SHOWN_COLUMNS]:
        caveat = far_caveat(column, far.count, f"line {far.line}", far.value)
        note(f"Warning: {caveat}.")
    if (more := len(encoder.far_values) - SHOWN_COLUMNS) > 0:
        note(f"Warning: so are {more:,} more column(s).")

"""Reading new rows as the training table was read: numbers, days, or places among categories."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.data.cells import Cells
from fbmpy.data.frames import as_array, frame_cells, plain_values
from fbmpy.data.labels import label_places
from fbmpy.data.marks import Marks, row_error
from fbmpy.data.table import Chunk, Table, open_table
from fbmpy.data.values import AS_WRITTEN, DateReader, NumberReader, Setting, placed
from fbmpy.errors import UserError, suggestion
from fbmpy.spec.table import Column, Reading, Spelling, TableSpec

_WITHOUT_COLUMN = {
    "weights": "every row has a weight of 1",
    "exposure": "predictions are for an exposure of 1",
}


def open_new_rows(
    path: str, spec: TableSpec, options: Reading | None = None
) -> AbstractContextManager[Table]:
    """Training's --encoding is assumed only where the text is no UTF-8 or UTF-16."""
    names = (column.name for column in spec.columns)
    return open_table(path, names, options, spec.reading.encoding if spec.reading else "")


class NewRows:
    """Values are NaN where a cell is missing. The table's columns may be in any order."""

    def __init__(self, spec: TableSpec, table: Table, allow_unseen: bool = False) -> None:
        self._table, self._allow_unseen = table, allow_unseen
        self._spec, self._mark_readers = spec, _readers(spec, _role_columns(spec), table)
        why = ", which the model needs, though its cells may be blank"
        self._positions = [table.column(column.name, why) for column in spec.columns]
        *self._inputs, self._target = _readers(
            spec, [*spec.columns, Column(spec.target, spec.labels)], table
        )

    def inputs(self, chunk: Chunk) -> list[Floats]:
        """For each of the specification's columns."""
        found = []
        for reader, position in zip(self._inputs, self._positions, strict=True):
            advice = "; --allow-unseen takes it as missing" * bool(reader.column.categories)
            with placed([chunk], position, advice) as (cells,):
                found.append(reader.read(cells, self._allow_unseen))
        return found

    def target(self, chunk: Chunk) -> Floats:
        with placed([chunk], self._table.column(self._target.column.name)) as (cells,):
            return self._target.read(cells)

    def marks(self, chunk: Chunk, targets: Floats | None) -> Marks:
        """Only exposures bear on a prediction. Those and weights are 1 without their column."""
        table, roles, values = self._table, self._spec.roles, dict[str, Floats]()
        for role, reader in zip(roles.columns(), self._mark_readers, strict=True):
            name = reader.column.name
            if targets is None and role != "exposure":
                continue
            if not table.has_column(name) and (targets is None or role == "weights"):
                table.notes.add(f"there is no column '{name}', so {_WITHOUT_COLUMN[role]}")
                values[role] = np.ones(len(chunk))
                continue
            with placed([chunk], table.column(name)) as (cells,):
                values[role] = reader.read(cells)
        marks = Marks.of(roles, values)
        marks.check(
            self._spec.target,
            targets,
            lambda name, row, problem: chunk.error(row, table.column(name), problem),
        )
        return marks


def _role_columns(spec: TableSpec) -> list[Column]:
    named = spec.roles.columns().items()
    return [Column(name, spec.roles.event_labels * (role == "event")) for role, name in named]


def frame_exposures(spec: TableSpec, frame: Mapping[str, Any]) -> Floats | None:
    """None if the model has no column of exposures, or the frame lacks it."""
    if not spec.roles.exposure or spec.roles.exposure not in frame:
        return None
    (exposures,) = frame_values(replace(spec, columns=(Column(spec.roles.exposure),)), frame)
    Marks(spec.roles, exposures=exposures).check(spec.target, None, row_error)
    return exposures


def frame_values(
    spec: TableSpec, frame: Mapping[str, Any], on_unseen: Callable[[str], None] | None = None
) -> list[Floats]:
    """As `NewRows.inputs`, from columns in memory, such as a dict of lists or a data frame.

    With `on_unseen`, a new category counts as missing, and that is told of its column's first.
    """
    found = []
    for reader in _readers(spec, spec.columns, Setting()):
        if (name := reader.column.name) not in frame:
            raise UserError(f"the data have no column '{name}'{suggestion(name, map(str, frame))}")
        try:
            found.append(reader.read_array(as_array(frame[name])))
        except UserError as error:
            if on_unseen is None or not reader.column.categories:
                raise
            on_unseen(str(error))
            found.append(reader.read_array(as_array(frame[name]), allow_unseen=True))
    if len(set(map(len, found))) > 1:
        raise UserError("the data's columns differ in length")
    return found


class _Reader:
    def __init__(
        self, column: Column, learnt: Spelling, match_case: bool, setting: Table | Setting
    ) -> None:
        self.column, self._by_value, self._match_case = column, learnt.by_value, match_case
        reader = DateReader if column.date else NumberReader
        self._values = reader(column.name, setting, learnt, column)

    def read(self, cells: Cells, allow_unseen: bool = False) -> Floats:
        if self.column.categories:
            return label_places(cells, self.column, self._match_case, self._by_value, allow_unseen)
        return self._values.read([cells])

    def read_array(self, values: np.ndarray, allow_unseen: bool = False) -> Floats:
        column, has_labels = self.column, bool(self.column.categories)
        if not has_labels and (plain := plain_values(values, column.date)) is not None:
            return plain
        with frame_cells(column.name, values, has_labels) as cells:
            return self.read(cells, allow_unseen)


def _readers(spec: TableSpec, columns: Iterable[Column], setting: Table | Setting) -> list[_Reader]:
    stored = {each.column: each for each in spec.reading.spellings} if spec.reading else {}
    readers = []
    for column in columns:
        learnt = stored.get(column.name, Spelling(column.name))
        if spec.reading is None:  # the first release
            learnt = replace(learnt, by_value=True, decimal=setting.mark or AS_WRITTEN)
        elif spec.reading.separator != setting.separator:  # written by another program
            learnt = replace(learnt, decimal="")
        elif not learnt.decimal:
            learnt = replace(learnt, decimal=spec.reading.decimal)
        readers.append(_Reader(column, learnt, spec.match_case, setting))
    return readers

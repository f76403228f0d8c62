"""New rows as cases, from a file or from memory, read as the training table was."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from fbmpy.arrays import Floats, Integers
from fbmpy.cases import Cases
from fbmpy.data.columns.base import CellReader, Column
from fbmpy.data.columns.frames import as_array, frame_cells, row_error
from fbmpy.data.columns.label import UNSEEN, Label
from fbmpy.data.columns.number import AS_WRITTEN
from fbmpy.data.drift import Drift
from fbmpy.data.files.notes import shown
from fbmpy.data.files.table import GAP_ADVICE, Chunk, Setting, Table, open_table, placed
from fbmpy.data.table_spec import FORMAT_1, TableSpec
from fbmpy.errors import UserError, note, suggestion
from fbmpy.spec.reading import Reading, Spelling

SHOWN_COLUMNS = 5
BATCH_VALUES = 1 << 20  # of encoded inputs or of probabilities; categories multiply a row's width
_WITHOUT_COLUMN = {
    "weights": "every row has a weight of 1",
    "exposure": "predictions are for an exposure of 1",
}


def open_new_rows(
    path: str, spec: TableSpec, options: Reading | None = None, every_row: bool = False
) -> AbstractContextManager[Table]:
    names = (column.name for column in spec.columns)
    return open_table(
        path, names, options, spec.reading.encoding if spec.reading else FORMAT_1, every_row
    )


def table_cases(
    spec: TableSpec,
    table: Table,
    with_targets: bool,
    allow_unseen: bool = False,
    most_rows: int = BATCH_VALUES,
    with_header: bool = False,
) -> Iterator[tuple[Chunk, Cases]]:
    """A chunk at a time, and then warnings of what was assumed. The columns may be in any order.

    A target is NaN where it is missing, or its row has no weight or no exposure. `with_header`
    lets through a live pipe's empty first chunk.
    """
    why = ", which the model needs, though its cells may be blank"
    positions = [table.column(column.name, why) for column in spec.columns]
    readers = [column_reader(spec, column, table, is_input=True) for column in spec.columns]
    outcomes, assumed = _OutcomeReader(spec, table, with_targets), Assumptions(spec)
    width = len(spec.input_columns()) + sum(len(target.classes) for target in spec.targets)
    size = max(1, min(BATCH_VALUES // width, most_rows))
    drift = Drift(spec.columns, spec.rows)
    for whole in table:
        if with_header and not len(whole):  # a row of gaps will do for the names of the answers
            yield whole, spec.cases([np.full(1, np.nan)] * len(spec.columns), {})
        for start in range(0, len(whole), size):
            chunk = whole if len(whole) <= size else whole.part(slice(start, start + size))
            inputs = [_read(chunk, *each) for each in zip(positions, readers, strict=True)]
            assumed.add(inputs, "line", chunk.lines, partial(_cell, chunk, positions))
            drift.add(inputs)
            yield chunk, spec.cases(inputs, outcomes.read(chunk))
    for caveat in assumed.caveats(allow_unseen) + _first_few(drift.caveats()):
        note(f"Warning: {caveat}.")


def cases_as_trained(spec: TableSpec, table: Table, allow_unseen: bool) -> Iterator[Cases]:
    """With targets if the table has them, of which those that training left out are missing."""
    with_targets = all(table.has_column(target.name) for target in spec.targets)
    for _, cases in table_cases(spec, table, with_targets, allow_unseen):
        if cases.targets is not None:
            for target, coded in zip(spec.targets, cases.targets.T, strict=True):
                coded[target.is_wild(coded)] = np.nan
        yield cases


def _read(chunk: Chunk, position: int, reader: CellReader) -> Floats:
    with placed([chunk], position, GAP_ADVICE) as (cells,):
        return reader(cells)


def _cell(chunk: Chunk, positions: Sequence[int], column: int, row: int) -> str:
    return chunk.text(positions[column])[row]


class _OutcomeReader:
    """Only exposures bear on a prediction. Those and weights are 1 without their column."""

    def __init__(self, spec: TableSpec, table: Table, with_targets: bool) -> None:
        self._spec, self._table, self._ones = spec, table, list[str]()
        columns = [target.column() for target in spec.targets] * with_targets
        for role, column in spec.roles().items():
            if not with_targets and role != "exposure":
                continue
            if table.has_column(column.name) or (with_targets and role != "weights"):
                columns.append(column)
            else:
                table.notes.add(_without_column(role, column))
                self._ones.append(column.name)
        self._readers = {
            each.name: (table.column(each.name), column_reader(spec, each, table))
            for each in columns
        }

    def read(self, chunk: Chunk) -> dict[str, Floats]:
        values: dict[str, Floats] = dict.fromkeys(self._ones, np.ones(len(chunk)))
        for name, (position, reader) in self._readers.items():
            values[name] = _read(chunk, position, reader)
        self._spec.check(values, chunk.named_error)
        return values


class FrameRows:
    """Columns in memory, such as a dict of lists. `caveats` says what had to be assumed of them."""

    def __init__(self, spec: TableSpec, frame: Mapping[str, Any]) -> None:
        self._spec, self._frame, self.caveats = spec, frame, list[str]()
        self.inputs = [self._read(column) for column in spec.columns]
        self._outcomes = dict[str, Floats]()
        if (exposure := spec.roles().get("exposure")) and exposure.name in frame:
            self._outcomes[exposure.name] = self._read(exposure)
            spec.check(self._outcomes, row_error)
        elif exposure:
            self.caveats.append(_without_column("exposure", exposure))
        if len({*map(len, (*self.inputs, *self._outcomes.values()))}) > 1:
            raise UserError("the data's columns differ in length")
        assumed = Assumptions(spec)
        assumed.add(self.inputs, "row", np.arange(len(self)), self._cell)
        self.caveats += assumed.caveats()

    def __len__(self) -> int:
        return len(self.inputs[0])

    def cases(self, rows: slice = slice(None)) -> Cases:
        """Encoded, but not transformed. Categories make these far wider than the frame."""
        outcomes = {name: values[rows] for name, values in self._outcomes.items()}
        return self._spec.cases([values[rows] for values in self.inputs], outcomes)

    def _read(self, column: Column) -> Floats:
        if (name := column.name) not in self._frame:
            hint = suggestion(name, map(str, self._frame))
            raise UserError(f"the data have no column '{name}'{hint}")
        values = as_array(self._frame[name])
        if (plain := column.from_memory(values)) is not None:
            return plain
        with frame_cells(name, values, isinstance(column, Label)) as cells:
            return column_reader(self._spec, column, Setting(), is_input=True)(cells)

    def _cell(self, column: int, row: int) -> str:
        return str(as_array(self._frame[self._spec.columns[column].name])[row])


@dataclass
class _Oddities:
    first_place: str
    first_value: Any
    count: int = 0


class Assumptions:
    """What new rows have that training had not."""

    def __init__(self, spec: TableSpec) -> None:
        self._columns = spec.columns
        self._gaps: Counter[str] = Counter()  # in columns that had none in training
        self._unseen: dict[str, _Oddities] = {}
        self._far: dict[int, _Oddities] = {}

    def add(
        self, inputs: Sequence[Floats], noun: str, places: Integers, cell: Callable[[int, int], str]
    ) -> None:
        """`cell` gives the text in a column and a row."""
        for number, (column, values) in enumerate(zip(self._columns, inputs, strict=True)):
            if not column.marks_gaps and (gaps := int(np.isnan(values).sum())):
                self._gaps[column.name] += gaps
            if isinstance(column, Label) and len(new := np.flatnonzero(values == UNSEEN)):
                first = _Oddities(f"{noun} {places[new[0]]}", cell(number, new[0]))
                self._unseen.setdefault(column.name, first).count += len(new)
            if len(far := column.far_rows(values)):
                first = _Oddities(f"{noun} {places[far[0]]}", float(values[far[0]]))
                self._far.setdefault(number, first).count += len(far)

    def caveats(self, allow_unseen: bool = False) -> list[str]:
        outcome = "those predictions have the doubt of the whole column"
        unseen = [
            f"{shown(name)} has a category that was not seen in training in {each.count:,} row(s), "
            f"first at {each.first_place} ({shown(each.first_value)}); {outcome}"
            for name, each in self._unseen.items()
        ]
        gaps = [
            f"{shown(name)} had no gaps in training, and has {count:,} missing value(s); {outcome}"
            for name, count in self._gaps.items()
        ]
        far = [self._columns[n].far_caveat(**vars(each)) for n, each in self._far.items()]
        return _first_few(unseen * (not allow_unseen)) + _first_few(gaps) + _first_few(far)


def _first_few(alike: list[str]) -> list[str]:
    more = f"the same goes for {len(alike) - SHOWN_COLUMNS:,} more column(s)"
    return alike[:SHOWN_COLUMNS] + [more] * (len(alike) > SHOWN_COLUMNS)


def _without_column(role: str, column: Column) -> str:
    return f"there is no column '{column.name}', so {_WITHOUT_COLUMN[role]}"


def column_reader(
    spec: TableSpec, column: Column, setting: Setting, is_input: bool = False
) -> CellReader:
    if spec.reading is None:  # the first release
        learnt = Spelling(column.name, by_value=True, decimal=setting.mark or AS_WRITTEN)
    else:
        learnt = spec.reading.spelling_of(column.name)
        is_alike = spec.reading.separator == setting.separator  # and so from the same program
        learnt = replace(learnt, decimal=(learnt.decimal or spec.reading.decimal) * is_alike)
    read = column.reader(setting, learnt, spec.match_case, is_input)
    gaps = setting.options.missing + (spec.reading.missing if spec.reading else ())
    return lambda cells: read(cells.without(gaps))

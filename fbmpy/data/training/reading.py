"""Reading a table for training, with each column put to the use that net-fit's options give it."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.data.columns import RawColumn, Sample, read_input
from fbmpy.data.columns.label import Label
from fbmpy.data.columns.label_spellings import label_key
from fbmpy.data.columns.number import Number
from fbmpy.data.files.cells import Cells
from fbmpy.data.files.table import GAP_ADVICE, Table, open_table, placed
from fbmpy.data.table_spec import TableSpec
from fbmpy.data.targets import Offer, take_target
from fbmpy.data.targets.base import Task
from fbmpy.data.training.repeats import find_copies
from fbmpy.data.training.training_set import RawRows, TrainingSet, factor_names, require_room
from fbmpy.errors import UserError
from fbmpy.machine import require_memory
from fbmpy.spec.reading import Reading

UNCHECKED_CELLS = 10**6
WEIGHT_MEANINGS = "counts", "relative"
ROLE_KINDS = {"weights": Number.kind, "exposure": Number.kind, "event": Label.kind}


@dataclass(frozen=True)
class Request:
    """What net-fit's options say of a table's columns, by name."""

    target: str
    task: Task | None = None
    dropped: Sequence[str] = ()
    categorical: Sequence[str] = ()
    numeric: Sequence[str] = ()
    roles: Mapping[str, str] = field(default_factory=dict)  # labels may be given as COLUMN=VALUE
    grouped_by: str | None = None
    match_case: bool = False
    keep_wild: bool = False
    reading: Reading = field(default_factory=Reading)
    ordered_by: str | None = None
    weights_are: str | None = None  # among WEIGHT_MEANINGS; by default, counts if they are whole
    more_targets: Sequence[str] = ()
    orders: Sequence[Sequence[str]] = ()  # of classes, each for the target that has them
    treatment: str | None = None


def read_training_set(path: str, request: Request) -> TrainingSet:
    if os.path.isfile(path):  # its text is held, and then its values
        require_memory(2 * os.path.getsize(path), f"reading {path}")
    with open_table(path, [request.target], request.reading) as table:
        raw, reasons = read_rows(table, request)
        notes = table.notes.take() + raw.outcome_notes()
    if arrow := sys.modules.get("pyarrow"):  # it would keep the room that the text took
        arrow.default_memory_pool().release_unused()

    rows = raw.informative()
    if not rows.any() and not np.isnan(raw.outcomes[raw.table.targets[0].name].values).all():
        raise UserError(f"every row's {factor_names(raw.table)} is 0, so there is nothing to learn")
    if fault := raw.fault(rows):
        raise UserError(f"{fault}, so there is nothing to learn")
    training = raw.training_set(rows, table.name)
    if copies := find_copies(training.raw):
        notes.append(
            f"Left out {np.sum(~copies.is_kept):,} of the {rows.sum():,} rows, which repeat "
            "earlier ones exactly. If they are separate cases, give --weights a column of ones."
        )
        rows[rows] = copies.is_kept
        training = replace(raw.training_set(rows, table.name), copies=copies.usual)
    if (groups := training.raw.groups) and (gaps := np.isnan(groups.values)).any():
        assert groups.lines is not None
        line = int(groups.lines[gaps.argmax()])
        raise table.error(line, table.column(groups.name), "the group is missing")
    return replace(training, reasons=reasons, notes=(*notes, *training.notes))


def read_rows(table: Table, request: Request) -> tuple[RawRows, tuple[str, ...]]:
    """All of them, checked; and the reason for each target's kind."""
    uses = _Uses(table, request)
    cells = _TableCells(table, uses, request.match_case)
    groups = None if uses.grouping is None else cells.groups(uses.grouping)
    roles = {role: cells.input(column) for role, column in uses.roles.items()}
    weights = roles.pop("weights", None)
    unit = _weight_unit(weights.values, request.weights_are) if weights else 1.0
    counts = weights.values / unit if weights else None
    orders, taken = [*request.orders], []
    for column, task in uses.tasks.items():
        with cells.sample(column) as sample:
            order = _own_order(sample, orders, is_alone=len(uses.tasks) == 1)
            if order and task == "regression":
                raise UserError(f"--ordered is for classes, and '{sample.name}' is a quantity")
            task = "classification" if order else task
            taken.append(take_target(Offer(sample, task, counts, roles, uses.role_values, order)))
    if orders:
        raise UserError(f"no target has the classes of --ordered {','.join(orders[0])}")
    targets, columns, reasons = zip(*taken, strict=True)
    own = [raw for each in columns for raw in each] + [*filter(None, [weights])]
    outcomes = {raw.name: replace(raw, lines=cells.lines) for raw in own}
    reading = replace(table.options, separator=table.separator)
    name = weights.name if weights else ""
    treatment = "" if request.treatment is None else table.names[table.column(request.treatment)]
    spec = TableSpec((), targets, name, request.match_case, reading, unit, treatment)
    inputs = {column: cells.input(column) for column in uses.inputs}
    timing = None
    if uses.ordering is not None:
        timing = inputs.get(uses.ordering) or cells.input(uses.ordering)
        if timing.kind is Label:
            raise UserError(f"'{timing.name}' holds labels; --cv-forward needs dates or numbers")
    raw = RawRows(spec, [*inputs.values()], outcomes, request.keep_wild, groups, timing)

    def error(name: str, row: int, problem: str) -> UserError:
        return table.error(int(cells.lines[row]), table.column(name), problem)

    spec.check(raw.outcome_values, error)
    return raw, reasons


def _own_order(sample: Sample, orders: list[Sequence[str]], is_alone: bool) -> Sequence[str]:
    """Takes the first that names most of this target's cells."""
    for order in orders:
        keys = {label_key(each, False, True) for each in order}
        named = sum(n for text, n in sample.counts.items() if label_key(text, False, True) in keys)
        if is_alone or 2 * named > sample.counts.total():
            orders.remove(order)
            return order
    return ()


def _weight_unit(weights: Floats, meaning: str | None) -> float:
    """Relative weights are scaled to a mean of 1."""
    counted = weights[weights > 0]
    are_relative = meaning == "relative" if meaning else (counted % 1).any()
    return float(counted.mean()) if are_relative and len(counted) else 1.0


class _Uses:
    """What is to be made of a table's columns, by their positions. It refuses contradictions."""

    def __init__(self, table: Table, request: Request) -> None:
        dropped, categorical, numeric = (
            {*map(table.column, names)}
            for names in (request.dropped, request.categorical, request.numeric)
        )
        self.tasks: dict[int, Task | None] = {}  # by target
        for name in request.target, *request.more_targets:
            target, task = table.column(name), request.task
            if target in self.tasks:
                raise UserError(f"'{name}' is given twice as the target")
            if target in dropped:
                raise UserError(f"'{name}' is the target, so it cannot be dropped")
            if target in categorical and task == "regression" and not request.more_targets:
                raise UserError(f"'{name}' cannot be both categorical and a regression's target")
            if target in numeric and request.more_targets:
                task = "regression"
            self.tasks[target] = "classification" if target in categorical else task
        if both := categorical & numeric:
            raise UserError(f"'{table.names[min(both)]}' cannot be both categorical and numeric")
        self.declared = dict.fromkeys(categorical, Label.kind) | dict.fromkeys(numeric, Number.kind)
        self._find_roles(table, request.roles)

        # Row names and groups are inputs only if the user says what kind they are.
        left_out = {*self.tasks, *dropped, *self.roles.values()}
        if table.row_names is not None and table.row_names not in {*left_out, *self.declared}:
            left_out.add(table.row_names)
            table.notes.add(f"column {table.row_names + 1} only names the rows, so it is no input")
        self.grouping = None if request.grouped_by is None else table.column(request.grouped_by)
        if self.grouping in self.tasks:
            raise UserError(
                f"'{request.grouped_by}' is the target, so it cannot be used for --cv-by"
            )
        if self.grouping is not None and self.grouping not in {*left_out, *self.declared}:
            left_out.add(self.grouping)
            table.notes.add(
                f"'{table.names[self.grouping]}' only forms the folds; "
                "--categorical or --numeric makes it an input too"
            )
        self.ordering = None if request.ordered_by is None else table.column(request.ordered_by)
        if self.ordering in (*self.tasks, *self.roles.values()):
            raise UserError(f"'{request.ordered_by}' is no input, so it cannot order the rows")
        self.inputs = [column for column in range(table.width) if column not in left_out]

    def _find_roles(self, table: Table, asked: Mapping[str, str]) -> None:
        if "event" in asked and "exposure" in asked:
            raise UserError("give --event for a time or --exposure for a count, not both")
        self.roles, self.role_values = dict[str, int](), dict[str, str]()
        uses = dict.fromkeys(self.tasks, "the target")
        for role, name in asked.items():
            if ROLE_KINDS[role] == Label.kind and "=" in name and name not in table.names:
                name, _, self.role_values[role] = name.rpartition("=")
                name = name.strip()
            self.roles[role] = position = table.column(name)
            if position in uses:
                raise UserError(f"'{name}' is {uses[position]}, so it cannot be used for --{role}")
            uses[position], self.declared[position] = f"used for --{role}", ROLE_KINDS[role]
        if asked.keys() - {"weights"}:
            (target, task), *others = self.tasks.items()
            if others:
                raise UserError("--event and --exposure are for a single target")
            if task == "classification":
                raise UserError("--event and --exposure need a quantity as the target, not classes")
            self.tasks[target], self.declared[target] = "regression", Number.kind


class _TableCells:
    """A table's text, which is let go a column at a time as it is read."""

    def __init__(self, table: Table, uses: _Uses, match_case: bool) -> None:
        self._table, self._uses, self._match_case = table, uses, match_case
        self._chunks, rows = [], 0
        for chunk in table:
            self._chunks.append(chunk)
            if (rows := rows + len(chunk.lines)) * table.width > UNCHECKED_CELLS:
                require_room(rows, len(uses.inputs), f"the first {rows:,} rows of {table.name}")
        self.lines = np.concatenate([chunk.lines for chunk in self._chunks])

    @contextmanager
    def sample(self, column: int) -> Iterator[Sample]:
        declared, is_target = self._uses.declared.get(column, ""), column in self._uses.tasks
        option = "--classification" if is_target else "--categorical or --drop"
        advice = f"; if the column holds labels, use {option}" * (declared != Number.kind)
        advice += GAP_ADVICE
        with placed(self._chunks, column, advice) as parts:
            name = self._table.names[column]
            kind = self._table.type_of(column)
            if self._uses.tasks.get(column) == "regression" and kind != "duration":
                kind = ""
            parts = [cells.without(self._table.options.missing) for cells in parts]
            yield Sample(name, parts, self._table, declared, self._match_case, is_target, kind)
        for chunk in self._chunks:
            chunk.columns[column] = Cells([])

    def input(self, column: int) -> RawColumn:
        with self.sample(column) as sample:
            return replace(read_input(sample), lines=self.lines)

    def groups(self, column: int) -> RawColumn:
        """A number for each row's group. Unlike categories, they may be many."""
        numbers: dict[str | None, float] = {None: np.nan}

        def number_of(text: str) -> float:
            return numbers.setdefault(label_key(text, self._match_case), len(numbers))

        found = np.concatenate([chunk.saved(column).mapped(number_of) for chunk in self._chunks])
        return RawColumn(self._table.names[column], Number, found, lines=self.lines)

"""Reading a table for training, with each column put to the use that net-fit's options give it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fbmpy.data.columns import RawColumn, read_columns, reading_of
from fbmpy.data.groups import known_groups, read_groups
from fbmpy.data.roles import find_roles, mark_notes, read_marks
from fbmpy.data.table import Table, open_table
from fbmpy.data.task import Task, choose_task
from fbmpy.data.training_set import TrainingSet, encode_training_set
from fbmpy.data.usable import merging_notes, usable_columns
from fbmpy.errors import UserError
from fbmpy.spec.table import Reading, Roles


@dataclass(frozen=True)
class _Uses:
    """What is to be made of a table's columns, by their positions."""

    target: int
    task: Task | None
    inputs: list[int]
    categorical: set[int]
    numeric: set[int]
    roles: Roles
    marking: dict[str, int]  # the column of each role
    grouping: int | None


def read_training_set(
    path: str,
    target: str,
    task: Task | None = None,
    dropped: Sequence[str] = (),
    categorical: Sequence[str] = (),
    match_case: bool = False,
    numeric: Sequence[str] = (),
    options: Reading | None = None,
    keep_wild: bool = False,
    roles: Roles | None = None,
    grouped_by: str | None = None,
) -> TrainingSet:
    with open_table(path, [target], options) as table:
        uses = _find_uses(table, target, task, dropped, categorical, numeric, roles, grouped_by)
        chunks = list(table)
        groups: RawColumn | None = None
        if uses.grouping is not None:
            groups = read_groups(table, chunks, uses.grouping, match_case)
        read = [*uses.inputs, *uses.marking.values()]
        targets, columns = read_columns(
            table, uses.target, read, uses.categorical, uses.numeric, match_case, uses.task, chunks
        )
        inputs, marked = columns[: len(uses.inputs)], columns[len(uses.inputs) :]
        marks = read_marks(table, uses.roles, targets, dict(zip(uses.marking, marked, strict=True)))
        notes = table.notes.take() + mark_notes(marks, targets)

    targets, reason = choose_task(targets, uses.task, marks)
    notes += merging_notes([targets, *inputs])
    if missing := int(np.isnan(targets.values).sum()):
        notes.append(f"Left out {missing} row(s) in which '{targets.name}' is missing.")
    rows = marks.informative(targets.values)
    declared = {table.names[column] for column in uses.categorical}
    inputs, remarks = usable_columns([raw.take(rows) for raw in inputs], declared)
    notes += remarks
    if not inputs:
        raise UserError(" ".join([f"{table.name} has no column to predict from.", *notes[:3]]))

    encoded = encode_training_set(
        targets.take(rows), inputs, match_case, keep_wild, marks.take(rows)
    )
    return TrainingSet(
        table=replace(encoded.table, reading=reading_of(table, [targets, *inputs, *marked])),
        cases=encoded.cases,
        raw=replace(encoded.raw, declared=declared),
        reason=reason,
        notes=(*notes, *encoded.notes),
        skipped_rows=int((~rows).sum()) + encoded.skipped_rows,
        groups=known_groups(table, groups, encoded.raw.target) if groups else None,
    )


def _find_uses(
    table: Table,
    target_name: str,
    task: Task | None,
    dropped_names: Sequence[str],
    categorical_names: Sequence[str],
    numeric_names: Sequence[str],
    asked_roles: Roles | None,
    grouped_by: str | None,
) -> _Uses:
    """Refuses options that contradict each other."""
    target = table.column(target_name)
    dropped = {*map(table.column, dropped_names)}
    categorical = {*map(table.column, categorical_names)}
    numeric = {*map(table.column, numeric_names)}
    if target in dropped:
        raise UserError(f"'{target_name}' is the target, so it cannot be dropped")
    if target in categorical:
        if task == "regression":
            raise UserError(f"'{target_name}' cannot be both categorical and a regression's target")
        task = "classification"
    if both := categorical & numeric:
        raise UserError(f"'{table.names[min(both)]}' cannot be both categorical and numeric")

    roles, marking = find_roles(table, asked_roles or Roles(), target)
    if roles.event or roles.exposure:
        if task == "classification":
            raise UserError("--event and --exposure need a quantity as the target, not classes")
        task = "regression"
        numeric.add(target)
    for role, column in marking.items():
        categorical.discard(column)
        numeric.discard(column)
        (categorical if role == "event" else numeric).add(column)

    # Row names and groups are inputs only if the user says what kind they are.
    left_out, typed = {target, *dropped, *marking.values()}, categorical | numeric
    if table.row_names is not None and table.row_names not in left_out | typed:
        left_out.add(table.row_names)
        table.notes.add(f"column {table.row_names + 1} only names the rows, so it is no input")
    grouping = None if grouped_by is None else table.column(grouped_by)
    if grouping == target:
        raise UserError(f"'{target_name}' is the target, so it cannot be used for --cv-by")
    if grouping is not None and grouping not in left_out | typed:
        left_out.add(grouping)
        table.notes.add(
            f"'{table.names[grouping]}' only forms the folds; "
            "--categorical or --numeric makes it an input too"
        )
    inputs = [column for column in range(table.width) if column not in left_out]
    return _Uses(target, task, inputs, categorical, numeric, roles, marking, grouping)

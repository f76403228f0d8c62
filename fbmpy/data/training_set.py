"""Choosing how to encode a table for training: its task, and its usable columns and rows."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.cases import Cases
from fbmpy.data.calendar import choose_cycles, date_inputs, date_text
from fbmpy.data.columns import MAX_CATEGORIES, RawColumn, read_columns, reading_of
from fbmpy.data.encoding import encode_values
from fbmpy.data.groups import known_groups, read_groups
from fbmpy.data.marks import Marks
from fbmpy.data.roles import find_roles, mark_notes, read_marks
from fbmpy.data.suspects import repeated_rows, wild_values
from fbmpy.data.table import open_table
from fbmpy.errors import UserError
from fbmpy.spec.table import Column, Reading, Roles, TableSpec

Task = Literal["regression", "classification"]

FEW_VALUES, NUMBERED_CLASSES = 10, 30
MAX_ENCODED_VALUES = 10**9  # cases times inputs
SHOWN_WILD = 10  # columns
KEEPING_GROUPS = "--categorical or --numeric makes it an input too"

_IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W_])(id|idx|index|key|row|no|nr|number|serial|uuid)\.?$|^id[\W_])|[a-z]I[dD]$"
)


@dataclass(frozen=True, eq=False)
class RawRows:
    """What a training set was encoded from, so that some of its rows can make another."""

    target: RawColumn
    inputs: Sequence[RawColumn]
    marks: Marks
    match_case: bool
    keep_wild: bool
    declared: Collection[str] = ()  # the inputs that the user called categorical

    def __len__(self) -> int:
        return len(self.target.values)

    def training_set(self, rows: np.ndarray) -> "TrainingSet":
        """Encoded as if there were no other rows."""
        inputs = [raw if raw.overflowed else _restricted(raw, rows) for raw in self.inputs]
        usable, notes = usable_columns(inputs, self.declared)
        if not usable:  # constant columns still make a model, which ignores them
            usable = [raw for raw in inputs if not raw.overflowed][:1]
        if not usable:
            raise UserError(" ".join(["there is no column to predict from.", *notes[:3]]))
        target, marks = _restricted(self.target, rows), self.marks.take(rows)
        training = encode_training_set(target, usable, self.match_case, self.keep_wild, marks)
        reading = Reading(spellings=tuple(raw.spelling for raw in usable if raw.spelling))
        notes = [*_merging_notes(usable), *notes, *training.notes]
        return replace(training, table=replace(training.table, reading=reading), notes=tuple(notes))


@dataclass(frozen=True, eq=False)
class TrainingSet:
    table: TableSpec
    cases: Cases  # encoded, but in the table's units
    raw: RawRows  # the same rows
    reason: str = ""  # for the choice of task; empty if the user chose
    notes: tuple[str, ...] = ()
    skipped_rows: int = 0  # that had no target, or a wild one
    groups: RawColumn | None = None  # of the rows, which cross-validation keeps together

    def target_indicators(self) -> Floats:
        """Cases by classes, or the quantity, or the events less those expected at one rate."""
        targets, classes = self.cases.targets, len(self.table.labels)
        assert targets is not None
        if self.table.roles.event:
            return (targets > 0) - np.abs(targets) * (targets > 0).sum() / np.abs(targets).sum()
        if (exposures := self.cases.exposures) is not None:
            return targets - exposures[:, None] * targets.sum() / exposures.sum()
        return (targets == np.arange(classes)).astype(float) if classes else targets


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
        position = table.column(target)
        left_out, declared, counted = (
            {*map(table.column, names)} for names in (dropped, categorical, numeric)
        )
        if position in left_out:
            raise UserError(f"'{target}' is the target, so it cannot be dropped")
        if position in declared and task == "regression":
            raise UserError(f"'{target}' cannot be both categorical and a regression's target")
        if both := declared & counted:
            raise UserError(f"'{table.names[min(both)]}' cannot be both categorical and numeric")
        task = "classification" if position in declared else task
        roles, marking = find_roles(table, roles or Roles(), position)
        if roles.event or roles.exposure:
            if task == "classification":
                raise UserError("--event and --exposure need a quantity as the target, not classes")
            task, counted = "regression", counted | {position}
        for role, column in marking.items():
            declared, counted = declared - {column}, counted - {column}
            (declared if role == "event" else counted).add(column)
            left_out.add(column)
        spoken_for = {position, *declared, *counted, *left_out}
        if (row_names := table.row_names) is not None and row_names not in spoken_for:
            left_out.add(row_names)
            table.notes.add(f"column {row_names + 1} only names the rows, so it is no input")
        left_out.add(position)
        chunks, groups = list(table), None
        if grouped_by is not None:
            if (grouping := table.column(grouped_by)) == position:
                raise UserError(f"'{target}' is the target, so it cannot be used for --cv-by")
            groups = read_groups(table, chunks, grouping, match_case)
            if grouping not in {*declared, *counted, *left_out}:
                left_out.add(grouping)
                table.notes.add(f"'{groups.name}' only forms the folds; {KEEPING_GROUPS}")
        kept = [column for column in range(table.width) if column not in left_out]
        read = [*kept, *marking.values()]
        targets, inputs = read_columns(
            table, position, read, declared, counted, match_case, task, chunks
        )
        inputs, marked = inputs[: len(kept)], inputs[len(kept) :]
        marks = read_marks(table, roles, targets, dict(zip(marking, marked, strict=True)))
        notes = table.notes.take() + mark_notes(marks, targets)

    targets, reason = _choose_task(targets, task, marks)
    labelled = marks.informative(targets.values)
    notes += _merging_notes([targets, *inputs])
    if missing := int(np.isnan(targets.values).sum()):
        notes.append(f"Left out {missing} row(s) in which '{targets.name}' is missing.")
    named = {table.names[column] for column in declared}
    inputs = [raw if raw.overflowed else _restricted(raw, labelled) for raw in inputs]
    usable, remarks = usable_columns(inputs, named)
    notes += remarks
    if not usable:
        raise UserError(" ".join([f"{table.name} has no column to predict from.", *notes[:3]]))
    targets, marks = _restricted(targets, labelled), marks.take(labelled)
    training = encode_training_set(targets, usable, match_case, keep_wild, marks)
    spec = replace(training.table, reading=reading_of(table, [targets, *usable, *marked]))
    notes, skipped = [*notes, *training.notes], int((~labelled).sum()) + training.skipped_rows
    raw_rows = replace(training.raw, declared=named)
    groups = groups and known_groups(table, groups, raw_rows.target)
    return TrainingSet(spec, training.cases, raw_rows, reason, tuple(notes), skipped, groups)


def usable_columns(
    inputs: Sequence[RawColumn], declared: Collection[str] = ()
) -> tuple[list[RawColumn], list[str]]:
    """With notes on the others. `declared` names those that the user called categorical."""
    usable, notes = [], []
    for raw in inputs:
        if fault := _fault(raw, raw.name in declared):
            notes.append(f"Left out '{raw.name}': {fault}.")
            continue
        usable.append(raw)
        if _looks_like_identifier(raw):
            notes.append(
                f"Warning: '{raw.name}' looks like a row identifier, which says nothing about "
                "new rows; leave it out with --drop."
            )
    return usable, notes


def encode_training_set(
    target: RawColumn,
    inputs: Sequence[RawColumn],
    match_case: bool = False,
    keep_wild: bool = False,
    marks: Marks | None = None,
) -> TrainingSet:
    """A target with categories makes a classification. Every row must be informative."""

    def wild_of(raw: RawColumn) -> tuple[float, ...]:
        return () if keep_wild or raw.categories is not None else wild_values(raw.values)

    notes, all_rows, marks = [], len(target.values), marks or Marks()
    if wild_targets := () if marks.roles.exposure else wild_of(target):
        notes.append(_wild_note(target, wild_targets, "such rows are left out"))
        kept = ~np.isin(target.values, wild_targets)
        target, inputs = _restricted(target, kept), [_restricted(raw, kept) for raw in inputs]
        marks = marks.take(kept)
    columns = tuple(_describe(raw, wild_of(raw)) for raw in inputs)
    spoilt = [(raw, each.wild) for raw, each in zip(inputs, columns, strict=True) if each.wild]
    notes += [_wild_note(*each, "it counts as missing") for each in spoilt[:SHOWN_WILD]]
    if len(spoilt) > SHOWN_WILD:
        notes.append(f"Warning: {len(spoilt) - SHOWN_WILD:,} more column(s) have such values.")

    labels = tuple(target.categories or ())
    table = TableSpec(columns, target.name, labels, match_case, wild_targets=wild_targets)
    longest = float(target.values.max()) if marks.roles.event else 0.0
    table = replace(table, roles=replace(marks.roles, longest_time=longest))
    count, rows = len(table.input_names()), len(target.values)
    if count * rows > MAX_ENCODED_VALUES:
        raise UserError(
            f"{rows:,} rows of {count:,} inputs are over the limit of {MAX_ENCODED_VALUES:,} values"
        )
    by_column = [*marks.arrays().values(), *(raw.values for raw in (*inputs, target))]
    if repeats := repeated_rows(np.column_stack(by_column)):
        notes.append(
            f"Warning: {repeats:,} of the {rows:,} rows repeat an earlier row exactly. Copies make "
            "the noise seem smaller than it is, and intervals too narrow; remove them unless they "
            "are separate cases."
        )
    blocks = [encode_values(each, raw.values) for each, raw in zip(columns, inputs, strict=True)]
    cases = marks.cases(np.hstack(blocks), target.values)
    raw_rows = RawRows(target, inputs, marks, match_case, keep_wild)
    return TrainingSet(table, cases, raw_rows, notes=tuple(notes), skipped_rows=all_rows - rows)


def _wild_note(raw: RawColumn, wild: Sequence[float], outcome: str) -> str:
    rows = np.flatnonzero(np.isin(raw.values, wild))
    first, others = rows[0], raw.values[~np.isin(raw.values, wild)]
    place = f"row {first}" if raw.lines is None else f"line {raw.lines[first]}"
    value, least, greatest = map(
        date_text if raw.date else "{:.10g}".format,
        map(float, (raw.values[first], np.nanmin(others), np.nanmax(others))),
    )
    more = f", as do the values in {len(rows) - 1:,} more row(s)" * (len(rows) > 1)
    return (
        f"Warning: {place}, column '{raw.name}': {value} lies far beyond the others ({least} to "
        f"{greatest}){more}, so {outcome}; --keep-wild overrules that."
    )


def _choose_task(target: RawColumn, task: Task | None, marks: Marks) -> tuple[RawColumn, str]:
    name, reason, rows = target.name, "", marks.informative(target.values)
    distinct, places = np.unique(target.values[rows], return_inverse=True)
    # A light row still shows that its value recurs.
    counts = np.bincount(places, None if marks.weights is None else marks.weights[rows].clip(1))
    if target.categories is not None:
        if task == "regression":
            raise UserError(f"'{name}' holds text, so it cannot be the target of a regression")
        if target.overflowed or (len(distinct) > max(FEW_VALUES, counts.sum() / 2) and not task):
            many = f"over {MAX_CATEGORIES}" if target.overflowed else len(distinct)
            raise UserError(f"'{name}' has {many} different values, too many to be classes")
        reason = "it holds text"
    elif task is None and target.as_categories and _look_like_classes(distinct, counts):
        target, reason = target.as_categories, f"it has only {len(distinct)} values"
    else:
        reason = f"it holds numbers, {len(distinct)} different ones"
    if len(distinct) < 2:
        problem = "has the same value in every row" if len(distinct) else "has no values"
        raise UserError(f"'{name}' {problem}, so there is nothing to learn")
    return target, "" if task else reason


def _look_like_classes(distinct: Floats, counts: np.ndarray) -> bool:
    if len(distinct) == 2:
        return True
    if not len(distinct) or (distinct % 1).any() or counts.sum() < 3 * len(distinct):
        return False
    numbered = distinct[0] in (0, 1) and distinct[-1] - distinct[0] == len(distinct) - 1
    balanced = 10 * counts.min() >= counts.max()  # counts of events tail off
    return len(distinct) <= (NUMBERED_CLASSES if numbered and balanced else FEW_VALUES)


def _merging_notes(columns: Sequence[RawColumn]) -> list[str]:
    return [
        f"In '{raw.name}', '{raw.merged[1]}' counts as '{raw.merged[0]}'; "
        "--match-case keeps them apart."
        for raw in columns
        if raw.merged
    ]


def _restricted(raw: RawColumn, rows: np.ndarray) -> RawColumn:
    """Those rows, and only the categories that they have."""
    values = raw.values[rows]
    raw = replace(raw, lines=None if raw.lines is None else raw.lines[rows])
    if raw.categories is None:
        return replace(raw, values=values)
    filled = ~np.isnan(values)
    present, values[filled] = np.unique(values[filled], return_inverse=True)
    return replace(raw, values=values, categories=[raw.categories[int(n)] for n in present])


def _fault(raw: RawColumn, is_declared: bool) -> str | None:
    if raw.overflowed and is_declared:
        raise UserError(f"'{raw.name}' is over the limit of {MAX_CATEGORIES} categories")
    filled, count = raw.values[~np.isnan(raw.values)], len(raw.categories or ())
    too_many = count > max(FEW_VALUES, len(filled) / 2)
    if raw.overflowed or (too_many and not is_declared):
        many = f"over {MAX_CATEGORIES}" if raw.overflowed else count
        return f"it has {many} different texts, as identifiers or free text do" + (
            "" if raw.overflowed else "; --categorical keeps it"
        )
    if not len(filled):
        return "it is empty"
    if len(filled) == len(raw.values) and filled.min() == filled.max():
        return "it is constant"
    return None


def _looks_like_identifier(raw: RawColumn) -> bool:
    values = raw.values
    if raw.categories is not None or raw.date or len(values) < 5 or (values % 1 != 0).any():
        return False
    distinct = np.unique(values)
    if _IDENTIFIER_NAME.search(raw.name):
        return len(distinct) >= 0.9 * len(values)
    # Measurements this close together would have ties.
    dense = distinct[-1] - distinct[0] < len(values) * max(1, len(values) / 20)
    in_order = len(values) >= 20 and bool((np.diff(values) > 0).all())
    return len(distinct) == len(values) and (dense or in_order)


def _describe(raw: RawColumn, wild: tuple[float, ...]) -> Column:
    filled = raw.values[~np.isnan(raw.values) & ~np.isin(raw.values, wild)]
    column = Column(
        raw.name,
        tuple(raw.categories or ()),
        marks_gaps=len(filled) < len(raw.values),
        date=raw.date,
        cycles=choose_cycles(filled) if raw.date else (),
        wild=wild,
    )
    if column.categories:
        shares = np.bincount(filled.astype(int), minlength=len(column.categories)) / len(filled)
        return replace(column, fills=tuple(shares[-len(column.indicated) :].tolist()))
    if not len(filled):
        return replace(column, fills=(0.0,))
    inputs = date_inputs(filled, column.cycles)  # of a plain number, just itself
    # Clipped, as the computed mean of a constant could differ from it a little.
    means = np.clip((inputs / len(inputs)).sum(axis=0), inputs.min(axis=0), inputs.max(axis=0))
    extent = float(filled.min()), float(filled.max())
    return replace(column, fills=tuple(means.tolist()), extent=extent)

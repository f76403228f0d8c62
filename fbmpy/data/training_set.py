"""A training set: columns as they were read, encoded as cases, with warnings of what is odd."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.cases import Cases
from fbmpy.data.calendar import choose_cycles, date_inputs, date_text
from fbmpy.data.columns import RawColumn
from fbmpy.data.encoding import encode_values
from fbmpy.data.marks import Marks
from fbmpy.data.suspects import repeated_rows, wild_values
from fbmpy.data.usable import merging_notes, usable_columns
from fbmpy.errors import UserError
from fbmpy.spec.table import Column, Reading, TableSpec

MAX_ENCODED_VALUES = 10**9  # cases times inputs
SHOWN_WILD = 10  # columns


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
        inputs = [raw.take(rows) for raw in self.inputs]
        usable, notes = usable_columns(inputs, self.declared)
        if not usable:  # constant columns still make a model, which ignores them
            usable = [raw for raw in inputs if not raw.overflowed][:1]
        if not usable:
            raise UserError(" ".join(["there is no column to predict from.", *notes[:3]]))
        target, marks = self.target.take(rows), self.marks.take(rows)
        training = encode_training_set(target, usable, self.match_case, self.keep_wild, marks)
        reading = Reading(spellings=tuple(raw.spelling for raw in usable if raw.spelling))
        notes = [*merging_notes(usable), *notes, *training.notes]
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


def encode_training_set(
    target: RawColumn, inputs: Sequence[RawColumn], match_case: bool, keep_wild: bool, marks: Marks
) -> TrainingSet:
    """A target with categories makes a classification. Every row must be informative."""

    def wild_of(raw: RawColumn) -> tuple[float, ...]:
        return () if keep_wild or raw.categories is not None else wild_values(raw.values)

    notes, all_rows = [], len(target.values)
    wild_targets = () if marks.roles.exposure else wild_of(target)
    if wild_targets:
        notes.append(_wild_note(target, wild_targets, "such rows are left out"))
        kept = ~np.isin(target.values, wild_targets)
        target, marks = target.take(kept), marks.take(kept)
        inputs = [raw.take(kept) for raw in inputs]
    longest_time = float(target.values.max()) if marks.roles.event else 0.0
    table = TableSpec(
        columns=tuple(_describe(raw, wild_of(raw)) for raw in inputs),
        target=target.name,
        labels=tuple(target.categories or ()),
        match_case=match_case,
        wild_targets=wild_targets,
        roles=replace(marks.roles, longest_time=longest_time),
    )
    count, rows = len(table.input_names()), len(target.values)
    if count * rows > MAX_ENCODED_VALUES:
        raise UserError(
            f"{rows:,} rows of {count:,} inputs are over the limit of {MAX_ENCODED_VALUES:,} values"
        )
    raw_rows = RawRows(target, inputs, marks, match_case, keep_wild)
    notes += _wild_input_notes(inputs, table.columns) + _repeat_notes(raw_rows)
    blocks = map(encode_values, table.columns, (raw.values for raw in inputs))
    cases = marks.cases(np.hstack([*blocks]), target.values)
    return TrainingSet(table, cases, raw_rows, notes=tuple(notes), skipped_rows=all_rows - rows)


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


def _repeat_notes(raw: RawRows) -> list[str]:
    columns = [*raw.marks.arrays().values(), *(each.values for each in (*raw.inputs, raw.target))]
    if not (repeats := repeated_rows(np.column_stack(columns))):
        return []
    return [
        f"Warning: {repeats:,} of the {len(raw):,} rows repeat an earlier row exactly. Copies make "
        "the noise seem smaller than it is, and intervals too narrow; remove them unless they "
        "are separate cases."
    ]


def _wild_input_notes(inputs: Sequence[RawColumn], columns: Sequence[Column]) -> list[str]:
    spoilt = [(raw, each.wild) for raw, each in zip(inputs, columns, strict=True) if each.wild]
    notes = [_wild_note(raw, wild, "it counts as missing") for raw, wild in spoilt[:SHOWN_WILD]]
    if len(spoilt) > SHOWN_WILD:
        notes.append(f"Warning: {len(spoilt) - SHOWN_WILD:,} more column(s) have such values.")
    return notes


def _wild_note(raw: RawColumn, wild: Sequence[float], outcome: str) -> str:
    rows = np.flatnonzero(np.isin(raw.values, wild))
    first, others = rows[0], raw.values[~np.isin(raw.values, wild)]
    place = f"row {first}" if raw.lines is None else f"line {raw.lines[first]}"
    text = date_text if raw.date else "{:.10g}".format
    value = text(float(raw.values[first]))
    least, greatest = text(float(np.nanmin(others))), text(float(np.nanmax(others)))
    more = f", as do the values in {len(rows) - 1:,} more row(s)" * (len(rows) > 1)
    return (
        f"Warning: {place}, column '{raw.name}': {value} lies far beyond the others ({least} to "
        f"{greatest}){more}, so {outcome}; --keep-wild overrules that."
    )

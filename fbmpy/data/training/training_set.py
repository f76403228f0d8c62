"""A training set: columns as they were read, encoded as cases, with warnings of what is odd."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.cases import Cases
from fbmpy.data.columns import RawColumn
from fbmpy.data.columns.label import UNSEEN
from fbmpy.data.table_spec import TableSpec
from fbmpy.data.targets.base import Outcomes
from fbmpy.errors import UserError
from fbmpy.machine import require_memory
from fbmpy.spec.reading import Reading

MAX_ENCODED_VALUES = 10**9  # cases times inputs
BYTES_A_ROW, BYTES_A_VALUE = 250, 32  # at a fit's peak, at least
SHOWN_WILD = 10  # columns
USUAL_WEIGHTS = 0.5, 2  # a mean outside these may be a mistake of scale


@dataclass(frozen=True, eq=False)
class RawRows:
    """A table's columns as they were read. Any of its rows can make a training set."""

    table: TableSpec  # which has yet to learn its columns
    inputs: Sequence[RawColumn]
    outcomes: Outcomes
    keep_wild: bool = False
    groups: RawColumn | None = None  # of the rows, which cross-validation keeps together
    order: RawColumn | None = None  # in which it scores later rows from earlier ones

    def __len__(self) -> int:
        return len(self.outcomes[self.table.targets[0].name].values)

    @property
    def outcome_values(self) -> dict[str, Floats]:
        return {name: raw.values for name, raw in self.outcomes.items()}

    @property
    def weights(self) -> Floats | None:
        return self.table.case_weights(self.outcome_values)

    def informative(self) -> np.ndarray:
        return self.table.informative(self.outcome_values).max(axis=1)

    def take(self, rows: np.ndarray) -> "RawRows":
        return replace(
            self,
            inputs=[raw.take(rows) for raw in self.inputs],
            outcomes={name: raw.take(rows) for name, raw in self.outcomes.items()},
            groups=self.groups and self.groups.take(rows),
            order=self.order and self.order.take(rows),
        )

    def fault(self, rows: np.ndarray) -> str:
        """Why nothing can be learnt from these informative rows, if that is so."""
        values = self.outcome_values
        for target in self.table.targets:
            own = rows & ~np.isnan(values[target.name])
            if fault := target.fault({name: each[own] for name, each in values.items()}):
                return fault
        return ""

    def outcome_notes(self) -> list[str]:
        """Which rows say nothing, what was assumed of the others, and what may be a mistake."""
        kept, notes = self.informative(), []
        filled = [~np.isnan(self.outcomes[target.name].values) for target in self.table.targets]
        if idle := int((~kept & np.any(filled, axis=0)).sum()):
            notes.append(f"Left out {idle:,} row(s) whose {factor_names(self.table)} is 0.")
        if self.weights is not None and kept.any():
            total, (low, high) = self.weights[kept].sum(), USUAL_WEIGHTS
            if not low <= (mean := total / kept.sum()) <= high:
                notes.append(
                    f"Warning: by their weights, {kept.sum():,} rows count as {total:,.10g} "
                    f"separate cases. If '{self.table.weights}' is only relative, as in a survey, "
                    f"give --weights-are relative, or the intervals will be too "
                    f"{'narrow' if mean > high else 'wide'}."
                )
        for target, is_filled in zip(self.table.targets, filled, strict=True):
            notes += target.notes(self.outcomes, kept)
            if missing := int((~is_filled).sum()):
                lack = f"{missing} row(s) in which '{target.name}' is missing"
                notes.append(f"Left out {lack}." if len(filled) == 1 else f"There are {lack}.")
        return notes

    def training_set(self, rows: np.ndarray, name: str = "") -> "TrainingSet":
        """Of some informative rows, encoded as if there were no others.

        A file, which has a `name`, is refused unless some column can be an input.
        """
        raw = self.take(rows)
        usable, notes = _usable(raw.inputs)
        if not usable and not name:  # constant columns still make a model, which ignores them
            usable = [each for each in raw.inputs if not each.overflowed][:1]
        if (treated := self.table.treatment) and name and treated not in [it.name for it in usable]:
            raise UserError(
                f"'{treated}' can be no treatment, as it is no input. {' '.join(notes[:3])}".strip()
            )
        if not usable:
            lack = f"{name} has" if name else "there is"
            raise UserError(" ".join([f"{lack} no column to predict from.", *notes[:3]]))
        notes = [*_merging_notes([*raw.outcomes.values(), *usable]), *notes]

        targets = tuple(
            each.learn(raw.outcomes, usable, self.keep_wild) for each in self.table.targets
        )
        notes += filter(None, (target.wild_note(raw.outcomes) for target in targets))
        raw = offered = replace(raw, inputs=usable, table=replace(self.table, targets=targets))
        outcomes = dict(raw.outcomes)
        for target in targets:
            own = outcomes[target.name]
            outcomes[own.name] = replace(
                own, values=np.where(target.is_wild(own.values), np.nan, own.values)
            )
        raw = replace(raw, outcomes=outcomes)
        raw = raw if (kept := raw.informative()).all() else raw.take(kept)

        table = raw._learnt_table()
        require_room(
            len(raw), count := len(table.input_columns()), f"{len(raw):,} rows of {count:,} inputs"
        )
        notes += _wild_notes(table, raw.inputs)
        cases = table.cases([each.values for each in raw.inputs], raw.outcome_values)
        return TrainingSet(
            table, cases, offered, ("",) * len(targets), tuple(notes), len(self) - len(raw)
        )

    def cases(self, rows: np.ndarray, table: TableSpec) -> Cases:
        """Encoded as another fit has it. A class that it never saw is missing."""
        by_name = {raw.name: raw for raw in self.inputs}
        inputs = [column.values_of(by_name[column.name])[rows] for column in table.columns]
        outcomes = self.outcome_values
        for target in table.targets:
            own = target.column().values_of(self.outcomes[target.name])
            outcomes[target.name] = np.where(own == UNSEEN, np.nan, own) if target.classes else own
        return table.cases(inputs, {name: values[rows] for name, values in outcomes.items()})

    def _learnt_table(self) -> TableSpec:
        bare = self.table.cases([], self.outcome_values)
        signal = self.table.alone(0).indicators(bare.of_target(0))[:, -1]
        columns = tuple(
            raw.kind.learn(raw, self.keep_wild).informed(raw.values, signal) for raw in self.inputs
        )
        pairs = zip(columns, self.inputs, strict=True)
        columns = tuple(
            replace(it, gap_share=round(float(it.gaps(raw.values).mean()), 3)) for it, raw in pairs
        )
        read = *self.outcomes.values(), *self.inputs
        spellings = tuple(raw.spelling for raw in read if raw.spelling)
        reading = replace(self.table.reading or Reading(), spellings=spellings)
        return replace(self.table, columns=columns, reading=reading, rows=len(self))


@dataclass(frozen=True, eq=False)
class TrainingSet:
    table: TableSpec
    cases: Cases  # encoded, but in the table's units
    raw: RawRows  # the same rows, and those whose targets are wild
    reasons: tuple[str, ...] = ()  # for the kind of each target; empty if the user chose
    notes: tuple[str, ...] = ()
    skipped_rows: int = 0  # that had no target, or a wild one
    copies: int = 1  # of the usual row, if they were left out


def require_room(rows: int, inputs: int, what: str) -> None:
    if rows * inputs > MAX_ENCODED_VALUES:
        limit = f"the limit of {MAX_ENCODED_VALUES:,} values"
        raise UserError(f"{what} are over {limit}; use fewer rows or columns")
    require_memory(rows * (BYTES_A_ROW + BYTES_A_VALUE * inputs), f"a fit to {what}")


def factor_names(table: TableSpec) -> str:
    """Of what leaves a row out by being 0."""
    roles = table.roles()
    return " or ".join(["weight"] * ("weights" in roles) + ["exposure"] * ("exposure" in roles))


def _usable(inputs: Sequence[RawColumn]) -> tuple[list[RawColumn], list[str]]:
    """With notes on the others."""
    usable, notes = [], []
    for raw in inputs:
        if fault := raw.kind.fault(raw):
            notes.append(f"Left out '{raw.name}': {fault}.")
        else:
            usable.append(raw)
    return usable, notes


def _merging_notes(columns: Sequence[RawColumn]) -> list[str]:
    return [
        f"In '{raw.name}', '{raw.merged.other}' counts as '{raw.merged.kept}'; "
        "--match-case keeps them apart."
        for raw in columns
        if raw.merged
    ]


def _wild_notes(table: TableSpec, inputs: Sequence[RawColumn]) -> list[str]:
    pairs = zip(table.columns, inputs, strict=True)
    notes = [note for column, raw in pairs if (note := column.wild_note(raw))]
    more = f"Warning: {len(notes) - SHOWN_WILD:,} more column(s) have such values."
    return notes[:SHOWN_WILD] + [more] * (len(notes) > SHOWN_WILD)

"""The training table's columns of weights, exposures and events: finding and understanding them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from fbmpy.data.columns import RawColumn
from fbmpy.data.labels import label_key
from fbmpy.data.marks import Marks
from fbmpy.data.suspects import wild_values
from fbmpy.data.table import Table
from fbmpy.errors import UserError, listing
from fbmpy.spec.table import Roles

HAPPENED = ("1", "true", "t", "yes", "y", "dead", "died", "death", "deceased", "event", "failed")
CENSORED = ("0", "false", "f", "no", "n", "alive", "living", "survived", "censored")
USUAL_WEIGHTS = 0.5, 2  # a mean outside these may be a mistake of scale


def find_roles(table: Table, asked: Roles, target: int) -> tuple[Roles, dict[str, int]]:
    """The roles under the table's own names, and each one's position.

    The event may be asked for as COLUMN=VALUE.
    """
    if asked.event and asked.exposure:
        raise UserError("give --event for a time or --exposure for a count, not both")
    if "=" in asked.event and asked.event not in table.names:
        column, _, label = asked.event.rpartition("=")
        asked = replace(asked, event=column.strip(), event_labels=(label,))
    positions, uses = dict[str, int](), {target: "the target"}
    for role, name in asked.columns().items():
        positions[role] = position = table.column(name)
        if position in uses:
            raise UserError(f"'{name}' is {uses[position]}, so it cannot be used for --{role}")
        uses[position] = f"used for --{role}"
    names = {role: table.names[position] for role, position in positions.items()}
    return replace(asked, **names), positions  # type: ignore[arg-type]


def read_marks(
    table: Table, roles: Roles, target: RawColumn, columns: Mapping[str, RawColumn]
) -> Marks:
    """Checked marks for all the rows, from the column of each role."""
    values = {role: raw.values for role, raw in columns.items()}
    if roles.event:
        labels = _event_labels(columns["event"], roles.event_labels)
        happened = values["event"] == (columns["event"].categories or []).index(labels[0])
        values["event"] = np.where(np.isnan(values["event"]), np.nan, ~happened)
        times = target.values[target.values > 0]
        if not len(times):
            raise UserError(f"'{target.name}' has no positive time")
        roles = replace(roles, event_labels=labels, least_time=float(times.min()) / 2)

    def error(name: str, row: int, problem: str) -> UserError:
        assert target.lines is not None
        return table.error(int(target.lines[row]), table.column(name), problem)

    marks = Marks.of(roles, values)
    marks.check(target.name, target.values, error)
    kept = marks.informative(target.values)
    if not kept.any() and not np.isnan(target.values).all():
        raise UserError(f"every row's {_nothing(roles)} is 0, so there is nothing to learn")
    if marks.events is not None and not (marks.events[kept] == 0).any():
        raise UserError(f"no row has an event in '{roles.event}', so there is nothing to learn")
    return marks


def mark_notes(marks: Marks, target: RawColumn) -> list[str]:
    """What was left out or assumed, and what may be a mistake."""
    roles, kept, notes = marks.roles, marks.informative(target.values), []
    if idle := int((~kept & ~np.isnan(target.values)).sum()):
        notes.append(f"Left out {idle:,} row(s) whose {_nothing(roles)} is 0.")
    if marks.weights is not None and kept.any():
        total, (low, high) = marks.weights[kept].sum(), USUAL_WEIGHTS
        if not low <= (mean := total / kept.sum()) <= high:
            outcome = "narrow" if mean > high else "wide"
            notes.append(
                f"Warning: by their weights, {kept.sum():,} rows count as {total:,.10g} separate "
                f"cases. If '{roles.weights}' is only relative, as in a survey, divide it by its "
                f"mean ({mean:.4g}), or the intervals will be too {outcome}."
            )
    if marks.exposures is not None and (wild := wild_values(marks.exposures[kept])):
        row = int((kept & np.isin(marks.exposures, wild)).argmax())
        assert target.lines is not None
        notes.append(
            f"Warning: line {target.lines[row]}, column '{roles.exposure}': the exposure "
            f"{marks.exposures[row]:g} lies far beyond the others, and is taken as it is."
        )
    if roles.event and (zeros := int((target.values[kept] == 0).sum())):
        notes.append(f"A time of 0, in {zeros:,} row(s), counts as {roles.least_time:g}.")
    if "cens" in roles.event.casefold() and len(roles.event_labels) > 1:
        happened, other = roles.event_labels[:2]
        notes.append(
            f"Warning: in '{roles.event}', {happened} is taken as an event, and not as censoring; "
            f"for the opposite, give --event {roles.event}={other}"
        )
    return notes


def _nothing(roles: Roles) -> str:
    return " or ".join(["weight"] * bool(roles.weights) + ["exposure"] * bool(roles.exposure))


def _event_labels(raw: RawColumn, asked: Sequence[str]) -> tuple[str, ...]:
    """The label that marks an event, and then those that mark a censored time."""
    labels = raw.categories or []
    listed = listing(labels)
    advice = f"name the one that marks an event, as in --event {raw.name}=VALUE"
    if not labels:
        problem = "has too many values" if raw.overflowed else "is empty"
        raise UserError(f"'{raw.name}' {problem}, so it cannot mark events")
    keys = [label_key(label, False, by_value=True) for label in labels]
    if asked:
        happened = label_key(asked[0], False, by_value=True)
        if happened not in keys:
            raise UserError(f"'{raw.name}' never has the value '{asked[0]}', only {listed}")
    elif len(labels) == 1 and keys[0] in CENSORED:
        raise UserError(f"no row has an event in '{raw.name}', so there is nothing to learn")
    elif len(labels) > 2:
        raise UserError(f"'{raw.name}' has {len(labels)} values ({listed}), not two; {advice}")
    elif (happened := _usual_event(keys)) is None:
        raise UserError(
            f"it is unclear which value of '{raw.name}' ({listed}) is an event; {advice}"
        )
    first = labels[keys.index(happened)]
    others = [label for label in labels if label != first]
    return first, *(others or [each for each in CENSORED if each != happened])


def _usual_event(keys: Sequence[str | None]) -> str | None:
    if [*keys] == ["1", "2"]:  # as R's survival package codes it
        return "2"
    uncensored = [key for key in keys if key not in CENSORED]
    is_clear = len(uncensored) == 1 and (len(keys) == 2 or keys[0] in HAPPENED)
    return uncensored[0] if is_clear else None

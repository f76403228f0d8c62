"""How net-fit turns a table's named columns into cases. The log stores it."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from fbmpy.arrays import Floats, Integers
from fbmpy.cases import MAX_WEIGHT, Cases, StandIns
from fbmpy.data import columns, targets
from fbmpy.data.columns import Column
from fbmpy.data.columns.date import SEASON_1
from fbmpy.data.columns.number import Number
from fbmpy.data.files.heading import place_of
from fbmpy.data.targets.base import CellError, Target, Values, refuse_first
from fbmpy.errors import UserError
from fbmpy.spec.reading import Reading

FORMAT_1 = "cp1252"  # the encoding that it took, for text that was no Unicode
STRATA, ROUNDS = 16, 16  # of the levels of stand-ins


@dataclass(frozen=True)
class TableSpec:
    """The encoded values keep the table's units; the data specification standardises them."""

    columns: tuple[Column, ...]  # in the order of the network's inputs
    targets: tuple[Target, ...]
    weights: str = ""  # the column of the rows' weights, if there is one
    match_case: bool = False  # whether `a` and `A` are different categories
    reading: Reading | None = field(default_factory=Reading)  # None keeps the first release's rules
    weight_unit: float = 1.0  # the weight that counts as one case
    treatment: str = ""  # the column whose effect is not to be shrunk
    rows: int = 0  # in training; format 1 did not keep it

    @property
    def sole_target(self) -> Target:
        """For what is yet defined only for a fit of one target."""
        (target,) = self.targets
        return target

    def roles(self) -> dict[str, Column]:
        """The columns that are neither inputs nor targets, by net-fit's option for each."""
        roles: dict[str, Column] = {"weights": Number(self.weights)} if self.weights else {}
        return roles | {role: each for one in self.targets for role, each in one.roles().items()}

    def input_names(self) -> list[str]:
        return [each.name for column in self.columns for each in column.inputs]

    def input_columns(self) -> list[int]:
        """For each of the network's inputs, its place in `columns`."""
        return [place for place, column in enumerate(self.columns) for _ in column.inputs]

    def check(self, outcomes: Values, error: CellError) -> None:
        """Refuse the first bad cell. A row whose target is missing may have gaps."""
        for target in self.targets:
            values = outcomes.get(target.name)
            needed = np.array(True) if values is None else ~np.isnan(values)
            if (weights := outcomes.get(self.weights)) is not None:
                refuse = partial(refuse_first, error, self.weights, shown=weights)
                refuse(needed & np.isnan(weights), "the weight is missing")
                refuse(weights < 0, "the weight {} is negative")
                refuse(weights > MAX_WEIGHT, f"the weight {{}} is over the limit of {MAX_WEIGHT:g}")
                needed = needed & (weights > 0)
            target.check(outcomes, needed, error)

    def informative(self, outcomes: Values) -> np.ndarray:
        """Rows by targets: whether the row has that target, some weight and some exposure."""
        found = np.column_stack([~np.isnan(outcomes[each.name]) for each in self.targets])
        for factors in outcomes.get(self.weights), self._exposures(outcomes):
            if factors is not None:
                found &= factors[:, None] > 0
        return found

    def cases(self, inputs: Sequence[Floats], outcomes: Values) -> Cases:
        """From the values of each column. The cases have targets if the outcomes do."""
        rows = len(inputs[0] if self.columns else outcomes[self.targets[0].name])
        encoded, start = np.empty((rows, sum(len(each.inputs) for each in self.columns))), 0
        for column, own in zip(self.columns, inputs, strict=True):
            encoded[:, start : (start := start + len(column.inputs))] = column.encode(own)
        exposures, stand_ins = self._exposures(outcomes), self._stand_ins(inputs)
        if self.targets[0].name not in outcomes:
            return Cases(encoded, exposures=exposures, stand_ins=stand_ins)
        coded = np.column_stack([target.coded(outcomes) for target in self.targets])
        factors = self.case_weights(outcomes), exposures
        weights, exposures = (None if each is None else np.nan_to_num(each) for each in factors)
        coded = np.where(self.informative(outcomes), coded, np.nan)
        return Cases(encoded, coded, weights, exposures, stand_ins)

    def features(self, encoded: Floats, chosen: Iterable[int]) -> tuple[Floats, Integers]:
        """Of some columns, for a quick linear fit to a few cases; with each one's column."""
        owners, places = np.array(self.input_columns()), sorted(chosen)
        starts = np.searchsorted(owners, np.arange(len(self.columns) + 1))
        blocks = [self.columns[n].features(encoded[:, starts[n] : starts[n + 1]]) for n in places]
        widths = [each.shape[1] for each in blocks]
        return np.hstack([encoded[:, :0], *blocks]), np.repeat(np.array(places, int), widths)

    def indicators(self, cases: Cases) -> Floats:
        """Cases by numbers with which useful inputs are correlated. A gap has their means."""
        assert cases.targets is not None
        blocks = [each.indicators(cases.of_target(n)).copy() for n, each in enumerate(self.targets)]
        for block, gaps in zip(blocks, np.isnan(cases.targets.T), strict=True):
            block[gaps] = block[~gaps].mean(axis=0) if not gaps.all() else 0
        return np.hstack(blocks)

    def alone(self, place: int) -> "TableSpec":
        return replace(self, targets=(self.targets[place],))

    def target_place(self, name: str, log: str) -> int:
        names = [each.name for each in self.targets]
        return place_of(name, names, f"{log} has no target '{name}'")

    def column_place(self, name: str, log: str) -> int:
        names = [each.name for each in self.columns]
        return place_of(name, names, f"{log} has no input column '{name}'")

    def case_weights(self, outcomes: Values) -> Floats | None:
        return outcomes[self.weights] / self.weight_unit if self.weights in outcomes else None

    def _stand_ins(self, inputs: Sequence[Floats]) -> StandIns | None:
        marks, places, values, start = [], [], [], 0
        for number, (column, own) in enumerate(zip(self.columns, inputs, strict=True)):
            for doubt in column.doubts(own):
                marks.append(doubt.rows)
                places.append(range(start, start + len(column.inputs)))
                values.append(column.encode(doubt.values_at(_even_levels(number))))
            start += len(column.inputs)
        return StandIns(np.column_stack(marks), places, values) if marks else None

    def _exposures(self, outcomes: Values) -> Floats | None:
        found = (target.exposures(outcomes) for target in self.targets)
        return next((each for each in found if each is not None), None)

    def to_json(self) -> dict[str, Any]:
        return {
            "columns": [column.to_json() for column in self.columns],
            "targets": [target.to_json() for target in self.targets],
            "weights": self.weights,
            "weight_unit": self.weight_unit,
            "treatment": self.treatment,
            "rows": self.rows,
            "match_case": self.match_case,
            "reading": self.reading and asdict(self.reading),
        }

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> "TableSpec":
        value = value if "targets" in value else _from_format_1(value)
        return cls(
            tuple(_rebuilt(columns.KINDS, each) for each in value["columns"]),
            tuple(_rebuilt(targets.KINDS, each) for each in value["targets"]),
            value["weights"],
            value["match_case"],
            Reading.from_json(value["reading"]) if value.get("reading") else None,
            value["weight_unit"],
            value.get("treatment", ""),
            value.get("rows", 0),
        )


def _even_levels(seed: int) -> Floats:
    """Evenly spread between 0 and 1, in an order that takes each stratum once in every round."""
    generator = np.random.default_rng(seed)
    within = generator.permuted(np.tile(np.arange(ROUNDS)[:, None], STRATA), axis=0)
    levels = (np.arange(STRATA) + (within + generator.random(within.shape)) / ROUNDS) / STRATA
    return generator.permuted(levels, axis=1).ravel()


def _rebuilt(kinds: Sequence[Any], stored: dict[str, Any]) -> Any:
    fields = {name: tuple(it) if isinstance(it, list) else it for name, it in stored.items()}
    word = fields.pop("kind")
    for kind in kinds:
        if kind.kind == word:
            return kind(**fields)
    raise UserError(f"'{stored['name']}' is of the kind '{word}', which needs a newer fbmpy")


def _from_format_1(value: dict[str, Any]) -> dict[str, Any]:
    """There a column was a set of flags, and the one target's kind showed in its other fields."""

    def column(old: dict[str, Any]) -> dict[str, Any]:
        kind, own = "number", ["wild", "extent"]
        if old["categories"]:
            kind, own = "label", ["categories"]
        elif old.get("date"):
            kind, own = "date", [*own, "cycles"]
            old = old | {"cycles": [SEASON_1 if it == "season" else it for it in old["cycles"]]}
        kept = "name", "fills", "marks_gaps", *own
        return {"kind": kind, **{name: old[name] for name in kept if name in old}}

    roles = value.get("roles", {})
    target = {"kind": "quantity", "wild": value.get("wild_targets", [])}
    if value["labels"]:
        target = {"kind": "classes", "labels": value["labels"]}
    elif roles.get("exposure"):
        target |= {"kind": "rate", "exposure": roles["exposure"]}
    elif roles.get("event"):
        own = "event", "event_labels", "least_time", "longest_time"
        target |= {"kind": "lifetime", **{name: roles[name] for name in own}}
    if reading := value.get("reading"):
        value = value | {"reading": reading | {"encoding": reading["encoding"] or FORMAT_1}}
    return value | {
        "columns": [*map(column, value["columns"])],
        "targets": [target | {"name": value["target"]}],
        "weights": roles.get("weights", ""),
        "weight_unit": 1.0,
    }

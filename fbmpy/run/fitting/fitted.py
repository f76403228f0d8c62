"""A model that net-fit made, held in memory."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fbmpy.cases import MAX_MAGNITUDE, Cases
from fbmpy.data.columns.frames import row_error
from fbmpy.data.table_spec import TableSpec
from fbmpy.data.targets.base import DIGITS, Answer, CellError, Question
from fbmpy.errors import UserError, note
from fbmpy.log import Log
from fbmpy.net.layout import Layout
from fbmpy.net.likelihoods import parse_model
from fbmpy.net.parts import alone
from fbmpy.predict.measure import Measure
from fbmpy.predict.mixture import held_cases
from fbmpy.predict.neighbours import Neighbours
from fbmpy.predict.outputs import HeldNetworks, Networks
from fbmpy.predict.prediction import Prediction, output_scale
from fbmpy.run.fitting.neighbours import load_neighbours
from fbmpy.run.stored.cases import require_data_spec
from fbmpy.run.stored.names import load_table_spec
from fbmpy.run.stored.results import evenly_spaced, is_warmup, result_pool
from fbmpy.run.stored.selection import NetworkPool
from fbmpy.run.stored.temperatures import heating_caveat
from fbmpy.spec.data import DataSpec
from fbmpy.spec.network import NetSpec

DEFAULT_DRAWS = 200
HELD_INPUTS = 1 << 21
FEWEST_ROWS = 500  # at a time; with fewer, running the networks again costs less


@dataclass(frozen=True, eq=False)
class FittedModel:
    table: TableSpec
    data: DataSpec
    layout: Layout
    networks: list[Networks]
    from_warmup: bool
    neighbours: Neighbours | None = None
    correlations: Sequence[Sequence[float]] = ((1.0,),)  # of the targets' noise

    def to_plain(self) -> dict[str, Any]:
        """The specifications' JSON and the networks' arrays, which outlive any class."""
        assert self.layout.model is not None
        return {
            "table": self.table.to_json(),
            "data": self.data.to_json(),
            "net": self.layout.net.to_json(),
            "model": self.layout.model.to_json(),
            "networks": [dict(vars(block[:])) for block in self.networks],
            "from_warmup": self.from_warmup,
            "neighbours": self.neighbours and asdict(self.neighbours),
        }

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> "FittedModel":
        """Users keep these in pickles, so whatever `to_plain` once gave must go on working."""
        return cls(
            TableSpec.from_json(plain["table"]),
            DataSpec.from_json(plain["data"]),
            Layout(NetSpec.from_json(plain["net"]), parse_model(plain["model"]["words"])),
            [HeldNetworks.joined([Networks(**block) for block in plain["networks"]])],
            plain["from_warmup"],
            Neighbours(**plain["neighbours"]) if plain.get("neighbours") else None,
        )

    def predict(
        self, raw: Cases, precision: str | None = None, error: CellError = row_error
    ) -> Prediction:
        prediction = Prediction(
            self.layout, self.data, raw, self.networks, precision, self.neighbours
        )
        if (faults := np.abs(prediction.cases.inputs) > MAX_MAGNITUDE).any():
            row, unit = np.argwhere(faults)[0]
            place = np.searchsorted(self.data.input_places, unit, "right") - 1
            column = self.table.columns[self.table.input_columns()[place]]
            raise error(column.name, row, "the value is too far from those in training")
        return prediction

    @cached_property
    def parts(self) -> list["FittedModel"]:
        """A model for each target."""
        if len(self.table.targets) == 1:
            return [self]
        parts = []
        for place in range(len(self.table.targets)):
            layout, data, weights, sigmas = alone(self.layout, self.data, place)
            networks = [
                replace(each, weights=each.weights[:, weights], sigmas=each.sigmas[:, sigmas])
                for each in self.networks
            ]
            parts.append(
                FittedModel(self.table.alone(place), data, layout, networks, self.from_warmup)
            )
        return parts

    def part(self, target: str | None, log: str) -> "FittedModel":
        """With no name, the first."""
        return self.parts[0 if target is None else self.table.target_place(target, log)]

    def measure(self, times: Sequence[float] = ()) -> Measure:
        return Measure(output_scale(self.layout, self.data), times)

    def single_measure(self, time: float | None, log: str) -> tuple[Measure, list[str]]:
        """With its outputs' names. A lifetime's is the chance of outlasting a time."""
        target = self.table.sole_target
        target.check_question(Question(times={"": time} if time else {}), log)
        if self.layout.likelihood.censors:
            time = time or float(f"{1 / self.data.target_transforms[0].scale:.2g}")
            return self.measure([time]), [f"s_{time:.15g}"]
        names = [f"p_{label}" for label in target.classes][-self.layout.columns :]
        return self.measure(), names or [target.name]

    def questions(self, question: Question, log: str) -> tuple[list[Question], list[str]]:
        """What each target is asked, and any caveats. One that can answer is enough."""
        asked = [question] * len(targets := self.table.targets)
        if any(len(each.classes) == 2 for each in targets):
            pairs = zip(asked, targets, strict=True)
            asked = [
                it if len(own.classes) == 2 else replace(it, threshold=None) for it, own in pairs
            ]
        if not all(each.classes for each in targets):
            pairs = zip(asked, targets, strict=True)
            asked = [replace(it, above={}) if own.classes else it for it, own in pairs]
        pairs = zip(asked, targets, strict=True)
        return asked, [each for it, own in pairs for each in own.check_question(it, log)]

    def answers(
        self,
        raw: Cases,
        asked: Sequence[Question],
        precision: str | None,
        error: CellError = row_error,
    ) -> list[Answer]:
        return self.named(
            [
                part.table.sole_target.answers(part.predict(raw, precision, error), question)
                for part, question in zip(self.parts, asked, strict=True)
            ]
        )

    def named(self, by_target: Sequence[Sequence[Answer]]) -> list[Answer]:
        """As the columns of one table, each with the digits that it needs."""
        found = []
        for part, answers in zip(self.parts, by_target, strict=True):
            prefix = f"{part.table.sole_target.name}_" * (len(self.parts) > 1)
            # More digits for targets, such as times, that vary little beside their size.
            (transform,) = part.data.target_transforms
            offset = transform.shift * transform.scale or part.layout.likelihood.offset
            digits = min(17, DIGITS + 1 + int(np.log10(max(1, abs(offset)))))
            for each in answers:
                own = digits if each.is_located else each.digits
                found.append(each._replace(name=prefix + each.name, digits=own))
        return found

    @cached_property
    def most_rows(self) -> int:
        """That it can predict in one pass of its networks."""
        by_inputs = HELD_INPUTS // (self.layout.net.sizes[0] * self.layout.piece_count)
        by_outputs = held_cases(self.layout, sum(map(len, self.networks)))
        return max(min(by_inputs, by_outputs), FEWEST_ROWS)


def load_encoding(log: Log) -> TableSpec:
    table = load_table_spec(log)
    if table is None and log.spec("dropped_data"):
        raise UserError(
            f"{log.path} is a copy by log-copy -D, so it names no columns; "
            "net-export --model leaves out only the cases"
        )
    if table is None:
        raise UserError(
            f"{log.path} was not made by net-fit, so it names no columns; "
            "predict from it with net-pred, which takes them by position"
        )
    return table


def load_fitted(log: Log, draws: int = DEFAULT_DRAWS) -> FittedModel:
    """With at most `draws` networks, spread evenly over the chains."""
    load_encoding(log)  # a log that names no columns is told so, with or without networks
    pool = result_pool(log)
    if caveat := heating_caveat(pool.selections):
        note(f"Warning: {caveat}")
    return replace(fitted_from(pool, draws), neighbours=load_neighbours(log))


def fitted_from(pool: NetworkPool, draws: int = DEFAULT_DRAWS) -> FittedModel:
    table, data = load_encoding(pool.log), require_data_spec(pool.log)
    networks: list[Networks] = [HeldNetworks.joined([*evenly_spaced(pool.selections, draws)])]
    noise = pool.log.spec("noise")
    correlations = noise["correlations"] if noise else np.eye(len(table.targets)).tolist()
    return FittedModel(table, data, pool.layout, networks, is_warmup(pool), None, correlations)

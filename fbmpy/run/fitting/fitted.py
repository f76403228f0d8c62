"""A model that net-fit made, held in memory."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from fbmpy.cases import MAX_MAGNITUDE, Cases
from fbmpy.data.columns.frames import row_error
from fbmpy.data.table_spec import TableSpec
from fbmpy.data.targets.base import CellError
from fbmpy.errors import UserError, note
from fbmpy.log import Log
from fbmpy.net.layout import Layout
from fbmpy.net.likelihoods import parse_model
from fbmpy.predict.mixture import held_cases
from fbmpy.predict.neighbours import Neighbours
from fbmpy.predict.outputs import Networks
from fbmpy.predict.prediction import Prediction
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

    def to_plain(self) -> dict[str, Any]:
        """The specifications' JSON and the networks' arrays, which outlive any class."""
        assert self.layout.model is not None
        return {
            "table": self.table.to_json(),
            "data": self.data.to_json(),
            "net": self.layout.net.to_json(),
            "model": self.layout.model.to_json(),
            "networks": [dict(vars(block)) for block in self.networks],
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
            [Networks(**block) for block in plain["networks"]],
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

    @property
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
    networks = list(evenly_spaced(pool.selections, draws))
    return FittedModel(table, data, pool.layout, networks, is_warmup(pool))

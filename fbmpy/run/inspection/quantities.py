"""The job behind `net-tbl`, `net-plt` and `net-hist`: quantities over the chains of some logs."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.errors import UserError, note
from fbmpy.log import Log
from fbmpy.predict.outputs import Predictor
from fbmpy.predict.quantities.series import Side
from fbmpy.predict.quantities.table import QuantityTable
from fbmpy.run.stored.cases import load_cases, load_data_spec, read_cases
from fbmpy.run.stored.network import check_data, load_layout
from fbmpy.run.stored.seeds import load_seed
from fbmpy.run.stored.selection import Selection, every_row, select
from fbmpy.spec.quantities import Quantity
from fbmpy.spec.ranges import IterationRange, LogRange

FOLLOW_SECONDS = 1.0


@dataclass(frozen=True)
class Request:
    quantities: Sequence[Quantity]
    sources: Sequence[LogRange]
    case_words: Sequence[str] = ()  # name test cases other than the log's
    chain: int | None = None
    precision: str | None = None


@dataclass(frozen=True)
class Trace:
    """One chain's table. Its blocks must be read before the next trace is asked for."""

    name: str
    table: QuantityTable
    rows: Selection

    def blocks(self) -> Iterator[Floats]:
        return map(self.table.evaluate, self.rows.blocks(self.table.row_values))

    def values(self) -> Floats:
        return np.concatenate([np.empty((0, len(self.table.labels))), *self.blocks()])


class LogSource:
    """What quantities may ask of a log."""

    def __init__(self, log: Log, case_words: Sequence[str] = (), precision: str | None = None):
        self.log, self.case_words, self.precision = log, case_words, precision
        self.layout = load_layout(log)
        self.generator = np.random.default_rng(load_seed(log))
        self._predictors: dict[Side, Predictor | None] = {}

    def predictor(self, side: Side) -> Predictor | None:
        if side not in self._predictors:
            self._predictors[side] = self._load(side)
        return self._predictors[side]

    def _load(self, side: Side) -> Predictor | None:
        spec = load_data_spec(self.log)
        if spec is None:
            return None
        check_data(self.layout, spec)
        other = side == "test" and self.case_words
        cases = read_cases(self.log, self.case_words) if other else load_cases(self.log, side)
        if cases is None:
            return None
        return Predictor(self.layout, cases, self.precision)

    def column_shapes(self) -> dict[str, tuple[int, ...]]:
        return {
            name: chain.read(name, rows=slice(0, 0)).shape[1:]
            for chain in self.log.chains
            for name in chain.names
        }


def traces(request: Request, follow: bool = False) -> Iterator[Trace]:
    """At least one trace for each log. With `follow`, the last log's new rows make more."""
    for place, (path, given) in enumerate(request.sources):
        span = given or IterationRange()
        following = follow and place == len(request.sources) - 1
        with Log(path) as log:
            source = LogSource(log, request.case_words, request.precision)
            table = QuantityTable(request.quantities, source)
            found = select(log, span, request.chain)
            if not found and not following:
                note(f"{log.name_of(request.chain)} has no iterations in the range {span.word()}")
            for rows in found or [every_row(log)[0][:0]]:
                name = f"{path} chain {rows.chain_number}" if len(log.chains) > 1 else path
                yield Trace(name, table, rows)
            seen = {number: len(chain) for number, chain in enumerate(log.chains)}
        if following:
            yield from _new_rows(path, span, request.chain, table, seen)


def _new_rows(
    path: str, span: IterationRange, chain: int | None, table: QuantityTable, seen: dict[int, int]
) -> Iterator[Trace]:
    """Poll a log until every chain has passed the end of the range, which may be never."""
    if span.count:
        raise UserError(f"range '{span.word()}' cannot be spread over a run that is still going")
    while True:
        with Log(path) as log:
            chains = every_row(log, chain)
            if any(len(rows) < seen.get(rows.chain_number, 0) for rows in chains):
                raise UserError(f"{path} was replaced while it was being followed")
            for rows in select(log, span, chain):
                yield Trace(path, table, rows[rows.positions >= seen.get(rows.chain_number, 0)])
            seen = {rows.chain_number: len(rows) for rows in chains}
            if span.high is not None:
                beyond = replace(span, low=span.high, high=None, modulus=1)
                if len(select(log, beyond, chain)) == len(chains):
                    return
        time.sleep(FOLLOW_SECONDS)

"""Select iterations from logs, ranges and chains, and stream them in blocks."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace

import numpy as np

from fbmpy.arrays import Floats, Integers
from fbmpy.errors import UserError
from fbmpy.log import Chain, Log
from fbmpy.net.layout import Layout
from fbmpy.predict.outputs import Networks
from fbmpy.run.stored.network import load_layout
from fbmpy.spec.ranges import IterationRange, LogRange

READ_VALUES = 1 << 18  # in one block of rows


@dataclass(frozen=True, eq=False)
class Selection:
    """Some rows of one chain."""

    log: Log
    chain_number: int
    positions: Integers

    @property
    def chain(self) -> Chain:
        return self.log.chains[self.chain_number]

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, rows: slice | np.ndarray) -> "Selection":
        return replace(self, positions=self.positions[rows])

    def read(self, name: str, default: float | None = None) -> np.ndarray:
        """A column; with a default, that stands in where the column or a value is absent."""
        if name not in self.chain.names:
            if default is None:
                raise UserError(f"{self.log.path} does not record {name.replace('_', ' ')}")
            return np.full(len(self), default)
        rows: slice | Integers = self.positions
        if len(self) and (np.diff(self.positions) == 1).all():
            rows = slice(int(self.positions[0]), int(self.positions[-1]) + 1)
        values = self.chain.read(name, rows=rows)
        return values if default is None else np.where(np.isnan(values), default, values)

    def blocks(self, row_values: int) -> Iterator["Selection"]:
        """Consecutive parts that are small enough to read, given the size of a row."""
        size = max(1, READ_VALUES // max(1, row_values))
        for start in range(0, len(self), size):
            yield self[start : start + size]

    def networks(self) -> Networks:
        """All these rows at once."""
        flags = self.read("logistic_outputs", 0) != 0
        return Networks(self.read("weights"), self.read("sigmas"), flags, self.log_weights())

    def log_weights(self) -> Floats:
        return self.read("log_weight", 0.0)


def every_row(log: Log, chain: int | None = None) -> list[Selection]:
    """All rows of each chain, or of the one that is asked for."""
    return [Selection(log, one.index, np.arange(len(one))) for one in log.chosen_chains(chain)]


def filled_chains(log: Log, chain: int | None = None) -> list[Selection]:
    """All rows of each chain that has any. While a run starts, any chain may be empty."""
    return non_empty(every_row(log, chain))


def non_empty(selections: Iterable[Selection]) -> list[Selection]:
    return [rows for rows in selections if len(rows)]


def select(
    log: Log, span: IterationRange | None = None, chain: int | None = None
) -> list[Selection]:
    """Each chain's rows in a range or, without one, the latest run's results. None is empty."""
    chains = filled_chains(log, chain)
    if span is not None:
        chains = [
            rows[span.select(rows.read("iteration"), rows.read("cpu_seconds", 0.0))]
            for rows in chains
        ]
    elif log.is_exported:  # it holds nothing but results
        pass
    elif later := non_empty(rows[rows.read("iteration") > 0] for rows in chains):
        # Optimisers write to the first chain alone, so any others are from an earlier run.
        chains = [_optimised(later[0])] if ends_optimised(later[0]) else [*map(_draws, later)]
    return non_empty(chains)


def ends_optimised(rows: Selection) -> bool:
    """Whether an optimiser made the last of these rows."""
    return bool(rows[-1:].read("epochs", 0).any() or rows[-1:].read("member", 0).any())


def _optimised(rows: Selection) -> Selection:
    """The finished members or restarts that the last row belongs with, or else that row alone."""
    member, run = rows.read("member", 0) == 1, rows.read("ebl_run", 0)
    finished = rows[member & (run == run[-1])]
    return finished if len(finished) and (member[-1] or run[-1]) else rows[-1:]


def _draws(rows: Selection) -> Selection:
    """What follows the warm-up, and the networks that the chain started from."""
    earlier = (rows.read("warmup", 0) != 0) | (rows.read("epochs", 0) != 0)
    if (sampled := rows.read("sampler", 0) != 0)[-1]:
        earlier |= ~sampled
    return rows[np.flatnonzero(earlier)[-1] + 1 :] if earlier.any() else rows


class NetworkPool:
    """The selected networks of some logs. Iterating, as often as needed, reads them in blocks."""

    def __init__(self, selections: Sequence[Selection]) -> None:
        self.selections = list(selections)
        self.log = selections[0].log  # whose data specification applies
        self.layout = load_layout(self.log)
        for log in {id(rows.log): rows.log for rows in selections}.values():
            if log is not self.log and _form(load_layout(log)) != _form(self.layout):
                raise UserError(f"{log.path} and {self.log.path} differ in network or model")

    def __len__(self) -> int:
        return sum(map(len, self.selections))

    def __iter__(self) -> Iterator[Networks]:
        for rows in self.selections:
            for block in rows.blocks(self.layout.weight_count + self.layout.sigma_count):
                yield block.networks()


def _form(layout: Layout) -> tuple:
    """What decides a network's predictions given its weights and sigmas: all but the priors."""
    return layout.wiring(), layout.sigma_count, layout.likelihood.form()


def posterior_rows(
    log: Log, span: IterationRange | None = None, chain: int | None = None
) -> list[Selection]:
    """As `select`, less the rows in mid-anneal, which belong to a tempered distribution."""
    chains = [rows[rows.read("inverse_temperature", 1.0) == 1] for rows in select(log, span, chain)]
    return non_empty(chains)


def pool_networks(
    log: Log, span: IterationRange | None = None, chain: int | None = None
) -> NetworkPool:
    """The networks to predict with. There is at least one."""
    return NetworkPool(_required(log, span, chain))


def candidates(log: Log, span: IterationRange | None, chain: int | None) -> list[Selection]:
    """Without a range: all finished members, or else the latest run's results."""
    if span is None:
        members = (rows[rows.read("member", 0) == 1] for rows in filled_chains(log, chain))
        if found := non_empty(members):
            return found
    return pool_networks(log, span, chain).selections


@contextmanager
def open_networks(sources: Sequence[LogRange], chain: int | None = None) -> Iterator[NetworkPool]:
    """`pool_networks` over several logs, each with its range or None."""
    with ExitStack() as stack:
        logs = {path: stack.enter_context(Log(path)) for path in dict(sources)}
        found = [rows for path, span in sources for rows in posterior_rows(logs[path], span, chain)]
        first = sources[0]
        yield NetworkPool(found or _required(logs[first.path], first.span, chain))


def _required(log: Log, span: IterationRange | None, chain: int | None) -> list[Selection]:
    """The posterior's rows, or an error that says why there are none."""
    if found := posterior_rows(log, span, chain):
        return found
    if not filled_chains(log, chain):
        raise UserError(f"{log.name_of(chain)} has no networks yet; net-mc samples some")
    if select(log, span, chain):
        raise UserError(
            f"{log.name_of(chain)}: no annealing run ends in the range, "
            "and no other iteration in it is at temperature 1"
        )
    if span is None:
        raise UserError(
            f"{log.name_of(chain)} is still in its warm-up; run it for longer, or give a range"
        )
    raise UserError(f"{log.name_of(chain)} has no iterations in the range")

"""The rows that wait for a commit, checked as they arrive."""

from collections import defaultdict

import numpy as np

from fbmpy.errors import UserError
from fbmpy.interrupts import postponed_interrupts
from fbmpy.log.format import MAX_CHAINS, MAX_ITERATION
from fbmpy.log.reader import Log
from fbmpy.log.rows import (
    FLOAT,
    Block,
    Column,
    columns_of,
    joined_columns,
    stack_rows,
)
from fbmpy.rows import ROW_OVERHEAD_BYTES, Row, copy_row


class Pending:
    def __init__(self, log: Log) -> None:
        self._log = log
        self.columns = log.columns  # of the log, and of the blocks made so far
        self.kept = defaultdict(int, enumerate(log.counts))  # committed rows that stay
        self.nbytes = 0  # roughly
        self._last = [chain.last_iteration for chain in log.chains]
        self._rows: dict[int, list[Row]] = defaultdict(list)
        self._blocks: dict[int, list[Block]] = defaultdict(list)
        self._sizes: tuple[int, int] | None = None
        self._row_bytes = 0

    @property
    def counts(self) -> list[int]:
        """Each chain's length once the pending rows are committed."""
        return [self._count(chain) for chain in range(len(self._last))]

    @property
    def last_iteration(self) -> int:
        return max(self._last)

    @property
    def replaces_rows(self) -> bool:
        return any(self.kept[chain.index] < len(chain) for chain in self._log.chains)

    def has_rows(self, chain: int) -> bool:
        return self._count(chain) > self.kept[chain]

    def expect(self, chain: int, like: Row) -> int:
        """Make columns for rows like this one, and return the chain's length."""
        _check_chain(chain)
        block = stack_rows([{"iteration": 0} | like])
        self._check_sizes((len(like["weights"]), len(like["sigmas"])))
        self.columns = joined_columns(self.columns, columns_of(block))
        return self._count(chain)

    def append(self, chain: int, row: Row) -> None:
        iteration = row["iteration"]
        self._admit(chain, iteration, iteration, (len(row["weights"]), len(row["sigmas"])))
        self._rows[chain].append(copy_row(row))
        self.nbytes += self._row_bytes

    def extend(self, chain: int, block: Block) -> None:
        iterations = block["iteration"]
        if len(iterations) == 0:
            return
        if (np.diff(iterations) <= 0).any():
            raise UserError("the iterations of a chain must increase")
        sizes = block["weights"].shape[1], block["sigmas"].shape[1]
        self._admit(chain, int(iterations[0]), int(iterations[-1]), sizes)
        self.blocks()
        self._add_block(chain, copy_row(block))
        self.nbytes += sum(values.nbytes for values in block.values())

    def replace_last(self, chain: int, row: Row) -> None:
        """Drop a chain's last committed row for this one. No other may be pending in it."""
        old = self._log.chains[chain]
        self._last[chain] = old.row(-2)["iteration"] if len(old) > 1 else -1
        self.append(chain, row)
        self.kept[chain] -= 1

    def blocks(self) -> dict[int, list[Block]]:
        """Each chain's pending rows. This brings `columns` up to date."""
        with postponed_interrupts():  # the way out commits, and must find each row once
            for chain, rows in self._rows.items():
                if rows:
                    self._add_block(chain, stack_rows(rows))
                    rows.clear()
        return self._blocks

    def _count(self, chain: int) -> int:
        stacked = sum(len(block["iteration"]) for block in self._blocks.get(chain, ()))
        return self.kept[chain] + stacked + len(self._rows.get(chain, ()))

    def _add_block(self, chain: int, block: Block) -> None:
        self.columns = joined_columns(self.columns, columns_of(block))
        self._blocks[chain].append(block)

    def _admit(self, chain: int, first: int, last: int, sizes: tuple[int, int]) -> None:
        """Refuse iterations from `first` to `last` unless they can follow the chain's others."""
        if sizes != self._sizes:
            self._check_sizes(sizes)
        if not 0 <= chain < len(self._last):
            _check_chain(chain)
            self._last += [-1] * (chain + 1 - len(self._last))
        if first <= self._last[chain]:
            raise UserError(
                f"iteration {first} cannot follow iteration {self._last[chain]} in {self._log.path}"
            )
        if last > MAX_ITERATION:
            raise UserError(f"iteration {last} is beyond the limit of {MAX_ITERATION}")
        self._last[chain] = last

    def _check_sizes(self, sizes: tuple[int, int]) -> None:
        """Other columns are padded to fit, but every row must be the same network."""
        wanted = {"weights": Column(FLOAT, sizes[:1]), "sigmas": Column(FLOAT, sizes[1:])}
        for name, column in wanted.items():
            if (present := self.columns.get(name, column)).shape != column.shape:
                raise UserError(
                    f"the iterations in {self._log.path} have {present.shape[0]} {name}, "
                    f"so one with {column.shape[0]} cannot join them"
                )
        self.columns = joined_columns(self.columns, wanted)
        self._sizes, self._row_bytes = sizes, ROW_OVERHEAD_BYTES + FLOAT.itemsize * sum(sizes)


def _check_chain(chain: int) -> None:
    if not 0 <= chain < MAX_CHAINS:
        raise UserError(f"a log holds at most {MAX_CHAINS} chains")

"""Read a log: a snapshot of its committed rows, which needs no lock."""

import bisect
import json
import os
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from fbmpy.errors import UserError
from fbmpy.log.format import (
    BLOCK_BYTES,
    COUNTS,
    DATA,
    ITERATIONS,
    MAX_CHAINS,
    REQUIRED_COLUMNS,
    SPECS,
    STAMP,
    damaged,
)
from fbmpy.log.rows import Block, Column, Columns, row_bytes
from fbmpy.log.stored import OpenFile, Stored, find_datasets
from fbmpy.rows import Row

Spec = dict[str, Any]
History = list[tuple[int, Spec]]
Positions = slice | range | np.ndarray | list[int]

# Reading through a gap this small costs less than another call.
GAP_BYTES = 32 * 2**10


class Chain:
    """One chain's rows. Positions count them from 0; the `iteration` column numbers them."""

    def __init__(self, stored: dict[str, Stored], columns: Columns, index: int, count: int) -> None:
        self._stored, self._columns, self._count = stored, columns, count
        self.index = index
        self.names = list(columns)

    def __len__(self) -> int:
        return self._count

    @property
    def last_iteration(self) -> int:
        """The number of the last row, or -1 if there is none."""
        return self._iteration(self._count - 1) if self._count else -1

    def read(self, name: str, rows: Positions = slice(None)) -> np.ndarray:
        """One column's values at these positions."""
        if name not in self._columns and not self._count:
            return np.empty(0, np.int64 if name == "iteration" else np.float64)
        if isinstance(rows, slice):
            rows = range(self._count)[rows]
        if isinstance(rows, range):
            if rows.step == 1 and 0 <= rows.start <= rows.stop <= self._count:
                return self._span(name, rows.start, rows.stop)
            rows = np.arange(rows.start, rows.stop, rows.step)
        return self._gather(name, np.asarray(rows, np.int64))

    def row(self, position: int) -> Row:
        """Every column's value at a position: Python numbers, and arrays of the caller's own."""
        position = range(self._count)[position]
        values = {name: self._span(name, position, position + 1)[0] for name in self.names}
        return {name: value if value.ndim else value.item() for name, value in values.items()}

    def find(self, iteration: int) -> int | None:
        """The position of the row with this iteration number, if there is one."""
        position = bisect.bisect_left(range(self._count), iteration, key=self._iteration)
        found = position < self._count and self._iteration(position) == iteration
        return position if found else None

    def blocks(self, rows: Positions = slice(None)) -> Iterator[Block]:
        """Every column's values at these positions, a few megabytes at a time."""
        positions = range(self._count)[rows] if isinstance(rows, slice) else rows
        step = 1 + BLOCK_BYTES // max(1, row_bytes(self._columns))
        for start in range(0, len(positions), step):
            yield {name: self.read(name, positions[start : start + step]) for name in self.names}

    def _iteration(self, position: int) -> int:
        return int(self._span("iteration", position, position + 1)[0])

    def _span(self, name: str, start: int, stop: int) -> np.ndarray:
        values = self._stored[name].span(self.index, start, stop)
        return values.astype(self._columns[name].dtype, copy=False)

    def _gather(self, name: str, positions: np.ndarray) -> np.ndarray:
        """Scattered positions, with one read for each cluster of them."""
        column = self._columns[name]
        values = np.empty((len(positions), *column.shape), column.dtype)
        if not len(positions):
            return values
        if positions.min() < -self._count or positions.max() >= self._count:
            raise IndexError(f"a position is outside the chain's {self._count} rows")
        positions = positions % self._count
        order = np.argsort(positions, kind="stable")
        offsets = positions[order] * column.nbytes
        apart = (np.diff(offsets) > GAP_BYTES + column.nbytes) | (
            np.diff(offsets // BLOCK_BYTES) > 0
        )
        for start, stop in pairwise([0, *(np.flatnonzero(apart) + 1), len(order)]):
            near = positions[order[start:stop]]
            span = self._span(name, int(near[0]), int(near[-1]) + 1)
            values[order[start:stop]] = span[near - near[0]]
        return values


class Log:
    """A log as it was when opened, whatever a writer does to it afterwards."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = os.fspath(path)
        self.file = OpenFile(self.path)
        self.datasets = find_datasets(self.file)
        self.stored_specs = self._under(SPECS)
        self.stored_arrays = self._under(DATA)
        self.stored_columns = self._under(ITERATIONS)
        self._check_structure()
        self.columns: Columns = {
            name: Column.holding(stored.dtype, stored.shape[2:])
            for name, stored in self.stored_columns.items()
        }
        self.room = min((stored.shape[1] for stored in self.stored_columns.values()), default=0)
        self.chains = self.read_chains()

    def __enter__(self) -> "Log":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.file.close()

    @property
    def last_iteration(self) -> int:
        """The highest iteration number in any chain, or -1 if there is none."""
        return max(chain.last_iteration for chain in self.chains)

    @property
    def is_exported(self) -> bool:
        """Whether this is a model from `net-export --model`: some networks, and no cases."""
        return "export" in self.stored_specs

    def refuse_if_exported(self) -> None:
        if self.is_exported:
            raise UserError(
                f"{self.path} is an exported model, with no cases and no chains; "
                "use the log that it came from"
            )

    def chosen_chains(self, number: int | None) -> list[Chain]:
        """The chain that a user asked for, or all of them."""
        if number is not None and number >= len(self.chains):
            raise UserError(f"{self.path} has no chain {number}, only 0 to {len(self.chains) - 1}")
        return self.chains if number is None else [self.chains[number]]

    def name_of(self, chain: int | None) -> str:
        """For a message on what is lacking: the other chains may be ahead of a chosen one."""
        alone = chain is None or len(self.chains) == 1
        return self.path if alone else f"chain {chain} of {self.path}"

    def spec(self, name: str) -> Spec | None:
        """The newest specification of this name."""
        history = self.spec_history(name)
        return history[-1][1] if history else None

    def spec_history(self, name: str) -> History:
        """Each specification of this name, with the last iteration present when it was set."""
        if name not in self.stored_specs:
            return []
        try:
            entries = json.loads(self.stored_specs[name].whole().item())
            return [(int(entry["iteration"]), dict(entry["value"])) for entry in entries]
        except (ValueError, TypeError, KeyError, RecursionError):
            raise damaged(self.path, f"its '{name}' specification is unreadable") from None

    def array(self, name: str) -> np.ndarray | None:
        """A stored array, such as "train/inputs"."""
        return self.stored_arrays[name].whole() if name in self.stored_arrays else None

    def read_chains(self) -> list[Chain]:
        """The chains as far as they are committed to this file now."""
        counts = self.datasets[COUNTS].whole().tolist()
        if min(counts) < 0 or max(counts) > self.room:
            raise damaged(self.path, "it counts rows that it does not hold")
        return [Chain(self.stored_columns, self.columns, *each) for each in enumerate(counts)]

    def _under(self, group: str) -> dict[str, Stored]:
        found = self.datasets.items()
        return {name[len(group) :]: stored for name, stored in found if name.startswith(group)}

    def _check_structure(self) -> None:
        columns = REQUIRED_COLUMNS if self.stored_columns else ()
        for name in (COUNTS, STAMP, *(ITERATIONS + name for name in columns)):
            if name not in self.datasets:
                raise damaged(self.path, f"it lacks {name}")
        counts = self.datasets[COUNTS]
        chains = counts.shape[0] if len(counts.shape) == 1 else 0
        if counts.dtype.kind not in "iu" or not 0 < chains <= MAX_CHAINS:
            raise damaged(self.path, f"{COUNTS} is not a number for each chain")
        for stored in self.stored_columns.values():
            if len(stored.shape) < 2 or stored.shape[0] != chains or stored.dtype.kind == "S":
                raise damaged(self.path, f"{stored.name} is not numbers by chain and position")

"""Read one chain's committed rows, checking each value against its checksum."""

import bisect
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np

from fbmpy.log.checksums import row_checksums
from fbmpy.log.damage import salvageable
from fbmpy.log.format import BLOCK_BYTES, CHECKSUMS
from fbmpy.log.rows import Block, Columns, row_bytes
from fbmpy.log.stored import Stored
from fbmpy.rows import Row

Positions = slice | range | np.ndarray | list[int]

# Reading through a gap this small costs less than another call.
GAP_BYTES = 32 * 2**10


class Chain:
    """One chain's rows. Positions count them from 0; the `iteration` column numbers them.

    Every value that is returned has passed its checksum, if the log has checksums.
    """

    def __init__(
        self, stored: Mapping[str, Stored], columns: Columns, index: int, count: int
    ) -> None:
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
        positions = self._positions(rows)
        values, faults = self._checked(name, positions)
        if len(faults):
            row = self._row_name(int(positions[faults[0]]))
            stored = self._stored[name]
            if stored.shape[0] > 1:
                row += f" of chain {self.index}"
            raise salvageable(stored.file.path, f"{row} fails its checksum, in '{name}'")
        return values

    def row(self, position: int) -> Row:
        """Every column's value at a position: Python numbers, and arrays of the caller's own."""
        position = range(self._count)[position]
        values = {name: self.read(name, range(position, position + 1))[0] for name in self.names}
        return {name: value if value.ndim else value.item() for name, value in values.items()}

    def find(self, iteration: int) -> int | None:
        """The position of the row with this iteration number, if there is one."""
        position = bisect.bisect_left(range(self._count), iteration, key=self._iteration)
        found = position < self._count and self._iteration(position) == iteration
        return position if found else None

    def blocks(self, rows: Positions = slice(None), names: Sequence[str] = ()) -> Iterator[Block]:
        """The named columns, or else all, at these positions, a few megabytes at a time."""
        for part in self._parts(rows):
            yield {name: self.read(name, part) for name in names or self.names}

    def blocks_to_move(self, count: int, columns: Columns) -> Iterator[Block]:
        """The first rows, for a new file with these columns.

        A column that keeps its form comes unchecked, with its checksums, so damage stays known.
        """
        for part in self._parts(slice(count)):
            block, positions = {}, self._positions(part)
            for name, stored in self._stored.items():
                if stored.checksums and columns[name] == self._columns[name]:
                    block[name] = self._fetch(stored, positions)
                    block[CHECKSUMS + name] = self._fetch(stored.checksums, positions)
                else:
                    block[name] = self.read(name, positions)
            yield block

    def sound_rows(self, names: Iterable[str]) -> np.ndarray:
        """For each position, whether these columns pass their checksums there."""
        sound = np.ones(self._count, bool)
        for name in names:
            for part in self._parts(slice(None)):
                sound[part[0] + self._checked(name, self._positions(part))[1]] = False
        return sound

    def _parts(self, rows: Positions) -> Iterator[range | np.ndarray | list[int]]:
        positions = range(self._count)[rows] if isinstance(rows, slice) else rows
        step = 1 + BLOCK_BYTES // max(1, row_bytes(self._columns))
        return (positions[start : start + step] for start in range(0, len(positions), step))

    def _positions(self, rows: Positions) -> range | np.ndarray:
        """Positions within the chain, none negative: a range only if they are consecutive."""
        if isinstance(rows, slice):
            rows = range(self._count)[rows]
        if isinstance(rows, range):
            if rows.step == 1 and 0 <= rows.start <= rows.stop <= self._count:
                return rows
            rows = np.arange(rows.start, rows.stop, rows.step)
        positions = np.asarray(rows, np.int64)
        if not len(positions):
            return range(0)
        if positions.min() < -self._count or positions.max() >= self._count:
            raise IndexError(f"a position is outside the chain's {self._count} rows")
        return positions % self._count

    def _iteration(self, position: int) -> int:
        return int(self.read("iteration", range(position, position + 1))[0])

    def _row_name(self, position: int) -> str:
        """A damaged row's number may itself be what is damaged."""
        for words, place in ("iteration", position), ("the iteration after", position - 1):
            if place < 0:
                return "the first iteration"
            numbers, faults = self._checked("iteration", range(place, place + 1))
            if not len(faults):
                return f"{words} {numbers[0]}"
        return f"the iteration in row {position}"

    def _checked(self, name: str, positions: range | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The values, and the indices of those among them that fail their checksums."""
        stored = self._stored[name]
        values = self._fetch(stored, positions).astype(self._columns[name].dtype, copy=False)
        if stored.checksums is None:
            return values, np.empty(0, np.int64)
        differs = row_checksums(values) != self._fetch(stored.checksums, positions)
        return values, differs.nonzero()[0]

    def _fetch(self, stored: Stored, positions: range | np.ndarray) -> np.ndarray:
        """Scattered positions take one read for each cluster of them."""
        if isinstance(positions, range):
            return stored.span(self.index, positions.start, positions.stop)
        values = np.empty((len(positions), *stored.shape[2:]), stored.dtype)
        order, size = np.argsort(positions, kind="stable"), values[0].nbytes
        offsets = positions[order] * size
        apart = (np.diff(offsets) > GAP_BYTES + size) | (np.diff(offsets // BLOCK_BYTES) > 0)
        for start, stop in pairwise([0, *(np.flatnonzero(apart) + 1), len(order)]):
            near = positions[order[start:stop]]
            span = stored.span(self.index, int(near[0]), int(near[-1]) + 1)
            values[order[start:stop]] = span[near - near[0]]
        return values

"""Write rows, their checksums and their counts at their places in a file."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from fbmpy.log import disk
from fbmpy.log.checksums import CHECKSUM, row_checksums
from fbmpy.log.format import CHECKSUMS, COUNTS, ITERATIONS, LEAST_COUNTS
from fbmpy.log.reader import Log
from fbmpy.log.rows import INTEGER, Block, Column, Columns
from fbmpy.log.stored import Stored


@dataclass
class RowPlaces:
    """Where in a file the rows go."""

    columns: Columns
    room: int
    offsets: Mapping[str, Any]  # by dataset name
    has_checksums: bool = True

    @classmethod
    def of(cls, log: Log) -> "RowPlaces | None":
        """None if the rows are stored in a way that cannot be written in place."""
        has_checksums = any(name.startswith(CHECKSUMS) for name in log.datasets)
        counts = log.datasets[COUNTS]
        wanted: list[tuple[Stored | None, np.dtype]] = [(counts, INTEGER)]
        wanted += [(counts.checksums, INTEGER)] * has_checksums
        for name, stored in log.stored_columns.items():
            wanted += [(stored, log.columns[name].dtype)]
            wanted += [(stored.checksums, CHECKSUM)] * has_checksums
        for each, dtype in wanted:
            if each is None or each.dtype != dtype or each.shape[1:2] not in ((), (log.room,)):
                return None
            if each.nbytes and (each.offset is None or each.offset % dtype.itemsize):
                return None
        offsets = {name: it.offset for name, it in log.datasets.items()}
        return cls(log.columns, log.room, offsets, has_checksums)

    def write(self, descriptor: int, chain: int, position: int, blocks: Iterable[Block]) -> int:
        """Write rows from this position on, and return the position after them."""
        for block in blocks:
            rows, place = len(block["iteration"]), chain * self.room + position
            assert position + rows <= self.room
            for name, column in self.columns.items():
                values = column.fitted(block[name]) if name in block else column.blank(rows)
                self._write_at(descriptor, ITERATIONS + name, place, values)
                if self.has_checksums:
                    checksums = _checksums(values, block.get(CHECKSUMS + name))
                    self._write_at(descriptor, CHECKSUMS + ITERATIONS + name, place, checksums)
            position += rows
        return position

    def write_counts(self, descriptor: int, counts: list[int]) -> None:
        self._write_at(descriptor, COUNTS, 0, np.array(counts, INTEGER))

    def write_least_counts(self, descriptor: int, counts: list[int]) -> None:
        """Only for counts that have been synced, or a crash could look like damage."""
        if self.has_checksums:
            self._write_at(descriptor, LEAST_COUNTS, 0, np.array(counts, INTEGER))

    def _write_at(self, descriptor: int, name: str, place: int, rows: np.ndarray) -> None:
        if rows.size:
            offset = self.offsets[name] + place * (rows.nbytes // len(rows))
            disk.write_at(descriptor, offset, rows)


def _checksums(values: np.ndarray, known: np.ndarray | None) -> np.ndarray:
    if known is not None:
        return known.astype(CHECKSUM, copy=False)
    return row_checksums(values.astype(Column.holding(values.dtype, ()).dtype, copy=False))

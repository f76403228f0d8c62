"""Build a whole log file. HDF5 only lays it out, in memory, and so never meets a full disk."""

import io
import json
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import h5py
import numpy as np

from fbmpy.log import disk
from fbmpy.log.format import COUNTS, DATA, FORMAT, ITERATIONS, SPECS, STAMP, VERSION
from fbmpy.log.reader import History, Log
from fbmpy.log.rows import INTEGER, Block, Columns, row_bytes
from fbmpy.log.stored import Stored

Array = np.ndarray | Stored

PAGE_BYTES = 8192


@dataclass
class Contents:
    """What a file is to hold. Stored arrays and rows are read only as they are written."""

    specs: Mapping[str, Array]
    arrays: Mapping[str, Array]
    columns: Columns = field(default_factory=dict)
    room: int = 0  # rows in each chain
    chains: list[Iterable[Block]] = field(default_factory=lambda: [[]])

    @property
    def nbytes(self) -> int:
        fixed = sum(array.nbytes for array in (*self.specs.values(), *self.arrays.values()))
        return fixed + len(self.chains) * self.room * row_bytes(self.columns)


@dataclass
class RowPlaces:
    """Where in a file the rows go."""

    columns: Columns
    room: int
    offsets: Mapping[str, Any]  # by dataset name

    @classmethod
    def of(cls, log: Log) -> "RowPlaces | None":
        """None if another tool has stored the rows in a way that cannot be written in place."""
        counts = log.datasets[COUNTS]
        if counts.offset is None or counts.offset % 8 or counts.dtype != INTEGER:
            return None
        for name, stored in log.stored_columns.items():
            if stored.dtype != log.columns[name].dtype or stored.shape[1] != log.room:
                return None
            if stored.offset is None and stored.nbytes:
                return None
        return cls(log.columns, log.room, {name: it.offset for name, it in log.datasets.items()})

    def write(self, descriptor: int, chain: int, position: int, blocks: Iterable[Block]) -> int:
        """Write rows from this position on, and return the position after them."""
        for block in blocks:
            rows = len(block["iteration"])
            assert position + rows <= self.room
            for name, column in self.columns.items():
                if column.nbytes:
                    values = column.fitted(block[name]) if name in block else column.blank(rows)
                    start = (chain * self.room + position) * column.nbytes
                    disk.write_at(descriptor, self.offsets[ITERATIONS + name] + start, values)
            position += rows
        return position

    def write_counts(self, descriptor: int, counts: list[int]) -> None:
        disk.write_at(descriptor, self.offsets[COUNTS], np.array(counts, INTEGER))


def encode_history(history: History) -> np.ndarray:
    entries = [{"iteration": iteration, "value": value} for iteration, value in history]
    return np.array(json.dumps(entries).encode())


@contextmanager
def built_file(path: str, scratch: str, contents: Contents) -> Iterator[None]:
    """Write and sync the next file of the log at `path`, for the block to rename from `scratch`."""
    disk.check_space(path, contents.nbytes)
    descriptor = os.open(scratch, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
    try:
        with suppress(FileNotFoundError, PermissionError):
            old = os.stat(path)
            os.fchmod(descriptor, old.st_mode & 0o777)
            os.fchown(descriptor, old.st_uid if os.geteuid() == 0 else -1, old.st_gid)
        _write(descriptor, contents)
        disk.sync(descriptor)
        yield
    finally:
        os.close(descriptor)
        with suppress(FileNotFoundError):
            os.unlink(scratch)


def _write(descriptor: int, contents: Contents) -> None:
    """Write HDF5's skeleton, and then the arrays, rows and counts at the places that it gives."""
    arrays: dict[str, Array] = {STAMP: np.frombuffer(os.urandom(16), np.uint8)}
    arrays |= {SPECS + name: text for name, text in contents.specs.items()}
    arrays |= {DATA + name: array for name, array in contents.arrays.items()}
    chains = len(contents.chains)
    kinds = {COUNTS: (INTEGER, (chains,))} | {
        name: (array.dtype, array.shape) for name, array in arrays.items()
    }
    for name, column in contents.columns.items():
        kinds[ITERATIONS + name] = (column.dtype, (chains, contents.room, *column.shape))

    skeleton = _Skeleton()
    offsets = _lay_out(skeleton, kinds)
    disk.allocate(descriptor, skeleton.size)
    for offset, page in skeleton.pages.items():  # first, since pages overlap the data
        disk.write_at(descriptor, offset, page[: max(0, skeleton.size - offset)])
    for name, array in arrays.items():
        offset = offsets[name]
        for values in array.pieces() if isinstance(array, Stored) else [array]:
            if values.size:
                disk.write_at(descriptor, offset, values)
                offset += values.nbytes
    places = RowPlaces(contents.columns, contents.room, offsets)
    counts = [
        places.write(descriptor, chain, 0, rows) for chain, rows in enumerate(contents.chains)
    ]
    places.write_counts(descriptor, counts)


def _lay_out(skeleton: "_Skeleton", kinds: Mapping[str, tuple[Any, Any]]) -> dict[str, int]:
    """Have HDF5 place contiguous datasets without filling them, and return their offsets."""
    storage = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    storage.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
    storage.set_fill_time(h5py.h5d.FILL_TIME_NEVER)
    storage.set_obj_track_times(False)
    parents = h5py.h5p.create(h5py.h5p.LINK_CREATE)
    parents.set_create_intermediate_group(True)
    offsets = {}
    # Aligned, a count lies within one sector and so is written whole or not at all.
    with h5py.File(skeleton, "w", alignment_threshold=1, alignment_interval=8) as file:
        file.attrs.update(format=np.bytes_(FORMAT), version=VERSION)
        for name, (dtype, shape) in kinds.items():
            if dtype.kind not in "fiubS":
                raise TypeError(f"{name} must hold numbers or bytes, not {dtype}")
            kind, space = h5py.h5t.py_create(dtype, logical=True), h5py.h5s.create_simple(shape)
            dataset = h5py.h5d.create(file.id, name.encode(), kind, space, storage, parents)
            offsets[name] = dataset.get_offset()
    return offsets


class _Skeleton(io.RawIOBase):
    """A file in memory that keeps only the pages written to, however far apart."""

    def __init__(self) -> None:
        self.pages: dict[int, bytearray] = defaultdict(lambda: bytearray(PAGE_BYTES))  # by offset
        self.size = self._position = 0

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self.size)[whence]
        return self._position

    def truncate(self, size: int | None = None) -> int:
        self.size = self._position if size is None else size
        return self.size

    def write(self, data: Any) -> int:
        for stored, given in self._pair_with_pages(data):
            stored[:] = given
        self.size = max(self.size, self._position)
        return len(data)

    def readinto(self, buffer: Any) -> int:
        for stored, wanted in self._pair_with_pages(buffer):
            wanted[:] = stored
        return len(buffer)

    def _pair_with_pages(self, buffer: Any) -> Iterator[tuple[memoryview, memoryview]]:
        """Cut a buffer at page boundaries: each part of a page, with its part of the buffer."""
        rest = memoryview(buffer).cast("B")
        while rest:
            within = self._position % PAGE_BYTES
            part = memoryview(self.pages[self._position - within])[within : within + len(rest)]
            yield part, rest[: len(part)]
            rest, self._position = rest[len(part) :], self._position + len(part)

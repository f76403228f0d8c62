"""Build a whole log file: HDF5's skeleton, and then what goes in the places that it gives."""

import json
import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fbmpy.log import disk
from fbmpy.log.checksums import CHECKSUM, array_checksum
from fbmpy.log.format import (
    CHECKSUMS,
    COUNTS,
    DATA,
    ITERATIONS,
    LEAST_COUNTS,
    SPECS,
    STAMP,
    STAMP_BYTES,
)
from fbmpy.log.opening import Places
from fbmpy.log.reader import History
from fbmpy.log.row_places import RowPlaces
from fbmpy.log.rows import INTEGER, Block, Columns, row_bytes
from fbmpy.log.skeleton import Array, Kinds, Skeleton, lay_out
from fbmpy.log.stored import Stored


@dataclass
class Contents:
    """What a file is to hold. Stored arrays and rows are read only as they are written."""

    specs: Mapping[str, Array]
    arrays: Mapping[str, Array]
    columns: Columns = field(default_factory=dict)
    room: int = 0  # rows in each chain
    chains: list[Iterable[Block]] = field(default_factory=lambda: [[]])
    to_compress: Collection[str] = ()  # among the arrays; a stored one stays as it is
    lineage: bytes | None = None  # of the file before, if this one only adds to it
    source: str | None = None  # the path of a file that it must be as private as

    @property
    def nbytes(self) -> int:
        wholes = (*self.specs.values(), *self.arrays.values())
        fixed = sum(it.disk_bytes if isinstance(it, Stored) else it.nbytes for it in wholes)
        row = row_bytes(self.columns) + CHECKSUM.itemsize * len(self.columns)
        return fixed + len(self.chains) * self.room * row


def encode_history(history: History) -> np.ndarray:
    entries = [{"iteration": iteration, "value": value} for iteration, value in history]
    return np.array(json.dumps(entries).encode())


@contextmanager
def built_file(path: str, scratch: str, contents: Contents) -> Iterator[Places]:
    """Write and sync the next file of the log at `path`, for the block to rename from `scratch`."""
    disk.check_space(path, contents.nbytes)
    descriptor = os.open(scratch, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
    try:
        disk.inherit_access(descriptor, path)
        disk.keep_as_private(descriptor, contents.source)
        places = _write(descriptor, contents)
        disk.sync(descriptor)
        yield places
    finally:
        disk.close_quietly(descriptor)
        with suppress(FileNotFoundError):
            os.unlink(scratch)


def _write(descriptor: int, contents: Contents) -> Places:
    wholes = {SPECS + name: text for name, text in contents.specs.items()}
    wholes |= {DATA + name: array for name, array in contents.arrays.items()}
    compressed = {
        DATA + name: array
        for name, array in contents.arrays.items()
        if (array.is_compressed if isinstance(array, Stored) else name in contents.to_compress)
    }
    stamp = ((contents.lineage or b"") + os.urandom(STAMP_BYTES))[:STAMP_BYTES]
    plain: dict[str, Array] = {STAMP: np.frombuffer(stamp, np.uint8)}
    plain |= {CHECKSUMS + name: _checksum(array) for name, array in wholes.items()}
    plain |= {name: array for name, array in wholes.items() if name not in compressed}

    skeleton = Skeleton()
    places = lay_out(skeleton, _kinds(contents, plain), compressed)
    offsets: dict[str, Any] = {name: place.offset for name, place in places.items()}
    disk.allocate(descriptor, skeleton.size)
    for offset, page in skeleton.pages.items():  # first, since pages overlap the data
        disk.write_at(descriptor, offset, page[: max(0, skeleton.size - offset)])
    for name, array in plain.items():
        offset = offsets[name]
        for values in _pieces(array):
            if values.size:
                disk.write_at(descriptor, offset, values)
                offset += values.nbytes
    rows = RowPlaces(contents.columns, contents.room, offsets)
    counts = [rows.write(descriptor, chain, 0, each) for chain, each in enumerate(contents.chains)]
    rows.write_counts(descriptor, counts)
    rows.write_least_counts(descriptor, counts)
    return places


def _kinds(contents: Contents, arrays: Mapping[str, Array]) -> Kinds:
    """In the order in which a reader must take them, so that `cp` during a run gets a sound log."""
    chains = len(contents.chains)
    kinds: dict[str, tuple[np.dtype, tuple[int, ...]]]
    kinds = {LEAST_COUNTS: (INTEGER, (chains,)), COUNTS: (INTEGER, (chains,))}
    kinds |= {name: (array.dtype, array.shape) for name, array in arrays.items()}
    for name, column in contents.columns.items():
        kinds[ITERATIONS + name] = (column.dtype, (chains, contents.room, *column.shape))
        kinds[CHECKSUMS + ITERATIONS + name] = (CHECKSUM, (chains, contents.room))
    return kinds


def _checksum(array: Array) -> np.ndarray:
    """A stored array keeps the checksum that it has, so that copying hides no damage."""
    known = array.checksum if isinstance(array, Stored) else None
    return np.array(array_checksum(_pieces(array)) if known is None else known, CHECKSUM)


def _pieces(array: Array) -> Iterable[np.ndarray]:
    return array.pieces() if isinstance(array, Stored) else [array]

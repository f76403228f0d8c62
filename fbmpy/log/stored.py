"""Read the datasets of an open log."""

import errno
import math
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import numpy as np

from fbmpy.errors import UserError
from fbmpy.log import disk
from fbmpy.log.checksums import array_checksum
from fbmpy.log.damage import Damaged, damaged, damaged_dataset
from fbmpy.log.format import BLOCK_BYTES, CHECKSUMS
from fbmpy.log.opening import HDF5_ERRORS, OpenFile, Place


class Stored:
    """A dataset, with the type, shape and offset that it had when the log was opened."""

    def __init__(self, file: OpenFile, name: str) -> None:
        self.file, self.name = file, name
        self.dtype, self.shape, self.offset, compressed_bytes = file.places[name]
        self.nbytes = self.dtype.itemsize * math.prod(self.shape)
        self.is_compressed = compressed_bytes is not None
        self.disk_bytes = self.nbytes if compressed_bytes is None else compressed_bytes
        self.checksums: Stored | None = None
        self._remembered: np.ndarray | None = None

    @property
    def checksum(self) -> int | None:
        """What a specification's or an array's checksum should be, if the log has one for it."""
        return int(self.checksums.whole()) if self.checksums else None

    def verified(self) -> np.ndarray:
        """The whole of a specification or an array."""
        with suppress(Damaged):  # compressed bytes may not even expand
            values = self.whole()
            if self.checksum is None or self.checksum == array_checksum([values]):
                return values
        raise damaged_dataset(self.file.path, self.name)

    def verified_rows(self, rows: np.ndarray) -> np.ndarray:
        """Some of an array's rows, in bounded memory."""
        found = np.empty((len(rows), *self.shape[1:]), self.dtype)

        def sifted() -> Iterator[np.ndarray]:
            start = 0
            for piece in self.pieces():
                own = (start <= rows) & (rows < start + len(piece))
                found[own], start = piece[rows[own] - start], start + len(piece)
                yield piece

        with suppress(Damaged):
            if self.checksum in (array_checksum(sifted()), None):
                return found
        raise damaged_dataset(self.file.path, self.name)

    def is_sound(self) -> bool:
        """Whether a specification or an array passes, found in bounded memory."""
        with suppress(Damaged):
            return self.checksum is None or self.checksum == array_checksum(self.pieces())
        return False

    def remember(self) -> None:
        """Keep a small dataset, which a later file might hold otherwise."""
        for each in (self, self.checksums):
            if each and each.offset is not None:
                each._remembered = each.whole()

    def whole(self) -> np.ndarray:
        if self._remembered is not None:
            return self._remembered
        return self.file.following(lambda: self._read((), 0, self.shape))

    def span(self, chain: int, start: int, stop: int) -> np.ndarray:
        """Consecutive rows of a column."""

        def read() -> np.ndarray:
            room, inner = self._place().shape[1], self.shape[2:]
            first = (chain * room + start) * math.prod(inner)
            return self._read((chain, slice(start, stop)), first, (stop - start, *inner))

        return self.file.following(read)

    def pieces(self) -> Iterator[np.ndarray]:
        """The whole dataset, a bounded piece at a time."""
        if self.nbytes <= BLOCK_BYTES or not self.shape:
            yield self.whole()
            return
        length, *inner = self.shape
        step = max(1, BLOCK_BYTES * length // self.nbytes)
        for start in range(0, length, step):
            stop = min(start + step, length)
            part = slice(start, stop), start * math.prod(inner), (stop - start, *inner)
            yield self.file.following(partial(self._read, *part))

    def _place(self) -> Place:
        """Where it is now. In a later file, a column may have widened or turned to floats."""
        place = self.file.places.get(self.name)
        if place is None or (place.dtype, place.shape[2:]) != (self.dtype, self.shape[2:]):
            raise self.file.changed()
        return place

    def _read(self, index: object, first: int, shape: tuple[int, ...]) -> np.ndarray:
        """Read from element `first` on; by HDF5's `index` if the dataset has no plain offset."""
        values = np.empty(shape, self.dtype)
        if values.size == 0:
            return values
        if (offset := self._place().offset) is None:
            try:
                with self.file.hdf5() as file:
                    file[self.name].read_direct(values, index if self.shape else None)
            except HDF5_ERRORS as error:
                if getattr(error, "errno", None) == errno.ESTALE:
                    raise
                raise damaged(self.file.path, f"HDF5 cannot read {self.name}") from None
            return values
        unread = values.reshape(-1).view(np.uint8)
        offset += first * self.dtype.itemsize
        while len(unread):
            done = disk.read_at(self.file.fileno(), offset, unread)
            if done == 0:
                raise UserError(f"{self.file.path} is truncated: it ends within {self.name}")
            unread, offset = unread[done:], offset + done
        return values


def find_datasets(file: OpenFile) -> dict[str, Stored]:
    datasets = {name: Stored(file, name) for name in file.places}
    for name, stored in datasets.items():
        stored.checksums = datasets.get(CHECKSUMS + name)
    return datasets

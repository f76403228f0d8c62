"""HDF5's part of a log file, laid out in memory, so that HDF5 never meets a full disk."""

import io
import os
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import h5py
import numpy as np

from fbmpy.interrupts import postponed_interrupts
from fbmpy.log.format import FORMAT, VERSION
from fbmpy.log.opening import Place, Places
from fbmpy.log.stored import Stored

Array = np.ndarray | Stored
Kinds = Mapping[str, tuple[np.dtype, tuple[int, ...]]]  # each dataset's type and shape

PAGE_BYTES = 8192

# This version of HDF5's format is the first with checksums on its own structure.
HDF5_FORMATS = ("v108", "v108")

CHUNK_BYTES, GZIP_LEVEL = 2**20, 1
LEAST_COMPRESSED_BYTES = 4 * 2**20


def is_worth_compressing(array: np.ndarray) -> bool:
    """Whether it is large, and a sample of its rows shrinks to under a quarter."""
    if array.nbytes < LEAST_COMPRESSED_BYTES:
        return False
    sample = array[:: 4 * array.nbytes // CHUNK_BYTES].tobytes()
    return 4 * len(zlib.compress(sample, GZIP_LEVEL)) < len(sample)


def lay_out(skeleton: "Skeleton", kinds: Kinds, compressed: Mapping[str, Array]) -> Places:
    """Place contiguous datasets without filling them, and return where every dataset lies.

    The compressed ones are written whole, as part of the skeleton.
    """
    storage = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    storage.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
    storage.set_fill_time(h5py.h5d.FILL_TIME_NEVER)
    storage.set_obj_track_times(False)
    parents = h5py.h5p.create(h5py.h5p.LINK_CREATE)
    parents.set_create_intermediate_group(True)
    places = {}
    # Aligned, a count lies within one sector and so is written whole or not at all.
    options = {"alignment_threshold": 1, "alignment_interval": 8, "libver": HDF5_FORMATS}
    # An exception raised in the skeleton's methods would have to pass through HDF5's C.
    with postponed_interrupts(), h5py.File(skeleton, "w", **options) as file:
        file.attrs.update(format=np.bytes_(FORMAT), version=VERSION)
        for name, (dtype, shape) in kinds.items():
            if dtype.kind not in "fiubS":
                raise TypeError(f"{name} must hold numbers or bytes, not {dtype}")
            kind, space = h5py.h5t.py_create(dtype, logical=True), h5py.h5s.create_simple(shape)
            dataset = h5py.h5d.create(file.id, name.encode(), kind, space, storage, parents)
            places[name] = Place(dtype, shape, dataset.get_offset(), None)
        for name, array in compressed.items():
            _add_compressed(file, name, array)
            places[name] = Place(array.dtype, array.shape, None, file[name].id.get_storage_size())
    return dict(sorted(places.items()))  # as HDF5 lists them


def _add_compressed(file: h5py.File, name: str, array: Array) -> None:
    if isinstance(array, Stored):

        def copy_unexpanded() -> None:
            with array.file.hdf5() as source:
                source.copy(array.name, file, name)

        return array.file.following(copy_unexpanded)
    rows = min(max(1, len(array) * CHUNK_BYTES // array.nbytes), len(array))
    chunks = (rows, *array.shape[1:])
    file.create_dataset(
        name, data=array, chunks=chunks, compression="gzip", compression_opts=GZIP_LEVEL
    )


class Skeleton(io.RawIOBase):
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

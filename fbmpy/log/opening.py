"""Open a log's file, say what it is if it is no log, and follow it if NFS takes it away."""

import errno
import io
import os
import stat
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

import h5py
import numpy as np

from fbmpy.errors import UserError
from fbmpy.log import disk
from fbmpy.log.damage import damaged
from fbmpy.log.format import FORMAT, LINEAGE_BYTES, STAMP, VERSION, size_text

HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"
FBM_SIGNATURE = b"\x1a\xf4"
SHORTEST_LOG = 1024  # bytes; HDF5 cannot tell that a file which ends in its header is truncated
HDF5_ERRORS = (OSError, RuntimeError, KeyError, ValueError, TypeError, OverflowError)
STALE_TRIES = 10

Result = TypeVar("Result")


class Place(NamedTuple):
    """Where a dataset lies. It has an offset if its bytes are in one piece."""

    dtype: np.dtype
    shape: tuple[int, ...]
    offset: int | None
    compressed_bytes: int | None


Places = dict[str, Place]


def despite_staleness(path: str, attempt: Callable[[bool], Result]) -> Result:
    """Repeat an attempt, telling it so, whenever NFS says that its file has been replaced."""
    for tries in range(STALE_TRIES):
        try:
            return attempt(tries > 0)
        except OSError as error:
            if error.errno != errno.ESTALE:
                raise
    raise UserError(f"cannot read {path}: {os.strerror(errno.ESTALE)}")


class OpenFile:
    """A descriptor that stays with its file through renames, and closes when no longer used.

    NFS cannot keep a file that another machine has replaced. Once `lineage` is set, reading then
    goes on in the new file, provided that it holds all that the old one did.
    """

    def __init__(self, path: str, places: Places | None = None) -> None:
        self.path, self._location = path, os.path.abspath(path)
        self.lineage: bytes | None = None
        try:
            self._descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)  # a pipe must not hang
        except BlockingIOError:  # a file server on this machine has lent the file out
            self._descriptor = os.open(path, os.O_RDONLY)
        except FileNotFoundError:
            raise UserError(f"there is no log {path}; net-fit or net-spec creates one") from None
        self._closer = weakref.finalize(self, disk.close_quietly, self._descriptor)
        self.status = os.fstat(self._descriptor)
        if not stat.S_ISREG(self.status.st_mode):
            raise UserError(f"{path} is not an ordinary file, so it cannot be a log")
        self.places = places or self._find_places()

    def close(self) -> None:
        self._closer()

    def fileno(self) -> int:
        if not self._closer.alive:
            raise ValueError(f"{self.path} is closed")
        return self._descriptor

    @contextmanager
    def hdf5(self) -> Iterator[h5py.File]:
        """Through a file object, HDF5 takes no lock and shares no cache with other openings."""
        try:
            with io.FileIO(self.fileno(), closefd=False) as stream, h5py.File(stream, "r") as file:
                yield file
        except HDF5_ERRORS:
            os.pread(self.fileno(), 1, 0)  # HDF5 may have hidden that the file is stale
            raise

    def following(self, read: Callable[[], Result]) -> Result:
        """Do a read that looks up `places` afresh, in a later file if this one has gone stale."""
        if self.lineage is None:
            return read()

        def attempt(is_repeat: bool) -> Result:
            if is_repeat:
                self._reopen()
            return read()

        return despite_staleness(self.path, attempt)

    def changed(self) -> UserError:
        return UserError(f"{self.path} was replaced while this command was reading it; try again")

    def _reopen(self) -> None:
        try:
            later = OpenFile(self._location)
        except UserError:
            raise self.changed() from None
        stamp = later.places.get(STAMP)
        offset = stamp.offset if stamp else None
        if offset is None or os.pread(later.fileno(), LINEAGE_BYTES, offset) != self.lineage:
            raise self.changed()
        later._closer.detach()
        self.close()
        self._descriptor, self.status, self.places = later._descriptor, later.status, later.places
        self._closer = weakref.finalize(self, disk.close_quietly, self._descriptor)

    def _find_places(self) -> Places:
        """Check that this is a log of a version that we know, and find where everything lies."""
        try:
            with self.hdf5() as hdf5:
                _check_version(self.path, hdf5.attrs)
                names: list[bytes] = []
                h5py.h5o.visit(hdf5.id, names.append)
                members = {name.decode(): h5py.h5o.open(hdf5.id, name) for name in names}
                plain = hdf5.userblock_size == 0
                return {
                    name: self._place(name, member, plain)
                    for name, member in members.items()
                    if isinstance(member, h5py.h5d.DatasetID)
                }
        except HDF5_ERRORS as error:
            if getattr(error, "errno", None) == errno.ESTALE:
                raise
            raise _why_unreadable(self, error) from None

    def _place(self, name: str, dataset: h5py.h5d.DatasetID, plain: bool) -> Place:
        dtype, offset, compressed_bytes = dataset.dtype, None, None
        if dtype.kind not in "fiubS":
            raise damaged(self.path, f"{name} holds neither numbers nor text")
        if not plain or (offset := dataset.get_offset()) is None:
            storage = dataset.get_create_plist()
            if storage.get_external_count() or storage.get_layout() == h5py.h5d.VIRTUAL:
                raise damaged(self.path, f"{name} refers to another file")
            compressed_bytes = dataset.get_storage_size() if storage.get_nfilters() else None
        return Place(dtype, dataset.shape, offset, compressed_bytes)


def _check_version(path: str, attributes: h5py.AttributeManager) -> None:
    name = attributes.get("format")
    if not isinstance(name, str | bytes) or os.fsdecode(name) != FORMAT:
        raise UserError(f"{path} is not an fbmpy log, but an HDF5 file of another kind")
    version = int(attributes["version"])
    if version > VERSION:
        raise UserError(
            f"{path} has the newer log format {version}, and this fbmpy reads up to {VERSION}; "
            "upgrade fbmpy"
        )


def _why_unreadable(file: OpenFile, error: Exception) -> UserError:
    path, size = file.path, file.status.st_size
    start = os.pread(file.fileno(), len(HDF5_SIGNATURE), 0)
    if not start:
        return UserError(f"{path} is an empty file, not a log; net-fit or net-spec creates one")
    if start.startswith(FBM_SIGNATURE):
        return UserError(
            f"{path} is one of FBM's own binary logs, which only log-import and log-records read"
        )
    if not HDF5_SIGNATURE.startswith(start):
        return UserError(
            f"{path} is not an fbmpy log, nor any HDF5 file; give one that net-fit or net-spec made"
        )
    if size < SHORTEST_LOG or "truncated" in str(error):
        return UserError(f"{path} is truncated at {size_text(size)}, as by an unfinished copy")
    return damaged(path, "HDF5 cannot read its structure")

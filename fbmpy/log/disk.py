"""Every system call that changes a log, and the checks that come before them.

Network and container file systems lack many calls. Work goes on without any that is not essential.
"""

import errno
import fcntl
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np

from fbmpy.errors import UserError, note
from fbmpy.log.format import MAX_LOG_BYTES, size_text

KERNELS_OWN_ENOTSUPP = 524  # has no name outside Linux's kernel, from which it leaks
UNSUPPORTED = frozenset(
    {errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP, KERNELS_OWN_ENOTSUPP}
    | {errno.ENOTTY, errno.ENODEV, errno.EBADF, errno.EPERM, errno.EACCES}
)
MOST_BYTES_A_CALL = 2**30  # macOS refuses 2 GB or more

_noted: set[tuple[int, str]] = set()


@contextmanager
def if_supported() -> Iterator[None]:
    """Leave the block quietly if a call is not on offer. A real failure still raises."""
    try:
        yield
    except OSError as error:
        if error.errno not in UNSUPPORTED:
            raise


def note_once(descriptor: int, lack: str, message: str) -> None:
    """Tell of what this file's file system lacks, the first time that it is found wanting."""
    if (key := (os.fstat(descriptor).st_dev, lack)) not in _noted:
        _noted.add(key)
        note(message)


def read_at(descriptor: int, offset: int, room: np.ndarray) -> int:
    """Read into the start of an array of bytes, and return how many came."""
    if hasattr(os, "preadv"):
        return os.preadv(descriptor, [room[:MOST_BYTES_A_CALL].data], offset)
    data = os.pread(descriptor, min(len(room), MOST_BYTES_A_CALL), offset)  # some builds for macOS
    room[: len(data)] = np.frombuffer(data, np.uint8)
    return len(data)


def write_at(descriptor: int, offset: int, values: np.ndarray | bytearray) -> None:
    if isinstance(values, np.ndarray):
        values = np.ascontiguousarray(values).reshape(-1).view(np.uint8)
    unwritten = np.frombuffer(values, np.uint8).data
    while unwritten:
        done = os.pwrite(descriptor, unwritten[:MOST_BYTES_A_CALL], offset)
        unwritten, offset = unwritten[done:], offset + done


def close_quietly(descriptor: int) -> None:
    """For a file with nothing to flush, which NFS may yet report as stale."""
    with suppress(OSError):
        os.close(descriptor)


def sync(descriptor: int) -> None:
    if not _try_to_sync(descriptor):
        message = "This file system cannot sync files, so a power cut could damage what is written."
        note_once(descriptor, "sync", message)


def _try_to_sync(descriptor: int) -> bool:
    if hasattr(fcntl, "F_FULLFSYNC"):  # macOS, whose fsync stops at the drive's cache
        with if_supported():
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return True
    with if_supported():
        os.fsync(descriptor)
        return True
    return False


def allocate(descriptor: int, size: int) -> None:
    """Claim the disk now if that can be done, so that no later write finds it full."""
    if hasattr(os, "posix_fallocate"):  # macOS lacks it
        with if_supported():
            os.posix_fallocate(descriptor, 0, size)
            return
    os.ftruncate(descriptor, size)


def inherit_access(descriptor: int, path: str) -> None:
    """Give a new file the permissions, group and owner of an old one, as far as is allowed."""
    try:
        old = os.stat(path)
    except FileNotFoundError:
        return
    with suppress(OSError):
        os.fchmod(descriptor, old.st_mode & 0o777)
    with suppress(OSError):  # a rootless container has no number for most groups and owners
        os.fchown(descriptor, -1, old.st_gid)
    if os.geteuid() == 0:
        with suppress(OSError):
            os.fchown(descriptor, old.st_uid, -1)


def keep_as_private(descriptor: int, source: str | None) -> None:
    """Let nobody use a new file who may not use the one that it was made from."""
    if source is None or not os.path.isfile(source):
        return
    old, new = os.stat(source), os.fstat(descriptor)
    allowed = old.st_mode | 0o700
    if new.st_gid != old.st_gid and allowed & 0o070 != allowed << 3 & 0o070:
        allowed &= 0o707  # unless the file can have the source's group
        with suppress(OSError):
            os.fchown(descriptor, -1, old.st_gid)
            allowed |= old.st_mode
    with if_supported():
        os.fchmod(descriptor, new.st_mode & allowed & 0o777)


def rename(source: str, target: str) -> None:
    """Rename, and sync the folder so that the new name survives a crash."""
    os.replace(source, target)
    with if_supported():
        folder = os.open(os.path.dirname(target), os.O_RDONLY)
        try:
            _try_to_sync(folder)
        finally:
            os.close(folder)


def beside(path: str, ending: str) -> str:
    """The name of a hidden companion of the log."""
    folder, name = os.path.split(os.path.realpath(path))
    return os.path.join(folder, f".{name}.{ending}")


def space_for(path: str) -> int:
    """The size of the largest log that can be built beside this one."""
    with if_supported():
        usage = shutil.disk_usage(os.path.dirname(os.path.realpath(path)))
        if usage.free or usage.total:  # many FUSE mounts answer with zeros
            return min(MAX_LOG_BYTES, usage.free)
    return MAX_LOG_BYTES


def check_space(path: str, size: int) -> None:
    if size > MAX_LOG_BYTES:
        limit = f"the limit for a log is {size_text(MAX_LOG_BYTES)}"
    elif size > (free := space_for(path)):
        limit = f"its disk has only {size_text(free)} free"
    else:
        return
    raise UserError(f"{path} would need {size_text(size)}, and {limit}")


def check_writable(path: str) -> None:
    """A rename would get round a file's protection, so look at that first."""
    if not os.path.exists(path):
        return
    mode = os.stat(path).st_mode
    if not stat.S_ISREG(mode):
        raise UserError(f"{path} is not an ordinary file, so it cannot be a log")
    if not mode & 0o222 or not os.access(path, os.W_OK):
        raise UserError(f"{path} is read-only")


def is_at(path: str, descriptor: int) -> bool:
    """Whether the path still leads to this open file. A rename may change a file's number."""
    try:
        return os.path.samestat(os.stat(path), os.fstat(descriptor))
    except OSError as error:
        if error.errno not in (errno.ENOENT, errno.ESTALE):
            raise
        return False


@contextmanager
def naming_failures(path: str) -> Iterator[None]:
    """Report a failed system call as one line about the log."""
    try:
        yield
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror or error}") from None

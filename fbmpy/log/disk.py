"""Every system call that changes a log, and the checks that come before them."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from fbmpy.errors import UserError
from fbmpy.log.format import MAX_LOG_BYTES, size_text


def write_at(descriptor: int, offset: int, values: np.ndarray | bytearray) -> None:
    if isinstance(values, np.ndarray):
        values = np.ascontiguousarray(values).reshape(-1).view(np.uint8)
    unwritten = np.frombuffer(values, np.uint8).data
    while unwritten:
        done = os.pwrite(descriptor, unwritten, offset)
        unwritten, offset = unwritten[done:], offset + done


def sync(descriptor: int) -> None:
    os.fsync(descriptor)


def allocate(descriptor: int, size: int) -> None:
    """Claim the disk now, so that no later write finds it full."""
    if hasattr(os, "posix_fallocate"):
        os.posix_fallocate(descriptor, 0, size)
    else:  # macOS
        os.ftruncate(descriptor, size)


def rename(source: str, target: str) -> None:
    """Rename, and sync the folder so that the new name survives a crash."""
    os.replace(source, target)
    folder = os.open(os.path.dirname(target), os.O_RDONLY)
    try:
        sync(folder)
    finally:
        os.close(folder)


def beside(path: str, ending: str) -> str:
    """The name of a hidden companion of the log."""
    folder, name = os.path.split(os.path.realpath(path))
    return os.path.join(folder, f".{name}.{ending}")


def space_for(path: str) -> int:
    """The size of the largest log that can be built beside this one."""
    return min(MAX_LOG_BYTES, shutil.disk_usage(os.path.dirname(os.path.realpath(path))).free)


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


def is_at(path: str, status: os.stat_result) -> bool:
    """Whether the path still leads to the file that had this status."""
    try:
        return os.path.samestat(os.stat(path), status)
    except FileNotFoundError:
        return False


@contextmanager
def naming_failures(path: str) -> Iterator[None]:
    """Report a failed system call as one line about the log."""
    try:
        yield
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror or error}") from None

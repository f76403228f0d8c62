"""One writer at a time, by a lock that dies with its process.

The lock is on a companion file: the log itself is replaced as it grows, and HDF5's readers lock it.
Some file systems have no locks, and some keep them to one machine. So the holder also signs the
file and touches it as it works, and stops if it finds that another has signed.
"""

import errno
import fcntl
import os
import time
from contextlib import suppress
from typing import NamedTuple

from fbmpy.errors import UserError
from fbmpy.log import disk

# A run touches the file about once a second, and some file systems keep times to the second.
WATCH_SECONDS, GLANCE_SECONDS = 4.0, 0.2
LONGEST_SIGNATURE, MOST_TRIES = 512, 100

_held: set["WriterLock"] = set()


class Busy(UserError):
    """Another writer has the log."""


class Holder(NamedTuple):
    host: str
    process: int
    has_lock: bool

    def signature(self) -> bytes:
        """Random bytes tell it from an earlier process of the same number."""
        words = f"{self.process} {self.has_lock:d} {os.urandom(8).hex()} {self.host}"
        return os.fsencode(words)

    @classmethod
    def from_signature(cls, signature: bytes) -> "Holder | None":
        with suppress(ValueError):
            process, has_lock, _, host = os.fsdecode(signature).split(" ", 3)
            if 0 < int(process) < 2**31:
                return cls(host, int(process), has_lock == "1")
        return None


class WriterLock:
    def __init__(self, path: str) -> None:
        disk.check_writable(path)
        self._path = disk.beside(path, "lock")
        self.scratch = disk.beside(path, "new")  # where the holder builds the next file
        self.draft = disk.beside(path, "draft")  # where it gathers changes that go in together
        if not any(self._take(path) for _ in range(MOST_TRIES)):
            raise _busy(path)
        _held.add(self)
        for leftover in (self.scratch, self.draft):  # of a writer that was killed
            with suppress(OSError):
                os.unlink(leftover)

    def __enter__(self) -> "WriterLock":
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def is_held(self) -> bool:
        """Asking also shows other machines that the holder is alive."""
        if self not in _held or not disk.is_at(self._path, self._descriptor):
            return False
        with suppress(OSError):
            os.utime(self._descriptor)  # NFS then also drops what it has cached of the file
        return self._read_signature() == self._signature

    def release(self) -> None:
        if self.is_held():
            os.unlink(self._path)
        if self in _held:
            _held.remove(self)
            disk.close_quietly(self._descriptor)

    def _take(self, path: str) -> bool:
        """Lock and sign the lock file. False if its last holder removed it meanwhile."""
        try:
            self._descriptor = os.open(self._path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
        except OSError as error:
            raise UserError(f"cannot write in the folder of {path}: {error.strerror}") from None
        taken = False
        try:
            ours = Holder(os.uname().nodename, os.getpid(), self._flock(path))
            self._refuse_if_signed(path, ours)
            if disk.is_at(self._path, self._descriptor):
                self._sign(ours)
                taken = True
                if not ours.has_lock:
                    disk.note_once(self._descriptor, "locks", _unguarded(path))
        finally:
            if not taken:
                disk.close_quietly(self._descriptor)
        return taken

    def _flock(self, path: str) -> bool:
        """False if the file system has no locks, whichever error it says that with."""
        try:
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            if error.errno in (errno.EWOULDBLOCK, errno.EACCES):  # the second is SMB's answer
                raise _busy(path) from None
            return False
        return True

    def _refuse_if_signed(self, path: str, ours: Holder) -> None:
        """A signature counts only where a lock might not have kept us out."""
        other = Holder.from_signature(self._read_signature())
        if other is None:
            return
        if other.host != ours.host:
            if self._is_being_touched():
                raise _busy(path, f" on {other.host}")
        elif other.process == ours.process:
            if any(lock._path == self._path and lock.is_held() for lock in list(_held)):
                raise _busy(path)
        elif not (other.has_lock and ours.has_lock) and _is_running(other.process):
            advice = f"if process {other.process} is no such command, delete {self._path}"
            raise Busy(f"{_busy(path)}; {advice}")

    def _is_being_touched(self) -> bool:
        end = time.monotonic() + WATCH_SECONDS
        times: set[int] = set()
        with suppress(FileNotFoundError):  # the holder has finished
            while len(times) < 2 and time.monotonic() < end:
                with open(self._path, "rb") as file:  # NFS asks its server only on opening
                    times.add(os.fstat(file.fileno()).st_mtime_ns)
                time.sleep(GLANCE_SECONDS)
        return len(times) > 1

    def _sign(self, holder: Holder) -> None:
        signature, self._signature = holder.signature(), b""
        with suppress(OSError):  # a full disk is better reported of the log itself
            os.ftruncate(self._descriptor, 0)
            self._signature = signature[: os.write(self._descriptor, signature)]
            os.utime(self._descriptor)  # which makes NFS send the signature

    def _read_signature(self) -> bytes:
        with suppress(OSError):
            return os.pread(self._descriptor, LONGEST_SIGNATURE, 0)
        return b""


def _busy(path: str, where: str = "") -> Busy:
    return Busy(f"another command is writing {path}{where}; wait for it to finish, or stop it")


def _unguarded(path: str) -> str:
    return (
        f"The file system of {path} has no locks, so a second writer on another machine, "
        "or one that starts at the same moment, may not be kept out."
    )


def _is_running(process: int) -> bool:
    try:
        os.kill(process, 0)
    except ProcessLookupError:
        return False
    except PermissionError:  # it is another user's
        pass
    return True


def _leave_locks_to_parent() -> None:
    while _held:
        os.close(_held.pop()._descriptor)


os.register_at_fork(after_in_child=_leave_locks_to_parent)

"""Temporary folders that do not outlast even a kill by long, as they may hold users' rows.

Each has a claim among the temporary files: its path, in a file that is locked while its process
lives. Every command begins by clearing away the folders whose claims have lapsed. Some file systems
grant every lock, so a claim names its host and process too.
"""

import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

FOLDER, CLAIM = ".fbmpy-", ".fbmpy-claim-"  # how their names begin


@contextmanager
def scratch_folder(within: str | None = None) -> Iterator[str]:
    import shutil
    import tempfile

    clear_abandoned()
    name = os.urandom(8).hex()
    folder = os.path.join(os.path.abspath(within or tempfile.gettempdir()), FOLDER + name)
    with ExitStack() as stack:
        with suppress(OSError):  # a read-only or lockless place for claims stops no work
            path = os.path.join(_claims_folder(), CLAIM + name)
            claim = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
            stack.callback(os.close, claim)
            stack.callback(_unlink, path)
            fcntl.flock(claim, fcntl.LOCK_EX)
            os.write(claim, os.fsencode(f"{os.uname().nodename}\0{os.getpid()}\0{folder}"))
        os.mkdir(folder, 0o700)
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        yield folder


def clear_abandoned() -> None:
    with suppress(OSError):
        for name in os.listdir(place := _claims_folder()):
            if name.startswith(CLAIM):
                with suppress(OSError):  # it is held, or another user's
                    _clear(os.path.join(place, name))


def _clear(path: str) -> None:
    import shutil

    with open(os.open(path, os.O_RDWR | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as claim:
        if os.fstat(claim.fileno()).st_uid != os.getuid():
            return
        fcntl.flock(claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if len(words := os.fsdecode(claim.read()).split("\0")) != 3:
            return  # it is only now being made
        host, process, folder = words
        is_own = os.path.basename(folder) == FOLDER + os.path.basename(path).removeprefix(CLAIM)
        if is_own and host == os.uname().nodename and process.isdecimal() and _has_ended(process):
            shutil.rmtree(folder, ignore_errors=True)
            os.unlink(path)


def _has_ended(process: str) -> bool:
    try:
        os.kill(int(process), 0)
    except ProcessLookupError:
        return True
    return False


def _claims_folder() -> str:
    return os.environ.get("TMPDIR") or "/tmp"  # importing tempfile would slow every command


def _unlink(path: str) -> None:
    with suppress(OSError):
        os.unlink(path)

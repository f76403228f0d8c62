"""Make a new log, first moving aside anything of value that has its name."""

import itertools
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

import numpy as np

from fbmpy.errors import UserError, note
from fbmpy.interrupts import postponed_interrupts
from fbmpy.log import disk
from fbmpy.log.build import Contents, built_file, encode_history
from fbmpy.log.damage import damaged_dataset
from fbmpy.log.format import CASE_GROUPS
from fbmpy.log.lock import WriterLock
from fbmpy.log.reader import History, Log, Spec
from fbmpy.log.rows import Block, Column, Columns
from fbmpy.log.skeleton import is_worth_compressing


def create_log(
    path: str | os.PathLike[str],
    specs: Mapping[str, Spec],
    arrays: Mapping[str, np.ndarray] | None = None,
    compress: bool = False,
    source: str | None = None,
) -> None:
    """Create a log with these specifications and stored arrays, and no iterations.

    Compressing an array takes longer than reading it from text did, so it must be asked for.
    """
    encoded = {name: encode_history([(-1, value)]) for name, value in specs.items()}
    arrays = arrays or {}
    shrinking = [name for name, it in arrays.items() if compress and is_worth_compressing(it)]
    _install(os.fspath(path), Contents(encoded, arrays, to_compress=shrinking, source=source))


@contextmanager
def refitting(path: str) -> Iterator[str]:
    """Give the name under which to make a log, which is at `path` once the block has ended well.

    Until then, anything of value at `path` stays as it is. It then becomes the first backup.
    """
    if not (reason := _reason_to_keep(path)):
        yield path
        return
    target = os.path.realpath(path) if os.path.islink(path) else path
    unfinished, kept = f"{target}.unfinished", f"{target}.bak"
    with WriterLock(path):
        with disk.naming_failures(unfinished), open(unfinished, "ab") as file:
            disk.inherit_access(file.fileno(), path)
        try:
            yield unfinished
        except BaseException:
            with suppress(OSError):
                if not os.path.getsize(unfinished):
                    os.unlink(unfinished)
            raise
        with disk.naming_failures(path), postponed_interrupts():
            if os.path.lexists(kept):
                os.replace(kept, _backup_name(target))
            try:
                os.link(target, kept)  # so that `path` is never without a model
            except OSError:
                os.replace(target, kept)
            disk.rename(unfinished, os.path.abspath(target))
    note(f"{path} {reason}, so it was moved to {kept}")


def copy_log(
    source: Log,
    path: str | os.PathLike[str],
    specs: Mapping[str, History],
    columns: Columns,
    room: int,
    chains: Sequence[Iterable[Block]],
    without: tuple[str, ...] = (),
) -> None:
    """Create a log with these histories and rows, and the source's stored arrays.

    `without` gives the starts of the names of arrays to leave out.
    """
    encoded = {name: encode_history(history) for name, history in specs.items()}
    without += CASE_GROUPS * ("data" not in specs)
    arrays = {name: it for name, it in source.stored_arrays.items() if not name.startswith(without)}
    for array in arrays.values():
        if not array.is_sound():
            raise damaged_dataset(source.path, array.name)
    contents = Contents(encoded, arrays, columns, room, list(chains), source=source.path)
    _install(os.fspath(path), contents)


def export_model(
    path: str, specs: Mapping[str, Spec], arrays: Mapping[str, np.ndarray], rows: Block, source: str
) -> None:
    """Create a log of one chain, whose rows keep their types. It replaces only its own kind."""
    if os.path.exists(path) and os.path.getsize(path) and not _is_exported(path):
        raise UserError(f"{path} exists and is no exported model, so it is not overwritten")
    encoded = {name: encode_history([(-1, value)]) for name, value in specs.items()}
    columns = {name: Column(values.dtype, values.shape[1:]) for name, values in rows.items()}
    contents = Contents(encoded, arrays, columns, len(rows["iteration"]), [[rows]], source=source)
    _install(path, contents, backup=False)


def _is_exported(path: str) -> bool:
    with suppress(UserError), Log(path) as log:
        return log.is_exported
    return False


def _install(path: str, contents: Contents, backup: bool = True) -> None:
    """Build the log under a scratch name and rename it, after any backup."""
    target = os.path.realpath(path)
    with (
        disk.naming_failures(path),
        WriterLock(path) as lock,
        built_file(path, lock.scratch, contents),
        postponed_interrupts(),
    ):
        if not lock.is_held():
            raise UserError(f"{path} was unlocked while this command was writing it")
        if backup and (reason := _reason_to_keep(path)):
            kept = _backup_name(target if os.path.islink(path) else path)
            disk.rename(target, os.path.abspath(kept))
            note(f"{path} {reason}, so it was moved to {kept}")
        disk.rename(lock.scratch, target)


def _reason_to_keep(path: str) -> str | None:
    """Why the file at `path` must be backed up; None if it may be replaced."""
    if not os.path.exists(path) or os.path.getsize(path) == 0:
        return None
    try:
        with Log(path) as log:
            return "held an earlier run" if any(log.counts) else None
    except UserError:
        return "was not a log that this fbmpy reads"


def _backup_name(path: str) -> str:
    names = (f"{path}.bak{number if number > 1 else ''}" for number in itertools.count(1))
    return next(name for name in names if not os.path.lexists(name))

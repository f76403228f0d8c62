"""Write a log: rows go in place and are then counted; anything else builds a new file."""

import copy
import itertools
import os
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace

import numpy as np

from fbmpy.errors import UserError
from fbmpy.interrupts import postponed_interrupts
from fbmpy.log import disk
from fbmpy.log.build import Contents, built_file, encode_history
from fbmpy.log.format import BLOCK_BYTES, COUNTS, LINEAGE_BYTES, STAMP
from fbmpy.log.lock import WriterLock
from fbmpy.log.pending import Pending
from fbmpy.log.reader import Log, Spec
from fbmpy.log.row_places import RowPlaces
from fbmpy.log.rows import Block, row_bytes
from fbmpy.rows import Row

COMMIT_SECONDS = 1.0
LEAST_ROOM_BYTES = 2**16

# A run that stopped early gives back this much unused room, if its rows are quick to copy.
SPARE_BYTES = 64 * 2**20
QUICK_COPY_BYTES = 64 * 2**20


class LogWriter:
    """The one writer of a log. `log` shows what has been committed."""

    log: Log
    _places: RowPlaces | None

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = os.fspath(path)
        self._target = os.path.realpath(path)
        if not os.path.exists(path):
            Log(path)  # says what is missing
        self._lock = WriterLock(self.path)
        self._drafting = False  # within `all_or_nothing`
        try:
            self._adopt(Log(path))
            self.log.refuse_if_exported()
            self._pending = Pending(self.log)
        except BaseException:
            self._lock.release()
            raise
        self._reserved_room = self._reserved_chains = 0
        self._committed_at = time.monotonic()
        self._writing, self._unsynced = True, False

    def __enter__(self) -> "LogWriter":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Commit, and let the next writer in. `log` stays readable."""
        try:
            if self._writing:
                self._finish()
        finally:
            self._writing = False
            self._lock.release()

    @contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """Let readers, and the disk after a crash, have all of the block's changes or none.

        Commits within the block go to a copy of the log, which takes its place at the end.
        After an exception the log is as it was, and this writer can only be closed.
        """
        self.commit()
        self._drafting = True
        try:
            yield
            chains = range(len(self._pending.counts))
            if sum(self._pending.has_rows(chain) for chain in chains) > 1:
                self.commit()  # in place, one chain's count could reach the disk without another's
            if self.log is not self._public:
                self.commit()
                self._publish_draft()
        except BaseException:
            self._writing, self.log = False, self._public
            with suppress(OSError):
                os.unlink(self._lock.draft)
            raise
        finally:
            self._drafting = False
        self.commit()

    def set_spec(
        self, name: str, value: Spec, arrays: Mapping[str, np.ndarray | None] | None = None
    ) -> None:
        """Add a specification, and store arrays (None removes one): all of it or nothing."""
        history = [*self.log.spec_history(name), (self._pending.last_iteration, value)]
        contents = self._contents(min(self.log.room, 2 * max(self._pending.counts)))
        contents.specs = {**contents.specs, name: encode_history(history)}
        merged = {**contents.arrays, **(arrays or {})}
        contents.arrays = {key: array for key, array in merged.items() if array is not None}
        if self.log.stored_arrays.keys() & (arrays or {}):
            contents.lineage = None
        self._save(contents)

    def reserve(self, chain: int, rows: int, like: Row) -> None:
        """Plan for this many more rows, refusing now if they cannot fit.

        The room is made at the next commit, for all chains at once.
        """
        if rows <= 0:
            return
        room = max(self._reserved_room, self._pending.expect(chain, like) + rows)
        chains = max(self._reserved_chains, chain + 1)
        contents = self._contents(room)
        contents.chains += [[]] * (chains - len(contents.chains))
        if not self._fits(contents):
            disk.check_space(self.path, contents.nbytes)
        self._reserved_room, self._reserved_chains = room, chains

    def append(self, chain: int, row: Row) -> None:
        """Add a copy of the row, which is safe from the next commit on."""
        self._pending.append(chain, row)
        if self._pending.nbytes > 4 * BLOCK_BYTES:
            self.commit()

    def extend(self, chain: int, block: Block) -> None:
        """Add many rows at once."""
        self._pending.extend(chain, block)
        if self._pending.nbytes > 4 * BLOCK_BYTES:
            self.commit()

    def replace_last(self, chain: int, row: Row) -> None:
        """Put a row in place of the chain's last. Readers may have seen that, so this is a copy."""
        if self._pending.has_rows(chain):
            self.commit()
        with postponed_interrupts():
            self._pending.replace_last(chain, row)
        if not self._drafting:
            self.commit()

    def commit_if_due(self) -> None:
        """Commit if a second has passed or many rows wait. It is cheap to call often."""
        late = time.monotonic() - self._committed_at > COMMIT_SECONDS
        if late or self._pending.nbytes > 2 * BLOCK_BYTES:
            self.commit()

    def commit(self) -> None:
        """Make the rows appended so far safe, and visible to readers."""
        self._committed_at = time.monotonic()
        if not self._pending.nbytes:
            self._check_unchanged()
            return
        contents = self._contents(0)
        needs_draft = self._drafting and self.log is self._public
        if self._fits(contents) and not needs_draft:
            self._save(None)
        else:
            self._save(self._with_spare_room(contents))

    def _with_spare_room(self, contents: Contents) -> Contents:
        """Room doubles where the disk allows, so that a growing log is seldom copied."""
        if contents.room <= self.log.room:
            return replace(contents, room=self.log.room)
        least = LEAST_ROOM_BYTES // row_bytes(contents.columns)
        doubled = replace(contents, room=max(contents.room, 2 * self.log.room, least))
        return doubled if doubled.nbytes <= disk.space_for(self.path) else contents

    def _contents(self, least_room: int) -> Contents:
        """The log with its pending rows, and with room for those reserved."""
        log, pending = self.log, self._pending
        new = pending.blocks()
        chains: list[Iterable[Block]] = []
        for chain in range(max(len(pending.counts), self._reserved_chains)):
            kept = pending.kept[chain]
            old = log.chains[chain].blocks_to_move(kept, pending.columns) if kept else []
            chains.append(itertools.chain(old, new.get(chain, [])))
        return Contents(
            log.stored_specs,
            log.stored_arrays,
            pending.columns,
            room=max(least_room, self._reserved_room, *pending.counts),
            chains=chains,
            lineage=None if pending.replaces_rows else log.stamp[:LINEAGE_BYTES],
        )

    def _fits(self, contents: Contents) -> bool:
        """Whether rows can be written in place. With a hard link, that would change two logs."""
        return (
            self._places is not None
            # A log without checksums gains them by a copy, if there is space for one.
            and (self._places.has_checksums or self._is_too_large_to_copy())
            and not self._pending.replaces_rows
            and contents.columns == self.log.columns
            and contents.room <= self.log.room
            and len(contents.chains) == len(self.log.chains)
            and os.fstat(self.log.file.fileno()).st_nlink <= 1
        )

    def _is_too_large_to_copy(self) -> bool:
        """Checksums take at most half as much again as what they guard."""
        return 1.5 * self.log.file.status.st_size > disk.space_for(self.path)

    def _save(self, contents: Contents | None) -> None:
        """Write the pending rows: in a new file with these contents, or else in place."""
        try:
            with disk.naming_failures(self.path):
                self._check_unchanged()
                if contents is None:
                    self._write_in_place()
                else:
                    self._rebuild(contents)
        except UserError:
            self._writing = False
            raise

    def _write_in_place(self) -> None:
        """Commit: write the rows, sync them, and only then count them."""
        assert self._places is not None
        with self._opened() as descriptor, postponed_interrupts():
            for chain, blocks in self._pending.blocks().items():
                self._places.write(descriptor, chain, self._pending.kept[chain], blocks)
            disk.sync(descriptor)
            self._places.write_least_counts(descriptor, self.log.counts)
            self._places.write_counts(descriptor, self._pending.counts)
            self._unsynced = True  # the next commit's sync serves these counts too
            self.log = copy.copy(self.log)
            self.log.chains = self.log.read_chains()
            if not self._drafting:
                self._public = self.log
            self._pending = Pending(self.log)

    def _rebuild(self, contents: Contents) -> None:
        with built_file(self.path, self._lock.scratch, contents) as places, postponed_interrupts():
            # After the rename, the name might be another file's.
            built = Log(self._lock.scratch, places=places)
            built.path = built.file.path = self.path
            self._check_unchanged()
            disk.rename(self._lock.scratch, self._written_path)
            self._adopt(built)
            self._pending, self._unsynced = Pending(self.log), False

    def _publish_draft(self) -> None:
        with disk.naming_failures(self.path), postponed_interrupts():
            self._sync_counts()
            self._check_unchanged()
            disk.rename(self._lock.draft, self._target)
            self._drafting = False
            self._adopt(self.log)

    def _adopt(self, log: Log) -> None:
        self.log, self._places = log, RowPlaces.of(log)
        log.file.lineage = None  # another machine's file is not ours to follow
        if not self._drafting:
            self._public = log  # what readers find at the path

    @property
    def _written_path(self) -> str:
        return self._lock.draft if self._drafting else self._target

    @contextmanager
    def _opened(self) -> Iterator[int]:
        try:
            descriptor = os.open(self._written_path, os.O_WRONLY)
        except FileNotFoundError:
            raise self._lost("deleted or moved") from None
        try:
            if not os.path.samestat(os.fstat(descriptor), os.fstat(self.log.file.fileno())):
                raise self._lost("replaced")
            yield descriptor
        finally:
            os.close(descriptor)

    def _check_unchanged(self) -> None:
        """Refuse to write if anything else has moved, replaced or unlocked the log."""
        log = self._public
        if not disk.is_at(self.path, log.file.fileno()):
            raise self._lost("replaced" if os.path.exists(self.path) else "deleted or moved")
        if not self._lock.is_held():
            raise self._lost("unlocked")
        if (  # cp overwrites the very file that we have open
            os.fstat(log.file.fileno()).st_size != log.file.status.st_size
            or log.datasets[STAMP].whole().tobytes() != log.stamp
            or log.datasets[COUNTS].whole().tolist() != log.counts
        ):
            raise self._lost("replaced")

    def _lost(self, fate: str) -> UserError:
        self._writing = False
        return UserError(f"{self.path} was {fate} while this command was writing it")

    def _finish(self) -> None:
        """Commit, give back reserved room if much is unused, and sync."""
        planned, self._reserved_room, self._reserved_chains = self._reserved_room, 0, 0
        if self._pending.nbytes:
            self.commit()
        if planned:
            contents = self._contents(0)
            spare = self.log.file.status.st_size - 2 * contents.nbytes
            if spare > SPARE_BYTES and contents.nbytes < QUICK_COPY_BYTES:
                with suppress(UserError):  # the rows are safe either way
                    self._save(contents)
        if self._unsynced:
            with disk.naming_failures(self.path), suppress(UserError):  # if moved, it has its rows
                self._check_unchanged()
                self._sync_counts()

    def _sync_counts(self) -> None:
        assert self._places is not None
        with self._opened() as descriptor:
            disk.sync(descriptor)
            self._places.write_least_counts(descriptor, self.log.counts)
        self._unsynced = False

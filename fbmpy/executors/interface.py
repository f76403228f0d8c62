"""What jobs and executors agree on, and the one loop that every executor runs."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum
from itertools import groupby
from typing import Any, NamedTuple, Protocol

import numpy as np

from fbmpy.errors import UserError
from fbmpy.rows import Row, copy_row

# No worker gathers more rows than this before handing them over.
SEGMENT_BYTES = 32 * 2**20

Packed = list[tuple[tuple[str, ...], list[Sequence[Any] | np.ndarray]]]


class Work(Protocol):
    """Picklable; it builds its engines lazily, once in each worker. No two threads share it."""

    def rows(self, task: int, last: Row | None, threads: int) -> Iterator[Row]:
        """Yield the rows of a chain, member or restart that follow `last`, if any do.

        They depend on (task, last) alone, so the task can be cut after any row and resumed
        anywhere.
        """


class Assignment(NamedTuple):
    """Tasks for one worker, with their last rows. It pauses them when the time is up."""

    starts: dict[int, Row | None]
    seconds: float


class TaskStatus(Enum):
    RUNNING = "running"
    PAUSED = "paused"
    FINISHED = "finished"


@dataclass
class Segment:
    """Consecutive rows of one task."""

    task: int
    rows: list[Row] = field(default_factory=list)
    status: TaskStatus = TaskStatus.RUNNING
    seconds: float = 0.0  # spent on the task in this assignment, once it is no longer running

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "rows": pack_rows(self.rows)}

    def __setstate__(self, state: dict) -> None:
        vars(self).update(state, rows=unpack_rows(state["rows"]))


class Executor(Protocol):
    streams: bool  # whether rows arrive while their assignment is still running
    failure: BaseException | None  # set when no more should be expected

    @property
    def slots(self) -> int:
        """How many assignments run at once."""

    def has_room(self) -> bool:
        """Whether an assignment submitted now would start now."""

    def submit(self, assignment: Assignment) -> None: ...

    def collect(self, timeout: float) -> list[Segment]:
        """Wait until an assignment ends or the time passes, and return what has arrived."""

    def halt(self) -> list[Segment]:
        """Return at once what is finished but not collected."""

    def close(self, patient: bool) -> None:
        """Stop the workers. If patient, wait for any that shares this process."""


def advance(work: Work, assignment: Assignment, threads: int) -> Iterator[Row | Segment]:
    """Yield each task's rows, and after them an empty segment that says how the task ended."""
    end = time.monotonic() + assignment.seconds
    for number, (task, last) in enumerate(assignment.starts.items()):
        began, status = time.monotonic(), TaskStatus.PAUSED
        if number == 0 or began < end:
            for row in work.rows(task, last, threads):
                yield copy_row(row)
                if time.monotonic() >= end:
                    break
            else:
                status = TaskStatus.FINISHED
        yield Segment(task, [], status, time.monotonic() - began)


def portable(error: BaseException) -> BaseException:
    """A worker's failure in a form that survives pickling and is shown as one line."""
    if isinstance(error, UserError):
        return UserError(str(error))
    if isinstance(error, MemoryError):
        return UserError("a worker ran out of memory")
    return UserError(f"a worker failed with {type(error).__name__}: {error}")


def pack_rows(rows: list[Row]) -> Packed:
    """By column, since pickling a small array costs microseconds."""
    return [
        (names, [_packed(values) for values in zip(*map(dict.values, alike), strict=True)])
        for names, alike in groupby(rows, key=tuple)
    ]


def unpack_rows(packed: Packed) -> list[Row]:
    """The same rows, with the same types and shapes."""
    return [
        dict(zip(names, values, strict=True))
        for names, columns in packed
        for values in zip(*columns, strict=True)
    ]


def _packed(values: Sequence[Any]) -> Sequence[Any] | np.ndarray:
    """One array if the values are NumPy's and alike, and otherwise the values themselves."""
    first = values[0]
    if isinstance(first, np.ndarray | np.number) and len(set(map(type, values))) == 1:
        if isinstance(first, np.number):
            return np.array(values)
        if first.ndim and len({(value.dtype, value.shape) for value in values}) == 1:
            return np.array(values)
    return values

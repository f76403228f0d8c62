"""Run long work: share out its tasks, deliver their rows, commit, and stop when told to."""

import math
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from fbmpy.executors.cores import share_cores, usable_cores
from fbmpy.executors.interface import Assignment, Executor, Segment, TaskStatus, Work
from fbmpy.executors.thread import ThreadExecutor
from fbmpy.interrupts import postponed_interrupts
from fbmpy.log import LogWriter, Row
from fbmpy.rows import copy_row, memory_of

__all__ = ["Work", "run_tasks"]

POLL_SECONDS = 0.1
TURN_SECONDS = 0.5  # of a task, while others wait for its core
SEGMENT_SECONDS = 1.0  # of a task whose rows come back only when it pauses
BATCH_SECONDS = 0.25  # tasks much shorter than this are handed out several at a time
HELD_BYTES = 256 * 2**20  # of rows that wait for their turn; beyond it, no later task starts


def run_tasks(
    work: Work,
    starts: Mapping[int, Row | None],
    on_row: Callable[[int, Row], None],
    writer: LogWriter,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    ordered: bool = False,
    progress: tuple[str, int | None] | None = None,
    deadline: float | None = None,
) -> bool:
    """Continue each task from its row in `starts`, calling `on_row(task, row)` in this thread.

    `ordered` delivers the tasks one after another, in the order of `starts`. `progress` is a label
    and the rows to come. Returns False if `deadline`, a time.monotonic() value, cut the work short.
    On a stop signal or a failure, what is finished is committed before the exception goes on.
    """
    if not starts:
        return True
    tasks = _Tasks(starts, ordered)
    executor = _start_executor(work, len(starts), jobs, scheduler)
    patient = False
    try:
        with _progress_bar(progress) as count, postponed_interrupts() as signals:

            def deliver(segments: list[Segment]) -> None:
                for segment in tasks.accept(segments):
                    for row in segment.rows:
                        on_row(segment.task, row)
                        writer.commit_if_due()
                    count(len(segment.rows))

            while tasks.unfinished and not signals and not executor.failure:
                left = math.inf if deadline is None else deadline - time.monotonic()
                if left <= 0:
                    break
                while executor.has_room() and (assignment := tasks.assign(executor)):
                    executor.submit(assignment)
                deliver(executor.collect(min(POLL_SECONDS, left)))
                writer.commit_if_due()
            deliver(executor.halt())
            writer.commit()
        if executor.failure and tasks.unfinished:
            raise executor.failure
        patient = True
    finally:
        executor.close(patient)
    return not tasks.unfinished


def _start_executor(work: Work, tasks: int, jobs: int | None, scheduler: str | None) -> Executor:
    if scheduler is not None:
        from fbmpy.executors.cluster import ClusterExecutor

        return ClusterExecutor(work, scheduler)
    thread_counts = share_cores(usable_cores(jobs), tasks)
    if len(thread_counts) == 1:
        return ThreadExecutor(work, thread_counts[0])
    from fbmpy.executors.processes import ProcessExecutor

    return ProcessExecutor(work, thread_counts)


class _Tasks:
    """Which tasks wait for a worker, where each has got to, and which rows may be delivered."""

    def __init__(self, starts: Mapping[int, Row | None], ordered: bool) -> None:
        self.unfinished = len(starts)
        self._ordered = ordered
        self._last = {task: row and copy_row(row) for task, row in starts.items()}
        self._waiting = deque(starts)
        self._order = deque(starts)
        self._held: dict[int, list[Segment]] = {}
        self._held_bytes = 0
        self._spent = dict.fromkeys(starts, 0.0)
        self._typical_seconds = math.inf  # of a whole task, lately

    def assign(self, executor: Executor) -> Assignment | None:
        if self._held_bytes > HELD_BYTES:
            if self._order[0] not in self._waiting:
                return None
            self._waiting.remove(self._order[0])
            self._waiting.appendleft(self._order[0])
        if not self._waiting:
            return None
        if not executor.streams:
            seconds = SEGMENT_SECONDS
        elif self._ordered or self.unfinished <= executor.slots:
            seconds = math.inf
        else:
            seconds = TURN_SECONDS
        share = len(self._waiting) / (2 * executor.slots)  # batches shrink toward the end
        size = max(1, int(min(share, BATCH_SECONDS / self._typical_seconds)))
        batch = [self._waiting.popleft() for _ in range(size)]
        return Assignment({task: self._last[task] for task in batch}, seconds)

    def accept(self, segments: list[Segment]) -> list[Segment]:
        """Take note of new segments, and return those whose turn has come."""
        paused = []
        for segment in segments:
            task = segment.task
            if segment.rows:
                self._last[task] = copy_row(segment.rows[-1])
            self._spent[task] += segment.seconds
            if segment.status is TaskStatus.PAUSED:
                paused.append(task)
            elif segment.status is TaskStatus.FINISHED:
                self.unfinished -= 1
                self._typical_seconds = max(self._spent[task], 1e-6)
                del self._last[task]
        if not self._ordered:
            self._waiting.extend(paused)
            return segments
        self._waiting.extendleft(reversed(paused))
        return list(self._in_order(segments))

    def _in_order(self, segments: list[Segment]) -> Iterator[Segment]:
        for segment in segments:
            self._held.setdefault(segment.task, []).append(segment)
            self._held_bytes += _memory(segment)
        while self._order and self._order[0] in self._held:
            for segment in self._held.pop(self._order[0]):
                self._held_bytes -= _memory(segment)
                if segment.status is TaskStatus.FINISHED:
                    self._order.popleft()
                yield segment


def _memory(segment: Segment) -> int:
    return len(segment.rows) * memory_of(segment.rows[0]) if segment.rows else 0


@contextmanager
def _progress_bar(progress: tuple[str, int | None] | None) -> Iterator[Callable[[int], object]]:
    if progress is None or not sys.stderr.isatty():
        yield lambda _: None
        return
    from tqdm import tqdm

    class Bar(tqdm):
        monitor_interval = 0  # its thread would stop later jobs from forking

    label, total = progress
    with Bar(desc=label, total=total, delay=0.5, leave=False, unit="", miniters=1) as bar:
        yield bar.update

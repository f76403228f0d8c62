"""Run assignments in a background thread, so that the main one can commit and answer signals."""

import queue
import threading
from collections import deque

from fbmpy.executors.interface import (
    SEGMENT_BYTES,
    Assignment,
    Segment,
    TaskStatus,
    Work,
    advance,
)
from fbmpy.rows import Row, memory_of


class ThreadExecutor:
    slots = 1
    streams = True

    def __init__(self, work: Work, threads: int) -> None:
        self.failure: BaseException | None = None
        self._assignments: queue.SimpleQueue[Assignment | None] = queue.SimpleQueue()
        self._made: deque[Row | Segment] = deque()
        self._open_tasks: deque[int] = deque()  # the first is the one that rows belong to
        self._ready, self._drained = threading.Event(), threading.Event()
        self._closed = False
        # A daemon, since nothing can interrupt a compiled call.
        self._thread = threading.Thread(target=self._serve, args=(work, threads), daemon=True)
        self._thread.start()

    def has_room(self) -> bool:
        return not self._open_tasks

    def submit(self, assignment: Assignment) -> None:
        self._open_tasks.extend(assignment.starts)
        self._assignments.put(assignment)

    def collect(self, timeout: float) -> list[Segment]:
        self._ready.wait(timeout)
        self._ready.clear()
        segments: list[Segment] = []
        rows: list[Row] = []
        for _ in range(len(self._made)):
            made = self._made.popleft()
            if isinstance(made, Segment):
                made.rows, rows = rows, []
                segments.append(made)
                self._open_tasks.popleft()
            else:
                rows.append(made)
        if rows:
            segments.append(Segment(self._open_tasks[0], rows, TaskStatus.RUNNING))
        self._drained.set()
        return segments

    def halt(self) -> list[Segment]:
        self._closed = True
        return self.collect(0)

    def close(self, patient: bool) -> None:
        self._closed = True
        self._assignments.put(None)
        self._drained.set()
        self._thread.join(None if patient else 0.1)

    def _serve(self, work: Work, threads: int) -> None:
        try:
            while (assignment := self._assignments.get()) is not None:
                self._run(work, assignment, threads)
                self._ready.set()
        except BaseException as error:
            self.failure = error
            self._ready.set()

    def _run(self, work: Work, assignment: Assignment, threads: int) -> None:
        """Queue an assignment's rows, waiting whenever too many are uncollected."""
        most = 0
        for made in advance(work, assignment, threads):
            self._made.append(made)
            if not most and isinstance(made, dict):
                most = max(2, SEGMENT_BYTES // memory_of(made))
            while most and len(self._made) >= most and not self._closed:
                self._drained.clear()
                self._ready.set()
                self._drained.wait(0.1)
            if self._closed:
                return

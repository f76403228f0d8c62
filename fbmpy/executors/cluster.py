"""Run assignments on a Dask cluster, whose workers need no files but fbmpy's own."""

import asyncio
import pickle
import queue
import threading
import uuid
import warnings
from collections import Counter
from collections.abc import Iterable, Set
from contextlib import suppress
from typing import Any, NamedTuple

from fbmpy.errors import UserError, note
from fbmpy.executors import cluster_worker
from fbmpy.executors.cluster_client import checked_workers, connect
from fbmpy.executors.interface import Assignment, Segment, TaskStatus, Work
from fbmpy.interrupts import Stopped

CLOSE_SECONDS = 5
SURVEY_SECONDS = 1.0
KILLS_WORKERS = "the same work killed several Dask workers; have they enough memory?"

MOST_LOSSES = 3  # of a task in a row; one more ends the job


class _Record(NamedTuple):
    losses: int
    workers: frozenset[str]  # all that had been seen by the latest loss


class Losses:
    """A time limit ends many workers together, and a task may pass through several as they go.

    That is one loss. Another counts when a worker that came afterwards ends in the same way.
    """

    def __init__(self) -> None:
        self._records: dict[int, _Record] = {}

    def are_too_many(self, tasks: Iterable[int], worker: str | None, seen: Set[str]) -> bool:
        """Record that these tasks were lost with a worker or, for None, to an error."""
        counts = []
        for task in tasks:
            count, known = self._records.get(task, _Record(0, frozenset()))
            counts.append(count + (worker not in known))
            self._records[task] = _Record(counts[-1], frozenset(seen))
        return max(counts) > MOST_LOSSES

    def forgive(self, tasks: Iterable[int]) -> None:
        for task in tasks:
            self._records.pop(task, None)


class Sent(NamedTuple):
    """An assignment that has not come back."""

    assignment: Assignment
    worker: str
    future: Any


class ClusterExecutor:
    streams = False

    def __init__(self, work: Work, address: str) -> None:
        self.failure: BaseException | None = None
        self._address = address
        self._token, self._work = uuid.uuid4().hex, pickle.dumps(work)
        self._has_work: set[str] = set()
        self._sent: dict[str, Sent] = {}  # by the future's key
        self._load: Counter[str] = Counter()
        self._losses, self._is_waiting = Losses(), False
        self._results: queue.SimpleQueue[tuple[str, Any]] = queue.SimpleQueue()
        self._closed = threading.Event()
        self._client = connect(address)
        self._workers: dict[str, int] = {}  # threads by address
        self._seen: frozenset[str] = frozenset()
        try:
            self._first_survey()
        except BaseException as error:
            explained = self._explained(error)
            self._disconnect()
            raise explained from None
        if not self._workers:
            self._is_waiting = True
            note(f"the scheduler at {address} has no workers yet; waiting for some")
        threading.Thread(target=self._keep_surveying, daemon=True).start()

    @property
    def slots(self) -> int:
        return max(1, sum(self._workers.values()))

    def has_room(self) -> bool:
        return self._free_worker() is not None

    def submit(self, assignment: Assignment) -> None:
        worker = self._free_worker() or ""
        self._send(assignment, worker, with_work=worker not in self._has_work)

    def collect(self, timeout: float) -> list[Segment]:
        try:
            key, result = self._results.get(timeout=timeout)
        except queue.Empty:
            return self._take_back_orphans()
        return self._accept(key, result) + self._take_back_orphans()

    def halt(self) -> list[Segment]:
        return [segment for _ in range(self._results.qsize()) for segment in self.collect(0)]

    def close(self, patient: bool) -> None:
        self._closed.set()
        closer = threading.Thread(target=self._leave, daemon=True)
        closer.start()
        closer.join(CLOSE_SECONDS if patient else 0.5)

    def _accept(self, key: str, result: Any) -> list[Segment]:
        if key not in self._sent:  # it was taken back
            return []
        if isinstance(result, BaseException):
            return self._take_back(key, result)
        assignment, worker, _ = self._sent.pop(key)
        self._load[worker] -= 1
        if result is None:  # it ran on a worker that had not got the work, or had dropped it
            self._send(assignment, worker, with_work=True)
            return []
        self._losses.forgive(assignment.starts)
        segments, failure = result
        self.failure = self.failure or failure
        return segments

    def _take_back_orphans(self) -> list[Segment]:
        """A task that finds no worker at all, Dask keeps for ever for the one that has died."""
        workers = self._workers
        if not (workers or self._is_waiting or self.failure):
            note(f"the scheduler at {self._address} has lost all its workers; waiting for more")
        self._is_waiting = not workers
        orphans = [key for key, sent in self._sent.items() if sent.worker not in workers]
        return [segment for key in orphans for segment in self._take_back(key)]

    def _take_back(self, key: str, error: BaseException | None = None) -> list[Segment]:
        """Return an assignment's tasks to the queue, as paused where they began."""
        assignment, worker, future = self._sent.pop(key)
        self._load[worker] -= 1
        future.release()
        is_hopeless = self._losses.are_too_many(
            assignment.starts, None if error else worker, self._seen
        )
        if is_hopeless or (error and self._client.status != "running"):
            self.failure = self.failure or self._explained(error or UserError(KILLS_WORKERS))
        return [Segment(task, [], TaskStatus.PAUSED) for task in assignment.starts]

    def _free_worker(self) -> str | None:
        free = [worker for worker, slots in self._workers.items() if self._load[worker] < slots]
        return min(free, key=self._load.__getitem__, default=None)

    def _send(self, assignment: Assignment, worker: str, with_work: bool) -> None:
        """Submit an assignment, preferably to this worker, and await it in a thread."""
        self._has_work.add(worker)
        arguments = (self._token, self._work if with_work else None, pickle.dumps(assignment))
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                # If the worker is paused or busy with other jobs, another may take it.
                future = self._client.submit(
                    cluster_worker.run_assignment,
                    *arguments,
                    pure=False,
                    workers=[worker],
                    allow_other_workers=True,
                )
        except Exception as error:
            self.failure = self._explained(error)
            return
        self._sent[future.key] = Sent(assignment, worker, future)
        self._load[worker] += 1
        threading.Thread(target=self._await, args=(future,), daemon=True).start()

    def _await(self, future: Any) -> None:
        """Queue an assignment's result, or Dask's error, for `collect`."""
        try:
            reply = future.result()
            result = reply and pickle.loads(reply)
        except BaseException as error:
            result = error
        self._results.put((future.key, result))

    def _first_survey(self) -> None:
        """A worker that leaves while it is being asked spoils one survey, but hardly two."""
        try:
            self._survey()
        except (OSError, asyncio.TimeoutError):
            self._survey()

    def _survey(self) -> None:
        """Learn of workers that have come or gone, and use none before it has been checked."""
        workers = self._client.nthreads()
        self._workers = _among(workers, self._workers.keys())
        if not self._seen or workers.keys() - self._workers.keys():
            workers = _among(workers, checked_workers(self._client))
        self._seen = self._seen.union(workers)
        self._workers = workers

    def _keep_surveying(self) -> None:
        """Follow the workers as they come and go, until the executor closes or fails."""
        while not self.failure and not self._closed.wait(SURVEY_SECONDS):
            try:
                self._survey()
            except BaseException as error:
                # Otherwise a worker left while it was being asked, and the next survey will do.
                if isinstance(error, UserError) or self._client.status != "running":
                    self.failure = self.failure or self._explained(error)

    def _explained(self, error: BaseException) -> BaseException:
        """Dask's error as one line for the user."""
        if isinstance(error, UserError | KeyboardInterrupt | Stopped):
            return error
        if type(error).__name__ == "KilledWorker":
            return UserError(KILLS_WORKERS)
        if isinstance(error, OSError) or self._client.status != "running" or _is_cancel(error):
            return UserError(f"lost the Dask scheduler at {self._address}")
        return UserError(f"the Dask cluster failed with {type(error).__name__}: {error}")

    def _leave(self) -> None:
        with suppress(Exception):  # a cluster that has gone keeps nothing
            if used := list(self._has_work & self._workers.keys()):
                self._client.run(cluster_worker.forget, self._token, workers=used)
        self._disconnect()

    def _disconnect(self) -> None:
        with suppress(Exception):
            self._client.close(timeout=CLOSE_SECONDS)


def _among(workers: dict[str, int], addresses: Set[str]) -> dict[str, int]:
    return {address: threads for address, threads in workers.items() if address in addresses}


def _is_cancel(error: BaseException) -> bool:
    return any(kind.__name__ == "CancelledError" for kind in type(error).__mro__)

"""What runs in a Dask worker, which keeps each job's work from one assignment to the next."""

import pickle
import threading

from fbmpy.executors.interface import (
    SEGMENT_BYTES,
    Assignment,
    Segment,
    TaskStatus,
    Work,
    advance,
    portable,
)
from fbmpy.rows import Row, memory_of

KEPT_JOBS = 4  # a submitter that is killed cannot tell us to forget its job

_lock = threading.Lock()
# By token, least recently used first: the pickled work, and the copies that no thread is using.
_jobs: dict[str, tuple[bytes, list[Work]]] = {}


def run_assignment(token: str, pickled_work: bytes | None, assignment: bytes) -> bytes | None:
    """Return the pickled segments and failure, or None to ask for the work."""
    with _lock:
        job = _jobs.pop(token, None) or (pickled_work and (pickled_work, []))
        if not job:
            return None
        _jobs[token] = job
        for old in list(_jobs)[:-KEPT_JOBS]:
            del _jobs[old]
        pickled, idle_copies = job
        work = idle_copies.pop() if idle_copies else None
    segments: list[Segment] = []
    try:
        work = pickle.loads(pickled) if work is None else work
        _gather(work, pickle.loads(assignment), segments)
    except Exception as error:
        return pickle.dumps((segments, portable(error)))
    idle_copies.append(work)
    return pickle.dumps((segments, None))


def forget(token: str) -> None:
    with _lock:
        _jobs.pop(token, None)


def _gather(work: Work, assignment: Assignment, segments: list[Segment]) -> None:
    """Fill in one segment for each task, stopping early if the rows grow large."""
    segments += [Segment(task, [], TaskStatus.PAUSED) for task in assignment.starts]
    current, room, size = 0, SEGMENT_BYTES, 0
    made: Row | Segment
    for made in advance(work, assignment, threads=1):
        if isinstance(made, Segment):
            made.rows, segments[current] = segments[current].rows, made
            current += 1
        else:
            segments[current].rows.append(made)
            size = size or memory_of(made)
            if (room := room - size) < 0:
                return

"""What runs in a Dask worker, which keeps each job's work from one assignment to the next."""

import pickle
import threading
from typing import NamedTuple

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


class _Job(NamedTuple):
    pickled_work: bytes
    idle_copies: list[Work]  # threads must not share one, as it holds engines


_lock = threading.Lock()
_jobs: dict[str, _Job] = {}  # by token, least recently used first


def run_assignment(token: str, pickled_work: bytes | None, assignment: bytes) -> bytes | None:
    """Return the pickled segments and failure, or None to ask for the work."""
    with _lock:
        if token in _jobs:
            job = _jobs.pop(token)
        elif pickled_work:
            job = _Job(pickled_work, [])
        else:
            return None
        _jobs[token] = job
        for old in list(_jobs)[:-KEPT_JOBS]:
            del _jobs[old]
        work = job.idle_copies.pop() if job.idle_copies else None
    segments: list[Segment] = []
    try:
        work = pickle.loads(job.pickled_work) if work is None else work
        _gather(work, pickle.loads(assignment), segments)
    except Exception as error:
        return pickle.dumps((segments, portable(error)))
    job.idle_copies.append(work)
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
            room -= size
            if room < 0:
                return

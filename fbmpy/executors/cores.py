"""How many cores a job may use, and how its tasks share them."""

import math
import os
from contextlib import suppress
from pathlib import Path

CONTAINER_QUOTA = Path("/sys/fs/cgroup/cpu.max")


def usable_cores(jobs: int | None = None) -> int:
    """The cores that a batch system or container leaves us, and at most `jobs`."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    cores = cores or 1
    with suppress(OSError, ValueError):  # no such file, or the word "max"
        quota, period = map(int, CONTAINER_QUOTA.read_text().split())
        cores = min(cores, math.ceil(quota / period))
    return min(cores, jobs or cores)


def share_cores(cores: int, tasks: int) -> list[int]:
    """The number of threads for each worker. Together they use each core once."""
    workers = min(cores, tasks)
    return [(cores + worker) // workers for worker in range(workers)]

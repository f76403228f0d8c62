"""How many cores a job may use, and how its tasks share them."""

import math
import os

from fbmpy.machine import group_limits


def usable_cores(jobs: int | None = None) -> int:
    """The cores that a batch system or container leaves us, and at most `jobs`."""
    try:
        cores = len(os.sched_getaffinity(0))
    except (AttributeError, OSError):  # macOS lacks it, and a sandbox may forbid it
        cores = os.cpu_count() or 1
    for quota, period in group_limits(
        "cpu", ["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
    ):
        cores = min(cores, math.ceil(quota / period))
    return min(cores, jobs or cores)


def share_cores(cores: int, tasks: int) -> list[int]:
    """The number of threads for each worker. Together they use each core once."""
    workers = min(cores, tasks)
    return [(cores + worker) // workers for worker in range(workers)]

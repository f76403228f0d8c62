"""A random walk as work for executors, and logs of it."""

import os
import time
from dataclasses import dataclass

import numpy as np

from fbmpy.log import Log, LogWriter, create_log
from fbmpy.run.jobs import run_tasks
from fbmpy.run.stored.seeds import iteration_generator


@dataclass
class Walk:
    length: int
    pause: float = 0.0
    fail_at: tuple[int, int] | None = None
    failure: Exception | None = None  # None kills the process

    def rows(self, task, last, threads):
        weights = np.zeros(3) if last is None else last["weights"]
        for iteration in range(1 if last is None else last["iteration"] + 1, self.length + 1):
            if (task, iteration) == self.fail_at:
                if self.failure is None:
                    os.kill(os.getpid(), 9)
                raise self.failure
            if self.pause:
                time.sleep(self.pause)
            weights += iteration_generator(1, task, iteration).normal(size=3)  # in place
            yield {
                "iteration": iteration,
                "weights": weights,
                "sigmas": np.ones(2),
                "process": os.getpid(),
                "threads": threads,
            }


def walk(path, work, chains, **options):
    """Create or continue a log of the walk."""
    if not os.path.exists(path):
        create_log(path, {"net": {}})
    with LogWriter(path) as writer:
        starts = dict.fromkeys(range(chains))
        starts |= {chain.index: chain.row(-1) for chain in writer.log.chains if len(chain)}
        return run_tasks(work, starts, writer.append, writer, **options)


def column(path, name):
    with Log(path) as log:
        return [chain.read(name).tolist() for chain in log.chains]


def expected_weights(length, chains):
    return [
        [row["weights"].tolist() for row in Walk(length).rows(chain, None, 1)]
        for chain in range(chains)
    ]

"""Chains that share one GPU: a single task, which advances them together a row at a time."""

from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

from fbmpy.engines.gpu.engine import GpuEngine
from fbmpy.log import Row
from fbmpy.rows import copy_row
from fbmpy.run.sampling.chains import Chains


class BatchedChains:
    """Its rows name their chain, under "chain". A lone task is never cut, or sent to a process."""

    def __init__(self, chains: Chains, starts: Mapping[int, Row | None]) -> None:
        self._chains, self._starts = chains, starts

    def rows(self, task: int, last: Row | None, threads: int) -> Iterator[Row]:
        chains, waiting = self._chains, deque(self._starts.items())
        cases = chains.observations.expanded()
        engine = GpuEngine(chains.layout, cases, chains.precision)
        # Each place in the batch has its own samplers. Chains take turns if there are too few.
        places = [replace(chains, engine=engine) for _ in range(engine.widest_batch())]
        while waiting:
            batch = [(place, *waiting.popleft()) for place in places[: len(waiting)]]
            rows = engine.together([partial(_next_row, *job) for job in batch])
            for (_, chain, _), row in zip(batch, rows, strict=True):
                yield row | {"chain": chain}
                if not chains.is_finished(row):
                    waiting.append((chain, row))


def _next_row(chains: Chains, chain: int, last: Row | None) -> Row:
    return copy_row(next(chains.rows(chain, last, threads=1)))

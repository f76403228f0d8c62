"""The work of Markov chains: where each starts, and the rows that follow from there."""

import time
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from fbmpy.engines.interfaces import AnyEngine
from fbmpy.log import Row
from fbmpy.net.layout import NONE, Layout
from fbmpy.net.losses import Observations
from fbmpy.net.priors import fixed_sigmas, weight_scales
from fbmpy.run.sampling.targets import make_engine, make_joint_target, make_target
from fbmpy.run.stored.recipes import BY_AUTO, BY_OPERATIONS
from fbmpy.run.stored.seeds import iteration_generator
from fbmpy.run.stored.timing import cpu_seconds
from fbmpy.samplers.auto import AutoSampler
from fbmpy.samplers.operations import OperationSampler
from fbmpy.spec.operations import McSpec
from fbmpy.spec.sampling import Sampling

LOG_SIGMA_SPREAD = 0.5  # between the starts of chains
WIDEST_START = 1.0  # of a weight; vague priors would start it far out in a flat region


class Sampler(Protocol):
    def start(self, generator: np.random.Generator, first: Row | None, /) -> Row: ...

    def iterate(self, last: Row, generator: np.random.Generator, /) -> Row: ...


@dataclass(eq=False)
class Chains:
    """A task is a chain."""

    layout: Layout
    observations: Observations
    seed: int
    stages: list[tuple[int, McSpec]]
    schedule: list[float]
    origin: Row | None  # the generated or trained network that the first chain began from
    sampling: Sampling
    precision: str
    device: str
    engine: "AnyEngine | None" = None  # one that a batch of chains shares
    _built: dict[tuple[int, int], Sampler] = field(default_factory=dict, init=False)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_built": {}}

    def reached(self, last: Row | None) -> int:
        """The iteration that a chain with this last row goes on from."""
        row = last or self.origin
        return max(int(row["iteration"]), 0) if row else 0

    def is_finished(self, last: Row | None) -> bool:
        return self.sampling.is_over(self.reached(last), cpu_seconds(last))

    def rows(self, task: int, last: Row | None, threads: int) -> Iterator[Row]:
        every = self.sampling.save_every
        clock = time.process_time if self.device == "cpu" else time.monotonic
        while not self.is_finished(last):
            first = self.reached(last) + 1
            iterations = range(first, first + -first % every + 1)
            seconds = cpu_seconds(last) - clock()
            totals = dict.fromkeys(("nonfinite", "rejection_rate", "slice_evaluations"), 0)
            for iteration in iterations:
                last = self._iterate(task, iteration, last, threads)
                for name in totals.keys() & last.keys() if every > 1 else ():
                    totals[name] += last[name]
            assert last is not None
            if every > 1:  # a saved row speaks for the unsaved ones before it
                for name in totals.keys() & last.keys():
                    last[name] = totals[name] / len(iterations)
                last["nonfinite"] = totals["nonfinite"]
            last["cpu_seconds"] = seconds + clock()
            yield last

    def _iterate(self, chain: int, iteration: int, last: Row | None, threads: int) -> Row:
        stage = bisect_left(self.stages, iteration, key=lambda stage: stage[0]) - 1
        after, spec = self.stages[stage]
        kind = BY_AUTO if spec.operations[0].name == "auto" else BY_OPERATIONS
        sampler = self._built.get((stage, threads)) or self._build(stage, kind, threads)
        generator = iteration_generator(self.seed, chain, iteration)
        if last is None and chain > 0 and kind == BY_OPERATIONS:
            last = dispersed_start(self.layout, self.origin, generator)
        retune = kind == BY_AUTO and iteration == after + 1
        if last is None or last.get("sampler") != kind or retune:
            last = sampler.start(generator, last)
        return sampler.iterate(last, generator) | {"iteration": iteration, "sampler": kind}

    def _build(self, stage: int, kind: int, threads: int) -> Sampler:
        spec, sampling = self.stages[stage][1], self.sampling
        engine = self.engine or make_engine(
            self.layout, self.observations, self.precision, self.device, threads
        )
        sampler: Sampler
        if kind == BY_AUTO:
            arguments = spec.operations[0].arguments
            joint = make_joint_target(engine)
            sampler = AutoSampler(joint, arguments["warmup"], arguments["steps"])
        else:
            target = make_target(engine)
            sampler = OperationSampler(
                spec, target, self.schedule, sampling.decay, sampling.temperature
            )
        self._built = {(stage, threads): sampler}  # only one, since each holds a copy of the data
        return sampler


def dispersed_start(layout: Layout, origin: Row | None, generator: np.random.Generator) -> Row:
    """Sigmas scattered around the first chain's starting ones, and random weights to match."""
    own = LOG_SIGMA_SPREAD * generator.standard_normal(layout.sigma_count)
    own[np.isinf(layout.sigma_alpha)] = 0
    inherited = np.where(layout.sigma_parent == NONE, 0, own[layout.sigma_parent])
    sigmas = (origin["sigmas"] if origin else fixed_sigmas(layout)) * np.exp(own + inherited)
    scales = np.minimum(weight_scales(layout, sigmas), WIDEST_START)
    return {"weights": scales * generator.standard_normal(layout.weight_count), "sigmas": sigmas}

"""The work of Markov chains: where each starts, and the rows that follow from there."""

import time
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.cases import Observations
from fbmpy.engines.interfaces import AnyEngine
from fbmpy.engines.targets import make_engine
from fbmpy.log import Row
from fbmpy.net.layout import Layout
from fbmpy.net.priors import with_pinned
from fbmpy.run.stored.recipes import Stage
from fbmpy.run.stored.seeds import iteration_generator
from fbmpy.run.stored.timing import cpu_seconds
from fbmpy.samplers.interface import Sampler
from fbmpy.samplers.registry import sampler_for
from fbmpy.spec.sampling import Sampling
from fbmpy.spec.schedule import Schedule

if TYPE_CHECKING:
    from fbmpy.run.sampling.plotting import Plotter

# In these, a saved row speaks for the unsaved ones before it.
AVERAGED, SUMMED = ("rejection_rate", "slice_evaluations"), ("nonfinite",)


class Built(NamedTuple):
    stage: Stage
    threads: int
    engine: AnyEngine
    sampler: Sampler


@dataclass(eq=False)
class Chains:
    """The `Work` of net-mc, in which a task is a chain."""

    layout: Layout
    observations: Observations
    seed: int
    stages: list[Stage]
    schedule: Schedule
    origin: Row | None  # the generated or trained network that the first chain began from
    sampling: Sampling
    precision: str
    device: str
    engine: "AnyEngine | None" = None  # one that a batch of chains shares
    plotter: "Plotter | None" = None
    built: Built | None = None  # only one, as it holds the data

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"built": None}

    def prepare(self, threads: int) -> None:
        """Build the latest stage's sampler now."""
        self._sampler(self.stages[-1], threads)

    def reached(self, last: Row | None) -> int:
        """The iteration that a chain with this last row goes on from."""
        row = last or self.origin
        return max(int(row["iteration"]), 0) if row else 0

    def is_finished(self, last: Row | None) -> bool:
        return self.sampling.is_over(self.reached(last), cpu_seconds(last))

    def rows(self, task: int, last: Row | None, threads: int) -> Iterator[Row]:
        every = self.sampling.save_every
        clock = time.process_time if self.device == "cpu" else time.monotonic
        seconds = cpu_seconds(last) - clock()
        while not self.is_finished(last):
            reached = self.reached(last)
            iterations = range(reached + 1, (reached // every + 1) * every + 1)
            last = self._saved_row(task, iterations, last, threads)
            last["cpu_seconds"] = seconds + clock()
            yield last

    def _saved_row(self, chain: int, iterations: range, last: Row | None, threads: int) -> Row:
        """The last of these iterations, with the statistics of them all.

        What they plotted is under "plotted": each point's place in its iteration, and its values.
        """
        points: list[Floats] = []
        totals = dict.fromkeys(AVERAGED + SUMMED, 0)
        for iteration in iterations:
            last = row = self._iterate(chain, iteration, last, threads, points)
            for name in totals:
                totals[name] += row.get(name, 0)
        for name in totals.keys() & row.keys():
            row[name] = totals[name] if name in SUMMED else totals[name] / len(iterations)
        if points:
            row["plotted"] = np.array(points)
        return row

    def _iterate(
        self, chain: int, iteration: int, last: Row | None, threads: int, points: list[Floats]
    ) -> Row:
        """One iteration by its stage's sampler, which starts afresh unless it made `last`."""
        stage = self.stages[bisect_left(self.stages, iteration, key=lambda each: each.after) - 1]
        sampler = self._sampler(stage, threads)
        if self.plotter:
            clocks = {"iteration": iteration, "cpu_seconds": cpu_seconds(last)}
            sampler.on_plot = self.plotter.recorder(chain, clocks, points)
        generator = iteration_generator(self.seed, chain, iteration)
        is_new = last is None
        if is_new and chain > 0:
            last = sampler.start_apart(generator, self.origin)
        retune = sampler.retunes and iteration == stage.after + 1
        if last is None or not sampler.resumes(last) or retune:
            last = sampler.start(generator, last)
        if is_new and self.layout.is_pinned.any():
            last = self._pinned_alike(last)
        return sampler.iterate(last, generator) | {"iteration": iteration, "sampler": sampler.code}

    def _pinned_alike(self, start: Row) -> Row:
        """Give all chains the same pinned weights, so that they sample the same distribution."""
        layout, generator = self.layout, iteration_generator(self.seed, 0, 0)
        common = self.origin or {
            "weights": with_pinned(layout, start["weights"], generator),
            "sigmas": layout.sigma_width,
        }
        return start | {
            "weights": np.where(layout.is_pinned, common["weights"], start["weights"]),
            "sigmas": np.where(layout.sigma_is_pinned, common["sigmas"], start["sigmas"]),
        }

    def _sampler(self, stage: Stage, threads: int) -> Sampler:
        """The stage's sampler, built on first use."""
        built = self.built if self.built and self.built.threads == threads else None
        if built is None or built.stage != stage:
            kind, engine = sampler_for(stage.spec), self.engine
            if built and kind.expands == built.sampler.expands:
                engine = built.engine
            built = self.built = None  # which frees the last sampler's copy of the cases
            if engine is None:
                rows = self.observations if kind.expands else self.observations.expanded()
                engine = make_engine(self.layout, rows, self.precision, self.device, threads)
            sampler = kind.build(stage.spec, engine, self.schedule.ladder(), self.sampling)
            built = self.built = Built(stage, threads, engine, sampler)
        return built.sampler

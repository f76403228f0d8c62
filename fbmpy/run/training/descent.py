"""net-gd's job: gradient descent from a log's last network."""

import itertools
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from fbmpy.cases import Cases
from fbmpy.engines.precision import resolve_precision
from fbmpy.errors import UserError, note
from fbmpy.log import LogWriter, Row
from fbmpy.net.layout import Layout
from fbmpy.net.priors import fixed_sigmas, with_pinned
from fbmpy.run.jobs import run_tasks
from fbmpy.run.stored.seeds import iteration_generator, load_seed
from fbmpy.run.stored.timing import cpu_seconds
from fbmpy.run.training.cases import load_training
from fbmpy.spec.descent import DescentSpec
from fbmpy.train.descent import START_RANGE, Descent, differential_groups, weight_stepsizes


@dataclass(frozen=True, eq=False)
class DescentWork:
    """The `Work` of net-gd, which has one task."""

    layout: Layout
    spec: DescentSpec
    cases: Cases
    precision: str

    def rows(self, task: int, last: Row | None, threads: int) -> Iterator[Row]:
        assert last is not None
        spec, sigmas, row = self.spec, last["sigmas"], last
        weights, gradient = np.array(last["weights"]), last.get("pass_gradient")
        descent = Descent(self.layout, spec, self.cases, sigmas, self.precision, threads)
        clock = time.process_time() - last["cpu_seconds"]
        for saved in itertools.count(spec.next_saved(last["iteration"]), spec.save_every):
            if spec.is_over(row["iteration"], row["cpu_seconds"]):
                return
            gradient = descent.advance(saved - row["iteration"], weights, gradient)
            if not np.isfinite(weights).all():
                raise UserError(
                    f"the weights overflowed by iteration {saved}; use a smaller step size, "
                    "in a new log or a log-copy of the iterations before they grew"
                )
            row = {"iteration": saved, "weights": weights.copy(), "sigmas": sigmas, "epochs": saved}
            row["cpu_seconds"] = time.process_time() - clock
            if spec.differential and spec.method == "online":
                row["pass_gradient"] = gradient
            yield row


def descend(path: str, spec: DescentSpec, precision: str | None, jobs: int | None) -> None:
    with LogWriter(path) as writer:
        layout, cases = load_training(writer.log)
        if layout.model is None:
            raise UserError(f"{path} has no data model; give one with model-spec")
        spec = _holding_pinned(layout, spec)
        differential_groups(layout, spec)  # refuses now, not in a worker
        start = _start(writer, layout)
        if spec.is_over(start["iteration"], start["cpu_seconds"]):
            note(f"{path} already goes up to iteration {start['iteration']}: nothing more to save.")
            return
        if count := spec.rows_after(start["iteration"]):
            writer.reserve(0, count, start | {"epochs": 0})
        work = DescentWork(layout, spec, cases, resolve_precision(precision))
        progress = "iterations saved", count
        run_tasks(work, {0: start}, writer.append, writer, jobs=jobs, progress=progress)


def _holding_pinned(layout: Layout, spec: DescentSpec) -> DescentSpec:
    """With a step size for each group, which is zero under a `!` prior."""
    sizes = np.where(layout.is_pinned, 0, weight_stepsizes(layout, spec))
    by_group = (float(sizes[group.weights].max(initial=0)) for group in layout.groups)
    return replace(spec, stepsizes=tuple(by_group))


def _start(writer: LogWriter, layout: Layout) -> Row:
    """As in FBM, a run takes up only the last network, not the last pass's gradient."""
    chain = writer.log.chains[0]
    if len(chain):
        last = chain.row(-1)
    else:
        generator = iteration_generator(load_seed(writer.log), 0, 0)
        small = generator.uniform(-START_RANGE, START_RANGE, layout.weight_count)
        weights = with_pinned(layout, small, generator)
        last = {"iteration": 0, "weights": weights, "sigmas": fixed_sigmas(layout)}
    return {
        "iteration": int(last["iteration"]),
        "weights": last["weights"],
        "sigmas": last["sigmas"],
        "cpu_seconds": cpu_seconds(last),
    }

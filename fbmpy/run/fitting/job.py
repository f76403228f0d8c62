"""Make a log for a training set, and sample until the diagnostics pass or the budget is spent."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal, cast

from fbmpy.cases import Cases
from fbmpy.data.training_set import TrainingSet
from fbmpy.engines.cpu import Engine
from fbmpy.engines.gpu.device import check_device
from fbmpy.executors.cores import usable_cores
from fbmpy.log import LogWriter, create_log
from fbmpy.run.fitting.plan import MANY_CASES, FitPlan
from fbmpy.run.inspection.diagnosis import Diagnosis, diagnose
from fbmpy.run.jobs import Work
from fbmpy.run.sampling.job import run_chains
from fbmpy.run.stored.cases import load_observations
from fbmpy.run.stored.network import load_layout
from fbmpy.run.stored.seeds import iteration_generator, load_seed
from fbmpy.spec.sampling import Sampling
from fbmpy.train.adam import adam
from fbmpy.train.spread import spread_sigmas

FIRST_DRAWS = 200  # of a chain, before the first diagnosis
GROWTH = 1.5  # of the draws, from one diagnosis to the next
ROUND_ROWS = 1000  # that a chain saves between diagnoses; longer rounds are thinned


@dataclass(frozen=True)
class Fit:
    ending: Literal["passed", "collapsed", "time", "iterations"]
    diagnosis: Diagnosis
    iteration: int  # of the chain that got furthest


def available_cores(jobs: int | None, scheduler: str | None, device: str) -> int:
    """Refuses a missing GPU or an unreachable scheduler while no log has been touched."""
    check_device(device, scheduler)
    if scheduler is None:
        return usable_cores(jobs)
    from fbmpy.executors.cluster import ClusterExecutor

    cluster = ClusterExecutor(cast(Work, None), scheduler)  # it is never given an assignment
    cluster.close(patient=True)
    return cluster.slots


def create_fit_log(path: str, training: TrainingSet, plan: FitPlan, seed: int) -> None:
    """All at once, so that no half-made log ever takes the place of another."""
    specs = {
        "net": plan.net.to_json(),
        "model": plan.model.to_json(),
        "data": training.data.to_json(),
        "table": training.table.to_json(),
        "seed": {"seed": seed},
        "mc": plan.operations.to_json(),
    }
    assert training.cases.targets is not None
    arrays = {"train/inputs": training.cases.inputs, "train/targets": training.cases.targets}
    create_log(path, specs, arrays)


def run_fit(
    path: str,
    plan: FitPlan,
    minutes: float | None = None,
    iterations: int | None = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    precision: str | None = None,
    device: str = "cpu",
) -> Fit:
    with LogWriter(path) as writer:
        run = partial(
            run_chains, writer, jobs=jobs, scheduler=scheduler, precision=precision, device=device
        )
        began = time.process_time()
        if plan.updates:
            _train_starts(writer, plan, precision)
        spent = time.process_time() - began
        # The first iteration is off the clock: it may compile, and predictions need a network.
        run(Sampling(1), plan.chains)
        deadline = None if minutes is None else time.monotonic() + 60 * minutes - spent
        for sampling in _rounds(plan.warmup, iterations):
            label = f"To iteration {sampling.iteration}"
            finished = run(sampling, plan.chains, deadline=deadline, label=label).finished
            diagnosis = diagnose(writer.log, precision=precision)
            reached = writer.log.last_iteration
            if diagnosis.converged:
                return Fit("passed", diagnosis, reached)
            if [verdict.kind for verdict in diagnosis.verdicts] == ["collapsed"]:
                return Fit("collapsed", diagnosis, reached)
            if not finished or (deadline is not None and time.monotonic() >= deadline):
                return Fit("time", diagnosis, reached)
        return Fit("iterations", diagnosis, reached)


def _train_starts(writer: LogWriter, plan: FitPlan, precision: str | None) -> None:
    """Give each chain an iteration 0."""
    layout, seed = load_layout(writer.log), load_seed(writer.log)
    rows = load_observations(writer.log, layout)
    assert rows.targets is not None
    engine = Engine(layout, Cases(rows.inputs[:MANY_CASES]), precision=precision)
    for chain in range(plan.chains):
        weights = adam(layout, rows, plan.updates, iteration_generator(seed, chain, 0), precision)
        sigmas = spread_sigmas(layout, weights, engine.outputs(weights) - rows.targets[:MANY_CASES])
        writer.append(chain, {"iteration": 0, "weights": weights, "sigmas": sigmas})
        writer.commit()


def _rounds(warmup: int, last: int | None) -> Iterator[Sampling]:
    """They end at set iterations, so a fit that passes does not depend on the machine's speed."""
    reached, draws = 0, max(FIRST_DRAWS, warmup)
    while reached != last:
        goal = warmup + draws if last is None else min(warmup + draws, last)
        every = max(1, (goal - max(reached, warmup)) // ROUND_ROWS)
        reached, draws = goal - goal % every, int(GROWTH * draws)
        yield Sampling(reached, save_every=every)

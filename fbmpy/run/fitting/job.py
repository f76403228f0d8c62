"""Make a log for a training set, and sample until its predictions settle or the budget is spent."""

import time
from dataclasses import dataclass
from functools import partial
from typing import Literal, cast

from fbmpy.cases import Cases
from fbmpy.convergence.settling import MAX_MOVEMENT
from fbmpy.convergence.verdicts import MIXING_FAULTS
from fbmpy.data.training.training_set import TrainingSet
from fbmpy.defaults.budget import Budget
from fbmpy.defaults.plan import FitPlan
from fbmpy.engines.gpu.device import check_device
from fbmpy.executors.cores import usable_cores
from fbmpy.log import Log, LogWriter, create_log
from fbmpy.run.inspection.diagnosis import MIN_LENGTH, Diagnosis, diagnose
from fbmpy.run.inspection.settling import prediction_movement
from fbmpy.run.jobs import Work
from fbmpy.run.sampling.job import run_chains
from fbmpy.run.stored.cases import case_arrays, load_cases
from fbmpy.run.stored.selection import posterior_rows
from fbmpy.spec.sampling import Sampling

Ending = Literal["settled", "time", "iterations"]
NEARLY_MIXED = 1.1  # R-hat


@dataclass(frozen=True)
class Fit:
    ending: Ending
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
        "model": plan.choice.likelihood.to_json(),
        "data": plan.data.to_json(),
        "table": training.table.to_json(),
        "seed": {"seed": seed},
        "mc": plan.budget.quick.operations.to_json(),
    }
    arrays = case_arrays("train", training.cases).items()
    present = {name: values for name, values in arrays if values is not None}
    create_log(path, specs, present, compress=True)  # the indicators of categories are mostly 0


def run_fit(
    path: str,
    budget: Budget,
    minutes: float | None = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    precision: str | None = None,
    device: str = "cpu",
) -> Fit:
    with LogWriter(path) as writer:
        run = partial(
            run_chains,
            writer,
            chains=budget.chains,
            jobs=jobs,
            scheduler=scheduler,
            precision=precision,
        )
        began, phase = time.monotonic(), budget.quick
        if budget.exact:
            for sampling in phase.rounds:
                run(sampling, label="Finding a start")
            phase = budget.exact
            writer.set_spec("mc", phase.operations.to_json())
        spent = time.monotonic() - began
        # The next iteration is off the clock: it may compile, and predictions need a network.
        run(Sampling(max(writer.log.last_iteration, 0) + 1), device=device)
        deadline = None if minutes is None else time.monotonic() + 60 * minutes - spent

        train, ending = load_cases(writer.log, "train"), cast(Ending, "iterations")
        assert train is not None
        for sampling in phase.rounds:
            label = f"To iteration {sampling.iteration}"
            finished = run(sampling, device=device, deadline=deadline, label=label).finished
            if _is_ready(writer.log, budget, train, precision):
                ending = "settled"
                break
            if not finished or (deadline is not None and time.monotonic() >= deadline):
                ending = "time"
                break
        return Fit(ending, diagnose(writer.log, precision=precision), writer.log.last_iteration)


def _is_ready(log: Log, budget: Budget, train: Cases, precision: str | None) -> bool:
    """The predictions have settled, and an exact run is not about to pass its diagnostics too."""
    draws = posterior_rows(log)
    if len(draws) < budget.chains or min(map(len, draws)) < MIN_LENGTH:
        return False
    if not prediction_movement(draws, train, precision) <= MAX_MOVEMENT:
        return False
    if budget.exact is None:
        return True
    diagnosis = diagnose(log, precision=precision)
    falls_short = any(verdict.kind in MIXING_FAULTS for verdict in diagnosis.verdicts)
    return not (falls_short and diagnosis.max_rhat < NEARLY_MIXED)

"""Make a log for a training set, and sample until its predictions settle or the budget is spent."""

import math
import time
from dataclasses import dataclass
from typing import Any, Literal, cast

import numpy as np

from fbmpy.cases import Cases
from fbmpy.convergence.settling import MAX_MOVEMENT
from fbmpy.convergence.verdicts import MIXING_FAULTS
from fbmpy.data.training.training_set import TrainingSet
from fbmpy.defaults.budget import Budget, Phase
from fbmpy.defaults.plan import FitPlan
from fbmpy.engines.gpu.device import check_device
from fbmpy.executors.cores import usable_cores
from fbmpy.log import Log, LogWriter, create_log
from fbmpy.predict.outputs import Predictor
from fbmpy.run.fitting.fitted import load_fitted
from fbmpy.run.fitting.neighbours import add_neighbours
from fbmpy.run.inspection.diagnosis import MIN_LENGTH, Diagnosis, diagnose
from fbmpy.run.inspection.settling import prediction_movement
from fbmpy.run.jobs import Work
from fbmpy.run.sampling.chains import Chains
from fbmpy.run.sampling.job import run_chains
from fbmpy.run.stored.cases import case_arrays, load_sample, require_data_spec, typical_cases
from fbmpy.run.stored.network import load_layout
from fbmpy.run.stored.selection import filled_chains, posterior_rows
from fbmpy.spec.operations import McSpec
from fbmpy.spec.sampling import Sampling

Ending = Literal["settled", "time", "iterations"]
NEARLY_MIXED = 1.1  # R-hat
MOST_PROBES, FEWEST_PROBES, PROBED_VALUES = 20_000, 2000, 4_000_000
RESIDUAL_ROWS, RESIDUAL_DRAWS = 5000, 40
LONGER_PHASE = 6  # times a warm-up: the next one, and enough draws to judge
CHANCE_LOSS = 30  # by which the mean of a few draws' whole losses may differ
WORTH_GOING_ON = 0.01  # of the errors, saved by doubling the steps


@dataclass(frozen=True)
class Fit:
    ending: Ending
    diagnosis: Diagnosis
    iteration: int  # of the chain that got furthest
    runs: list[McSpec | Sampling]  # what net-mc would have to be told, to do the same
    has_neighbours: bool


def available_cores(jobs: int | None, scheduler: str | None, device: str) -> int:
    """Refuses a missing GPU or an unreachable scheduler while no log has been touched."""
    check_device(device, scheduler)
    if scheduler is None:
        return usable_cores(jobs)
    from fbmpy.executors.cluster import ClusterExecutor

    cluster = ClusterExecutor(cast(Work, None), scheduler)  # it is never given an assignment
    cluster.close(patient=True)
    return cluster.slots


def create_fit_log(
    path: str, training: TrainingSet, plan: FitPlan, seed: int, table: str | None = None
) -> None:
    """All at once, so that no half-made log ever takes the place of another."""
    specs = {
        "net": plan.net.to_json(),
        "model": plan.likelihood.to_json(),
        "data": plan.data.to_json(),
        "table": training.table.to_json(),
        "seed": {"seed": seed},
        "mc": plan.budget.phases[0].operations.to_json(),
    }
    arrays = case_arrays("train", training.cases).items()
    present = {name: values for name, values in arrays if values is not None}
    create_log(path, specs, present, compress=True, source=table)


def run_fit(
    path: str,
    plan: FitPlan,
    minutes: float | None = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    precision: str | None = None,
    device: str = "cpu",
) -> Fit:
    budget = plan.budget
    with LogWriter(path) as writer:
        runner = _Runner(writer, budget, minutes, jobs, scheduler, precision)
        probes, cases = _probes(writer.log)
        for phase in budget.phases:
            is_last = phase is budget.phases[-1]
            runner.begin(phase, device if budget.is_exact and is_last else "cpu")
            in_time = runner.warm_up(phase, to_its_end=budget.is_exact and not is_last)
            if is_last or budget.is_exact:
                continue
            if not (
                runner.has_time_for_longer and _is_improving(writer.log, probes, cases, precision)
            ):
                break
        ending: Ending = "iterations" if in_time else "time"
        for sampling in phase.rounds if in_time else ():
            in_time = runner.run(sampling, f"To iteration {sampling.iteration}")
            movement = _movement(writer.log, budget, probes, precision)
            if movement <= MAX_MOVEMENT and not (
                budget.is_exact and _nearly_mixed(writer.log, precision)
            ):
                ending = "settled"
            elif not in_time:
                ending = "time"
            elif budget.is_open_ended or not _is_out_of_reach(movement, sampling, phase):
                continue
            break
        diagnosis = diagnose(writer.log, precision=precision)
        if plan.tries_neighbours:
            add_neighbours(writer, precision)
        if plan.likelihood.parts:
            writer.set_spec("noise", {"correlations": _noise_correlations(writer.log, precision)})
        has_neighbours = "neighbours" in writer.log.stored_specs
        return Fit(ending, diagnosis, writer.log.last_iteration, runner.runs, has_neighbours)


class _Runner:
    """Runs the chains to one goal after another, on the same engines and within the minutes."""

    def __init__(
        self,
        writer: LogWriter,
        budget: Budget,
        minutes: float | None,
        jobs: int | None,
        scheduler: str | None,
        precision: str | None,
    ) -> None:
        self._writer, self._seconds = writer, math.inf if minutes is None else 60 * minutes
        self._options: dict[str, Any] = {
            "jobs": jobs,
            "scheduler": scheduler,
            "precision": precision,
        }
        self._chains, self._device = budget.chains, "cpu"
        self._work: Chains | None = None
        self.has_time_for_longer = True
        self.runs: list[McSpec | Sampling] = []

    def begin(self, phase: Phase, device: str) -> None:
        if self.runs:
            self._writer.set_spec("mc", phase.operations.to_json())
        self.runs.append(phase.operations)
        self._device, self._rows = device, 0

    def warm_up(self, phase: Phase, to_its_end: bool) -> bool:
        """Whether there is time left. If not, the phase still has a network to predict with."""
        began = time.monotonic()
        in_time = all(self.run(each, "Warming up", to_its_end) for each in phase.warmup)
        spent = time.monotonic() - began
        self.has_time_for_longer = self._seconds >= LONGER_PHASE * spent
        if not (in_time or self._rows):
            self.run(Sampling(max(self._writer.log.last_iteration, 0) + 1), "Warming up", True)
        return in_time

    def run(self, sampling: Sampling, label: str, to_its_end: bool = False) -> bool:
        """Whether there is time left."""
        self.runs.append(sampling)
        outcome = run_chains(
            self._writer,
            sampling,
            self._chains,
            device=self._device,
            seconds=math.inf if to_its_end else self._seconds,
            label=label,
            earlier=self._work,
            **self._options,
        )
        self._work, self._seconds = outcome.work, self._seconds - outcome.seconds
        self._rows += outcome.rows
        return to_its_end or (outcome.finished and self._seconds > 0)


def _probes(log: Log) -> tuple[Cases, int]:
    """Some training cases, transformed, and how many there are in all."""
    inputs = require_data_spec(log).network_inputs
    probes = typical_cases(log, int(np.clip(PROBED_VALUES // inputs, FEWEST_PROBES, MOST_PROBES)))
    assert probes is not None
    return probes, log.stored_arrays["train/inputs"].shape[0]


@np.errstate(all="ignore")
def _noise_correlations(log: Log, precision: str | None) -> list[list[float]]:
    """Between the targets' residuals. One of three or more classes counts as independent."""
    sample, parts = load_sample(log, "train"), load_fitted(log, RESIDUAL_DRAWS).parts
    assert sample is not None
    raw = sample.cases.take(sample.cases.typical_rows(RESIDUAL_ROWS, np.random.default_rng(0)))
    assert raw.targets is not None
    residuals = np.full(raw.targets.shape, np.nan)
    for own, targets, part in zip(residuals.T, raw.targets.T, parts, strict=True):
        if part.layout.columns == 1:
            found = part.predict(raw.without_targets(), precision).summary()
            own[:] = (targets - found.mean[:, 0]) / found.noise_sd[:, 0]
    known, values = np.isfinite(residuals), np.nan_to_num(residuals, posinf=0, neginf=0)
    squares = (values**2).T @ known + 1  # the 1 shrinks pairs that few rows have
    sizes, axes = np.linalg.eigh(
        np.where(np.eye(len(parts)), 1, values.T @ values / np.sqrt(squares * squares.T))
    )
    positive = (axes * sizes.clip(0.01)) @ axes.T  # pairs from different rows need not agree
    return (positive / np.sqrt(np.outer(*[positive.diagonal()] * 2))).round(6).tolist()


def _is_improving(log: Log, probes: Cases, cases: int, precision: str | None) -> bool:
    """Whether the latter half of the warm-up so far has lowered the loss by enough to matter."""
    layout, ends = load_layout(log), []
    for rows in filled_chains(log):
        steps = rows.read("langevin_steps", 0)
        ends.append(rows[np.array([np.abs(steps - steps[-1] / 2).argmin(), len(rows) - 1])])
    blocks = Predictor(layout, probes, precision).blocks(each.networks() for each in ends)
    logs = np.concatenate([block.log_probabilities.mean(axis=1, dtype=float) for block in blocks])
    before, now = -logs.reshape(-1, 2).mean(axis=0)
    # A class's loss is about in proportion to its errors; a quantity's is their logarithm.
    worthwhile = WORTH_GOING_ON * (now if layout.likelihood.classifies else 1)
    return bool(before - now > max(worthwhile, CHANCE_LOSS / cases))


def _movement(log: Log, budget: Budget, probes: Cases, precision: str | None) -> float:
    """NaN while there are too few draws to tell."""
    draws = posterior_rows(log)
    if len(draws) < budget.chains or min(map(len, draws)) < MIN_LENGTH:
        return math.nan
    return prediction_movement(draws, probes, precision)


def _is_out_of_reach(movement: float, reached: Sampling, phase: Phase) -> bool:
    """Whether all the planned draws would leave the predictions unsettled, even if independent."""
    warm = phase.warmup[-1].iteration if phase.warmup else 0
    done, planned = ((each.iteration or 0) - (warm or 0) for each in (reached, phase.rounds[-1]))
    return movement * math.sqrt(done / planned) > MAX_MOVEMENT


def _nearly_mixed(log: Log, precision: str | None) -> bool:
    """Whether an exact run is about to pass its diagnostics too."""
    diagnosis = diagnose(log, precision=precision)
    falls_short = any(verdict.kind in MIXING_FAULTS for verdict in diagnosis.verdicts)
    return falls_short and diagnosis.max_rhat < NEARLY_MIXED

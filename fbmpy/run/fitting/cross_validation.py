"""Score net-fit on rows that it has not seen: each fold is predicted by a fit to all the others.

A fold's fit makes every choice again from its own rows: the usable columns, their encoding, the
likelihood and the network. Only the task, and how the file's cells are read, come from all rows.
"""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fbmpy.arrays import Floats, Integers
from fbmpy.cases import Cases
from fbmpy.data.table_spec import TableSpec
from fbmpy.data.targets import Target
from fbmpy.data.training.folds import Folds
from fbmpy.data.training.training_set import TrainingSet
from fbmpy.defaults.plan import FitPlan
from fbmpy.errors import UserError
from fbmpy.log import Log, LogWriter, Row
from fbmpy.predict.scores import Scores
from fbmpy.run.fitting.baseline import Baseline, load_baselines
from fbmpy.run.fitting.fitted import FittedModel, load_fitted
from fbmpy.run.fitting.job import create_fit_log, run_fit
from fbmpy.run.fitting.scoring import RANKINGS, Trial, possible_cases, score_trials, try_cases
from fbmpy.run.fitting.validation import Validation, store_validations
from fbmpy.run.inspection.assessment import Assessment, assess_cases, pooled
from fbmpy.run.jobs import run_tasks
from fbmpy.scratch import scratch_folder

KEPT_CASES, KEPT_VALUES = 5000, 200_000  # of held-out predictions, for the report's figures
KEPT_INPUTS = 1_000_000


@dataclass(frozen=True)
class Recipe:
    """How net-fit was asked to fit, which each fold follows."""

    plan: Callable[[TrainingSet], FitPlan]  # picklable
    seed: int
    minutes: float | None  # on all the `cores`
    cores: int
    precision: str
    device: str


class _Outcome(NamedTuple):
    trial: Trial
    assessment: Assessment
    settled: bool


def cross_validate(
    path: str,
    training: TrainingSet,
    folds: Folds,
    recipe: Recipe,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> dict[str, Validation]:
    """Fit the folds side by side, and keep each target's result in the log."""
    count, outcomes = folds.count, list[list[_Outcome | None]]()
    if recipe.device == "gpu" and scheduler is None:
        jobs = 1  # a GPU has room for one process
    with (
        LogWriter(path) as writer,
        scratch_folder() as folder,
    ):
        run_tasks(
            _FoldFits(folds, training.table, recipe, None if scheduler else folder),
            dict.fromkeys(range(count)),
            lambda _, row: outcomes.append(row["outcome"]),
            writer,
            jobs=jobs,
            scheduler=scheduler,
            ordered=True,
            progress=("Folds", count),
        )
        results, samples = {}, []
        for target, by_fold in zip(
            training.table.targets, zip(*outcomes, strict=True), strict=True
        ):
            if not (found := [*filter(None, by_fold)]):
                raise UserError(f"no held-out row has a value of '{target.name}'")
            trials = [each.trial for each in found]
            own = [_numbers(score_trials(target, [trial])) for trial in trials]
            scores = score_trials(target, trials) | _rankings(own)
            if folds.way == "tally":  # its rows are in many folds, and count once
                scores["cases"] = len(folds.raw)
            unsettled = sum(not each.settled for each in found)
            results[target.name] = Validation(scores, own, folds.way, folds.by, unsettled)
            samples.append(pooled([each.assessment for each in found]))
        store_validations(writer, results, samples)
    return results


def _rankings(folds: Sequence[Scores]) -> Scores:
    """The folds' mean, as a ranking across them would compare the guesses of different models."""
    found = {}
    for name in RANKINGS:
        if own := [fold for fold in folds if not math.isnan(fold.get(name, math.nan))]:
            sizes = [fold["cases"] for fold in own]
            found[name] = float(np.average([fold[name] for fold in own], weights=sizes))
    return found


def _numbers(scores: Scores) -> Scores:
    return {name: value for name, value in scores.items() if not isinstance(value, list)}


@dataclass(frozen=True, eq=False)
class _FoldFits:
    """Work whose tasks are folds, each with one row: the outcome for each target."""

    folds: Folds
    table: TableSpec  # of all the rows
    recipe: Recipe
    folder: str | None  # for the folds' logs, which the parent clears even if a worker is killed

    def rows(self, task: int, last: Row | None, threads: int) -> Iterator[Row]:
        if last is None:
            try:
                with scratch_folder(self.folder) as folder:
                    outcome = self._outcome(task, os.path.join(folder, "fold.h5"), threads)
            except UserError as error:
                raise UserError(f"without fold {task + 1}, {error}") from None
            yield {"outcome": outcome}

    def _outcome(self, fold: int, path: str, threads: int) -> list[_Outcome | None]:
        recipe, (rest, unseen) = self.recipe, self.folds.parts(fold)
        training = rest.raw.training_set(rest.rows)
        plan = recipe.plan(training)
        create_fit_log(path, training, plan, recipe.seed)
        # As much work as the final fit may do, or the score would be that of a poorer model.
        minutes = recipe.minutes and recipe.minutes * max(recipe.cores / threads, 1)
        precision, device = recipe.precision, recipe.device
        fit = run_fit(path, plan, minutes, jobs=threads, precision=precision, device=device)
        with Log(path) as log:
            model, baselines = load_fitted(log), load_baselines(log)

        held, settled = unseen.raw.cases(unseen.rows, training.table), fit.diagnosis.settled
        outcomes: list[_Outcome | None] = []
        for place, (part, baseline) in enumerate(zip(model.parts, baselines, strict=True)):
            whole = self.folds.raw.table.targets[place]
            actual = whole.coded(self.folds.raw.outcome_values)[unseen.rows]
            known = np.flatnonzero(~np.isnan(actual))
            own = held.of_target(place).take(known)
            if not len(known):
                outcomes.append(None)
                continue
            kept = self._kept_rows(own, whole)
            trial, sample = self._tried(part, baseline, own, kept, whole, actual[known])
            if len(kept) * self.folds.count * len(self.table.input_columns()) <= KEPT_INPUTS:
                sample.inputs = unseen.raw.cases(unseen.rows, self.table).inputs[known[kept]]
            outcomes.append(_Outcome(trial, sample, settled))
        return outcomes

    def _tried(
        self,
        model: FittedModel,
        baseline: Baseline,
        held: Cases,
        kept: Integers,
        whole: Target,
        actual: Floats,
    ) -> tuple[Trial, Assessment]:
        """In the terms of the whole table's target."""
        precision = self.recipe.precision
        trial = try_cases(model, baseline, held, precision)
        forecasts = (
            model.table.sole_target.widened(it, whole) for it in (trial.model, trial.baseline)
        )
        trial = Trial(actual, trial.weights, *forecasts)
        if model.layout.likelihood.classifies:
            chances = trial.model.guesses[kept]
            chances = chances[:, 1:] if chances.shape[1] == 2 else chances
            return trial, Assessment(trial.targets[kept, None], chances, None)
        raw = possible_cases(model, held.take(kept))
        given = model.layout, model.data, raw, model.networks, precision
        return trial, assess_cases(*given, len(raw), model.neighbours)

    def _kept_rows(self, held: Cases, target: Target) -> Integers:
        raw = self.folds.raw
        most = min(KEPT_CASES, KEPT_VALUES / max(len(target.classes), 1))
        total = len(raw) if raw.weights is None else raw.weights.sum()
        count = math.ceil(most * held.total_weight / total)
        return held.typical_rows(count, np.random.default_rng(0))

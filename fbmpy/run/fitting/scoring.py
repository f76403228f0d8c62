"""Score a fitted model on cases with targets, beside a baseline that ignores the inputs."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fbmpy.arrays import Floats, Integers
from fbmpy.cases import Cases
from fbmpy.data.columns.frames import row_error
from fbmpy.data.files.table import Table
from fbmpy.data.new_rows import table_cases
from fbmpy.data.targets.base import CellError, Target
from fbmpy.errors import UserError, note
from fbmpy.predict.scores import Forecast, Scores
from fbmpy.run.fitting.baseline import Baseline
from fbmpy.run.fitting.fitted import FittedModel

RANKINGS = "auc", "concordance"  # a half for any model that ignores the inputs


@dataclass(frozen=True, eq=False)
class Trial:
    """Some cases' targets, and what the model and the baseline said of them."""

    targets: Floats
    weights: Floats
    model: Forecast
    baseline: Forecast


def possible_cases(model: FittedModel, raw: Cases) -> Cases:
    """With NaN for each target that the likelihood rules out, such as a fraction among counts."""
    assert raw.targets is not None
    targets = raw.targets.copy()
    for wrong, _ in model.layout.likelihood.faults(raw.targets):
        targets[wrong] = np.nan
    return replace(raw, targets=targets)


def try_cases(
    model: FittedModel,
    baseline: Baseline,
    raw: Cases,
    precision: str | None = None,
    error: CellError = row_error,
) -> Trial:
    """A target that is ruled out, or a class of NaN, has a log probability of -inf."""
    possible = possible_cases(model, raw)
    assert raw.targets is not None and possible.targets is not None
    prediction = model.predict(possible, precision, error)
    assert prediction.log_probabilities is not None
    logs = np.where(np.isnan(possible.targets[:, 0]), -np.inf, prediction.log_probabilities)
    forecast = model.table.sole_target.forecast(prediction, logs)
    plain = baseline.forecast(model.layout, model.data, possible)
    return Trial(raw.targets[:, 0], raw.multiplicities, forecast, plain)


class Scorer:
    """Gathers trials. The mean log probability is over the targets that the model allows."""

    def __init__(self, target: Target, threshold: float | None = None) -> None:
        self._target, self._threshold = target, threshold
        self._model, self._baseline = target.tally(threshold), target.tally(threshold)
        self.cases = self.impossible = 0
        self._possible_weight, self._log_sums = 0.0, np.zeros(2)

    def add(self, trial: Trial) -> None:
        self._model.add(trial.model, trial.targets, trial.weights)
        self._baseline.add(trial.baseline, trial.targets, trial.weights)
        logs = np.array([trial.model.log_probabilities, trial.baseline.log_probabilities])
        possible = logs[0] != -np.inf
        self._log_sums += logs[:, possible] @ trial.weights[possible]
        self._possible_weight += trial.weights[possible].sum()
        self.cases += len(possible)
        self.impossible += int((~possible).sum())

    def scores(self) -> Scores:
        found: Scores = {"cases": self.cases, "impossible": self.impossible}
        found |= self._target.score_facts(self._model)
        if self._threshold is not None:
            found["threshold"] = self._threshold
        logs = (self._log_sums / (self._possible_weight or math.nan)).tolist()
        found["log_prob"], found["baseline_log_prob"] = logs
        baseline = self._baseline.scores() | dict.fromkeys(RANKINGS, 0.5)
        for name, value in self._model.scores().items():
            found |= {name: value, f"baseline_{name}": baseline[name]}
        return found


def score_trials(target: Target, trials: Iterable[Trial]) -> Scores:
    scorer = Scorer(target)
    for trial in trials:
        scorer.add(trial)
    return scorer.scores()


@dataclass
class _Oddities:
    """The targets of one kind that the user should hear of."""

    count: int = 0
    first: str = ""  # its line and value

    def add(self, is_odd: np.ndarray, lines: Integers, targets: Floats) -> None:
        if is_odd.any() and not self.count:
            row = is_odd.argmax()
            self.first = f"line {lines[row]} ({targets[row]:g})"
        self.count += int(is_odd.sum())


def score_table(
    model: FittedModel,
    baselines: Sequence[Baseline],
    table: Table,
    allow_unseen: bool = False,
    threshold: float | None = None,
    precision: str | None = None,
) -> Scores:
    """Over the rows that have a target. Several targets' scores are under their names."""
    targets = model.table.targets
    tallies = [
        (Scorer(it, threshold if len(it.classes) == 2 else None), _Oddities(), _Oddities())
        for it in targets
    ]
    for whole, cases in table_cases(model.table, table, True, allow_unseen, model.most_rows):
        assert cases.targets is not None
        for place, (scorer, impossible, wild) in enumerate(tallies):
            if not len(known := np.flatnonzero(~np.isnan(cases.targets[:, place]))):
                continue
            chunk, target = replace(whole, lines=whole.lines[known]), targets[place]
            own = cases.of_target(place).take(known)
            trial = try_cases(
                model.parts[place], baselines[place], own, precision, chunk.named_error
            )
            scorer.add(trial)
            impossible.add(trial.model.log_probabilities == -np.inf, chunk.lines, trial.targets)
            wild.add(target.is_wild(trial.targets), chunk.lines, target.as_written(trial.targets))
    pairs = zip(model.parts, tallies, strict=True)
    found = [_checked_scores(part, table, *own) for part, own in pairs]
    return (
        dict(zip((it.name for it in targets), found, strict=True)) if len(found) > 1 else found[0]
    )


def _checked_scores(
    model: FittedModel, table: Table, scorer: Scorer, impossible: _Oddities, wild: _Oddities
) -> Scores:
    target = model.table.sole_target
    if not scorer.cases:
        factors = (each.name for role, each in model.table.roles().items() if role != "event")
        counting = "".join(f", where '{n}' is above 0" for n in factors if table.has_column(n))
        raise UserError(f"{table.name} has no value of '{target.name}' to score against{counting}")
    if wild.count:
        note(
            f"Warning: the scores count {wild.count:,} value(s) of '{target.name}' that "
            f"training left out as wild, first at {wild.first}. An empty cell is not scored."
        )
    if impossible.count:
        note(
            f"Warning: the likelihood '{model.layout.likelihood.word}' rules out "
            f"{impossible.count:,} value(s) of '{target.name}', first at "
            f"{impossible.first}. They count as 'impossible', and in every score but log_prob."
        )
    return scorer.scores()

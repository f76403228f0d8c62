"""Score a fitted model on cases with targets, beside a baseline that ignores the inputs."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from fbmpy.arrays import Floats, Integers
from fbmpy.cases import Cases
from fbmpy.data.table import Table
from fbmpy.errors import UserError, note
from fbmpy.predict.scores import (
    LEVELS,
    ClassTally,
    Forecast,
    QuantityTally,
    Scores,
    Tally,
    TimeTally,
)
from fbmpy.run.fitting.baseline import Baseline
from fbmpy.run.fitting.chunks import as_written, checked_chunks
from fbmpy.run.fitting.fitted import FittedModel
from fbmpy.run.fitting.survival import outlooks
from fbmpy.spec.table import TableSpec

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
    model: FittedModel, baseline: Baseline, raw: Cases, precision: str | None = None
) -> Trial:
    """A target that is ruled out, or a class of NaN, has a log probability of -inf."""
    possible = possible_cases(model, raw)
    assert raw.targets is not None and possible.targets is not None
    is_quantity = not (model.table.labels or model.table.roles.event)
    summary = model.summarise(possible, LEVELS if is_quantity else (), precision)
    assert summary.log_probabilities is not None
    logs = np.where(np.isnan(possible.targets[:, 0]), -np.inf, summary.log_probabilities)
    if is_quantity:
        forecast = Forecast(logs, summary.mean[:, 0], summary.quantiles[..., 0])
    elif model.table.labels:
        forecast = Forecast(logs, model.probabilities(summary))
    else:
        forecast = Forecast(logs, outlooks(model, raw, precision))
    plain = baseline.forecast(model.layout, model.data, possible)
    return Trial(raw.targets[:, 0], raw.multiplicities, forecast, plain)


class Scorer:
    """Gathers trials. The mean log probability is over the targets that the model allows."""

    def __init__(self, table: TableSpec, threshold: float | None = None) -> None:
        self._table, self._threshold = table, threshold
        self._model, self._baseline = self._new_tally(), self._new_tally()
        self.cases = self.impossible = self._events = 0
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
        self._events += int((trial.targets > 0).sum())

    def scores(self) -> Scores:
        found: Scores = {"cases": self.cases, "impossible": self.impossible}
        if self._table.roles.event:
            found["events"] = self._events
        if self._table.labels:
            found["labels"] = list(self._table.labels)
        if self._threshold is not None:
            found["threshold"] = self._threshold
        logs = (self._log_sums / (self._possible_weight or math.nan)).tolist()
        found["log_prob"], found["baseline_log_prob"] = logs
        baseline = self._baseline.scores() | dict.fromkeys(RANKINGS, 0.5)
        for name, value in self._model.scores().items():
            found |= {name: value, f"baseline_{name}": baseline[name]}
        return found

    def _new_tally(self) -> Tally:
        if self._table.labels:
            return ClassTally(len(self._table.labels), self._threshold)
        return TimeTally() if self._table.roles.event else QuantityTally()


def score_trials(table: TableSpec, trials: Iterable[Trial]) -> Scores:
    scorer = Scorer(table)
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
    baseline: Baseline,
    table: Table,
    allow_unseen: bool = False,
    threshold: float | None = None,
    precision: str | None = None,
) -> Scores:
    """Over the rows that have a target."""
    scorer, impossible, wild = Scorer(model.table, threshold), _Oddities(), _Oddities()
    for chunk, cases in checked_chunks(model, table, True, allow_unseen):
        assert cases.targets is not None
        if not len(known := np.flatnonzero(~np.isnan(cases.targets[:, 0]))):
            continue
        trial = try_cases(model, baseline, cases.take(known), precision)
        scorer.add(trial)
        lines = chunk.lines[known]
        impossible.add(trial.model.log_probabilities == -np.inf, lines, trial.targets)
        written = as_written(model.table, trial.targets)
        wild.add(np.isin(written, model.table.wild_targets), lines, written)
    if not scorer.cases:
        roles = model.table.roles
        counting = "".join(
            f", where '{name}' is above 0"
            for name in (roles.weights, roles.exposure)
            if name in (table.names or ())
        )
        lack = f"has no value of '{model.table.target}' to score against{counting}"
        raise UserError(f"{table.name} {lack}")
    if wild.count:
        note(
            f"Warning: the scores count {wild.count:,} value(s) of '{model.table.target}' that "
            f"training left out as wild, first at {wild.first}. An empty cell is not scored."
        )
    if impossible.count:
        note(
            f"Warning: the likelihood '{model.layout.likelihood.word}' rules out "
            f"{impossible.count:,} value(s) of '{model.table.target}', first at "
            f"{impossible.first}. They count as 'impossible', and in every score but log_prob."
        )
    return scorer.scores()

"""Parting a table's rows into folds, so that a held-out row is as new as a future one would be.

Folds keep groups and copies whole, and share each class out evenly. Where the target drifts with a
date they follow each other instead, and each is predicted from the rows before it.
"""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from fbmpy.arrays import Floats, Integers
from fbmpy.data.columns import RawColumn
from fbmpy.data.columns.date import Date, are_times_of_day
from fbmpy.data.columns.date_spellings import NAMES_BIRTH
from fbmpy.data.ridge import Ridge, some_rows, standard_ranks
from fbmpy.data.training.copies import copy_groups
from fbmpy.data.training.training_set import RawRows, TrainingSet
from fbmpy.errors import UserError

USUAL_FOLDS, MOST_FOLDS = 5, 1000
FEWEST_TALLIED = 20  # cases for each fold, so that none is empty by chance
NEVER = MOST_FOLDS  # the fold of a row that has no place in the order
# A trend matters if this many spans of time explain this share of what the other inputs leave, and
# this many times what chance would. Gaussian noise passes once in 800 tables.
SPANS, TREND_SHARE, OVER_CHANCE = 8, 0.05, 3.4

Way = Literal["rows", "groups", "copies", "forward", "tally"]


class Part(NamedTuple):
    raw: RawRows  # all the rows, with the weights that they have in this part
    rows: np.ndarray  # which of them it has


@dataclass(frozen=True, eq=False)
class Folds:
    raw: RawRows
    count: int
    of_rows: Integers | None  # None for a tally, whose rows' cases go to the folds one by one
    seed: int
    way: Way = "rows"  # going forward, the earliest rows have the fold -1
    by: str = ""  # the column of the groups, or of the order

    def parts(self, fold: int) -> tuple[Part, Part]:
        """The rows to fit, and those that are held out."""
        if self.of_rows is not None:
            rest = self.of_rows < fold if self.way == "forward" else self.of_rows != fold
            return Part(self.raw, rest), Part(self.raw, self.of_rows == fold)
        weights, generator = self.raw.weights, np.random.default_rng(self.seed)
        assert weights is not None
        # At random: even shares would give each fold the very proportions that were fitted.
        left = weights.astype(np.int64)
        for earlier in range(fold + 1):
            held = generator.binomial(left, 1 / (self.count - earlier))
            left = left - held
        return self._weighted(weights - held), self._weighted(held.astype(float))

    def fault(self) -> str:
        for fold in range(self.count):
            if fault := self.raw.fault(self.parts(fold)[0].rows):
                return f"{'before' if self.way == 'forward' else 'without'} fold {fold + 1} {fault}"
        return ""

    def _weighted(self, weights: Floats) -> Part:
        name, outcomes = self.raw.table.weights, self.raw.outcomes
        outcomes = {**outcomes, name: replace(outcomes[name], values=weights)}
        return Part(replace(self.raw, outcomes=outcomes), weights > 0)


def plan_folds(training: TrainingSet, count: int | None, seed: int) -> Folds:
    raw, usual = training.raw, count or USUAL_FOLDS
    if raw.order:
        folds = _forward(raw, raw.order, usual)
        if not folds.count:
            raise UserError(f"'{raw.order.name}' has too few values to put the rows in order")
    elif raw.groups:
        folds = _grouped(training, raw.groups, count, seed)
    elif _is_tally(training, usual):
        return Folds(raw, usual, None, seed, "tally")
    elif usual > len(raw):
        raise UserError(f"there are only {len(raw)} rows, too few for {usual} folds")
    else:
        folds = _following_a_trend(training, usual) or _shuffled(training, usual, seed)
    if fault := folds.fault():
        raise UserError(f"{fault}, so these rows cannot be validated")
    return folds


def _is_tally(training: TrainingSet, count: int) -> bool:
    """Whether the weights count the cases of each class that have the same inputs.

    To hold out such a row whole would leave only the other classes at its inputs, and so a score
    worse than chance. Any other row must stay whole, or its target would be both fitted and scored.
    """
    cases, weights = training.cases, training.raw.weights
    are_counts = weights is not None and training.table.weight_unit == 1 and not (weights % 1).any()
    if weights is None or not are_counts or len(training.table.targets) > 1:
        return False
    if not training.table.sole_target.classes:
        return False
    assert cases.targets is not None
    _, cells, sizes = np.unique(cases.inputs, axis=0, return_inverse=True, return_counts=True)
    cells = cells.ravel()
    are_distinct = len(np.unique(np.column_stack([cells, cases.targets]), axis=0)) == len(cases)
    are_mixed = weights[sizes[cells] > 1].sum() > weights.sum() / 2
    return bool(are_distinct and are_mixed and weights.sum() >= FEWEST_TALLIED * count)


def _forward(raw: RawRows, order: RawColumn, count: int) -> Folds:
    """The later half of the rows in spans, of which there are fewer if many values are tied."""
    ordered = np.sort(order.values[~np.isnan(order.values)])
    if len(distinct := np.unique(ordered)) < 2:
        return Folds(raw, 0, None, 0)
    starts = ordered[len(ordered) * (count + np.arange(count)) // (2 * count)]
    starts = np.unique(np.maximum(starts, distinct[1]))  # some rows come before the first
    of_rows = np.searchsorted(starts, order.values, "right") - 1
    of_rows[np.isnan(order.values)] = NEVER
    return Folds(raw, len(starts), of_rows, 0, "forward", order.name)


def _following_a_trend(training: TrainingSet, count: int) -> Folds | None:
    """Forward by the date whose trend matters most, if any does."""
    table, cases = training.table, training.cases
    trends = {
        column.name: place
        for place, column in enumerate(table.columns)
        if isinstance(column, Date) and not NAMES_BIRTH.search(column.name)
    }
    if not trends or len(cases) < 3 * SPANS:
        return None
    rows = some_rows(len(cases))
    features, owners = table.features(cases.inputs[rows], range(len(table.columns)))
    trends = {name: int(np.searchsorted(owners, place)) for name, place in trends.items()}
    ranks = standard_ranks(features)
    ridge = Ridge(np.delete(ranks, [*trends.values()], axis=1), np.ones(len(rows)))
    signals = standard_ranks(table.indicators(cases.take(rows)))
    left = np.column_stack([*map(ridge.residuals, signals.T)])
    shares = {name: _explained(left, ranks[:, place]) for name, place in trends.items()}
    name = max(shares, key=shares.__getitem__)
    (dates,) = (each for each in training.raw.inputs if each.name == name)
    matters = shares[name] > max(TREND_SHARE, OVER_CHANCE * (SPANS - 1) / len(rows))
    if not matters or are_times_of_day(dates.values[~np.isnan(dates.values)]):
        return None
    folds = _forward(training.raw, dates, count)
    return folds if folds.count and not folds.fault() else None


def _explained(residuals: Floats, times: Floats) -> float:
    """The share of their squares that the means in spans of time account for."""
    spans = np.searchsorted(np.quantile(times, np.arange(1, SPANS) / SPANS), times)
    sums = np.eye(SPANS)[spans].T @ (residuals := residuals - residuals.mean(axis=0))
    sizes = np.maximum(np.bincount(spans, minlength=SPANS), 1)
    return float((sums**2 / sizes[:, None]).sum() / ((residuals**2).sum() + 1e-300))


def _grouped(training: TrainingSet, column: RawColumn, count: int | None, seed: int) -> Folds:
    distinct, groups = np.unique(column.values, return_inverse=True)
    if len(distinct) < (count or 2):
        has = f"'{column.name}' has only {len(distinct)} group(s)"
        raise UserError(f"{has}, too few for {count or 2} folds")
    count, generator = count or min(USUAL_FOLDS, len(distinct)), np.random.default_rng(seed)
    of_rows = _deal_groups(_strata(training), groups, count, generator)
    return Folds(training.raw, count, of_rows, seed, "groups", column.name)


def _shuffled(training: TrainingSet, count: int, seed: int) -> Folds:
    """A row's copies follow it, unless that would leave too few rows to deal."""
    raw, strata, generator = training.raw, _strata(training), np.random.default_rng(seed)
    _, firsts, groups = np.unique(copy_groups(raw), return_index=True, return_inverse=True)
    if not count <= len(firsts) < len(raw):
        return Folds(raw, count, _deal_rows(strata, count, generator), seed)
    return Folds(raw, count, _deal_rows(strata[firsts], count, generator)[groups], seed, "copies")


def _strata(training: TrainingSet) -> Integers:
    """Classes, and events among censored times, are shared out evenly."""
    return training.table.targets[0].strata(training.raw.outcome_values)


def _deal_rows(strata: Integers, count: int, generator: np.random.Generator) -> Integers:
    """Each row's fold. The rows are shuffled, sorted by stratum, and dealt round."""
    shuffled = generator.permutation(len(strata))
    folds = np.empty(len(strata), np.int64)
    folds[shuffled[np.argsort(strata[shuffled], kind="stable")]] = np.arange(len(strata)) % count
    return folds


def _deal_groups(
    strata: Integers, groups: Integers, count: int, generator: np.random.Generator
) -> Integers:
    """Each row's fold. Groups count from 0, and are no fewer than the folds.

    The weightiest group goes first, each to the fold that so far has least of its strata. That
    greedily lowers the sum of the squares of the folds' shares of each stratum.
    """
    shares = 1 / np.bincount(strata)[strata]  # of its stratum, for each row
    order = np.argsort(groups, kind="stable")
    members = np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)
    shuffled = generator.permutation(len(members))
    queue = shuffled[np.argsort(-np.bincount(groups, shares).round(12)[shuffled], kind="stable")]
    held, sizes = np.zeros((count, strata.max() + 1)), np.zeros(count)
    folds = np.empty(len(strata), np.int64)
    for rows in (members[group] for group in queue):
        crowding = held[:, strata[rows]] @ shares[rows]
        fold = np.lexsort((sizes, crowding.round(15)))[0]  # the smallest of the least crowded
        np.add.at(held[fold], strata[rows], shares[rows])
        sizes[fold] += len(rows)
        folds[rows] = fold
    return folds

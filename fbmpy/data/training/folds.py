"""Parting a table's rows into folds, which keep groups whole and share each class out evenly."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fbmpy.arrays import Floats, Integers
from fbmpy.data.training.training_set import RawRows, TrainingSet
from fbmpy.errors import UserError

USUAL_FOLDS, MOST_FOLDS = 5, 1000
FEWEST_TALLIED = 20  # cases for each fold, so that none is empty by chance


class Part(NamedTuple):
    raw: RawRows  # all the rows, with the weights that they have in this part
    rows: np.ndarray  # which of them it has


@dataclass(frozen=True, eq=False)
class Folds:
    raw: RawRows
    count: int
    of_rows: Integers | None  # None for a tally, whose rows' cases go to the folds one by one
    seed: int

    def parts(self, fold: int) -> tuple[Part, Part]:
        """The rows to fit, and those that are held out."""
        if self.of_rows is not None:
            return Part(self.raw, self.of_rows != fold), Part(self.raw, self.of_rows == fold)
        weights, generator = self.raw.weights, np.random.default_rng(self.seed)
        assert weights is not None
        # At random: even shares would give each fold the very proportions that were fitted.
        left = weights.astype(np.int64)
        for earlier in range(fold + 1):
            held = generator.binomial(left, 1 / (self.count - earlier))
            left = left - held
        return self._weighted(weights - held), self._weighted(held.astype(float))

    def _weighted(self, weights: Floats) -> Part:
        name, outcomes = self.raw.table.weights, self.raw.outcomes
        outcomes = {**outcomes, name: replace(outcomes[name], values=weights)}
        return Part(replace(self.raw, outcomes=outcomes), weights > 0)


def plan_folds(training: TrainingSet, count: int | None, seed: int) -> Folds:
    if training.raw.groups is None and _is_tally(training, count or USUAL_FOLDS):
        return Folds(training.raw, count or USUAL_FOLDS, None, seed)
    of_rows = choose_folds(training, count, seed)
    return Folds(training.raw, int(of_rows.max()) + 1, of_rows, seed)


def _is_tally(training: TrainingSet, count: int) -> bool:
    """Whether the weights count the cases of each class that have the same inputs.

    To hold out such a row whole would leave only the other classes at its inputs, and so a score
    worse than chance. Any other row must stay whole, or its target would be both fitted and scored.
    """
    cases, weights = training.cases, training.raw.weights
    if weights is None or not training.table.sole_target.classes or (weights % 1).any():
        return False
    assert cases.targets is not None
    _, cells, sizes = np.unique(cases.inputs, axis=0, return_inverse=True, return_counts=True)
    cells = cells.ravel()
    are_distinct = len(np.unique(np.column_stack([cells, cases.targets]), axis=0)) == len(cases)
    are_mixed = weights[sizes[cells] > 1].sum() > weights.sum() / 2
    return bool(are_distinct and are_mixed and weights.sum() >= FEWEST_TALLIED * count)


def choose_folds(training: TrainingSet, count: int | None, seed: int) -> Integers:
    """Each row's fold. Classes, and events among censored times, are shared out evenly."""
    raw, generator = training.raw, np.random.default_rng(seed)
    strata = training.table.targets[0].strata(raw.outcome_values)
    if raw.groups is None:
        if (count := count or USUAL_FOLDS) > len(raw):
            raise UserError(f"there are only {len(raw)} rows, too few for {count} folds")
        folds = _deal_rows(strata, count, generator)
    else:
        distinct, groups = np.unique(raw.groups.values, return_inverse=True)
        if len(distinct) < (count or 2):
            has = f"'{raw.groups.name}' has only {len(distinct)} group(s)"
            raise UserError(f"{has}, too few for {count or 2} folds")
        folds = _deal_groups(strata, groups, count or min(USUAL_FOLDS, len(distinct)), generator)
    for fold in range(folds.max() + 1):
        if fault := raw.fault(folds != fold):
            raise UserError(f"without fold {fold + 1} {fault}, so these rows cannot be validated")
    return folds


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

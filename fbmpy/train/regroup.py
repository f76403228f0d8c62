"""Merge classes, split them and move weights, but only where the evidence pays for it.

Equation 4 lets classes and their members be chosen free of charge, so it always favours more and
narrower classes. Here they have a cost: minus the log prior of the assignment, and an Occam factor
for each class's α and μ. A change is judged with the weights' Gaussian posterior held fixed. That
bounds the new evidence from below, and needs no further Hessian.

A class's mean is exactly zero, and costs nothing more, until a mean of its own pays for itself.
"""

import math
from collections.abc import Iterator
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from fbmpy.arrays import Floats, Integers
from fbmpy.train.weight_classes import GREATEST_ALPHA, LEAST_ALPHA, WeightClasses

CONCENTRATION = 0.1  # the smaller, the likelier that a starting class stays together
LEAST_GAIN = 0.01  # in log evidence
NEIGHBOURS = 32  # a class merges only with those nearest in α, which bounds the search
MERGES_TRIED = 5  # of the most promising, in each round
SPLIT_PASSES = 5
BOLD_SHARE = 0.4  # of the assignment's cost, which a bold search pays


def class_cost(classes: WeightClasses, starting: Integers, weights: Floats) -> float:
    """What the choice of these classes takes from the log evidence."""
    sizes = classes.sizes
    used = sizes > 0
    costs = _hyperparameter_costs(sizes[used], classes.alphas[used], classes.means[used], weights)
    return float(costs.sum()) + assignment_cost(classes.membership, starting)


def assignment_cost(membership: Integers, starting: Integers) -> float:
    """Minus the log prior of a partition of the weights.

    Each starting class shares its weights among the G classes in proportions drawn from
    a Dirichlet whose parameters sum to CONCENTRATION, so it is cheap to keep its weights together.
    """
    classes = np.count_nonzero(np.bincount(membership))
    shared = np.unique(membership * len(starting) + starting, return_counts=True)[1]
    cost = _log_rising(CONCENTRATION, np.bincount(starting))
    cost -= _log_rising(CONCENTRATION / classes, shared)
    return cost - math.lgamma(classes + 1)  # the classes' order does not matter


def _log_rising(base: float, counts: Integers) -> float:
    """Σ log Γ(base + count) / Γ(base), over positive counts."""
    return float(np.log(base + np.arange(counts.max())).cumsum()[counts - 1].sum())


def _hyperparameter_costs(
    sizes: Floats | Integers, alphas: Floats, means: Floats, weights: Floats
) -> Floats:
    """Occam factors: log α is uniform in its bounds, and μ is zero or spread like all weights."""
    spread = weights @ weights / len(weights) + 1 / GREATEST_ALPHA
    alpha_cost = math.log(math.log(GREATEST_ALPHA / LEAST_ALPHA)) + np.log(sizes / (4 * np.pi)) / 2
    mean_cost = (np.log1p(sizes * alphas * spread) + means**2 / spread) / 2
    return alpha_cost + math.log(2) + np.where(means == 0, 0, mean_cost)


def regroup(
    classes: WeightClasses,
    starting: Integers,
    weights: Floats,
    variances: Floats,
    bold: bool = False,
) -> WeightClasses:
    """Better classes for weights with these posterior variances. Untouched ones keep α and μ.

    A narrow class would narrow the posterior too, so the bound undervalues it. A `bold` search
    makes up for that with a discount, and its result is only a proposal.
    """
    search = _Search(starting, weights, variances, len(classes.alphas), BOLD_SHARE if bold else 1)
    membership = search.run(classes.membership)
    moved = membership != classes.membership
    fitted = search.fitted(membership)
    touched = (fitted.means == 0) != (classes.means == 0)
    touched[membership[moved]] = touched[classes.membership[moved]] = True
    alphas, means = classes.alphas.copy(), classes.means.copy()
    alphas[touched], means[touched] = fitted.alphas[touched], fitted.means[touched]
    return WeightClasses(membership, alphas, means)


class _Fit(NamedTuple):
    alphas: Floats
    means: Floats
    scores: Floats


class _Search:
    """A greedy search over memberships."""

    def __init__(
        self, starting: Integers, weights: Floats, variances: Floats, slots: int, share: float = 1
    ) -> None:
        self.starting, self.weights, self.variances = starting, weights, variances
        self.slots, self.share = slots, share
        self.powers = np.ones_like(weights), weights, weights**2 + variances

    def run(self, membership: Integers) -> Integers:
        score = self.score(membership)
        while True:
            for proposals in (self.merges, self.moves, self.splits):
                scored = [(self.score(proposal), proposal) for proposal in proposals(membership)]
                highest, best = max(scored, key=itemgetter(0), default=(score, membership))
                if highest > score + LEAST_GAIN:
                    score, membership = highest, best
                    break
            else:
                return membership

    def moments(self, membership: Integers) -> Floats:
        """Each slot's size, sum and expected sum of squares."""
        return np.array([np.bincount(membership, power, self.slots) for power in self.powers])

    def fit(self, moments: Floats) -> _Fit:
        """The best α and μ for classes with these moments, and their scores.

        A score is the expected log prior of the weights, less the cost of α and μ.
        """
        sizes = np.maximum(moments[0], 1)
        means = np.array([np.zeros_like(sizes), moments[1] / sizes])
        spreads = moments[2] / sizes - means**2
        alphas = 1 / np.clip(spreads, 1 / GREATEST_ALPHA, 1 / LEAST_ALPHA)
        scores = sizes * (np.log(alphas) - alphas * spreads) / 2
        scores -= _hyperparameter_costs(sizes, alphas, means, self.weights)
        best = scores.argmax(axis=0), np.arange(len(sizes))
        return _Fit(alphas[best], means[best], scores[best])

    def fitted(self, membership: Integers) -> WeightClasses:
        fit = self.fit(self.moments(membership))
        return WeightClasses(membership, fit.alphas, fit.means)

    def score(self, membership: Integers) -> float:
        moments = self.moments(membership)
        fit = self.fit(moments[:, moments[0] > 0]).scores.sum()
        return float(fit) - self.share * assignment_cost(membership, self.starting)

    def merges(self, membership: Integers) -> Iterator[Integers]:
        used = np.unique(membership)
        moments = self.moments(membership)[:, used]
        apart = self.fit(moments)
        # Each class is paired with those next above it in α.
        ranks_above = np.arange(len(used))[:, None] + np.arange(1, NEIGHBOURS)
        lower, gap = np.nonzero(ranks_above < len(used))
        by_alpha = np.argsort(apart.alphas)
        first, second = np.sort([by_alpha[lower], by_alpha[ranks_above[lower, gap]]], axis=0)
        together = self.fit(moments[:, first] + moments[:, second])
        losses = apart.scores[first] + apart.scores[second] - together.scores
        for pair in np.argsort(losses)[:MERGES_TRIED]:
            yield np.where(membership == used[second[pair]], used[first[pair]], membership)

    def moves(self, membership: Integers) -> Iterator[Integers]:
        """Move all weights that are more probable elsewhere, or the keenest half, quarter, ..."""
        places = np.arange(len(membership))
        companions = np.zeros((self.starting.max() + 1, self.slots))
        np.add.at(companions, (self.starting, membership), 1)
        shares = companions[self.starting] + CONCENTRATION / len(np.unique(membership))
        shares[places, membership] -= 1
        scores = self.fitted(membership).log_densities(self.weights, self.variances)
        scores += self.share * np.log(shares)
        gains = scores.max(axis=1) - scores[places, membership]
        movers = np.argsort(-gains)[: np.count_nonzero(gains > 0)]
        while len(movers):
            proposal = membership.copy()
            proposal[movers] = scores[movers].argmax(axis=1)
            yield proposal
            movers = movers[: len(movers) // 2]

    def splits(self, membership: Integers) -> Iterator[Integers]:
        """Divide a class into its low and high weights, or its near and far ones."""
        sizes = np.bincount(membership, minlength=self.slots)
        if sizes.all():
            return
        for slot in np.flatnonzero(sizes > 3):
            members = np.flatnonzero(membership == slot)
            deviations = self.weights[members] - self.weights[members].mean()
            for leaving in (deviations > 0, np.abs(deviations) > deviations.std()):
                proposal = membership.copy()
                proposal[members[self._refined(members, leaving)]] = sizes.argmin()
                yield proposal

    def _refined(self, members: Integers, leaving: np.ndarray) -> np.ndarray:
        """A division of some weights in two, after a few rounds of fitting and reassigning."""
        halves = _Search(self.starting[members], self.weights[members], self.variances[members], 2)
        for _ in range(SPLIT_PASSES):
            classes = halves.fitted(leaving.astype(np.int64))
            scores = classes.log_densities(halves.weights, halves.variances)
            leaving = (scores + np.log(classes.sizes + 0.5)).argmax(axis=1) == 1
        return leaving

"""Scoring committees, which average their members' predictions with equal votes."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.predict.outputs import Networks, Predictor


class Scorer:
    """Judges predictions, targets (or classes) by cases, against a predictor's known targets.

    The measure is accuracy for classes and bits, and otherwise the root mean squared error after
    `to_own_units`. Censored targets are as good as unknown.
    """

    def __init__(self, predictor: Predictor, to_own_units: Callable[[Floats], Floats]) -> None:
        assert predictor.targets is not None
        self.predictor, self.to_own_units = predictor, to_own_units
        self.classifies = predictor.likelihood.classifies
        self.measure = "accuracy" if self.classifies else "rmse"
        targets = predictor.likelihood.uncensored(predictor.targets)
        self.known = ~np.isnan(targets)
        self.truth = (targets if self.classifies else to_own_units(targets))[self.known]
        self._weights = predictor.cases.multiplicities[np.nonzero(self.known)[0]]

    def predictions(self, source: Iterable[Networks]) -> Iterator[Floats]:
        for block in self.predictor.blocks(source):
            yield from block.means

    def score(self, means: Floats) -> float:
        if self.classifies:
            return float(np.average(self._guesses(means) == self.truth, weights=self._weights))
        return math.sqrt(
            np.average((self._guesses(means) - self.truth) ** 2, weights=self._weights)
        )

    def class_accuracies(self, means: Floats) -> list[float]:
        """For each class, or for the bits 0 and 1; NaN where there is no such case."""
        if not self.classifies:
            return []
        classes = self.predictor.likelihood.class_count(len(means))
        labels = self.truth.astype(int)
        right = np.bincount(labels, self._guesses(means) == labels, classes)
        with np.errstate(invalid="ignore"):
            return (right / np.bincount(labels, minlength=classes)).tolist()

    def _guesses(self, means: Floats) -> np.ndarray:
        guess = self.predictor.likelihood.most_probable if self.classifies else self.to_own_units
        return guess(means.T)[self.known]


@dataclass(frozen=True)
class CommitteeScores:
    measure: str
    whole: float
    members: list[float]
    classes: list[float]
    curve: list[float]  # of the first member, the first two, and so on; empty unless asked for


def score_committee(scorer: Scorer, members: Iterable[Networks], curve: bool) -> CommitteeScores:
    total: Floats = np.zeros((1, 1))
    alone: list[float] = []
    together: list[float] = []
    for means in scorer.predictions(members):
        total = total + means
        alone.append(scorer.score(means))
        if curve:
            together.append(scorer.score(total / len(alone)))
    average = total / len(alone)
    classes = scorer.class_accuracies(average)
    return CommitteeScores(scorer.measure, scorer.score(average), alone, classes, together)

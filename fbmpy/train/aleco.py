"""Training one network with ALECO-2: its epochs, its samples of cases and its stopping rules."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from fbmpy.arrays import Floats, Integers
from fbmpy.cases import Cases
from fbmpy.engines.aleco import AlecoSteps
from fbmpy.engines.cpu import Engine
from fbmpy.errors import UserError
from fbmpy.net.layout import Layout
from fbmpy.net.priors import with_pinned
from fbmpy.spec.aleco import AlecoSpec
from fbmpy.train.objective import choose_objective
from fbmpy.train.spread import spread_sigmas

START_RANGE = 0.5  # random starting weights are uniform within this of zero

Streams = Callable[[int], np.random.Generator]  # 0 draws the subset, and n the batches of epoch n


class CaseSampler:
    """Random subsets and batches, for sampled optimisation (Nortje 2001, section 2.1.4).

    It draws without replacement; if stratified, in the proportions of the classes.
    """

    def __init__(self, targets: Floats, stratified: bool) -> None:
        self.strata = [np.arange(len(targets))]
        if stratified:
            labels = np.nan_to_num(targets, nan=-1)
            classes = np.unique(labels, axis=0, return_inverse=True)[1].ravel()
            ends = np.cumsum(np.bincount(classes))
            self.strata = np.split(np.argsort(classes, kind="stable"), ends[:-1])
        self.bounds = np.cumsum([0, *map(len, self.strata)])

    def draw(self, size: int, generator: np.random.Generator) -> Integers:
        # Rounding all bounds with one random shift gives each class its share, to within a case,
        # and exactly on average: a rare class is still seen in batches of one.
        total = self.bounds[-1]
        counts = np.diff((self.bounds * size + generator.integers(total)) // total)
        return np.concatenate(
            [
                generator.choice(self.strata[stratum], counts[stratum], replace=False)
                for stratum in np.flatnonzero(counts)
            ]
        )


@dataclass(frozen=True, eq=False)
class Epoch:
    """A network after `number` epochs, with the step that led to it: zero at the start."""

    number: int
    weights: Floats
    step: Floats
    validation_error: float = math.nan


def check_settings(layout: Layout, spec: AlecoSpec) -> None:
    """Refuse settings that the data model gives no meaning to."""
    choose_objective(layout, spec.error)
    if not layout.likelihood.classifies:
        for option in "until_accuracy", "stratified":
            if getattr(spec, option):
                raise UserError(f"--{option.replace('_', '-')} needs a class or binary model")


def random_weights(layout: Layout, generator: np.random.Generator) -> Floats:
    weights = generator.uniform(-START_RANGE, START_RANGE, layout.weight_count)
    return with_pinned(layout, weights, generator)


class AlecoTrainer:
    """Trains networks, one after another, on the same cases."""

    def __init__(
        self,
        layout: Layout,
        spec: AlecoSpec,
        train: Cases,
        validation: Cases | None = None,
        precision: str | None = None,
        threads: int = 1,
    ) -> None:
        assert train.targets is not None
        self.layout, self.spec, self.train, self.targets = layout, spec, train, train.targets
        self.objective = choose_objective(layout, spec.error)
        self.noise = layout.sigma_width[layout.output_noise]  # held fixed while training
        self.sampler = CaseSampler(self.targets, spec.stratified)

        def engine_for(cases: Cases) -> Engine:
            return Engine(layout, layout.observe(cases), self.objective.loss, precision, threads)

        self.whole = engine_for(train)
        self.sampled = engine_for(train) if spec.subset or spec.batch else self.whole
        if layout.has_noise and spec.error == "likelihood":
            self.sampled.noise[:] = self.noise
        self.steps = AlecoSteps(self.sampled, spec.step, spec.xi)
        self.validation = engine_for(validation) if validation else None
        self.validation_count = len(validation) if validation else 0

    def kept_epochs(self, start: Epoch, streams: Streams, skip: bool = False) -> Iterator[Epoch]:
        """The epochs after `start`, the last being the trained network.

        With validation cases an epoch is held back until it, or a later one, has the lowest
        validation error so far. So training can be cut after any of them and resumed from it.
        With `skip`, epochs that no stopping rule needs may be left out.
        """
        under_way = start.step.any()
        if under_way and self._accurate_enough(start.weights):
            return
        lowest = self.validation_error(start.weights) if under_way else math.inf
        held: list[Epoch] = []
        watched = self.validation or self.spec.until_accuracy or not skip
        for epoch in self._epochs(start, streams, 1 if watched else self.spec.epochs):
            held.append(epoch)
            finished = self._accurate_enough(epoch.weights)
            if finished or self.validation is None or epoch.validation_error < lowest:
                lowest = epoch.validation_error
                yield from held
                held.clear()
            if finished or len(held) >= self.spec.patience:
                return

    def _epochs(self, start: Epoch, streams: Streams, stride: int) -> Iterator[Epoch]:
        spec, steps, number = self.spec, self.steps, start.number
        steps.weights[:], steps.step[:] = start.weights, start.step
        cases = np.arange(len(self.train))
        if spec.subset:
            cases = np.sort(self.sampler.draw(spec.subset_size(len(cases)), streams(0)))
        self._use_cases(cases)
        batches = CaseSampler(self.targets[cases], spec.stratified) if spec.batch else None
        while number < spec.epochs:
            if batches:
                self._step_on_batches(cases, batches, streams(number + 1))
            done = 1 if batches else steps.advance(min(stride, spec.epochs - number))
            if not done:
                return
            number += done
            error = self.validation_error(steps.weights)
            yield Epoch(number, steps.weights.copy(), steps.step.copy(), error)

    def _step_on_batches(
        self, cases: Integers, sampler: CaseSampler, generator: np.random.Generator
    ) -> None:
        """An epoch: fresh batches, until as many cases have been drawn as there are."""
        size = min(self.spec.batch or len(cases), len(cases))
        for _ in range(math.ceil(len(cases) / size)):
            self._use_cases(cases[sampler.draw(size, generator)])
            self.steps.advance()

    def _use_cases(self, cases: Integers) -> None:
        if self.sampled is not self.whole:
            self.sampled.set_rows(self.layout.observe(self.train.take(cases)))

    def _accurate_enough(self, weights: Floats) -> bool:
        goal = self.spec.until_accuracy
        return goal is not None and self.accuracy(weights) >= goal

    def accuracy(self, weights: Floats) -> float:
        """The share of the known training targets, classes or bits, that are guessed right."""
        outputs, targets = self.whole.outputs(weights), self.targets
        guesses = self.layout.likelihood.most_probable(outputs, even=0)
        return float((guesses == targets).sum() / max(1, (~np.isnan(targets)).sum()))

    def train_error(self, weights: Floats) -> float:
        """The error per case on all the training cases, which makes members comparable."""
        return self.whole.loss(weights, self.noise) / len(self.train)

    def validation_error(self, weights: Floats) -> float:
        if self.validation is None:
            return math.nan
        return self.validation.loss(weights, self.noise) / self.validation_count

    def sigmas(self, weights: Floats) -> Floats:
        residuals = self.whole.outputs(weights) - self.targets if self.layout.has_noise else None
        return spread_sigmas(self.layout, weights, residuals)

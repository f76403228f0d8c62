"""All that the rest of fbmpy may ask of a likelihood. The defaults suit a continuous target."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.cases import Cases, Faults, Observations
from fbmpy.errors import UserError
from fbmpy.net.likelihoods.loss import Loss

Pair = tuple[Floats, Floats]


@dataclass(frozen=True, eq=False)
class Given:
    """What some networks say of some cases. Results are networks by columns by cases."""

    likelihood: "Likelihood"
    outputs: Floats  # networks by outputs by cases
    noise: Floats  # networks by noise sigmas
    logistic_outputs: Any = False  # for each network, whether it was trained on LogisticSquares

    @cached_property
    def means(self) -> Floats:
        with np.errstate(over="ignore"):
            return self.likelihood.means(self)

    @cached_property
    def variances(self) -> Floats:
        return self.likelihood.variances(self)

    def pooled_quantiles(self, shares: Floats, levels: Floats) -> Floats:
        return self.likelihood.pooled_quantiles(self, shares, levels)


class Likelihood(Loss):
    """A data model. Its constructor parses the words that follow `word` in `model-spec`."""

    word: str
    usage: str  # its lines in `model-spec --help`
    examples: tuple[str, ...]  # words for each of its forms, which the conformance test tries
    title: str  # of a report
    unsuitable_options = "mE"  # of net-pred
    squares: Loss | None = None  # what `--error squares` minimises, if that makes sense

    classifies = False  # means are probabilities, and there are no quantiles
    exclusive = False  # the columns are the classes of a single target
    discrete = False  # targets are 0, 1, 2, ...
    censors = False  # a negative target gives only a bound on the value
    additive = False  # a target is its mean plus symmetric noise
    gaussian = False  # and that noise is Gaussian, so a logged target is log-normal
    positive = False  # means are positive, and are compared by their ratios
    takes_exposure = False  # a target's first output is its log mean, which an exposure shifts
    # How freely each of a target's outputs should vary a priori. Its noise can then stay constant.
    output_widths: tuple[float, ...] = (1.0, 0.3)
    offset = 0.0  # the size of a target over its spread, if its units are kept here
    skewed = False  # the mean lies far from most targets, so the median is shown

    pools_quantiles = False  # it has a quicker way to the quantiles of a mixture of networks
    noise_alpha = math.inf  # the degrees of freedom of its `noise`
    # Where the outputs vary with time, the network is run for each piece between `time_points`,
    # with one of `time_inputs` as its first input. The pieces then act as outputs in `Given`.
    time_points: tuple[float, ...] = ()
    time_inputs: Floats = np.empty(0)
    time_square = 0.0  # the typical square of that input, for step sizes

    def __init__(self, words: Sequence[str] = ()) -> None:
        refuse_more(words, self.word)

    def words(self) -> list[str]:
        """What a log stores: words that give this likelihood again."""
        return [self.word]

    def to_json(self) -> dict[str, Any]:
        return {"words": self.words()}

    def form(self) -> object:
        """Equal for likelihoods that differ only in their priors."""
        return self.words()

    # Networks and data that suit it

    def check_outputs(self, outputs: int) -> None:
        """A likelihood with several outputs for a target takes only one target."""
        if (needed := len(self.output_roles)) > 1 and outputs != needed:
            needs = f"this {self.word} model needs {needed} outputs"
            raise UserError(f"{needs}, but the network has {outputs}")

    def widths(self, outputs: int) -> tuple[float, ...]:
        """How freely each output should vary a priori; nothing if they are all alike."""
        return self.output_widths * (len(self.output_roles) > 1)

    def target_count(self, outputs: int) -> int:
        return 1 if self.exclusive else self.columns(outputs)

    def class_count(self, outputs: int) -> int:
        """How many classes a target has, if it classifies."""
        return 0

    def faults(self, targets: Floats) -> Faults:
        """Targets that it refuses, beyond data-spec's own check of integers."""
        return ()

    def refuse_faults(self, targets: Floats) -> None:
        """For targets that data-spec has not checked, as it came before model-spec."""
        for wrong, problem in self.faults(targets):
            if wrong.any():
                raise UserError(f"the target {targets[wrong][0]:.15g} {problem}")

    # Targets

    def observe(self, cases: Cases, outputs: int) -> Observations:
        """Code cases, whose targets are as a data file has them, for the loss."""
        targets = self.by_column(cases.targets, outputs)
        if cases.case_weights is not None:  # at no weight, even an infinite loss must not count
            targets = np.where(cases.case_weights[:, None] > 0, targets, np.nan)
        return replace(Observations(**vars(cases)), targets=targets)

    def by_column(self, targets: Any, outputs: int) -> Floats:
        """Targets in the columns of the means."""
        return targets

    def uncensored(self, targets: Floats) -> Floats:
        """With NaN for those that are censored."""
        return np.where(targets < 0, np.nan, targets) if self.censors else targets

    def at_bounds(self, targets: Floats) -> Floats:
        """With its bound for each that is censored."""
        return np.abs(targets) if self.censors else targets

    def has_density(self, targets: Floats) -> np.ndarray:
        """False where a target has a probability instead, so that its units do not matter."""
        return np.full(targets.shape, not self.discrete)

    def ranks(self, cdf: Callable[[Floats], Floats], targets: Floats) -> Pair:
        """A CDF just below each target and at it, or at the ends of what a censored one may be."""
        levels = cdf(self.at_bounds(targets))
        below = cdf(np.abs(targets - 1)) if self.discrete else levels
        return np.where(self.has_density(targets) | (targets > 0), below, 0.0), levels

    def most_probable(self, scores: Floats, even: float = 0.5) -> np.ndarray:
        """Classes, cases by targets, from probabilities; with an `even` of zero, from outputs."""
        return scores.argmax(axis=1)[:, None] if self.exclusive else scores > even

    def least_losses(self, targets: Floats) -> Floats | None:
        """For each row, a loss that no outputs beat, at unit noise; None if there is no such."""
        return np.zeros(len(targets)) if self.discrete else None

    @abstractmethod
    def curvatures(self, rows: Observations) -> Floats:
        """For step sizes: a bound on the whole loss's curvature in each output, at unit noise."""

    # The distribution of a target, given a network

    @abstractmethod
    def means(self, given: Given) -> Floats:
        """Callers use `given.means`, which keeps the result."""

    @abstractmethod
    def variances(self, given: Given) -> Floats:
        """In any shape that broadcasts to that of the means."""

    @abstractmethod
    def draw(self, given: Given, generator: "np.random.Generator") -> Floats:
        """Networks by targets by cases, as a data file would have them."""

    def quantiles(self, given: Given, level: float) -> Floats:
        """The least values at which the CDFs reach this level."""
        raise NotImplementedError(f"a {self.word} model has no quantiles")

    def cdf_and_density(self, given: Given, points: Floats) -> Pair:
        """At `points`, targets by cases. A step of the CDF has a density of zero."""
        raise NotImplementedError(f"a {self.word} model has no CDF")

    def pooled_quantiles(self, given: Given, shares: Floats, levels: Floats) -> Floats:
        """For one target, levels by cases; NaN for a case that it leaves to predict/mixture.py."""
        raise NotImplementedError


def refuse_more(words: Sequence[str], after: str) -> None:
    if words:
        raise UserError(f"unexpected '{words[0]}' after '{after}'")

"""What Extended Bayesian Learning carries from cycle to cycle, and what a cycle finds."""

from dataclasses import dataclass, field

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.train.data_term import Misfit
from fbmpy.train.weight_classes import WeightClasses


@dataclass(frozen=True, eq=False)
class Best:
    """A restart's trained network of highest evidence so far, with its hyperparameters."""

    weights: Floats
    classes: WeightClasses
    beta: float
    evidence: float


@dataclass(frozen=True, eq=False)
class State:
    """A network and the hyperparameters under which it is trained."""

    weights: Floats
    steps: Floats  # RPROP's
    classes: WeightClasses
    beta: float
    best: Best | None = None  # of the earlier cycles


@dataclass(frozen=True, eq=False)
class Cycle:
    """A trained network, what is known about it, and where the next cycle starts."""

    number: int  # from 1
    state: State
    misfit: Misfit
    gammas: Floats  # of each class
    following: State
    converged: bool
    # Without a prior, there is none of the rest.
    variances: Floats = field(default_factory=lambda: np.empty(0))  # of each weight's posterior
    evidence: float | None = None  # equation 4 less `class_cost`
    class_cost: float = 0.0
    best: Best | None = None  # counting this cycle; none for `paper`, which never goes back

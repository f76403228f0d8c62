"""What every kind of target does: it takes its column, chooses a likelihood, and gives answers.

A fit's *outcomes* are the columns that are no inputs: its targets, those that say more of a target,
and the rows' weights. They travel by name.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from fbmpy.arrays import Floats, Integers
from fbmpy.cases import Cases
from fbmpy.data.columns import Column, RawColumn, Sample
from fbmpy.data.columns.duration import Duration
from fbmpy.data.columns.number import read_numbers
from fbmpy.data.ridge import Features
from fbmpy.errors import UserError
from fbmpy.net.likelihoods import Likelihood
from fbmpy.predict.prediction import Prediction
from fbmpy.predict.scores import Forecast, Scores, Tally
from fbmpy.spec.transform import IDENTITY, Transform

DIGITS = 6  # significant ones, in print
Task = Literal["regression", "classification"]
Values = Mapping[str, Floats]
Outcomes = Mapping[str, RawColumn]
CellError = Callable[[str, int, str], UserError]  # from a column's name, a row and the problem


@dataclass(eq=False)
class Offer:
    """A training table's target, as it is offered to each kind in turn."""

    sample: Sample
    task: Task | None = None
    weights: Floats | None = None
    roles: Outcomes = field(default_factory=dict)  # the columns of net-fit's --event and the like
    role_values: Mapping[str, str] = field(default_factory=dict)  # from COLUMN=VALUE
    order: Sequence[str] = ()  # of its classes, from --ordered

    @cached_property
    def numbers(self) -> RawColumn:
        return self.durations or read_numbers(self.sample)

    @cached_property
    def durations(self) -> RawColumn | None:
        return Duration.from_cells(self.sample)

    def value_counts(self, raw: RawColumn) -> tuple[Floats, Floats]:
        """The distinct values of the rows that count, and how often each occurs."""
        weights = np.ones(len(raw.values)) if self.weights is None else self.weights
        rows = ~np.isnan(raw.values) & (weights > 0)
        distinct, places = np.unique(raw.values[rows], return_inverse=True)
        # A light row still shows that its value recurs.
        return distinct, np.bincount(places, weights[rows].clip(1)).astype(float)


class Taken(NamedTuple):
    target: "Target"
    columns: Sequence[RawColumn]  # as its `columns` will read them
    reason: str = ""  # for this kind, with how to overrule it; empty if the user chose


@dataclass(frozen=True)
class Choice:
    likelihood: Likelihood
    description: str = ""
    reason: str = ""  # empty if the user chose
    scale: Transform = IDENTITY  # of the target


@dataclass(frozen=True)
class Question:
    """What is wanted of a prediction, beyond the usual."""

    levels: Sequence[float] | None = None
    threshold: float | None = None
    times: Mapping[str, float] = field(default_factory=dict)  # by the names of their answers
    above: Mapping[str, float] = field(default_factory=dict)  # likewise
    is_total: bool = False


def level_name(level: float) -> str:
    return f"q{100 * level:02g}"


class Answer(NamedTuple):
    """A column of predictions."""

    name: str
    values: Any  # numbers, or else labels
    is_located: bool = False  # it is a value of the target, and not a spread or a chance
    digits: int = DIGITS


def after_kept(kept: Mapping[str, Any], answers: Sequence[Answer]) -> list[Answer]:
    """Columns of the user's table come first, under other names where theirs are taken."""
    taken = {each.name for each in answers}
    return [
        *(Answer(f"table_{it}" if it in taken else it, own) for it, own in kept.items()),
        *answers,
    ]


@dataclass(frozen=True)
class Target(ABC):
    kind: ClassVar[str]  # stored in logs, so never changed
    task: ClassVar[Task]

    name: str

    # In training

    @classmethod
    @abstractmethod
    def take(cls, offer: Offer) -> Taken | None:
        """None unless the target is of this kind."""

    @abstractmethod
    def learn(self, outcomes: Outcomes, inputs: Sequence[RawColumn], keep_wild: bool) -> "Target":
        """With what these training rows show, each of which is informative."""

    def notes(self, outcomes: Outcomes, rows: np.ndarray) -> list[str]:
        """What was assumed of these informative rows, and what may be a mistake."""
        return []

    def wild_note(self, outcomes: Outcomes) -> str:
        """Of any values that `learn` did not believe."""
        return ""

    def is_wild(self, coded: Floats) -> np.ndarray:
        """Whether training would leave each of these out."""
        return np.zeros(coded.shape, bool)

    @abstractmethod
    def choose_likelihood(
        self, cases: Cases, features: Features, wanted: str | None, is_linear: bool
    ) -> Choice:
        """`wanted` is the user's --likelihood."""

    @abstractmethod
    def indicators(self, cases: Cases) -> Floats:
        """Cases by some numbers, with which a useful input is correlated."""

    def strata(self, values: Values) -> Integers:
        """Each row's sort. Folds share each sort out evenly."""
        return np.zeros(len(values[self.name]), np.int64)

    def fault(self, values: Values) -> str:
        """Why nothing can be learnt from these informative rows, if that is so."""
        if not len(own := values[self.name]):
            return f"'{self.name}' has no values"
        return f"'{self.name}' has the same value in every row" if own.min() == own.max() else ""

    def summary(self, cases: Cases) -> list[str]:
        """Sentences about its training values."""
        return []

    # In any rows

    @property
    def unit(self) -> str:
        """Of its values, if that is not as the table has them."""
        return ""

    @property
    def classes(self) -> tuple[str, ...]:
        """The labels that it is coded by, if it is."""
        return ()

    @abstractmethod
    def column(self) -> Column:
        """What reads its cells."""

    def roles(self) -> dict[str, Column]:
        """The columns that say more of it, by net-fit's option for each."""
        return {}

    def facts(self) -> list[str]:
        """What those say, as phrases."""
        return []

    def check(self, values: Values, needed: np.ndarray, error: CellError) -> None:  # noqa: B027
        """Refuse the first bad cell. Rows that are not `needed` may have gaps.

        In rows to be predicted, the values are only any exposures.
        """

    def exposures(self, values: Values) -> Floats | None:
        return None

    def coded(self, values: Values) -> Floats:
        """As cases have it."""
        return values[self.name]

    def as_written(self, coded: Floats) -> Floats:
        return coded

    # In predictions

    def check_question(self, question: Question, log: str) -> list[str]:
        """Refuse what it cannot answer, and return any caveats."""
        if question.threshold is not None:
            predicted = f"{len(self.classes)} classes" if self.classes else "a quantity"
            raise UserError(f"--threshold is for two classes, and {log} predicts {predicted}")
        if question.times:
            raise UserError(f"--times needs censored times, and {log} was fitted without --event")
        return []

    @abstractmethod
    def answers(self, prediction: Prediction, question: Question) -> list[Answer]: ...

    @abstractmethod
    def forecast(self, prediction: Prediction, log_probabilities: Floats) -> Forecast:
        """What its tally scores."""

    def widened(self, forecast: Forecast, whole: "Target") -> Forecast:
        """A fold's forecast in the terms of the whole table's target."""
        return forecast

    @abstractmethod
    def tally(self, threshold: float | None) -> Tally: ...

    def score_facts(self, tally: Any) -> Scores:
        """What stands with the scores of that tally, and is no score."""
        return {}

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind, **asdict(self)}


def refuse_first(
    error: CellError, name: str, wrong: np.ndarray, problem: str, shown: Floats
) -> None:
    """`problem` may have a {} for the row's value in `shown`."""
    if wrong.any():
        row = int(wrong.argmax())
        raise error(name, row, problem.format(f"{shown[row]:.15g}"))

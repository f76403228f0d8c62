"""A target that is one of several classes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fbmpy.arrays import Floats, Integers
from fbmpy.cases import Cases
from fbmpy.data.columns import RawColumn
from fbmpy.data.columns.label import FEW_VALUES, MAX_CLASSES, Label, read_categories, read_labels
from fbmpy.data.columns.label_spellings import NUMBERED_CLASSES, kind_of_labels
from fbmpy.data.files.cells import Cells
from fbmpy.data.ridge import Features, Ridge, some_rows, standard_ranks
from fbmpy.data.targets.base import (
    Answer,
    Choice,
    Offer,
    Outcomes,
    Question,
    Taken,
    Target,
    Values,
    level_name,
)
from fbmpy.errors import UserError, listing
from fbmpy.net.likelihoods import parse_model
from fbmpy.predict.prediction import Prediction
from fbmpy.predict.scores import ClassTally, Forecast, Scores, Tally, chosen_classes
from fbmpy.spec.reading import Spelling

SHOWN_LABELS = 12
MOST_RATINGS, ORDER_SLACK = 11, 1.02
_WHOLE = re.compile(r"-?\d+(\.0)?")
# Words for the absence of whatever a table of two classes is about.
_DENIAL = re.compile(
    r"(?i)(no|not|non|nein|nicht|kein|keine|nee|nej|nei|nie|n[aã]o|нет|ne|without)([\W_].*)?"
    r"|n|false|falsch|faux|none|neg|negative|absent|ok|normal|healthy|control|benign"
)


@dataclass(frozen=True)
class Classes(Target):
    kind, task = "classes", "classification"

    labels: tuple[str, ...] = ()  # of classes 0, 1, ...
    is_ordered: bool = False  # as the user said; numbers may turn out to be so too

    @classmethod
    def take(cls, offer: Offer) -> Taken | None:
        sample, reason = offer.sample, ""
        if offer.task == "regression":
            return None
        if not offer.task and offer.durations:
            return None
        if offer.task:
            raw = read_categories(sample, by_value=not kind_of_labels(sample))
        elif kind_of_labels(sample):
            raw, reason = read_labels(sample, "--regression"), "it holds text"
        elif _look_like_classes(*offer.value_counts(offer.numbers)):
            raw = read_categories(sample, by_value=True)
            count = len(offer.value_counts(offer.numbers)[0])
            reason = f"it has only {count} values (--regression overrides this)"
        else:
            return None
        distinct, counts = offer.value_counts(raw)
        if raw.overflowed or (len(distinct) > max(FEW_VALUES, counts.sum() / 2) and not offer.task):
            many = f"over {MAX_CLASSES}" if raw.overflowed else len(distinct)
            raise UserError(f"'{raw.name}' has {many} different values, too many to be classes")
        if order := _order_for(raw, offer):
            return Taken(cls(raw.name, is_ordered=True), [order], "")
        if _denials(labels := raw.categories or []) == [False, True]:
            raw = replace(raw, values=1 - raw.values, categories=[*reversed(labels)])
        return Taken(cls(raw.name), [raw], reason)

    def learn(self, outcomes: Outcomes, inputs: Sequence[RawColumn], keep_wild: bool) -> "Classes":
        return replace(self, labels=tuple(outcomes[self.name].categories or ()))

    def choose_likelihood(
        self, cases: Cases, features: Features, wanted: str | None, is_linear: bool
    ) -> Choice:
        if wanted:
            raise UserError(
                f"--likelihood is for a quantity, and '{self.name}' is taken as classes"
            )
        if len(self.labels) == 2:
            return Choice(parse_model(["binary"]))
        are_ratings = len(self.labels) <= MOST_RATINGS and all(map(_WHOLE.fullmatch, self.labels))
        if self.is_ordered or (are_ratings and _suit_an_order(cases, features)):
            reason = "" if self.is_ordered else ", as the columns bear out"
            return Choice(parse_model(["ordered"]), f"the classes are in that order{reason}")
        return Choice(parse_model(["class"]))

    def indicators(self, cases: Cases) -> Floats:
        return np.array(cases.targets == np.arange(len(self.labels)), float)

    def strata(self, values: Values) -> Integers:
        return np.nan_to_num(values[self.name], nan=len(values[self.name])).astype(np.int64)

    def summary(self, cases: Cases) -> list[str]:
        return [f"{len(self.labels)} classes: {listing(self.labels, SHOWN_LABELS)}"]

    @property
    def classes(self) -> tuple[str, ...]:
        return self.labels

    def column(self) -> Label:
        return Label(self.name, categories=self.labels)

    def check_question(self, question: Question, log: str) -> list[str]:
        usual = replace(question, threshold=None) if len(self.labels) == 2 else question
        if question.above and not question.is_total:
            raise UserError(f"--above is for a quantity or a total, and '{self.name}' is classes")
        caveats = super().check_question(usual, log)
        is_evident = self.is_ordered or all(map(_WHOLE.fullmatch, self.labels))
        if question.threshold and not (is_evident or _denials(self.labels) == [True, False]):
            other, chosen = self.labels
            advice = f"to flag '{other}' instead, fit with --ordered '{chosen},{other}'"
            caveats.append(f"--threshold is on the probability of '{chosen}'; {advice}.")
        return caveats

    def answers(self, prediction: Prediction, question: Question) -> list[Answer]:
        chances = prediction.class_probabilities()
        chosen = [self.labels[best] for best in chosen_classes(chances, question.threshold)]
        by_label = zip(self.labels, chances.T, strict=True)
        answers = [
            Answer("class", chosen),
            *(Answer(f"p_{label}", each) for label, each in by_label),
        ]
        if question.levels:
            bounds = prediction.chance_quantiles(question.levels, both=True).transpose(2, 0, 1)
            for label, own in zip(self.labels, bounds, strict=True):
                answers += map(
                    Answer, (f"p_{label}_{level_name(it)}" for it in question.levels), own
                )
        return answers

    def forecast(self, prediction: Prediction, log_probabilities: Floats) -> Forecast:
        return Forecast(log_probabilities, prediction.class_probabilities())

    def widened(self, forecast: Forecast, whole: Target) -> Forecast:
        """A class that only the held-out rows have gets a probability of zero."""
        chances = np.zeros((len(forecast.guesses), len(whole.classes)))
        chances[:, [*map(whole.classes.index, self.labels)]] = forecast.guesses
        return replace(forecast, guesses=chances)

    def tally(self, threshold: float | None) -> Tally:
        return ClassTally(len(self.labels), threshold)

    def score_facts(self, tally: Any) -> Scores:
        return {"labels": list(self.labels)}


def _denials(labels: Sequence[str]) -> list[bool]:
    """Of two classes a denial comes first, as thresholds, effects and reasons are of the second."""
    return [bool(_DENIAL.fullmatch(each)) for each in labels]


def _order_for(raw: RawColumn, offer: Offer) -> RawColumn | None:
    """The column with its categories in the order that the user gave, if there is one."""
    if not offer.order:
        return None
    listed = Label(raw.name, categories=tuple(raw.categories or ()))
    read = listed.reader(
        offer.sample.setting, raw.spelling or Spelling(raw.name), offer.sample.match_case, True
    )
    places = [int(each) for each in read(Cells(offer.order)) if each >= 0]
    if len({*places}) < len(places):
        raise UserError(f"--ordered lists a class of '{raw.name}' twice")
    if unlisted := [each for n, each in enumerate(listed.categories) if n not in places]:
        raise UserError(
            f"'{raw.name}' has the class '{unlisted[0]}', which --ordered does not list"
        )
    order = tuple(listed.categories[place] for place in places)
    return replace(
        raw, values=Label(raw.name, categories=order).values_of(raw), categories=[*order]
    )


def _suit_an_order(cases: Cases, features: Features) -> bool:
    """Whether one number, which predicts the class's place, tells as much as a guess for each."""
    assert cases.targets is not None
    rows = some_rows(len(cases))
    places, weights = cases.targets[rows, 0], cases.multiplicities[rows]
    apart = Ridge(features(rows), weights)
    guesses = places - apart.residuals(places)
    together = Ridge(standard_ranks(guesses[:, None]), weights)
    indicators = [1.0 * (places == each) for each in np.unique(places)]
    errors = [sum(map(ridge.variance, indicators)) for ridge in (together, apart)]
    return errors[0] <= ORDER_SLACK * errors[1]


def _look_like_classes(distinct: Floats, counts: np.ndarray) -> bool:
    if len(distinct) == 2:
        return True
    if not len(distinct) or (distinct % 1).any() or counts.sum() < 3 * len(distinct):
        return False
    numbered = distinct[0] in (0, 1) and distinct[-1] - distinct[0] == len(distinct) - 1
    balanced = 10 * counts.min() >= counts.max()  # counts of events tail off
    return len(distinct) <= (NUMBERED_CLASSES if numbered and balanced else FEW_VALUES)

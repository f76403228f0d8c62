"""A target that is the time to an event, or a censored time, which cases have as a negative one.

The hazard is constant in pieces of time, whose logarithm is an input like any other. Its linear
weight gives Weibull's hazard, and the hidden units let the data bend that, or make the hazards of
different cases cross.
"""

import math
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fbmpy.arrays import Floats, Integers
from fbmpy.cases import Cases
from fbmpy.data.columns import Column, RawColumn
from fbmpy.data.columns.label import Label
from fbmpy.data.columns.label_spellings import label_key
from fbmpy.data.columns.number import Number
from fbmpy.data.ridge import Features
from fbmpy.data.targets.base import (
    Answer,
    CellError,
    Choice,
    Offer,
    Outcomes,
    Question,
    Taken,
    Values,
    refuse_first,
)
from fbmpy.data.targets.quantity import Quantity
from fbmpy.errors import UserError, listing
from fbmpy.net.likelihoods import parse_model
from fbmpy.predict.prediction import Prediction
from fbmpy.predict.scores import Forecast, Scores, Tally, TimeTally
from fbmpy.spec.transform import Transform

YES, NO = ("1", "true", "t", "yes", "y"), ("0", "false", "f", "no", "n")
HAPPENED = (*YES, "dead", "died", "death", "deceased", "event", "failed")
CENSORED = (*NO, "alive", "living", "survived", "censored")
_NAMES_CENSORING = re.compile(r"(?i)(?<!un)(?<!li)cens|cnsr|alive|living|survived|active|ongoing")
FEWEST_PIECES, MOST_PIECES = 3, 12
MOST_VALUES = 10**8  # of the inputs, which are repeated for each piece that a case enters
MOST_ROWS = 100_000  # to place the pieces by
OUTLOOK_TIMES = 0.4, 1.0, 2.0  # in the network's unit, which is the median time of an event


@dataclass(frozen=True)
class Lifetime(Quantity):
    kind = "lifetime"

    event: str = ""  # the column, whose values are places among the labels
    event_labels: tuple[str, ...] = ()  # the first marks an event, and the rest a censored time
    least_time: float = 0.0  # what a time of 0 counts as
    longest_time: float = 0.0  # in training

    @classmethod
    def take(cls, offer: Offer) -> Taken | None:
        if (events := offer.roles.get("event")) is None:
            return None
        times, labels = offer.numbers, _event_labels(events, offer.role_values.get("event"))
        if not len(positive := times.values[times.values > 0]):
            raise UserError(f"'{times.name}' has no positive time")
        target = cls(times.name, (), events.name, labels, float(positive.min()) / 2)
        places = target.roles()["event"].values_of(events)
        return Taken(target, [times, replace(events, kind=Number, values=places, categories=None)])

    def learn(self, outcomes: Outcomes, inputs: Sequence[RawColumn], keep_wild: bool) -> "Lifetime":
        """A far time that is censored is the end of the follow-up."""
        times, far = outcomes[self.name].values, super().learn(outcomes, inputs, keep_wild)
        censored = times[outcomes[self.event].values != 0]
        wild = tuple(each for each in far.wild if each not in censored)
        longest = float(times[~np.isin(times, wild)].max())
        return replace(self, wild=wild, longest_time=longest, is_duration=far.is_duration)

    def wild_note(self, outcomes: Outcomes) -> str:
        return super().wild_note(outcomes) if self.wild else ""

    def notes(self, outcomes: Outcomes, rows: np.ndarray) -> list[str]:
        zeros = int((outcomes[self.name].values[rows] == 0).sum())
        return [f"A time of 0, in {zeros:,} row(s), counts as {self.least_time:g}."] * bool(zeros)

    def choose_likelihood(
        self, cases: Cases, features: Features, wanted: str | None, is_linear: bool
    ) -> Choice:
        if wanted:
            raise UserError("--event has a likelihood of its own, so leave out --likelihood")
        return _hazard(cases)

    def indicators(self, cases: Cases) -> Floats:
        """The events, less those expected at one rate."""
        targets = super().indicators(cases)
        return (targets > 0) - np.abs(targets) * (targets > 0).sum() / np.abs(targets).sum()

    def strata(self, values: Values) -> Integers:
        return (values[self.event] == 0).astype(np.int64)

    def fault(self, values: Values) -> str:
        if len(values[self.name]) and not self.strata(values).any():
            return f"no row has an event in '{self.event}'"
        return super().fault(values)

    def summary(self, cases: Cases) -> list[str]:
        events = int((super().indicators(cases) > 0).sum())
        return [
            f"{events:,} times end in an event ('{self.event}' is {self.event_labels[0]}), and "
            f"{len(cases) - events:,} are censored. The longest is {self.longest_time:g}."
        ]

    def roles(self) -> dict[str, Column]:
        return {"event": Label(self.event, categories=self.event_labels)}

    def facts(self) -> list[str]:
        return [f"censored unless “{self.event}” is {self.event_labels[0]}"]

    def check(self, values: Values, needed: np.ndarray, error: CellError) -> None:
        if (times := values.get(self.name)) is not None:
            unsaid = "the cell is empty, so it does not tell an event from a censored time"
            refuse_first(error, self.event, needed & np.isnan(values[self.event]), unsaid, times)
            refuse_first(error, self.name, needed & (times < 0), "the time {} is negative", times)

    def coded(self, values: Values) -> Floats:
        times = np.where(values[self.name] == 0, self.least_time, values[self.name])
        return np.where(values[self.event] == 0, times, -times)

    def as_written(self, coded: Floats) -> Floats:
        return np.abs(coded)

    def check_question(self, question: Question, log: str) -> list[str]:
        caveats = super().check_question(replace(question, times={}), log)
        if max(question.times.values(), default=0) > self.longest_time:
            caveats.append(
                f"no training case was followed beyond {self.longest_time:g}; later chances assume "
                "that the last hazard stays as it is."
            )
        return caveats

    def answers(self, prediction: Prediction, question: Question) -> list[Answer]:
        usual, chances = super().answers(prediction, question), []
        if question.times:
            chances = [*prediction.chances_above([*question.times.values()]).T]
        return [*usual, *map(Answer, question.times, chances)]

    def forecast(self, prediction: Prediction, log_probabilities: Floats) -> Forecast:
        """Concordance ranks the chance of outlasting a typical event of the training cases.

        The mean time would do worse, as it depends most on the hazard beyond the last observation.
        """
        times = np.divide(OUTLOOK_TIMES, prediction.scale[0].scale).tolist()
        return Forecast(log_probabilities, prediction.chances_above(times).mean(axis=1))

    def tally(self, threshold: float | None) -> Tally:
        return TimeTally()

    def score_facts(self, tally: Any) -> Scores:
        return {"events": tally.events}


def _hazard(raw: Cases) -> Choice:
    """With the transformation that makes the median time of an event 1."""
    assert raw.targets is not None
    events = raw.take(np.flatnonzero(raw.targets[:, 0] > 0))
    assert events.targets is not None
    times = events.targets[events.typical_rows(MOST_ROWS, np.random.default_rng(0)), 0]
    scale = Transform.parse(f"x{1 / np.median(times):.4g}")
    pieces = min(math.sqrt(events.total_weight), MOST_VALUES / raw.inputs.size)
    # Chebyshev's spacing: hazards change fastest near the start, and the last piece has no end.
    angles = np.linspace(0, math.pi, int(np.clip(pieces, FEWEST_PIECES, MOST_PIECES)) + 1)[1:-1]
    points = np.quantile(times * scale.scale, (1 - np.cos(angles)) / 2)
    words = [*dict.fromkeys(f"{point:.4g}" for point in points)]
    if len(words) < 2:
        return Choice(parse_model(["survival", "const-hazard"]), "a constant hazard", "", scale)
    model = parse_model(["survival", "pw-const-hazard", "log", *words])
    return Choice(
        model, f"a hazard that is constant in each of {len(words) + 1} spans of time", "", scale
    )


def _event_labels(raw: RawColumn, asked: str | None) -> tuple[str, ...]:
    """The label that marks an event, and then those that mark a censored time."""
    labels = raw.categories or []
    listed = listing(labels)
    advice = f"name the one that marks an event, as in --event {raw.name}=VALUE"
    if not labels:
        problem = "has too many values" if raw.overflowed else "is empty"
        raise UserError(f"'{raw.name}' {problem}, so it cannot mark events")
    keys = [label_key(label, False, by_value=True) for label in labels]
    if asked is not None:
        happened = label_key(asked, False, by_value=True)
        if happened not in keys:
            raise UserError(f"'{raw.name}' never has the value '{asked}', only {listed}")
    elif len(labels) == 1 and keys[0] in CENSORED:
        raise UserError(f"no row has an event in '{raw.name}', so there is nothing to learn")
    elif len(labels) > 2:
        raise UserError(f"'{raw.name}' has {len(labels)} values ({listed}), not two; {advice}")
    elif _NAMES_CENSORING.search(raw.name) and {*keys} <= {*YES, *NO, "2"}:
        ways = " or ".join(f"--event {shlex.quote(f'{raw.name}={each}')}" for each in labels)
        raise UserError(
            f"by its name, '{raw.name}' may mark the rows that have had no event; name the value "
            f"that does mark an event: {ways}"
        )
    elif (happened := _usual_event(keys)) is None:
        raise UserError(
            f"it is unclear which value of '{raw.name}' ({listed}) is an event; {advice}"
        )
    first = labels[keys.index(happened)]
    others = [label for label in labels if label != first]
    return first, *(others or [each for each in CENSORED if each != happened])


def _usual_event(keys: Sequence[str | None]) -> str | None:
    if [*keys] == ["1", "2"]:  # as R's survival package codes it
        return "2"
    uncensored = [key for key in keys if key not in CENSORED]
    is_clear = len(uncensored) == 1 and (len(keys) == 2 or keys[0] in HAPPENED)
    return uncensored[0] if is_clear else None

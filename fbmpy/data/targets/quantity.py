"""A target that is a quantity."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.cases import Cases
from fbmpy.data.columns import RawColumn
from fbmpy.data.columns.duration import Duration
from fbmpy.data.columns.label_spellings import kind_of_labels
from fbmpy.data.columns.number import Number
from fbmpy.data.columns.wild import is_sentinel, unaccounted, wild_note, wild_values
from fbmpy.data.ridge import Features
from fbmpy.data.targets.base import (
    Answer,
    Choice,
    Offer,
    Outcomes,
    Question,
    Taken,
    Target,
    level_name,
)
from fbmpy.data.targets.shapes import for_quantity
from fbmpy.errors import UserError
from fbmpy.predict.prediction import Prediction
from fbmpy.predict.scores import LEVELS, Forecast, QuantityTally, Tally

USUAL_LEVELS = 0.05, 0.5, 0.95


@dataclass(frozen=True)
class Quantity(Target):
    kind, task = "quantity", "regression"

    wild: tuple[float, ...] = ()  # whose rows training left out
    is_duration: bool = field(default=False, kw_only=True)

    @classmethod
    def take(cls, offer: Offer) -> Taken | None:
        name = offer.sample.name
        if offer.durations:
            return Taken(cls(name), [offer.durations], "" if offer.task else "it holds durations")
        if kind_of_labels(offer.sample) == "labels":
            problem = f"'{name}' holds text, so it cannot be the target of a regression"
            raise UserError(f"{offer.sample.setting.notes.name}: {problem}")
        if offer.task:
            return Taken(cls(name), [offer.numbers])
        count = len(offer.value_counts(offer.numbers)[0])
        reason = f"it holds numbers, {count} different ones (--classification overrides this)"
        return Taken(cls(name), [offer.numbers], reason)

    def learn(self, outcomes: Outcomes, inputs: Sequence[RawColumn], keep_wild: bool) -> "Quantity":
        raw = outcomes[self.name]
        known = ~np.isnan(raw.values)
        others = inputs if known.all() else [each.take(known) for each in inputs]
        wild = () if keep_wild else unaccounted(raw.values[known], others)
        return replace(self, wild=wild, is_duration=raw.kind is Duration)

    def wild_note(self, outcomes: Outcomes) -> str:
        raw, outcome = outcomes[self.name], "such rows are left out"
        if self.wild:
            return wild_note(raw, self.wild, outcome, self.column().text)
        codes = {*wild_values(raw.values, common_codes=True)} - {*wild_values(raw.values)}
        if code := next(filter(is_sentinel, sorted(codes)), None):
            return (
                f"Warning: '{self.name}' is {code:.0f} in {(raw.values == code).sum():,} rows, "
                "too many to leave out. If that is a code for 'unknown', empty those cells."
            )
        return ""

    def is_wild(self, coded: Floats) -> np.ndarray:
        return np.isin(self.as_written(coded), self.wild)

    def choose_likelihood(
        self, cases: Cases, features: Features, wanted: str | None, is_linear: bool
    ) -> Choice:
        if is_linear:
            wanted = wanted or "real"  # any other would bend a linear model's mean or its noise
        targets = self.indicators(cases)[:, 0]
        return for_quantity(self.name, features, targets, wanted, cases.case_weights)

    def indicators(self, cases: Cases) -> Floats:
        assert cases.targets is not None
        return cases.targets

    def column(self) -> Number:
        return (Duration if self.is_duration else Number)(self.name)

    @property
    def unit(self) -> str:
        return "seconds" * self.is_duration

    def answers(self, prediction: Prediction, question: Question) -> list[Answer]:
        levels = USUAL_LEVELS if question.levels is None else question.levels
        summary = prediction.summary(levels)
        above = prediction.chances_above([*question.above.values()]).T if question.above else ()
        quantiles = zip(levels, summary.quantiles[..., 0], strict=True)
        return [
            Answer("mean", summary.mean[:, 0], is_located=True),
            *(Answer(n, getattr(summary, n)[:, 0]) for n in ("sd", "function_sd", "noise_sd")),
            *(Answer(level_name(level), values, True) for level, values in quantiles),
            *map(Answer, question.above, above),
        ]

    def forecast(self, prediction: Prediction, log_probabilities: Floats) -> Forecast:
        summary = prediction.summary(LEVELS)
        return Forecast(log_probabilities, summary.mean[:, 0], summary.quantiles[..., 0])

    def tally(self, threshold: float | None) -> Tally:
        return QuantityTally()

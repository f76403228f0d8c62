"""A target that is a count, whose mean is in proportion to another column: its exposure."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.cases import Cases
from fbmpy.data.columns import Column, RawColumn
from fbmpy.data.columns.number import Number
from fbmpy.data.columns.wild import wild_values
from fbmpy.data.ridge import Features
from fbmpy.data.targets.base import CellError, Choice, Offer, Outcomes, Taken, Values, refuse_first
from fbmpy.data.targets.quantity import Quantity
from fbmpy.data.targets.shapes import counts
from fbmpy.errors import UserError

NEGLIGIBLE = 1e-12  # of the median exposure; such a value is what rounding left of a 0


@dataclass(frozen=True)
class Rate(Quantity):
    kind = "rate"

    exposure: str = ""

    @classmethod
    def take(cls, offer: Offer) -> Taken | None:
        if (exposures := offer.roles.get("exposure")) is None:
            return None
        return Taken(cls(offer.sample.name, exposure=exposures.name), [offer.numbers, exposures])

    def learn(self, outcomes: Outcomes, inputs: Sequence[RawColumn], keep_wild: bool) -> "Rate":
        return self  # a large count may only have a large exposure

    def notes(self, outcomes: Outcomes, rows: np.ndarray) -> list[str]:
        raw = outcomes[self.exposure]
        if not (wild := wild_values(raw.values[rows])):
            return []
        row = int((rows & np.isin(raw.values, wild)).argmax())
        return [
            f"Warning: {raw.place(row)}, column '{self.exposure}': the exposure "
            f"{raw.values[row]:g} lies far beyond the others, and is taken as it is."
        ]

    def choose_likelihood(
        self, cases: Cases, features: Features, wanted: str | None, is_linear: bool
    ) -> Choice:
        if wanted not in (None, "negative-binomial"):
            raise UserError(f"--exposure is for counts, so it cannot go with --likelihood {wanted}")
        return counts("")

    def indicators(self, cases: Cases) -> Floats:
        """The counts, less those expected at one rate."""
        targets, exposures = cases.targets, cases.exposures
        assert targets is not None and exposures is not None
        return targets - exposures[:, None] * targets.sum() / exposures.sum()

    def summary(self, cases: Cases) -> list[str]:
        return [f"The mean is proportional to '{self.exposure}'."]

    def roles(self) -> dict[str, Column]:
        return {"exposure": Number(self.exposure)}

    def facts(self) -> list[str]:
        return [f"in proportion to “{self.exposure}”"]

    def check(self, values: Values, needed: np.ndarray, error: CellError) -> None:
        exposures, refuse = values[self.exposure], partial(refuse_first, error, self.exposure)
        refuse(needed & np.isnan(exposures), "the exposure is missing", exposures)
        refuse(exposures < 0, "the exposure {} is negative", exposures)
        if (targets := values.get(self.name)) is None:
            return
        problem = "{} is not a count (0, 1, 2, ...), as --exposure needs"
        refuse_first(
            error, self.name, needed & ((targets < 0) | (targets % 1 > 0)), problem, targets
        )
        counted = needed & (targets > 0)
        refuse(counted & (exposures == 0), "the exposure is 0, yet the count is {}", targets)
        dust = exposures < NEGLIGIBLE * np.median(np.nan_to_num(exposures))
        problem = "the exposure {} is as good as 0 beside the others, yet there is a count"
        refuse(counted & dust, problem, exposures)

    def exposures(self, values: Values) -> Floats | None:
        return values.get(self.exposure)

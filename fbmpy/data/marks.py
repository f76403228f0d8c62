"""What further columns say of each row's target: its weight, its exposure, its being censored."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.cases import MAX_WEIGHT, Cases
from fbmpy.errors import UserError
from fbmpy.spec.table import Roles

NEGLIGIBLE = 1e-12  # of the median exposure; such a value is what rounding left of a 0

CellError = Callable[[str, int, str], UserError]  # from a column's name, a row and the problem


@dataclass(frozen=True, eq=False)
class Marks:
    """Each array has a value for each row, NaN for a gap, or is None if there is no such column."""

    roles: Roles = field(default_factory=Roles)
    weights: Floats | None = None
    exposures: Floats | None = None
    events: Floats | None = None  # 0 for an event, as the first of `event_labels`; else censored

    @classmethod
    def of(cls, roles: Roles, values: Mapping[str, Floats]) -> "Marks":
        """From columns under the names of `Roles.columns`."""
        return cls(roles, values.get("weights"), values.get("exposure"), values.get("event"))

    def take(self, rows: np.ndarray) -> "Marks":
        return replace(self, **{name: values[rows] for name, values in self.arrays().items()})

    def arrays(self) -> dict[str, Floats]:
        return {name: each for name, each in vars(self).items() if isinstance(each, np.ndarray)}

    def check(self, target: str, targets: Floats | None, error: CellError) -> None:
        """Refuse the first bad cell. A row whose target is missing may have gaps."""

        def refuse(name: str, values: Floats, wrong: np.ndarray, problem: str) -> None:
            if wrong.any():
                row = int(wrong.argmax())
                raise error(name, row, problem.format(f"{values[row]:.15g}"))

        roles, needed = self.roles, np.True_ if targets is None else ~np.isnan(targets)
        if (weights := self.weights) is not None:
            refuse(roles.weights, weights, needed & np.isnan(weights), "the weight is missing")
            refuse(roles.weights, weights, weights < 0, "the weight {} is negative")
            too_large = f"the weight {{}} is over the limit of {MAX_WEIGHT:g}"
            refuse(roles.weights, weights, weights > MAX_WEIGHT, too_large)
            needed = needed & (weights > 0)
        if (exposures := self.exposures) is not None:
            gaps = needed & np.isnan(exposures)
            refuse(roles.exposure, exposures, gaps, "the exposure is missing")
            refuse(roles.exposure, exposures, exposures < 0, "the exposure {} is negative")
        if targets is not None and exposures is not None:
            not_counts = needed & ((targets < 0) | (targets % 1 > 0))
            refuse(
                target, targets, not_counts, "{} is not a count (0, 1, 2, ...), as --exposure needs"
            )
            impossible = needed & (exposures == 0) & (targets > 0)
            refuse(roles.exposure, targets, impossible, "the exposure is 0, yet the count is {}")
            dust = exposures < NEGLIGIBLE * np.median(np.nan_to_num(exposures))
            problem = "the exposure {} is as good as 0 beside the others, yet there is a count"
            refuse(roles.exposure, exposures, needed & dust & (targets > 0), problem)
        if targets is not None and (events := self.events) is not None:
            unsaid = "the cell is empty, so it does not tell an event from a censored time"
            refuse(roles.event, events, needed & np.isnan(events), unsaid)
            refuse(target, targets, needed & (targets < 0), "the time {} is negative")

    def informative(self, targets: Floats) -> np.ndarray:
        """The rows that have a target, some weight and some exposure."""
        rows = ~np.isnan(targets)
        for values in self.weights, self.exposures:
            if values is not None:
                rows &= values > 0
        return rows

    def cases(self, inputs: Floats, targets: Floats | None) -> Cases:
        """From one column of targets. As in FBM, a censored time becomes negative."""
        if targets is None:
            return Cases(inputs, exposures=self.exposures)
        targets = np.where(self.informative(targets), targets, np.nan)
        if self.events is not None:
            times = np.where(targets == 0, self.roles.least_time, targets)
            targets = np.where(self.events == 0, times, -times)
        weights, exposures = (
            None if each is None else np.nan_to_num(each) for each in (self.weights, self.exposures)
        )
        return Cases(inputs, targets[:, None], weights, exposures)


def late_time_caveat(roles: Roles, time: float) -> str:
    """Empty unless the time lies beyond all those of a fit with events."""
    if not roles.event or time <= roles.longest_time:
        return ""
    return (
        f"no training case was followed beyond {roles.longest_time:g}; later chances assume that "
        "the last hazard stays as it is."
    )


def row_error(name: str, row: int, problem: str) -> UserError:
    """For columns in memory."""
    return UserError(f"row {row}, column '{name}': {problem}")

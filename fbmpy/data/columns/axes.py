"""A way in which a column can vary, in the table's own units and labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from fbmpy.arrays import Floats, Integers

Kind = Literal["number", "label", "date", "season", "hour"]
MISSING = "(missing)"
RESOLUTION = 0.1  # a point is rounded by less than this share of the way to its neighbour


@dataclass(frozen=True, eq=False)
class Axis:
    name: str
    kind: Kind
    inputs: Integers  # those that it sets
    values: Floats  # points by those inputs, raw
    positions: Floats  # of the points: numbers, days, hours, or 0, 1, 2, ... for labels
    texts: list[str]  # of the points
    cases: Floats  # each given case's position; NaN if it has none

    @property
    def labels(self) -> list[str]:
        return self.texts if self.kind == "label" else []

    @property
    def counts(self) -> Floats:
        """How many of the cases lie nearest to each point. One midway counts half for each."""
        between = self.positions[1:] / 2 + self.positions[:-1] / 2
        known = self.cases[~np.isnan(self.cases)]
        nearest = [np.searchsorted(between, known, side) for side in ("left", "right")]
        return np.bincount(np.concatenate(nearest), minlength=len(self.positions)) / 2

    @property
    def typical(self) -> int:
        """The commonest label, or the point nearest to the median."""
        passed = self.counts.cumsum()
        return int(self.counts.argmax() if self.labels else np.searchsorted(passed, passed[-1] / 2))

    def commonest(self, most: int) -> "Axis":
        """With no more labels than that."""
        if len(self.labels) <= most:
            return self
        return self.only(np.sort(np.argsort(-self.counts, kind="stable")[:most]))

    def only(self, kept: Integers) -> "Axis":
        """With just the labels in these places."""
        places = np.where(np.isin(self.cases, kept), np.searchsorted(kept, self.cases), np.nan)
        return label_axis(
            self.name, self.inputs, self.values[kept], [self.texts[n] for n in kept], places
        )

    def with_zero_at(self, place: int) -> "Axis":
        """Setting one more input, to zero."""
        values = np.pad(self.values, ((0, 0), (0, 1)))
        return replace(self, inputs=np.append(self.inputs, place), values=values)


def label_axis(
    name: str, inputs: Integers, values: Floats, labels: Sequence[str], cases: Floats
) -> Axis:
    return Axis(
        name, "label", inputs, values, np.arange(len(labels), dtype=float), [*labels], cases
    )


def indicated_places(indicators: Floats) -> Floats:
    """Which of each row's indicators is set; NaN for a row of NaN."""
    return np.where(np.isnan(indicators[:, 0]), np.nan, indicators.argmax(axis=1))


def grid_of(values: Floats, points: int, evenly: bool) -> Floats:
    """Round numbers within the values' range; the values themselves, if they are few."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if evenly:
        return np.linspace(distinct[0], distinct[-1], points if len(distinct) > 1 else 1)
    if len(distinct) <= 1.5 * points:
        return distinct
    # Half by rank, so that a long tail does not take all the points, and half by value.
    ranks = (counts.cumsum() - counts / 2) / counts.sum()
    along = ranks + (distinct / 2 - distinct[0] / 2) / (distinct[-1] / 2 - distinct[0] / 2)
    grid = np.unique(np.interp(np.linspace(along[0], along[-1], points), along, distinct))
    digits = np.ceil(-np.log10(RESOLUTION * np.gradient(grid))).astype(int)
    digits = digits if (distinct % 1).any() else np.minimum(digits, 0)
    rounded = np.array([*map(round, grid.tolist(), digits.tolist())]) + 0.0  # never -0
    return np.unique(np.clip(rounded, distinct[0], distinct[-1]))

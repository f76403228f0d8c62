"""How a table's encoded values enter the network: their transformations, sets and layers."""

import math
from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np

from fbmpy.arrays import Floats, Integers
from fbmpy.data.columns import Column
from fbmpy.data.training.training_set import TrainingSet
from fbmpy.defaults.screening import MOST_ROWS, is_wide, promise, screen
from fbmpy.net import curves, transforms
from fbmpy.spec.network import InputSet
from fbmpy.spec.transform import IDENTITY, STANDARDISED, Labels, Transform

MOST_DETAILS, ALL_DETAILS = 16, 200  # of a number, and of all numbers together
TIME_DETAILS, TIMES_A_DETAIL = 40, 8  # a level may wander faster than other effects bend
MANY_CASES = 10_000  # beyond which embeddings, which make steps quicker, repay even a few labels
MOST_INDICATORS, MOST_AMONG_MANY, WIDEST_EMBEDDING, EMBEDDED_WEIGHTS = 32, 4, 3, 50_000
FEWEST_ROWS = 5  # for each number, below which details only fit noise
# Indicators keep their scale, since standardising a rare one would make it huge. A lone one is
# stretched, so that its two values are as far apart as two categories of several are.
INDICATOR, LONE_INDICATOR = Transform.parse("+@"), Transform.parse("+@x1.41")


@dataclass(frozen=True, eq=False)
class InputPlan:
    transforms: tuple[Transform, ...]  # resolved
    owners: Integers  # each input's column
    parts: Integers  # each input's part of a column, numbered throughout
    curved: list[int]  # the columns that feed hidden units
    # If those are few among very many: the chance that several are useful.
    promise: float | None = None

    @property
    def unit_owners(self) -> Integers:
        """The column of each of the network's inputs, details included."""
        return self.by_unit(self.owners)

    def with_time(self) -> "InputPlan":
        """For a hazard that varies, whose network takes time first. Its column is -1."""
        transforms, owners = (IDENTITY, *self.transforms), np.append(-1, self.owners)
        return InputPlan(
            transforms, owners, np.append(-1, self.parts), [-1, *self.curved], self.promise
        )

    @property
    def is_detail(self) -> np.ndarray:
        extra = [each.details + 2 * each.treated for each in self.transforms]
        pairs = zip(self.transforms, extra, strict=True)
        return np.concatenate([[False] * (each.width - n) + [True] * n for each, n in pairs])

    @property
    def is_wander(self) -> np.ndarray:
        """A time's details, which go straight to the outputs, as hidden units would cap them."""
        wanders = [bool(each.curve and each.curve.wanders) for each in self.transforms]
        return self.is_detail & self.by_unit(np.array(wanders))

    @property
    def is_unshrunk(self) -> np.ndarray:
        """A treatment's copy and its propensity, which go straight there too."""
        return self.is_detail & self.by_unit(np.array([bool(it.treated) for it in self.transforms]))

    @property
    def sets(self) -> tuple[InputSet, ...]:
        """One for each part of a column."""
        by_part = np.split(self.is_detail, np.flatnonzero(np.diff(self.by_unit(self.parts))) + 1)
        return tuple(tuple(len([*run]) for _, run in groupby(each)) for each in by_part)

    def by_unit(self, values: np.ndarray) -> np.ndarray:
        return np.repeat(values, [each.width for each in self.transforms])


def plan_inputs(training: TrainingSet, linear: bool) -> InputPlan:
    """A `linear` model stays linear in the table's own numbers."""
    table, inputs = training.table, training.cases.inputs
    owners = np.array(table.input_columns())
    curved = [] if linear else list(range(len(table.columns)))
    chance = None
    if is_wide(len(inputs), len(curved)):
        rows = np.random.default_rng(0).permutation(len(inputs))[:MOST_ROWS]
        indicators = table.indicators(training.cases.take(rows))
        features, feature_owners = table.features(inputs[rows], curved)
        curved = screen(features, feature_owners, indicators)
        chance = 1.0 if len(curved) > 1 else promise(features, indicators)

    starts = np.searchsorted(owners, np.arange(1, len(table.columns)))
    blocks = zip(table.columns, np.split(inputs, starts, axis=1), strict=True)
    chosen = [each for column, values in blocks for each in _plain(column, values, linear)]
    numbers = [n for n in np.flatnonzero(np.isin(owners, curved)).tolist() if chosen[n].curve]
    room = {n: curves.most_details(inputs[:, n]) for n in numbers}
    details = detail_count(len(inputs), sum(map(bool, room.values())))
    own = [each for column in table.columns for each in column.inputs]
    counts = {n: len(each.labels) for n, each in enumerate(own) if each.labels}
    by_label = _labels([*counts.values()], len(inputs), bool(curved))
    for n, labels in zip(counts, by_label, strict=True):
        chosen[n] = Transform(labels=labels)
    for n, most in room.items():
        word = f"~{min(details, most)}"
        if own[n].style == "time" and most:
            word = f"~{max(min(details, most), min(most // TIMES_A_DETAIL, TIME_DETAILS), 1) + 2}t"
        chosen[n] = Transform.parse(word)
    if table.treatment:
        n = int(np.searchsorted(owners, [it.name for it in table.columns].index(table.treatment)))
        word = f"C{counts[n]}" if n in counts else "~0" if chosen[n].curve else chosen[n].word()
        chosen[n] = Transform.parse(f"{word}T")
    keys = [(owner, each.part) for owner, each in zip(owners, own, strict=True)]
    parts = np.cumsum([False, *(first != second for first, second in pairwise(keys))])
    return InputPlan(transforms.resolve(chosen, inputs), owners, parts, curved, chance)


def _labels(counts: list[int], rows: int, has_hidden: bool) -> list[Labels]:
    """Embeddings are as wide as there is room for in the log; a linear model needs only one."""
    most = MOST_AMONG_MANY if has_hidden and rows > MANY_CASES else MOST_INDICATORS
    embedded = [count for count in counts if count > most]
    room = int(np.clip(EMBEDDED_WEIGHTS // max(sum(embedded), 1), 1, WIDEST_EMBEDDING))
    return [Labels(n, (n > most) * (room if has_hidden else 1)) for n in counts]


def detail_count(rows: int, numbers: int) -> int:
    """For each number. More rows to a number can support a more wiggly curve."""
    if rows < FEWEST_ROWS * numbers or not numbers:
        return 0
    return int(min(math.sqrt(rows / numbers), MOST_DETAILS, ALL_DETAILS / numbers))


def _plain(column: Column, values: Floats, linear: bool) -> list[Transform]:
    """A transformation, as yet without details, for each of the column's inputs."""
    number = STANDARDISED if linear else Transform.parse("~0")
    if np.isin(values[:, 0], [0, 1, *column.fills[:1]]).all() and np.ptp(values[:, 0]) == 1:
        number = LONE_INDICATOR
    by_style = {"number": number, "time": number, "indicator": INDICATOR, "lone": LONE_INDICATOR}
    by_style["label"] = IDENTITY  # for now
    return [by_style[each.style] for each in column.inputs]

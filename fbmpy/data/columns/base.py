"""What every kind of column does: it recognises its cells, encodes them, and stores itself."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from fbmpy.arrays import Floats, Integers
from fbmpy.data.columns.axes import MISSING, Axis
from fbmpy.data.files import numbers
from fbmpy.data.files.cells import ASIDE, Cells, Type, is_missing, is_placeholder, sample_of, shapes
from fbmpy.data.files.notes import shown
from fbmpy.data.files.table import Setting
from fbmpy.spec.reading import Spelling

FEW_LABELS = 20

# An input is a number of any scale; a time, along which the target may wander; an indicator, or a
# value as well scaled; a column's only indicator; or the number of a label.
Style = Literal["number", "time", "indicator", "lone", "label"]
CellReader = Callable[[Cells], Floats]


class Input(NamedTuple):
    name: str
    style: Style
    part: str = ""  # of its column; the inputs of a part share their scales
    labels: tuple[str, ...] = ()  # that it numbers


class Doubt(NamedTuple):
    rows: np.ndarray  # whether each has it
    values_at: Callable[[Floats], Floats]  # what may stand in, by levels between 0 and 1


@dataclass(eq=False)
class Sample:
    """A training column's cells, as they are offered to each kind in turn."""

    name: str
    parts: Sequence[Cells]
    setting: Setting
    declared: str = ""  # the kind that the user or a type has given it
    match_case: bool = False
    is_target: bool = False
    type: Type = ""  # that its source says it has

    @cached_property
    def are_measurements(self) -> bool:
        """A quick answer for the commonest columns: plain fractions, which seldom repeat."""
        cells = self.parts[0]
        if len(cells.raw) < 10 or not numbers.is_number(cells.text(0) or "0"):
            return False
        values, _, is_plain = numbers.converted(cells, self.setting.mark or ".")
        filled = values[~np.isnan(values)]
        return is_plain and bool((filled % 1).any()) and len(np.unique(filled)) > len(filled) / 2

    @cached_property
    def counts(self) -> Counter[str]:
        """Of some filled cells. Kinds go by their majority, so a damaged cell is an error."""
        counts = sample_of(self.parts)
        if self.is_target and len(counts) <= FEW_LABELS:  # a class may be called None
            return counts
        return (
            Counter({text: n for text, n in counts.items() if not is_placeholder(text)}) or counts
        )

    @cached_property
    def shape_of(self) -> dict[str, str]:
        return dict(zip(self.counts, shapes(self.counts), strict=True))


class Merged(NamedTuple):
    """Two spellings that differ in case, and count as one."""

    kept: str
    other: str


@dataclass(eq=False)
class RawColumn:
    """A training column as it was read: a number for each cell, and NaN where one is missing."""

    name: str
    kind: type["Column"]
    values: Floats
    categories: list[str] | None = None  # in sorted order, if the values are places among them
    overflowed: bool = False  # there were too many, so there are none, and the values are all 0
    merged: Merged | None = None
    is_declared: bool = False  # its kind is no guess
    lines: Integers | None = field(default=None, repr=False)  # of each value, in the file
    spelling: Spelling | None = None

    def take(self, rows: np.ndarray) -> "RawColumn":
        """Those rows, and only the categories that they have."""
        taken = replace(self, values=self.values[rows])
        if self.lines is not None:
            taken.lines = self.lines[rows]
        if self.categories:
            filled = ~np.isnan(taken.values)
            present, taken.values[filled] = np.unique(taken.values[filled], return_inverse=True)
            taken.categories = [self.categories[int(place)] for place in present]
        return taken

    def place(self, row: int) -> str:
        return f"row {row}" if self.lines is None else f"line {self.lines[row]}"


@dataclass(frozen=True)
class Column(ABC):
    """What training learnt of a column. Its encoded values keep the table's units."""

    kind: ClassVar[str]  # stored in logs, so never changed
    noun: ClassVar[str]  # follows a count of such columns
    word: ClassVar[str]  # for what it holds

    name: str
    fills: tuple[float, ...] = ()  # the training means of its own inputs, which stand in for a gap
    marks_gaps: bool = False  # one further input is 1 where the cell is missing
    gap_share: float = field(default=0.0, kw_only=True)

    # In training

    @classmethod
    @abstractmethod
    def from_cells(cls, sample: Sample) -> RawColumn | None:
        """None unless the cells are of this kind. They may then hold nothing else but gaps."""

    @classmethod
    def from_array(cls, values: np.ndarray) -> Floats | None:
        """The values of an array in memory, if its type says that they are of this kind."""
        return None

    @classmethod
    def fault(cls, raw: RawColumn) -> str:
        """Why these values can be no input, if they cannot."""
        filled = raw.values[~np.isnan(raw.values)]
        if not len(filled):
            return "it is empty"
        is_constant = len(filled) == len(raw.values) and filled.min() == filled.max()
        return "it is constant" if is_constant else ""

    @classmethod
    @abstractmethod
    def learn(cls, raw: RawColumn, keep_wild: bool) -> "Column": ...

    def informed(self, values: Floats, signal: Floats) -> "Column":
        """With any inputs that the target chooses. `signal` has a number that it gives each row."""
        return self

    def wild_note(self, raw: RawColumn) -> str:
        """Of any values that `learn` did not believe."""
        return ""

    def description(self) -> str:
        """Of what is made of it, if that is not plain."""
        return ""

    # As inputs

    @abstractmethod
    def own_inputs(self) -> list[Input]:
        """All but the marker of gaps."""

    @abstractmethod
    def encode_filled(self, values: Floats) -> Floats:
        """Rows by its own inputs. A gap's row means nothing."""

    def gaps(self, values: Floats) -> np.ndarray:
        return np.isnan(values)

    @cached_property
    def inputs(self) -> list[Input]:
        return self.own_inputs() + [Input(f"{self.name} missing", "indicator")] * self.marks_gaps

    def encode(self, values: Floats) -> Floats:
        """Rows by inputs."""
        gaps = self.gaps(values)[:, None]
        encoded = np.where(gaps, self.fills, self.encode_filled(values))
        return np.hstack([encoded, gaps]) if self.marks_gaps else encoded

    def decoded(self, encoded: Floats) -> Floats:
        """The inverse of `encode`, where that has lost nothing."""
        return np.where(
            self.marks_gaps & (encoded[:, -1] != 0), np.nan, self.decoded_filled(encoded)
        )

    def decoded_filled(self, encoded: Floats) -> Floats:
        return encoded[:, 0]

    def features(self, encoded: Floats) -> Floats:
        """A few columns that stand for it in a quick linear fit."""
        return encoded

    # In new rows

    @abstractmethod
    def reader(
        self, setting: Setting, learnt: Spelling, match_case: bool, is_input: bool
    ) -> CellReader:
        """It reads as training did, and holds all the cells that it is given to one spelling."""

    def from_memory(self, values: np.ndarray) -> Floats | None:
        """As `from_array`; or objects, if none needs to be read as text."""
        return self.from_array(values)

    def values_of(self, raw: RawColumn) -> Floats:
        """Other rows of the training table, as this column would read them."""
        return raw.values

    def doubts(self, values: Floats) -> list[Doubt]:
        """Each sort of cell among these that training had none like."""
        gaps = np.isnan(values)
        return [Doubt(gaps, self.values_at)] if not self.marks_gaps and gaps.any() else []

    @abstractmethod
    def values_at(self, levels: Floats) -> Floats:
        """Its training values at these levels of their distribution; NaN if it kept none."""

    def like_training(self, levels: Floats) -> Floats:
        """As `values_at`, with its share of gaps."""
        filled = (levels - self.gap_share) / (1 - self.gap_share or 1)
        return np.where(filled < 0, np.nan, self.values_at(filled.clip(0)))

    @abstractmethod
    def cell(self, value: float, unit: str) -> str:
        """As a table might spell it."""

    def tally(self, filled: Floats) -> Floats:
        """Counts of some sorts of value, whose shares in training it knows."""
        return np.zeros(1)

    def shift(self, shares: Floats) -> tuple[str, float, float] | None:
        """From their shares: the sort that has changed most, its share, and what that was."""
        return None

    def far_rows(self, values: Floats) -> Integers:
        """Those whose predictions are extrapolations."""
        return np.empty(0, np.int64)

    def far_caveat(self, count: int, first_place: str, first_value: float) -> str:
        raise NotImplementedError

    # In figures

    @abstractmethod
    def own_axes(self, inputs: Integers, encoded: Floats, points: int, evenly: bool) -> list[Axis]:
        """As `axes`, for its own inputs, which are NaN in a gap's row."""

    def axes(
        self, inputs: Integers, encoded: Floats, points: int, evenly: bool = False
    ) -> list[Axis]:
        """The ways in which it can vary. `inputs` are its places, and `encoded` some cases' values.

        Unless they go `evenly`, a number's points are closer where its cases are.
        """
        if not self.marks_gaps:
            return self.own_axes(inputs, encoded, points, evenly)
        if (gaps := encoded[:, -1:] != 0).all():
            return []
        axes = self.own_axes(inputs[:-1], np.where(gaps, np.nan, encoded[:, :-1]), points, evenly)
        return [axis.with_zero_at(inputs[-1]) for axis in axes]

    def gap_axis(self, inputs: Integers, encoded: Floats) -> Axis:
        """The one point at which a column that marks its gaps has one."""
        values, cases = self.encode(np.full(1, np.nan)), np.where(encoded[:, -1], 0, np.nan)
        return Axis(self.name, "label", inputs, values, np.zeros(1), [MISSING], cases)

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind, **asdict(self)}


class SpeltReader:
    """Holds one column to one spelling. `learnt` is what training showed of it."""

    def __init__(self, name: str, setting: Setting, learnt: Spelling | None = None) -> None:
        self.spelling, self._learnt = Spelling(name), learnt or Spelling(name)
        self._setting = setting

    def _note(self, remark: str) -> None:
        self._setting.notes.add(f"in {shown(self.spelling.column)}, {remark}")

    def _is_gap(self, cell: str) -> bool:
        if is_placeholder(cell) and not cell.endswith(ASIDE):
            self._note(f"{shown(cell)} counts as missing")
        return is_missing(cell) or is_placeholder(cell)

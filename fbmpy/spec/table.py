"""How net-fit turned a table's named columns into a network's inputs and target."""

from dataclasses import asdict, dataclass, replace
from typing import Any

# What each cycle adds to a date's own input, the trend; see data/calendar.py.
CYCLE_INPUTS = {
    "season": ("day of year", "season sine", "season cosine"),
    "weekday": ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"),
    "hour": ("hour", "hour sine", "hour cosine"),
}


@dataclass(frozen=True)
class Column:
    """A number is one input. Two categories are one indicator, and more have one each."""

    name: str
    categories: tuple[str, ...] = ()  # none for a column of numbers
    fills: tuple[float, ...] = ()  # the training means of those inputs, which stand in for a gap
    marks_gaps: bool = False  # one further input is 1 where the cell is missing
    date: bool = False  # numbers are days since 1970; a time of day alone lies between 0 and 1
    cycles: tuple[str, ...] = ()  # of a date
    wild: tuple[float, ...] = ()  # numbers that count as missing
    extent: tuple[float, ...] = ()  # the least and greatest of the other numbers in training

    @property
    def indicated(self) -> tuple[str, ...]:
        """The categories that have an input."""
        return self.categories[1:] if len(self.categories) == 2 else self.categories

    def input_names(self) -> list[str]:
        names = [f"{self.name} = {category}" for category in self.indicated] or [self.name]
        names += [f"{self.name}: {part}" for cycle in self.cycles for part in CYCLE_INPUTS[cycle]]
        return names + [f"{self.name} missing"] * self.marks_gaps

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> "Column":
        lists = (name for name, each in value.items() if isinstance(each, list))
        return cls(**{**value, **{name: tuple(value[name]) for name in lists}})


@dataclass(frozen=True)
class Spelling:
    """How the training table wrote one column. A field is empty where no cell showed it."""

    column: str
    decimal: str = ""  # "." or ","
    unit: str = ""  # such as "%" or "$"
    date_order: str = ""  # "dmy", "mdy" or "ymd"
    by_value: bool = False  # its labels are numbers, so that 1.0 is 1


@dataclass(frozen=True)
class Reading:
    """The options that settle how a table is read, and what reading it showed."""

    encoding: str = ""
    decimal: str = ""
    date_order: str = ""
    separator: str = ""  # empty for a workbook or Parquet
    spellings: tuple[Spelling, ...] = ()

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> "Reading":
        spellings = tuple(Spelling(**each) for each in value["spellings"])
        return replace(cls(**value), spellings=spellings)


@dataclass(frozen=True)
class Roles:
    """The columns that say something of each row's target, and are no inputs; "" for none."""

    weights: str = ""
    exposure: str = ""
    event: str = ""
    event_labels: tuple[str, ...] = ()  # the first marks an event, and the rest a censored time
    least_time: float = 0.0  # what a time of 0 counts as
    longest_time: float = 0.0  # in training

    def columns(self) -> dict[str, str]:
        """Their names by role, which is also net-fit's option."""
        named = {"weights": self.weights, "exposure": self.exposure, "event": self.event}
        return {role: name for role, name in named.items() if name}

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> "Roles":
        return replace(cls(**value), event_labels=tuple(value.get("event_labels", ())))


@dataclass(frozen=True)
class TableSpec:
    """The encoded values keep the table's units; the data specification standardises them."""

    columns: tuple[Column, ...]  # in the order of the network's inputs
    target: str
    labels: tuple[str, ...] = ()  # of classes 0, 1, ...; none for a regression
    match_case: bool = False  # whether `a` and `A` are different categories
    reading: Reading | None = Reading()  # None in a first-release log, which keeps its rules
    wild_targets: tuple[float, ...] = ()  # whose rows training left out
    roles: Roles = Roles()

    def input_names(self) -> list[str]:
        return [name for column in self.columns for name in column.input_names()]

    def input_columns(self) -> list[int]:
        """For each of the network's inputs, its place in `columns`."""
        return [place for place, each in enumerate(self.columns) for _ in each.input_names()]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> "TableSpec":
        columns = tuple(map(Column.from_json, value["columns"]))
        reading = Reading.from_json(value["reading"]) if value.get("reading") else None
        labels, wild = tuple(value["labels"]), tuple(value.get("wild_targets", ()))
        roles = Roles.from_json(value.get("roles", {}))
        return cls(columns, value["target"], labels, value["match_case"], reading, wild, roles)

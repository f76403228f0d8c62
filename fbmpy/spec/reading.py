"""How a table's cells are spelt: what the user says, and what training showed."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any


@dataclass(frozen=True)
class Spelling:
    """How the training table wrote one column. A field is empty where no cell showed it."""

    column: str
    decimal: str = ""  # "." or ","
    unit: str = ""  # such as "%" or "$"
    date_order: str = ""  # "dmy", "mdy" or "ymd"
    by_value: bool = False  # its labels are numbers, so that 1.0 is 1
    zones: tuple[int, ...] | None = None  # minutes east, commonest first; None makes times UTC's
    is_past: bool = False  # so a year of two digits is the latest that has been


@dataclass(frozen=True)
class Reading:
    """The options that settle how a table is read, and what reading it showed."""

    encoding: str = ""
    decimal: str = ""
    date_order: str = ""
    separator: str = ""  # empty for a workbook or Parquet
    spellings: tuple[Spelling, ...] = ()
    missing: tuple[str, ...] = ()  # the user's own words for a gap

    def spelling_of(self, column: str) -> Spelling:
        return self._by_column.get(column) or Spelling(column)

    @cached_property
    def _by_column(self) -> dict[str, Spelling]:
        return {each.column: each for each in self.spellings}

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> "Reading":
        read = (Spelling(**each) for each in value["spellings"])
        spellings = tuple(
            it if it.zones is None else replace(it, zones=(*it.zones,)) for it in read
        )
        return replace(cls(**value), spellings=spellings, missing=(*value.get("missing", ()),))

"""The settings of a run of Extended Bayesian Learning."""

from dataclasses import asdict, dataclass
from typing import Any

METHODS = ("ebl", "paper", "grouped", "single", "none")
COUNTS = ("cases", "values")
MAX_RESTARTS = 10_000
MAX_CYCLES = 100_000


@dataclass(frozen=True)
class EblSpec:
    method: str = "ebl"
    error: str = "squares"
    count: str = "cases"  # what the paper's N counts
    cycles: int = 40  # at most, in each restart
    epochs: int = 200  # of RPROP, in each cycle

    def words(self) -> list[str]:
        return [word for name, value in asdict(self).items() for word in (f"--{name}", str(value))]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> "EblSpec":
        return cls(**value)

"""How ALECO-2 trains a network, and when it stops."""

from dataclasses import asdict, dataclass
from typing import Any

from fbmpy.errors import UserError

MAX_MEMBERS = 1_000_000
MAX_STEP = 1e6  # far longer ones would overflow the weights


@dataclass(frozen=True)
class AlecoSpec:
    """The options of aleco-train that decide its results."""

    epochs: int = 1000
    step: float = 0.3  # δP, the length of every step
    xi: float = 0.85  # the cosine of the angle between a step and the way straight down
    error: str = "squares"
    patience: int = 20  # epochs without a lower validation error before stopping early
    until_accuracy: float | None = None
    subset: float | None = None
    batch: int | None = None
    stratified: bool = False

    def __post_init__(self) -> None:
        if not 0 < self.step <= MAX_STEP:
            raise UserError(f"--step must be above 0 and at most {MAX_STEP:g}, not {self.step:g}")
        fractions = {"xi": self.xi, "until-accuracy": self.until_accuracy, "subset": self.subset}
        for option, value in fractions.items():
            if value is not None and not 0 < value <= 1:
                raise UserError(f"--{option} must be above 0 and at most 1, not {value:g}")
        if self.stratified and self.subset is None and self.batch is None:
            raise UserError("--stratified needs --subset or --batch, whose samples it balances")

    def subset_size(self, cases: int) -> int:
        return cases if self.subset is None else max(1, round(self.subset * cases))

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

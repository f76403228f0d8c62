"""The inverse temperatures that annealing and tempering pass through."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

from fbmpy.errors import UserError
from fbmpy.ladder import Ladder
from fbmpy.spec.numbers import parse_real, parse_whole, real_word

MAX_TEMPERATURES = 1_000_000


class Step(NamedTuple):
    beta: float  # the inverse temperature
    bias: float


@dataclass(frozen=True)
class Series:
    """Inverse temperatures from `start` up to, but without, the next series' start."""

    start: float
    bias: float = 0.0  # added to the energy by simulated tempering
    count: int = 1
    arithmetic: bool = True

    @classmethod
    def parse(cls, word: str) -> "Series":
        head, colon, count_word = word.partition(":")
        number, at, bias = head.partition("@")
        if number.startswith("/"):
            start = 1 / parse_real(number[1:], "a temperature", positive=True)
        else:
            start = parse_real(number, "an inverse temperature")
        if not 0 <= start < 1:
            raise UserError(f"the inverse temperature of '{word}' must be at least 0 and below 1")
        count = parse_whole(count_word, "a count", 1, MAX_TEMPERATURES) if colon else 1
        arithmetic = count == 1 or count_word.startswith("+")
        return cls(start, parse_real(bias, "a bias") if at else 0.0, count, arithmetic)

    def word(self) -> str:
        bias = f"@{real_word(self.bias)}" if self.bias else ""
        count = f":{'+' * self.arithmetic}{self.count}" if self.count > 1 else ""
        return real_word(self.start) + bias + count


@dataclass(frozen=True)
class Schedule:
    series: tuple[Series, ...]

    @classmethod
    def parse(cls, words: Sequence[str]) -> "Schedule":
        series = () if list(words) == ["-"] else tuple(map(Series.parse, words))
        if sum(part.count for part in series) > MAX_TEMPERATURES:
            raise UserError(f"a schedule may have at most {MAX_TEMPERATURES:,} temperatures")
        for part, following in pairwise([*series, Series(1.0)]):
            if not part.arithmetic and 0 in (part.start, following.start):
                raise UserError(
                    f"the geometric series '{part.word()}' cannot start or end at 0; "
                    f"':+{part.count}' makes it arithmetic"
                )
        return cls(series)

    def words(self) -> list[str]:
        return [part.word() for part in self.series] or ["-"]

    def to_json(self) -> dict[str, Any]:
        return {"words": self.words()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Schedule":
        return cls.parse(stored["words"])

    def steps(self) -> list[Step]:
        """The last is at an inverse temperature of 1."""
        steps = []
        for part, following in pairwise([*self.series, Series(1.0)]):
            for share in (index / part.count for index in range(part.count)):
                if part.arithmetic:
                    beta = part.start + share * (following.start - part.start)
                else:
                    beta = part.start ** (1 - share) * following.start**share
                steps.append(Step(beta, part.bias + share * (following.bias - part.bias)))
        return [*steps, Step(1.0, 0.0)]

    @property
    def inverse_temperatures(self) -> list[float]:
        return [step.beta for step in self.steps()]

    def ladder(self) -> Ladder:
        betas, biases = zip(*self.steps(), strict=True)
        return Ladder(betas, biases)

"""Ranges of iterations, written [@][LOW][:[HIGH]][%MODULUS|+COUNT]."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fbmpy.arrays import Floats, Integers
from fbmpy.errors import UserError
from fbmpy.spec.numbers import parse_real, parse_whole

_RANGE = re.compile(r"(@?)([0-9.]*)(:?)([0-9.]*)(?:([%+])([0-9]+))?")


@dataclass(frozen=True)
class IterationRange:
    """The default is FBM's, `1:`, which leaves out the starting state."""

    low: float = 1
    high: float | None = None
    modulus: int = 1
    count: int | None = None  # this many iterations, evenly spread; 1 for the first alone
    by_time: bool = False  # the bounds are minutes of CPU time

    @classmethod
    def parse(cls, word: str, open_ended: bool = False) -> "IterationRange":
        """A lone `5` or `@5` is one iteration; with `open_ended`, as in tables, it is `5:`."""
        match = _RANGE.fullmatch(word)
        if match is None or word in ("", "@"):
            raise UserError(f"bad range '{word}': write [@][LOW][:[HIGH]][%MODULUS or +COUNT]")
        at, low_word, colon, high_word, mark, step = match.groups()
        parse_bound = parse_real if at else parse_whole
        default_low = 0 if at else 1
        low = parse_bound(low_word, f"the start of range '{word}'") if low_word else default_low
        high = parse_bound(high_word, f"the end of range '{word}'") if high_word else None
        is_lone = not (colon or mark or open_ended)
        if is_lone and at:
            return cls(low, count=1, by_time=True)
        high = low if is_lone else high
        if high is not None and high < low:
            raise UserError(f"range '{word}' ends before it starts")
        modulus = parse_whole(step, f"the modulus in '{word}'", 1) if mark == "%" else 1
        count = parse_whole(step, f"the count in '{word}'", 2) if mark == "+" else None
        return cls(low, high, modulus, count, bool(at))

    def word(self) -> str:
        write = np.format_float_positional if self.by_time else str
        if self.count == 1:
            return f"@{write(self.low)}"
        bounds = f"{write(self.low)}:{'' if self.high is None else write(self.high)}"
        step = f"+{self.count}" if self.count else f"%{self.modulus}" * (self.modulus > 1)
        return "@" * self.by_time + bounds + step

    def select(self, iterations: Integers, cpu_seconds: Floats | None = None) -> Integers:
        """The positions of the chosen ones among a chain's increasing iteration numbers."""
        measure: Integers | Floats = iterations
        if self.by_time:
            if cpu_seconds is None:
                raise UserError(f"range '{self.word()}' needs CPU times, and the log has none")
            measure = np.nan_to_num(cpu_seconds) / 60
        inside = (measure >= self.low) & (iterations % self.modulus == 0)
        if self.high is not None:
            inside &= measure <= self.high
        positions = np.flatnonzero(inside)
        if self.count in (None, 1) or len(positions) == 0:
            return positions[: self.count]
        assert self.count is not None
        return positions[self._spread(iterations[positions], self.count)]

    def _spread(self, available: Integers, count: int) -> Integers:
        """The first available iteration at or after each of `count` evenly spaced marks."""
        low = available[0] if self.by_time else self.low
        high = available[-1] if self.by_time or self.high is None else self.high
        # Counting the marks up to each iteration costs the same however many are asked for.
        spacing = max(high - low, 1) / (count - 1)
        marks_so_far = np.minimum(np.ceil((available - low + 0.5) / spacing - 1e-9), count)
        return np.flatnonzero(np.diff(marks_so_far, prepend=0) > 0)


def looks_like_range(word: str) -> bool:
    """Whether a word after a log's name is meant as its range, well formed or not."""
    return re.fullmatch(r"[@0-9:%+][0-9.:%+-]*", word) is not None


class LogRange(NamedTuple):
    path: str
    span: IterationRange | None = None


def split_logs_and_ranges(words: Sequence[str], open_ended: bool = False) -> list[LogRange]:
    """Pair each log in `LOG [RANGE] LOG [RANGE] ...` with its range, if it has one."""
    logs: list[LogRange] = []
    for word in words:
        if logs and logs[-1].span is None and looks_like_range(word):
            logs[-1] = LogRange(logs[-1].path, IterationRange.parse(word, open_ended))
        else:
            logs.append(LogRange(word))
    if not logs:
        raise UserError("name a log")
    return logs

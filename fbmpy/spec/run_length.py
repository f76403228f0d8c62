"""How far net-mc and net-gd run, written ITERATION|@MINUTES [SAVE-MOD]."""

from collections.abc import Sequence
from dataclasses import dataclass

from fbmpy.errors import UserError
from fbmpy.spec.numbers import parse_real, parse_whole, real_word


@dataclass(frozen=True)
class RunLength:
    """With neither `iteration` nor `minutes`, a run goes on until it is stopped."""

    iteration: int | None = None
    minutes: float | None = None  # of each chain's CPU time, earlier runs included
    save_every: int = 1

    def length_words(self) -> list[str]:
        end = str(self.iteration) if self.minutes is None else f"@{real_word(self.minutes)}"
        return [end, str(self.save_every)]

    def next_saved(self, iteration: int) -> int:
        return (iteration // self.save_every + 1) * self.save_every

    def rows_after(self, iteration: int) -> int | None:
        """How many more iterations a chain will save, if that is known."""
        if self.iteration is None:
            return None
        return max(self.iteration // self.save_every - iteration // self.save_every, 0)

    def is_over(self, iteration: int, cpu_seconds: float) -> bool:
        if self.minutes is not None:
            return cpu_seconds >= 60 * self.minutes
        return self.rows_after(iteration) == 0


def parse_length(words: Sequence[str], least: int) -> RunLength:
    """Its iteration is at least `least`."""
    if not words:
        raise UserError("give the iteration to run to, or @MINUTES")
    if words[2:]:
        raise UserError(f"'{words[2]}' is one argument too many")
    iteration = minutes = None
    if words[0].startswith("@"):
        minutes = parse_real(words[0][1:], "the minutes after @", positive=True)
    else:
        iteration = parse_whole(words[0], "the iteration", least)
    return RunLength(iteration, minutes, parse_whole(words[1], "save-mod", 1) if words[1:] else 1)

"""What net-gd is asked to do: [@]ITERATION [SAVE-MOD] / STEPSIZE ... [METHOD [GROUP ...]]."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from fbmpy.errors import UserError, suggestion
from fbmpy.spec.numbers import parse_real, parse_whole, real_word

METHODS = ("online", "batch")


@dataclass(frozen=True)
class DescentSpec:
    iteration: int | None  # the last one; None if `minutes` sets the end
    minutes: float | None  # of CPU time, for all iterations in the log
    save_mod: int
    stepsizes: tuple[float, ...]  # one for all groups, or one for each
    method: str = "online"
    differential: tuple[int, ...] = ()  # groups, counted from 1, with a stepsize for each source

    @classmethod
    def parse(cls, words: Sequence[str]) -> "DescentSpec":
        before = list(takewhile(lambda word: word != "/", words))
        after = words[len(before) + 1 :]
        sizes = list(takewhile(lambda word: not word[:1].isalpha(), after))
        if len(before) not in (1, 2) or not sizes:
            raise UserError(
                "write: LOG [@]ITERATION [SAVE-MOD] / STEPSIZE ... [METHOD [GROUP ...]]"
            )
        method, *groups = after[len(sizes) :] or ["online"]
        if method not in METHODS:
            raise UserError(f"unknown method '{method}'{suggestion(method, METHODS)}")
        end, timed = before[0], before[0].startswith("@")
        return cls(
            None if timed else parse_whole(end, "the last iteration", 1),
            parse_real(end[1:], "the minutes after @", positive=True) if timed else None,
            parse_whole(before[1], "save-mod", 1) if before[1:] else 1,
            tuple(parse_real(word, "a stepsize", positive=True) for word in sizes),
            method,
            tuple(parse_whole(word, "a group", 1) for word in groups),
        )

    def words(self) -> list[str]:
        end = str(self.iteration) if self.minutes is None else f"@{real_word(self.minutes)}"
        sizes, groups = map(real_word, self.stepsizes), map(str, self.differential)
        return [end, str(self.save_mod), "/", *sizes, self.method, *groups]

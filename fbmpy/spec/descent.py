"""What net-gd is asked to do: a run's length, then / STEPSIZE ... [METHOD [GROUP ...]]."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import takewhile

from fbmpy.errors import UserError, suggestion
from fbmpy.spec.numbers import parse_real, parse_whole, real_word
from fbmpy.spec.run_length import RunLength, parse_length
from fbmpy.spec.slashes import split_at_slash

METHODS = ("online", "batch")


@dataclass(frozen=True)
class DescentSpec(RunLength):
    stepsizes: tuple[float, ...] = ()  # one for all groups, or one for each
    method: str = "online"
    differential: tuple[int, ...] = ()  # groups, counted from 1, with a step size for each source

    @classmethod
    def parse(cls, words: Sequence[str]) -> "DescentSpec":
        length, after = split_at_slash(words)
        sizes = list(takewhile(lambda word: not word[:1].isalpha(), after))
        if not sizes:
            raise UserError("end with / STEPSIZE ... [METHOD [GROUP ...]]")
        method, *groups = after[len(sizes) :] or ["online"]
        if method not in METHODS:
            raise UserError(f"unknown method '{method}'{suggestion(method, METHODS)}")
        return cls(
            **asdict(parse_length(length, least=1)),
            stepsizes=tuple(parse_real(word, "a step size", positive=True) for word in sizes),
            method=method,
            differential=tuple(parse_whole(word, "a group", 1) for word in groups),
        )

    def words(self) -> list[str]:
        sizes, groups = map(real_word, self.stepsizes), map(str, self.differential)
        return [*self.length_words(), "/", *sizes, self.method, *groups]

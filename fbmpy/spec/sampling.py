"""How far net-mc runs its chains, and what it overrides."""

from collections.abc import Sequence
from dataclasses import dataclass

from fbmpy.errors import UserError
from fbmpy.spec.numbers import is_real, parse_real, parse_whole

MAX_CHAINS = 1024


@dataclass(frozen=True)
class Sampling:
    """With neither `iteration` nor `minutes`, chains run until they are stopped."""

    iteration: int | None = None
    minutes: float | None = None  # of each chain's CPU time, earlier runs included
    save_every: int = 1
    decay: float | None = None
    temperature: float = 1.0

    @classmethod
    def parse(cls, words: Sequence[str]) -> "Sampling":
        slash = words.index("/") if "/" in words else len(words)
        length, overrides = words[:slash], words[slash + 1 :]
        if not length:
            raise UserError("give the iteration to run to, or @MINUTES")
        for word in length[1:]:
            if word[:1].isalpha():
                raise UserError(f"FBM's plotting of quantities ('{word}') is not supported")
        if extra := [*length[2:], *overrides[2:]]:
            raise UserError(f"'{extra[0]}' is one argument too many")
        if slash < len(words) and not overrides:
            raise UserError("'/' must be followed by a decay")
        if overrides and not (is_real(overrides[0]) and 0 <= float(overrides[0]) <= 1):
            raise UserError(f"the decay must be from 0 to 1, not '{overrides[0]}'")
        timed = length[0].startswith("@")
        return cls(
            None if timed else parse_whole(length[0], "the iteration"),
            parse_real(length[0][1:], "the minutes", positive=True) if timed else None,
            parse_whole(length[1], "save-mod", 1) if length[1:] else 1,
            float(overrides[0]) if overrides else None,
            parse_real(overrides[1], "the temperature", positive=True) if overrides[1:] else 1.0,
        )

    def rows_after(self, iteration: int) -> int | None:
        """How many more iterations a chain will save, if that is known."""
        if self.iteration is None:
            return None
        return max(self.iteration // self.save_every - iteration // self.save_every, 0)

"""How far net-mc runs its chains, what it prints, and what it overrides."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from fbmpy.errors import UserError
from fbmpy.spec.numbers import is_real, parse_real
from fbmpy.spec.quantities import Quantity, parse_quantities
from fbmpy.spec.run_length import RunLength, parse_length
from fbmpy.spec.slashes import split_at_slash


@dataclass(frozen=True)
class Sampling(RunLength):
    decay: float | None = None
    temperature: float = 1.0
    plotted: tuple[Quantity, ...] = ()  # at each `plot` operation

    @classmethod
    def parse(cls, words: Sequence[str]) -> "Sampling":
        length, overrides = split_at_slash(words)
        plotted: list[Quantity] = []
        if length[1:] and re.match(r"[^-+.0-9]", length[-1]):
            *length, word = length
            if word in ("tt1", "tt2"):
                raise UserError(f"FBM's plot '{word}' is not supported; put plot in temp-trans")
            plotted = parse_quantities(word)
        if overrides[2:]:
            raise UserError(f"'{overrides[2]}' is one argument too many")
        if "/" in words and not overrides:
            raise UserError("'/' must be followed by a decay")
        if overrides and not (is_real(overrides[0]) and 0 <= float(overrides[0]) <= 1):
            raise UserError(f"the decay must be from 0 to 1, not '{overrides[0]}'")
        run = parse_length(length, least=0)
        temperature = overrides[1] if overrides[1:] else "1"
        return cls(
            **asdict(run),
            decay=float(overrides[0]) if overrides else None,
            temperature=parse_real(temperature, "the temperature", positive=True),
            plotted=tuple(plotted),
        )

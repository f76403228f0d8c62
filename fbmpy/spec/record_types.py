"""FBM's letters for the records of a log, and the specifications and columns they mean here."""

from collections.abc import Sequence
from dataclasses import dataclass

from fbmpy.errors import UserError

SPEC_LETTERS = {
    "net": "AFP",
    "model": "MV",
    "data": "D",
    "table": "D",
    "cv": "D",
    "noise": "D",
    "neighbours": "D",
    "baseline": "D",
    "effects": "D",
    "seed": "r",
    "mc": "ot",
    "schedule": "m",
}
COLUMN_LETTERS = {
    "weights": "W",
    "sigmas": "S",
    "momentum": "p",
    "slevel": "l",
    "slevel_drift": "l",
    "slevel_jitter": "l",
    "inverse_temperature": "b",
    "temperature_index": "b",
    "temperature_direction": "b",
    "log_weight": "b",
    "logistic_outputs": "W",  # it says what the weights mean
    "iteration": "",
}
STATISTICS_LETTER = "i"  # every other column
NEVER_STORED_LETTERS = "shQ"

_LETTERS = {
    *"".join([*SPEC_LETTERS.values(), *COLUMN_LETTERS.values()]),
    *STATISTICS_LETTER,
    *NEVER_STORED_LETTERS,
}


@dataclass(frozen=True)
class IgnoredTypes:
    letters: frozenset[str] = frozenset()

    @classmethod
    def split(cls, words: Sequence[str]) -> tuple["IgnoredTypes", list[str]]:
        """Take a first word such as `-rio`, if there is one, and return the other words too."""
        if not words or not words[0].startswith("-"):
            return cls(), list(words)
        for letter in words[0][1:]:
            if letter not in _LETTERS:
                known = " ".join(sorted(_LETTERS))
                raise UserError(f"unknown record type '{letter}' in '{words[0]}'; use {known}")
        return cls(frozenset(words[0][1:])), list(words[1:])

    def keeps_spec(self, name: str) -> bool:
        return self.letters.isdisjoint(SPEC_LETTERS.get(name, ""))

    def keeps_column(self, name: str) -> bool:
        return self.letters.isdisjoint(COLUMN_LETTERS.get(name, STATISTICS_LETTER))

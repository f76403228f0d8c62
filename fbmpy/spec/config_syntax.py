"""The items of FBM's configuration language, parsed into a tree."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from fbmpy.errors import UserError
from fbmpy.spec.config_sources import ConfigText

MAX_NESTING = 50

_TERM = r"(?:[0-9]{1,9}|[a-zA-Z])"
_SUM = re.compile(rf"[+-]?{_TERM}(?:[+-]{_TERM})*")
_ASSIGNMENT = re.compile(r"([a-zA-Z])([-+*/?]?)=(.+)")
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_SHORTHANDS = {"=": "+0", "+": "+1", "-": "-1"}


class Place(NamedTuple):
    origin: str
    line: int

    def error(self, problem: str) -> UserError:
        return UserError(f"configuration '{self.origin}', line {self.line}: {problem}")


class Sum(NamedTuple):
    constant: int
    letters: tuple[tuple[int, str], ...]  # each with its sign
    relative: bool  # as an index, it is added to the one before


class Connection(NamedTuple):
    place: Place
    source: Sum
    unit: Sum
    parameter: Sum


class Assignment(NamedTuple):
    place: Place
    letter: str
    operator: str
    value: Sum


class Repeat(NamedTuple):
    place: Place
    bracket: str
    times: Sum
    body: list["Item"]


class Show(NamedTuple):
    place: Place


Item = Connection | Assignment | Repeat | Show
_ONE = Sum(1, (), False)


def parse_config(parts: Sequence[ConfigText], biases: bool) -> Iterator[Item]:
    """Yield each outermost item as it ends, so that a long flat list is never held as a tree."""
    open_repeats: list[Repeat] = []
    start = [_ONE] if biases else []  # a bias is a connection from source 1
    indexes = list(start)
    for place, word in _words(parts):
        item: Item
        if (index := _parse_sum(_SHORTHANDS.get(word, word))) is not None:
            indexes.append(index)
            if len(indexes) < 3:
                continue
            item, indexes = Connection(place, *indexes), list(start)
        elif len(indexes) > len(start):
            raise place.error(f"expected an index, not '{word[:40]}'")
        elif word in _CLOSERS.values():
            if not open_repeats or _CLOSERS[open_repeats[-1].bracket] != word:
                raise place.error(f"'{word}' has no matching opening bracket")
            item = open_repeats.pop()
        else:
            item = _parse_directive(place, word)
            if isinstance(item, Repeat):
                open_repeats.append(item)
                if len(open_repeats) > MAX_NESTING:
                    raise place.error(f"brackets are nested more than {MAX_NESTING} deep")
                continue
        if open_repeats:
            open_repeats[-1].body.append(item)
        else:
            yield item
    if len(indexes) > len(start):
        raise place.error(f"the last {'pair' if biases else 'triplet'} is incomplete")
    if open_repeats:
        raise open_repeats[-1].place.error(f"'{open_repeats[-1].bracket}' is never closed")


def _words(parts: Sequence[ConfigText]) -> Iterator[tuple[Place, str]]:
    for origin, text in parts:
        for number, line in enumerate(text.splitlines(), 1):
            place = Place(origin, number)
            for word in line.partition("#")[0].split():
                yield place, word


def _parse_directive(place: Place, word: str) -> Item:
    if word == "@":
        return Show(place)
    if word[-1] in _CLOSERS and (times := _parse_sum(word[:-1] or "1")):
        return Repeat(place, word[-1], times, [])
    if (match := _ASSIGNMENT.fullmatch(word)) and (value := _parse_sum(match[3])):
        return Assignment(place, match[1], match[2], value)
    raise place.error(f"cannot understand '{word[:40]}'")


@lru_cache(maxsize=1 << 16)
def _parse_sum(word: str) -> Sum | None:
    if not _SUM.fullmatch(word):
        return None
    terms = [(-1 if sign == "-" else 1, term) for sign, term in re.findall(r"([+-]?)(\w+)", word)]
    constant = sum(sign * int(term) for sign, term in terms if term.isdigit())
    letters = tuple((sign, term) for sign, term in terms if term.isalpha())
    return Sum(constant, letters, word[0] in "+-")

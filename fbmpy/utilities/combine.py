"""Joining files line by line, with constants among them."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from fbmpy.data.files.text import STANDARD_INPUT, text_lines
from fbmpy.errors import UserError
from fbmpy.spec.numbers import is_real

LARGEST_WHOLE = 2**31 - 1  # that FBM prints without decimals


def combined_lines(words: Sequence[str]) -> Iterator[str]:
    """The first word is a file; each later one is a number if it can be, and otherwise a file."""
    places = [place for place, word in enumerate(words) if place == 0 or not is_real(word)]
    paths = [words[place] for place in places]
    if paths.count(STANDARD_INPUT) > 1:
        raise UserError("standard input ('-') can be named only once")
    parts = [_constant(word) if is_real(word) else "" for word in words]
    for lines in _matching_lines(paths):
        for place, line in zip(places, lines, strict=True):
            parts[place] = line
        yield " ".join(parts)


def _matching_lines(paths: Sequence[str]) -> Iterator[tuple[str, ...]]:
    """A line from each file at a time. Blank lines after the last of any substance are left out."""
    blanks: list[tuple[str, ...]] | None = None  # held back, once there has been any substance
    for number, lines in enumerate(zip_longest(*map(text_lines, paths)), 1):
        is_blank = not any(line and line.strip() for line in lines)
        if is_blank and blanks is not None:
            blanks.append(lines)
        elif None in lines:
            long = next(path for path, line in zip(paths, lines, strict=True) if line is not None)
            short = paths[lines.index(None)]
            raise UserError(f"{long} has a line {number}, but {short} ends before that")
        else:
            yield from [*(blanks or ()), lines]
            blanks = None if is_blank else []


def _constant(word: str) -> str:
    """In FBM's form, unless its six decimals would change the value."""
    value = float(word)
    if value.is_integer() and abs(value) <= LARGEST_WHOLE:
        return str(int(value))
    text = f"{value:f}"
    return text if float(text) == value else word

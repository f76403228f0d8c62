"""Numbers as users type them in a command's words."""

import math
import re

from fbmpy.errors import UserError

MAX_DIGITS = 18  # of a whole number, which then fits 64 bits
MAX_SEED = 10**MAX_DIGITS - 1

_WHOLE = re.compile(rf"[+-]?[0-9]{{1,{MAX_DIGITS}}}")
_REAL = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?")


def is_whole(word: str) -> bool:
    return _WHOLE.fullmatch(word) is not None


def is_real(word: str) -> bool:
    return _REAL.fullmatch(word) is not None and math.isfinite(float(word))


def parse_whole(word: str, what: str, low: int = 0, high: int | None = None) -> int:
    if high is None and word.isdecimal() and len(word) > MAX_DIGITS:
        raise UserError(f"{what} is too large: '{word}' has over {MAX_DIGITS} digits")
    if not is_whole(word) or int(word) < low or (high is not None and int(word) > high):
        bounds = f"of at least {low}" if high is None else f"from {low} to {high:,}"
        raise UserError(f"{what} must be a whole number {bounds}, not '{word}'")
    return int(word)


def parse_seed(word: str) -> int:
    return parse_whole(word, "the seed", high=MAX_SEED)


def parse_real(word: str, what: str, positive: bool = False) -> float:
    if not is_real(word) or (positive and float(word) <= 0):
        raise UserError(f"{what} must be a {'positive ' * positive}number, not '{word}'")
    return float(word)


def real_word(value: float) -> str:
    """The shortest word that reads back as this value."""
    return repr(float(value)).removesuffix(".0")

"""Dividing a file's lines between two files at random."""

import os
import random
from itertools import combinations

from fbmpy.errors import UserError


def extract_lines(
    fraction: float, source: str, chosen: str, remainder: str, seed: int
) -> tuple[int, int]:
    """Copy lines unchanged and in order; return how many were chosen, and how many there are."""
    for first, second in combinations((source, chosen, remainder), 2):
        if second != os.devnull and _same_file(first, second):
            raise UserError(f"'{first}' and '{second}' are one file, which would lose lines")
    with open(source, "rb") as file:
        lines = [line.removesuffix(b"\n") + b"\n" for line in file]
    if not lines:
        raise UserError(f"{source} has no lines")
    picks = set(random.Random(seed).sample(range(len(lines)), int(fraction * len(lines) + 0.5)))
    with open(chosen, "wb") as chosen_file, open(remainder, "wb") as remainder_file:
        for index, line in enumerate(lines):
            (chosen_file if index in picks else remainder_file).write(line)
    return len(picks), len(lines)


def _same_file(first: str, second: str) -> bool:
    if os.path.exists(first) and os.path.exists(second):
        return os.path.samefile(first, second)
    return os.path.realpath(first) == os.path.realpath(second)

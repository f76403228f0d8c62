"""Expand a configuration into its connections."""

import math
from array import array
from collections.abc import Iterable, Sequence

import numpy as np

from fbmpy.arrays import Integers
from fbmpy.errors import note
from fbmpy.spec.config_sources import ConfigText
from fbmpy.spec.config_syntax import (
    Assignment,
    Connection,
    Item,
    Place,
    Repeat,
    Sum,
    parse_config,
)
from fbmpy.spec.network import MAX_CONNECTIONS

MAX_REPEATS = 10_000_000  # the product of the counts of nested repeats
MAX_STEPS = 5_000_000  # items carried out one at a time inside repeats
MAX_VALUE = 2**31 - 1  # of a letter
_PASSES_TO_WALK = 3  # of a repeat, before the rest can be computed at once


def expand_config(
    parts: Sequence[ConfigText], sources: int | None, units: int, room: int = MAX_CONNECTIONS
) -> Integers:
    """Rows of (source unit, unit, parameter), counted from 0. Biases have no `sources`."""
    expansion = _Expansion((sources or 1, units, MAX_CONNECTIONS), room)
    expansion.run(parse_config(parts, biases=sources is None), emit=True, counts=())
    rows = np.frombuffer(expansion.rows, dtype=np.intc).reshape(-1, 3).astype(np.int64)
    rows -= 1
    return rows


class _Expansion:
    def __init__(self, highest: tuple[int, int, int], room: int) -> None:
        self.highest = highest
        self.room = room
        self.rows = array("i")  # flat triplets
        self.position = 0, 0, 0  # what relative indexes start from
        self.letters: dict[str, int] = {}
        self.shown = 0
        self.steps = 0

    def run(self, items: Iterable[Item], emit: bool, counts: tuple[int, ...]) -> None:
        """Carry out items that lie inside repeats with these counts."""
        for item in items:
            if isinstance(item, Connection):
                self._connect(item, emit)
            elif isinstance(item, Repeat):
                self._repeat(item, counts)
            elif isinstance(item, Assignment):
                self._assign(item)
            else:
                self.shown += 1
                note(f"{self.shown} @ {' '.join(map(str, self.position))}")

    def _value(self, number: Sum, previous: int = 0) -> int:
        value = number.constant + previous if number.relative else number.constant
        for sign, letter in number.letters:
            value += sign * self.letters.get(letter, 0)
        return value

    def _connect(self, item: Connection, emit: bool) -> None:
        """Move to an item's indexes, which may be relative, and add the connection if `emit`."""
        source, unit, parameter = self.position
        self.position = (
            self._value(item.source, source),
            self._value(item.unit, unit),
            self._value(item.parameter, parameter),
        )
        if emit:
            self._check_indexes(item.place, self.position)
            self._check_room(item.place, 1)
            self.rows.extend(self.position)

    def _assign(self, item: Assignment) -> None:
        old, value = self.letters.get(item.letter, 0), self._value(item.value)
        if item.operator == "/":
            if value <= 0:
                raise item.place.error(f"'{item.letter}/=' needs a positive divisor, not {value}")
            new = int(old / value)  # toward zero
        else:
            results = {"+": old + value, "-": old - value, "*": old * value, "?": old or value}
            new = results.get(item.operator, value)
        if abs(new) > MAX_VALUE:
            raise item.place.error(f"'{item.letter}' grows beyond {MAX_VALUE:,}")
        self.letters[item.letter] = new

    def _repeat(self, item: Repeat, counts: tuple[int, ...]) -> None:
        """Walk a loop's passes until they repeat alike, and extrapolate the rest.

        `counts` has the repeat counts of the enclosing loops.
        """
        times = self._value(item.times)
        if times < 1:
            raise item.place.error(f"a repeat count must be positive, not {times}")
        counts = (*counts, times)
        if math.prod(counts) > MAX_REPEATS:
            raise item.place.error(f"repeats multiply to over {MAX_REPEATS:,}")
        fewest_passes = math.prod(min(count, _PASSES_TO_WALK) for count in counts)
        self._check_steps(item.place, fewest_passes * (len(item.body) + 1))
        before = self.position
        alike = 0  # passes in a row that left the letters as they found them
        previous_row = 0
        for left in reversed(range(times)):
            state = dict(self.letters), self.shown
            first_row, position, steps = len(self.rows), self.position, self.steps
            self.run(item.body, item.bracket != "[", counts)
            self.steps += len(item.body) + 1
            alike = alike + 1 if state == (self.letters, self.shown) else 0
            if alike == _PASSES_TO_WALK and left:
                self._extrapolate(item.place, previous_row, first_row, position, left)
                break
            # A loop that changes letters must be walked, so it is judged by its projected cost.
            projected = 0 if alike or left == times - 1 else left * (self.steps - steps)
            self._check_steps(item.place, self.steps + projected)
            previous_row = first_row
        if item.bracket == "{":
            self.position = before

    def _extrapolate(
        self, place: Place, previous_row: int, last_row: int, position: tuple[int, ...], left: int
    ) -> None:
        """Make the passes that are `left` from the last two.

        With the letters fixed, every index after the first pass moves by a constant each pass.
        """
        previous = np.array(self.rows[previous_row:last_row], dtype=np.int64)
        last = np.array(self.rows[last_row:], dtype=np.int64)
        if len(last):
            self._check_room(place, left * len(last) // 3)
            final = (last + left * (last - previous)).reshape(-1, 3)
            self._check_indexes(place, final.min(axis=0))
            self._check_indexes(place, final.max(axis=0))
            passes = np.outer(np.arange(1, left + 1, dtype=np.intc), np.intc(last - previous))
            passes += last
            self.rows.frombytes(passes.data.cast("B"))
        source, unit, parameter = (
            now + left * (now - then) for now, then in zip(self.position, position, strict=True)
        )
        self.position = source, unit, parameter

    def _check_indexes(self, place: Place, indexes: Iterable[int]) -> None:
        names = "source unit", "destination unit", "parameter"
        for name, index, highest in zip(names, indexes, self.highest, strict=True):
            if not 1 <= index <= highest:
                raise place.error(f"{name} {index} is outside 1 to {highest:,}")

    def _check_room(self, place: Place, more: int) -> None:
        if len(self.rows) // 3 + more > self.room:
            raise place.error(f"the network would have over {MAX_CONNECTIONS:,} connections")

    def _check_steps(self, place: Place, steps: int) -> None:
        if steps > MAX_STEPS:
            raise place.error(f"expanding this would take over {MAX_STEPS:,} steps")

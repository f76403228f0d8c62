"""Telling the title and header at the top of a table from its first row of data."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from fbmpy.data.fields import Row
from fbmpy.data.numbers import is_number, is_word

MAX_HEADING_ROWS = 30


@dataclass(frozen=True)
class Heading:
    length: int  # the rows that come before the data
    names: list[str] | None = None


def filled_width(cells: Sequence[str]) -> int:
    """The number of cells up to the last one that holds anything."""
    width = len(cells)
    while width and not cells[width - 1]:
        width -= 1
    return width


def usual_width(rows: Sequence[Row]) -> int:
    """The columns that most rows have, leaving out any that all of those leave empty at the end."""
    with_numbers = [row for row in rows if any(map(is_number, row[1]))]
    rows = with_numbers if 3 * len(with_numbers) >= len(rows) else rows
    counts = Counter(len(cells) for _, cells in rows)
    length = max(counts, key=lambda each: (counts[each], each))
    return max(filled_width(cells) for _, cells in rows if len(cells) == length)


def optional_heading(rows: Sequence[Row], by_commas: bool) -> Heading:
    """The heading of a table of numbers, in which a row that might be damaged data is data."""
    counts = [sum(map(is_number, cells)) for _, cells in rows]
    usual = sorted(counts)[len(counts) // 2] or max(counts)
    width, length = usual_width(rows), 0
    for position, (_, cells) in enumerate(rows[:MAX_HEADING_ROWS]):
        if counts[position]:
            if not any(map(is_word, cells)) or (len(cells) >= width and counts[position] >= usual):
                break
            continue  # a title with numbers in it, but only if a header follows
        body = [cells for _, cells in rows[position + 1 :]]
        is_full = filled_width(cells) == width
        judged = [cells[index] for index in _numeric_columns(body, width)] if is_full else []
        judged = judged or list(filter(None, cells))
        if 2 * sum(map(is_word, judged)) > len(judged):
            length = position + 1
    if length == len(rows) > 1:
        length = 1  # no numbers at all: the reader names the first cell below the header
    names = rows[length - 1][1] if length else []
    names = names[: filled_width(names)]
    is_header = len(names) >= width and sum(map(bool, names)) > width / 2
    # Under `x,y`, the row `1,5,2,5` has decimal commas: keeping the header gets it refused.
    only_whole = not any("." in cell for _, cells in rows[length:] for cell in cells)
    is_header |= by_commas and only_whole and len(names) < width <= 2 * len(names)
    return Heading(length, names if is_header else None)


def required_heading(rows: Sequence[Row]) -> Heading | None:
    """The heading of a table whose columns have names, or None if it has no header."""
    width = usual_width(rows)
    full = [
        position
        for position, (_, cells) in enumerate(rows[:MAX_HEADING_ROWS])
        if filled_width(cells) >= width and sum(map(bool, cells)) >= min(width, max(2, width / 2))
    ]
    for position in full:
        cells, body = rows[position][1], [cells for _, cells in rows[position + 1 :]]
        if filled_width(cells) > max(map(len, body), default=len(cells)):
            continue  # a title with more words or commas than the table has columns
        if not _names_columns(cells, body):
            return None
        if position + 1 in full and _is_title(cells, body[0], body[1:]):
            continue
        return Heading(position + 1, cells[: filled_width(cells)])
    return None


def _numeric_columns(body: Sequence[Sequence[str]], width: int) -> list[int]:
    columns = [[row[index] for row in body if row[index : index + 1]] for index in range(width)]
    return [
        index
        for index, cells in enumerate(columns)
        if sum(map(is_number, cells)) > sum(map(is_word, cells))
    ]


def _names_columns(cells: Sequence[str], body: Sequence[Sequence[str]]) -> bool:
    numeric = [cells[index] for index in _numeric_columns(body, len(cells))]
    if not any(map(is_number, cells)):
        return any(character.isalpha() for cell in cells for character in cell)
    # Names may be years or wavelengths, if those are in order.
    numbers = [cell for cell in numeric if is_number(cell)]
    in_order = numbers == sorted(set(numbers), key=lambda cell: (len(cell), cell))
    words = sum(map(is_word, numeric))
    are_years = len(numbers) > 1 and all(map(str.isdigit, numbers)) and any(map(is_word, cells))
    return words > len(numbers) or (in_order and (words > 0 or are_years))


def _is_title(cells: Sequence[str], below: Sequence[str], body: Sequence[Sequence[str]]) -> bool:
    """Whether a row of the table's width stands above its header, and not above units or data."""
    numeric = _numeric_columns(body, len(below))
    has_header_below = len(numeric) > 1 and all(is_word(below[index]) for index in numeric)
    return has_header_below and (any(map(is_number, cells)) or not all(cells[: len(below)]))

"""Telling titles, the header and a row of units from the first row of data."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence

from fbmpy.data.cells import LITERAL, is_missing
from fbmpy.data.numbers import is_number, is_word

SAMPLE_ROWS = 100  # in which the header is sought, and which show the table's form
SAMPLE_COLUMNS = 200

Rows = Sequence[Sequence[str]]


def folded(name: str) -> str:
    """What the spellings of a name share. NumPy and others start a header with #."""
    plain = unicodedata.normalize("NFKC", name).casefold().rstrip(LITERAL)
    return " ".join((plain.lstrip("# ") or plain).split())


def filled_width(cells: Sequence[str]) -> int:
    """The number of cells up to the last one that holds anything."""
    return next((width for width in range(len(cells), 0, -1) if cells[width - 1]), 0)


def usual_width(rows: Rows) -> int:
    """The columns that most of the later rows have, less any that all leave empty at the end."""
    later = [cells for cells in rows[len(rows) // 2 :] if len(cells) > 1] or rows
    length = Counter(map(len, later)).most_common(1)[0][0]
    return max(filled_width(cells) for cells in later if len(cells) == length)


def numeric_columns(rows: Rows) -> list[int]:
    later, columns = rows[len(rows) // 2 :][:20], []
    for column in range(min(usual_width(rows), SAMPLE_COLUMNS)):
        cells = [row[column] for row in later if column < len(row)]
        if sum(map(is_number, cells)) >= max(1, sum(map(is_word, cells))):
            columns.append(column)
    return columns


def header_with_names(rows: Rows, wanted: Collection[str]) -> int | None:
    """The first row that has a wanted name; titles and groups of columns have fewer names."""
    width, found = usual_width(rows), []
    for position, cells in enumerate(rows):
        if any(folded(cell) in wanted for cell in cells):
            count = len({*cells} - {""})
            if count >= width - (not cells[0] or len(cells) < width):
                return position
            found.append((-count, position))
    return min(found)[1] if found else None


def header_above_numbers(rows: Rows) -> int | None:
    """The fullest row of words above the numbers. What might be damaged data is data."""
    numeric, width, found = numeric_columns(rows), usual_width(rows), []
    for position, cells in enumerate(rows):
        above = [cells[column] for column in numeric if column < len(cells)]
        filled, words = sum(map(bool, above)), sum(map(is_word, above))
        if not any(map(is_number, above)):
            if 2 * words > filled or (not filled and not position and any(map(is_word, cells))):
                found.append((min(filled_width(cells), width), min(filled, words + 1), position))
        elif not words and (len(cells) >= width or not any(map(is_word, cells))):
            break
    return max(found)[-1] if found else None


def holds_units(cells: Sequence[str], body: Rows) -> bool:
    """Whether the row below a header, such as `,,$,kg`, can be no case."""
    if not body:
        return False
    numeric = numeric_columns(body)
    above = [cell for column, cell in enumerate(cells) if column in numeric and cell]
    labels = [cell for column, cell in enumerate(cells[:SAMPLE_COLUMNS]) if column not in numeric]
    if any(
        is_missing(cell) or cell.lstrip("+-$€£(")[:1].isdigit() or cell[0] == "#" for cell in above
    ):
        return False
    has_labels = any(cell[:1].isalnum() for cell in labels)
    return len({*above} - {"-"} if has_labels else above) > has_labels

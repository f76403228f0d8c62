"""Telling titles, the header and a row of units from the first row of data."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, chain, pairwise

from fbmpy.data.files.cells import LITERAL, is_missing, is_placeholder
from fbmpy.data.files.numbers import is_number, is_word
from fbmpy.errors import UserError, listing, suggestion

SAMPLE_ROWS = 100  # in which the header is sought, and which show the table's form
SAMPLE_COLUMNS = 200
_MAX_UNIT_ROWS = 3  # loggers and survey tools write more than one

Rows = Sequence[list[str]]

_JOINT = re.compile(r"(?<=[^\W_])_(?=[^\W_])")  # order_date is Order Date, but _id is not id
_QUESTION = re.compile(r'\S \S+ \S|\w\?$|^\{"')  # or a survey tool's JSON
_LIKE_DATA = re.compile(r"[-+$€£(.]*\d|#\w|.*\d\d")


@dataclass(frozen=True)
class Heading:
    length: int  # the rows that come before the data
    header: int | None  # which of them has the names
    names: list[str]  # one for each column, perhaps empty
    has_row_names: bool = False  # in its first column


def folded(name: str) -> str:
    """What the spellings of a name share. NumPy and others start a header with #."""
    plain = unicodedata.normalize("NFKC", name).casefold().rstrip(LITERAL)
    return " ".join(_JOINT.sub(" ", plain.lstrip("# ") or plain).split())


def place_of(name: str, names: Sequence[str], refusal: str) -> int:
    """Of this name, or else of the only one that is spelt alike."""
    alike = [place for place, each in enumerate(names) if folded(each) == folded(name)]
    if name not in names and len(alike) != 1:
        raise UserError(refusal + (suggestion(name, names) or f"; it has {listing(names, 6)}"))
    return names.index(name) if name in names else alike[0]


def filled_width(cells: Sequence[str]) -> int:
    """The number of cells up to the last one that holds anything."""
    return next((width for width in range(len(cells), 0, -1) if cells[width - 1]), 0)


def usual_width(rows: Rows) -> int:
    """The columns that most of the later rows have, less any that all leave empty at the end."""
    later = [cells for cells in rows[len(rows) // 2 :] if len(cells) > 1] or rows
    length = Counter(map(len, later)).most_common(1)[0][0]
    return max(filled_width(cells) for cells in rows if len(cells) == length)


def numeric_columns(rows: Rows) -> list[int]:
    later, columns = rows[len(rows) // 2 :][:20], []
    for column in range(min(usual_width(rows), SAMPLE_COLUMNS)):
        cells = [row[column] for row in later if column < len(row)]
        words = sum(is_word(cell) and not is_placeholder(cell) for cell in cells)
        if sum(map(is_number, cells)) >= max(1, words):
            columns.append(column)
    return columns


def find_heading(rows: Rows, wanted: Collection[str], separator: str) -> Heading:
    """The header is the row that has a `wanted` name, or else the words above the numbers."""
    header = _row_with_names(rows, wanted)
    header = _words_above_numbers(rows) if header is None else header
    if header is None:
        return Heading(0, None, [""] * usual_width(rows))
    length = header + 1
    while length <= header + _MAX_UNIT_ROWS and _starts_with_units(rows[length:]):
        length += 1
    names = [*rows[header]]
    if length > header + 1 and length + 1 < len(rows) and _names_index(rows[length], names):
        names = [name or index for name, index in zip(names, rows[length], strict=True)]
        length += 1
    body = rows[length:]
    if not body:
        return Heading(length, header, names)
    if separator == " " and names[0] == "#" and len(names) > usual_width(body):
        del names[0]
    for other in (*rows[max(0, header - 1) : header], *rows[header + 1 : length]):
        names = _told_apart(names, other)
    if not separator:  # in a sheet, one merged cell may head several columns
        names = ["" if name == left else name for left, name in pairwise(["", *names])]
    return _fitted(Heading(length, header, names), body, separator, may_be_title=not wanted)


def _fitted(heading: Heading, body: Rows, separator: str, may_be_title: bool) -> Heading:
    """With a name for each column of the body, where the header can be so understood."""
    names, width, firsts = heading.names, usual_width(body), [cells[0] for cells in body]
    # Under `x,y`, the row `7,5,2` may hold a decimal comma. Keeping the header gets it refused.
    may_be_split = separator == "," and not re.search(r"[^-+\d]", "".join(chain(*body)))
    lacks_one = bool(separator) and len(names) == width - 1
    if lacks_one and _are_row_names(firsts) and (firsts[:2] == ["1", "2"] or not may_be_split):
        return replace(heading, names=["", *names], has_row_names=True)  # as R writes it
    if may_be_title and len(names) < width and not (may_be_split and 1 < len(names) >= width / 2):
        return replace(heading, header=None, names=[""] * width)
    if not separator:
        names = names + [""] * (width - len(names))
    names = names[: max(map(filled_width, [names, *body]))]
    is_index = not names[0] and _are_distinct(firsts) and all(map(str.isdigit, firsts))
    return replace(heading, names=names, has_row_names=is_index)


def _are_distinct(cells: list[str]) -> bool:
    return len({*cells}) > 0.9 * len(cells)


def _are_row_names(cells: list[str]) -> bool:
    """They hold no fractions, but that R calls a second copy of row 7 `7.1`."""
    fractions = [cell for cell in cells if is_number(cell) and not cell.isdigit()]
    are_copies = all(re.fullmatch(r"[1-9]\d*\.[1-9]", cell) for cell in fractions)
    return _are_distinct(cells) and are_copies and 2 * len(fractions) <= len(cells)


def _names_index(cells: list[str], names: list[str]) -> bool:
    """Below a header of several rows, pandas fills just the columns that those left unnamed."""
    return [*map(bool, cells)] == [not name for name in names]


def _told_apart(names: list[str], other: list[str]) -> list[str]:
    """In a header of two rows, a name that recurs takes on its part from the other row."""
    counts = Counter(filter(None, names))
    parts: Iterable[str] = accumulate(other + [""] * len(names), lambda left, cell: cell or left)
    joined = [
        f"{name} {part}" if counts[name] > 1 else name
        for name, part in zip(names, parts, strict=False)
    ]
    return joined if len({*joined} - {""}) == counts.total() else names


def _row_with_names(rows: Rows, wanted: Collection[str]) -> int | None:
    """The first that names every column, or else the fullest: titles have fewer names."""
    width, candidates, is_below_header = usual_width(rows), [], False
    for position, cells in enumerate(rows if wanted else ()):
        count = len({*cells} - {""})
        is_full = count >= width - (not cells[0] or len(cells) < width)
        if _has_name(cells, rows, wanted) and not (is_below_header and any(map(is_number, cells))):
            if is_full:
                return position
            candidates.append((-count, position))
        is_below_header |= is_full and width > 2
    return min(candidates)[1] if candidates else None


def _has_name(cells: list[str], rows: Rows, wanted: Collection[str]) -> bool:
    """What recurs in its column is a value, unless the row counts the columns, as pandas may."""
    for column, cell in enumerate(cells):
        if folded(cell) in wanted:
            others = (row for row in rows if len(row) == len(cells) and row != cells)
            recurs = any(row[column] == cell and any(map(is_number, row)) for row in others)
            if not recurs or _counts_columns(cells):
                return True
    return False


def _counts_columns(cells: list[str]) -> bool:
    """Whether the row ends as 0, 1, 2, ... would, with or without an index's column before it."""
    return any(
        cells[-2:] == [str(last - 1), str(last)] for last in (len(cells) - 1, len(cells) - 2)
    )


def _words_above_numbers(rows: Rows) -> int | None:
    """The last of the fullest rows of words. What might be damaged data is data."""
    numeric, width, candidates = numeric_columns(rows), usual_width(rows), []
    for position, cells in enumerate(rows):
        above = [cells[column] for column in numeric if column < len(cells) and cells[column]]
        words, has_word = sum(map(is_word, above)), any(map(is_word, cells))
        if not any(map(is_number, above)):
            if 2 * words > len(above) or (has_word and not above and not position):
                candidates.append((min(filled_width(cells), width), words, position))
        elif not words and (len(cells) >= width or not has_word):
            break
    return max(candidates)[-1] if candidates else None


def _are_questions(cells: list[str], below: Rows) -> bool:
    """A survey's row has no number, and most of its cells are sentences where no answer is."""
    asked = (
        bool(_QUESTION.search(cell))
        and not any(_QUESTION.search("".join(row[column : column + 1])) for row in below[2:])
        for column, cell in enumerate(cells)
    )
    is_full = all(cells) and len(below) > 2 and not any(map(is_number, cells))
    return is_full and sum(asked) >= max(2, len(cells) / 3)


def _starts_with_units(rows: Rows) -> bool:
    """Whether the first row, such as `,,$,kg`, has text where the others have numbers."""
    if len(rows) < 2:
        return False
    cells, numeric = rows[0][:SAMPLE_COLUMNS], numeric_columns(rows[1:])
    units = [cell for column, cell in enumerate(cells) if column in numeric and cell]
    if _are_questions(cells, rows[1:]):
        return True
    if any(is_missing(cell) or is_number(cell) or _LIKE_DATA.match(cell) for cell in units):
        return False
    if any(cell[:1].isalnum() for column, cell in enumerate(cells) if column not in numeric):
        return sum(not is_placeholder(cell) for cell in units) > 1  # it has labels, as a case does
    is_rule = any(cell[:2] == "--" for cell in units) or cells == ["-"] * max(2, len(cells))
    has_no_unit = units == ["-"] * max(2, len(numeric)) and not any("-" in row for row in rows[1:])
    is_gaps = all(map(is_placeholder, units)) and not (is_rule or has_no_unit)
    return not is_gaps and (len(cells) > 1 or units[0][0] in "([")

"""The numbers that one command pipes to another: blank-separated, with nan and inf allowed."""

from collections.abc import Iterator

from fbmpy.data.files.text import STANDARD_INPUT, text_lines
from fbmpy.errors import UserError


def piped_rows(fields: int | None = None) -> Iterator[tuple[int, list[float]]]:
    """Each line's number and its first `fields` values; a blank line has none."""
    for line, text in enumerate(text_lines(STANDARD_INPUT), 1):
        cells = enumerate(text.split()[:fields], 1)
        yield line, [_value(cell, line, column) for column, cell in cells]


def piped_error(line: int, column: int, problem: str) -> UserError:
    return UserError(f"standard input, line {line}, column {column}: {problem}")


def _value(cell: str, line: int, column: int) -> float:
    try:
        return float(cell.replace("_", "?"))  # Python alone reads 1_0 as ten
    except ValueError:
        raise piped_error(line, column, f"'{cell[:40]}' is not a number") from None

"""CSV in which users' text stays text, and in its cell, when a spreadsheet opens it."""

import csv
import io
import re
from collections.abc import Iterable

from fbmpy.errors import inert

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "＝", "＋", "－", "＠")
SIGNED_NUMBER = re.compile(r"[-+][.,]?\d[\d.,' \u00a0\u202f]*([eE][-+]?\d+)?")
# Some spreadsheets split at semicolons or tabs, and older Pythons leave a lone CR unquoted.
SPLITTERS = re.compile("[;\t\r]")


def as_text(cell: str) -> str:
    """A leading apostrophe stops a spreadsheet from running the cell as a formula."""
    cell = inert(cell)
    is_formula = cell.startswith(FORMULA_STARTS) and not SIGNED_NUMBER.fullmatch(cell)
    return f"'{cell}" if is_formula else cell


def csv_text(rows: Iterable[Iterable[str]]) -> str:
    text = io.StringIO()
    plain = csv.writer(text, lineterminator="\n")
    quoted = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_ALL)
    for cells in map(list, rows):
        writer = quoted if SPLITTERS.search("".join(cells)) else plain
        writer.writerow(cells)
    return text.getvalue()

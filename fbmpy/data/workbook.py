"""The first sheet of an .xlsx workbook that holds a table, as rows of text."""

import warnings
from collections.abc import Iterator
from typing import Any

from fbmpy.data.fields import Row
from fbmpy.data.heading import MAX_HEADING_ROWS
from fbmpy.errors import UserError, note


def is_workbook(stream: Any) -> bool:
    return bool(stream.peek(4).startswith(b"PK\x03\x04"))


def sheet_rows(stream: Any, name: str) -> Iterator[Row]:
    """Every row with its number in the sheet; formulas give the values that were last saved."""
    import openpyxl

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles, which hold no data
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        sheets = [each for each in book.worksheets if each.sheet_state == "visible"]
        for sheet in sheets:
            sheet.reset_dimensions()  # some programs state a smaller size than they write
        sheet = next(filter(_holds_table, sheets), sheets[0])
        if len(sheets) > 1:
            note(f"{name} has {len(sheets)} sheets; reading '{sheet.title}'")
        for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
            yield number, ["" if value is None else str(value).strip() for value in values]
    except Exception as error:  # openpyxl lets through whatever its zip and XML readers raise
        raise UserError(f"{name}: not a readable .xlsx workbook ({error})") from None


def _holds_table(sheet: Any) -> bool:
    """Whether a sheet has two rows of two cells, as a cover or a page of notes seldom does."""
    rows = sheet.iter_rows(max_row=MAX_HEADING_ROWS, values_only=True)
    return sum(len(row) - row.count(None) > 1 for row in rows) > 1

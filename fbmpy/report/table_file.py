"""Answers as a file of CSV, Parquet or xlsx, by its suffix."""

import math
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import redirect_stdout
from itertools import chain

from fbmpy.data.targets.base import Answer
from fbmpy.errors import UserError
from fbmpy.report.output_file import replacing
from fbmpy.report.prediction_table import print_table

Parts = Iterator[Sequence[Answer]]

SHEET_ROWS, SHEET_COLUMNS, CELL_LENGTH = 1_048_575, 16_384, 32_767
# What XML cannot hold is spelt _xHHHH_, and so is the _ of text that already looks like that.
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def write_table(
    parts: Iterable[Sequence[Answer]], path: str | None, source: str, others: Sequence[str] = ()
) -> None:
    """Whole or not at all, and as private as `source`; with no path, to standard output.

    A wrong suffix is told of the `others` that the command takes too.
    """
    if path is None:
        return print_table(parts)
    if (suffix := os.path.splitext(path)[1].lower()) not in _WRITERS:
        raise UserError(f"--out {path}: the name must end in {', '.join([*_WRITERS, *others])}")
    if os.path.exists(path) and os.path.exists(source) and os.path.samefile(path, source):
        raise UserError(f"--out {path} is the table itself; choose another name")
    with replacing(path, [suffix], source) as scratch:
        _WRITERS[suffix](iter(parts), scratch)


def _write_csv(parts: Parts, path: str) -> None:
    with open(path, "w", encoding="utf-8", newline="") as file, redirect_stdout(file):
        print_table(parts)


def _write_parquet(parts: Parts, path: str) -> None:
    import pyarrow as pa
    from pyarrow import parquet

    tables = (pa.table({each.name: each.values for each in part}) for part in parts)
    first = next(tables)
    with parquet.ParquetWriter(path, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


def _write_workbook(parts: Parts, path: str) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book, count = Workbook(write_only=True), 0
    sheet = book.create_sheet("predictions")

    def as_text(text: str) -> object:
        text = _UNWRITABLE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)
        if len(text) > CELL_LENGTH:
            raise UserError(f"a cell of xlsx holds {CELL_LENGTH:,} characters; write .parquet")
        cell = WriteOnlyCell(sheet, text)
        cell.data_type = "s"  # even if it starts with =, or is #N/A
        return cell

    def cells(answer: Answer) -> Iterable[object]:
        if isinstance(answer.values, list):
            return map(as_text, answer.values)
        return (each if math.isfinite(each) else None for each in answer.values.tolist())

    try:
        for part in parts:
            if not count:
                sheet.append([as_text(each.name) for each in part])
            if (count := count + len(part[0].values)) > SHEET_ROWS or len(part) > SHEET_COLUMNS:
                limit = f"{SHEET_ROWS:,} rows of {SHEET_COLUMNS:,} columns"
                raise UserError(f"a sheet of xlsx holds {limit}; write .parquet or .csv")
            for row in zip(*map(cells, part), strict=True):
                sheet.append(row)
    finally:
        book.save(path)  # which also removes the sheet's temporary file


_WRITERS: dict[str, Callable[[Parts, str], None]] = {
    ".csv": _write_csv,
    ".parquet": _write_parquet,
    ".xlsx": _write_workbook,
}

"""The first sheet of an .xlsx workbook that holds a table, as rows of text."""

import re
import warnings
import zipfile
from collections.abc import Collection, Iterator
from datetime import datetime, timedelta
from string import ascii_uppercase
from typing import Any, NamedTuple
from xml.etree.ElementTree import iterparse

import openpyxl
from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries
from openpyxl.utils.datetime import to_excel

from fbmpy.data.files.cells import LITERAL, UNSAVED, Row, Source, elapsed_text
from fbmpy.data.files.heading import SAMPLE_ROWS, folded
from fbmpy.data.files.notes import Notes
from fbmpy.errors import UserError

MAX_SHEET_ROWS = 1 << 20  # as in Excel
_BATCH_CELLS = 200_000
_FOOTER_ROWS = 20  # wait for the next batch, since they may be the table's last
_STRICT = b"purl.oclc.org/ooxml"
_ASIAN_DATES = {
    *range(27, 37),
    *range(50, 59),
    *range(71, 82),
}  # built-in formats, unknown to openpyxl
_ONLY_CLOCK = re.compile(r"(?i)h?h?:?mm(:ss(\.0+)?)?(;@)?")
_LIKE_THOUSANDS = re.compile(r"-?\d{1,3}\.\d{3}")


class _Merged(NamedTuple):
    """A range of cells that show one value. Columns and rows count from 1."""

    left: int
    right: int
    bottom: int
    text: str = ""


class _Survey(NamedTuple):
    """By row, what openpyxl does not stream."""

    merged: dict[int, list[_Merged]]  # under their top rows
    unsaved: dict[int, dict[int, str]]  # the coordinates of formulas with no value, by column
    hidden: set[int]


class Workbook(Source):
    """Lines are the sheet's row numbers; formulas give the values that were last saved."""

    def __init__(self, stream: Any, notes: Notes, wanted: Collection[str]) -> None:
        self._stream, self._notes, self._wanted = stream, notes, wanted

    def __iter__(self) -> Iterator[list[Row]]:
        try:
            yield from self._batches(self._sheet())
        except UserError:
            raise
        except Exception as error:  # openpyxl lets through whatever its zip and XML readers raise
            advice = "unpack a zip file, and save any other workbook as .xlsx or CSV"
            problem = f"not a readable .xlsx workbook ({error})"
            raise UserError(f"{self._notes.name}: {problem}; {advice}") from None

    def _sheet(self) -> Any:
        if _STRICT in zipfile.ZipFile(self._stream).read("_rels/.rels"):
            advice = "save it as an ordinary Excel workbook, or as CSV"
            raise UserError(f"{self._notes.name} is a Strict Open XML workbook; {advice}")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles, which hold no data
            book = openpyxl.load_workbook(self._stream, read_only=True, data_only=True)
        styles = enumerate(book._cell_styles)
        book._date_formats |= {n for n, style in styles if style.numFmtId in _ASIAN_DATES}
        self.serial_of_1970 = (datetime(1970, 1, 1) - book.epoch).days
        sheets = [each for each in book.worksheets if each.sheet_state == "visible"]
        sheet = max(sheets, key=lambda each: _merit(each, self._wanted))
        if len(sheets) > 1:
            self._notes.add(f"has {len(sheets)} sheets; reading {sheet.title!r}")
        return sheet

    def _batches(self, sheet: Any) -> Iterator[list[Row]]:
        batch: list[Row] = []
        survey, last, hidden = _survey(sheet, self._notes.name), 0, 0
        for row in _rows(sheet, survey):
            if not any(row.cells):
                if self._wanted and not self._notes.every_row:
                    self._notes.skip("an empty row", row.line)
                continue
            if len(batch) * len(row.cells) > _BATCH_CELLS:
                yield batch[:-_FOOTER_ROWS]
                del batch[:-_FOOTER_ROWS]
            if self._notes.every_row:  # a sheet has no end, so only those above a filled one count
                batch += (Row(line, [""]) for line in range(last + 1, row.line))
            batch.append(row)
            last, hidden = row.line, hidden + (row.line in survey.hidden)
        if hidden:
            self._notes.add(f"{hidden:,} hidden row(s) are read like the others")
        yield batch


def _merit(sheet: Any, wanted: Collection[str]) -> tuple[bool, bool]:
    """A cover or a page of notes seldom has two rows of two cells."""
    sheet.reset_dimensions()  # some programs state a smaller size than they write
    found = sheet.iter_rows(max_row=SAMPLE_ROWS, values_only=True)
    rows = [[folded(str(value)) for value in row if value is not None] for row in found]
    has_name = any(name in wanted for row in rows[:-1] if len(row) > 1 for name in row)
    return sum(len(row) > 1 for row in rows) > 1, has_name


def _rows(sheet: Any, survey: _Survey) -> Iterator[Row]:
    spreading: list[_Merged] = []  # the ranges that reach this row
    for line, row in enumerate(sheet.iter_rows(), 1):
        cells = [*map(_text, row)]
        for column, coordinate in survey.unsaved.get(line, {}).items():
            cells[column - 1] = UNSAVED + coordinate
        spreading = [merged for merged in spreading if merged.bottom >= line]
        for merged in survey.merged.get(line, ()):
            text = cells[merged.left - 1] if merged.left <= len(cells) else ""
            spreading.append(merged._replace(text=text))
        is_banner = sum(map(bool, cells)) == len(spreading) == 1  # such as a title, in one cell
        for merged in spreading:
            start, stop = merged.left - 1, merged.left if is_banner else merged.right
            cells += [""] * (stop - len(cells))
            cells[start:stop] = [merged.text] * (stop - start)
        yield Row(line, cells)


def _text(cell: Any) -> str:
    if (value := cell.value) is None:
        return ""
    if isinstance(value, datetime) and _ONLY_CLOCK.fullmatch(cell.number_format):
        value = timedelta(
            to_excel(value, cell.parent.parent.epoch)
        )  # it passes a day, or is negative
    if isinstance(value, timedelta):
        return elapsed_text(value.total_seconds())
    if isinstance(value, datetime) and "h" not in cell.number_format.lower():
        return str(value).removesuffix(" 00:00:00")
    text = str(value).strip()
    if text.isdigit() and cell.data_type == "n" and not cell.number_format.strip("0"):
        return text.zfill(len(cell.number_format))  # a code, which the sheet shows as 00501
    return text + LITERAL if isinstance(value, float) and _LIKE_THOUSANDS.fullmatch(text) else text


def _survey(sheet: Any, name: str) -> _Survey:
    merged: dict[int, list[_Merged]] = {}
    formulas: dict[str, str | None] = {}
    hidden: set[int] = set()
    with sheet._get_source() as source:
        for _, element in iterparse(source):
            tag = element.tag.rpartition("}")[2]
            if tag == "c" and len(element) and element[0].tag.endswith("}f"):
                empty = "" if element.get("t") == "str" else None
                formulas[element.get("r", "A1")] = element.findtext("{*}v") or empty
            elif tag == "mergeCell":
                left, top, right, bottom = range_boundaries(element.attrib["ref"])
                merged.setdefault(top, []).append(_Merged(left, right, bottom))
            elif tag == "row":
                number = element.get("r") or "".join(each.get("r", "") for each in element[:1])
                number = number.lstrip(ascii_uppercase) or "0"
                if float(number) > MAX_SHEET_ROWS:
                    limit = f"the limit of {MAX_SHEET_ROWS:,} rows in a sheet"
                    raise UserError(f"{name}: row {number} is beyond {limit}")
                if element.get("hidden") in ("1", "true"):
                    hidden.add(int(number))
                element.clear()
    # Some libraries store 0 for every formula, and ask the spreadsheet to calculate.
    asks = b'fullCalcOnLoad="1"' in sheet.parent._archive.read("xl/workbook.xml")
    all_zero = asks and {*formulas.values()} == {"0"}
    unsaved: dict[int, dict[int, str]] = {}
    for coordinate, value in formulas.items():
        if value is None or all_zero:
            row, column = coordinate_to_tuple(coordinate)
            unsaved.setdefault(row, {})[column] = coordinate
    return _Survey(merged, unsaved, hidden)

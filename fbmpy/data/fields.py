"""Lines as rows of cells: finding the separator, and splitting by it."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain

from fbmpy.data.lines import Line
from fbmpy.data.numbers import is_number, is_word, marks_of
from fbmpy.errors import UserError

Row = tuple[int, list[str]]  # the physical line on which it starts, and its cells

SPACES = " "  # any run of blanks and tabs
MIXED = ",; "  # as FBM allows: any of these, even within one line

_DELIMITERS = "\t;,|"  # in order of preference: `1,5;2,5` has two cells
_JUDGED_CHARACTERS = 500  # of a line, which may be very long
_MIXED_GAP = re.compile(r"\s*[,;]\s*|\s+")
_QUOTED = re.compile(r'"[^"]*"')
_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")
_REMARK = re.compile(r"\s+#\s.*")


def may_hold_cells(text: str, has_text: bool) -> bool:
    """Whether a line is no comment and not empty. Among text, `#7,red,2.5` may well be a row."""
    start = text.strip(" \t,;")
    return bool(start) and not start.startswith(("# ", "##") if has_text else "#")


class Splitter:
    """Splits the lines of one table. Without `has_text`, any `#` starts a comment."""

    def __init__(self, name: str, sample: Sequence[Line], has_text: bool) -> None:
        self.name, self.has_text = name, has_text
        texts = [text for _, text in sample if may_hold_cells(text, has_text)]
        self.separator = _find_separator(texts)
        self._refuse_ambiguous_commas(sample)

    def rows(self, lines: Sequence[Line], following: Iterator[Line]) -> list[Row]:
        """The rows that start in `lines`; a quoted line break may take lines from `following`."""
        rows, pending = [], iter(lines)
        for number, text in pending:
            if "#" in text:
                text = self._without_comment(text)
            if '"' in text:
                cells = self._quoted_cells(number, text, chain(pending, following))
            else:
                cells = _split(text, self.separator)
            if any(cells):
                rows.append((number, cells))
        return rows

    def _without_comment(self, text: str) -> str:
        start = text.lstrip()
        if not start.startswith("#"):
            return text if self.has_text or '"' in text else _REMARK.sub("", text)
        if _SPREADSHEET_ERROR.match(start):
            return text
        is_delimited = self.separator in _DELIMITERS and self.separator in text
        return text if is_delimited and may_hold_cells(text, self.has_text) else ""

    def _quoted_cells(self, number: int, text: str, more: Iterator[Line]) -> list[str]:
        separator = self.separator
        if separator in (SPACES, MIXED):
            separator, text = " ", " ".join(_split(text, separator))
        lines = chain([text.rstrip(" ") + "\n"], (line + "\n" for _, line in more))
        try:
            cells = next(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
        except csv.Error:
            place = f"{self.name}, line {number}"
            raise UserError(f"{place}: a quotation mark is not closed at its field's end") from None
        return list(map(str.strip, cells))

    def _refuse_ambiguous_commas(self, sample: Sequence[Line]) -> None:
        if self.separator != MIXED:
            return
        for number, text in sample:
            cells = re.split(r"[;\s]+", text.strip())
            for column, cell in enumerate(cells, 1):
                if "," in cell and is_number(cell) and "#" not in text:
                    raise UserError(
                        f"{self.name}, line {number}, column {column}: '{cell}' may be one number "
                        "or two; separate all columns with semicolons, or all with commas"
                    )


def _split(text: str, separator: str) -> list[str]:
    if separator == SPACES:
        return text.split()
    if separator == MIXED:
        return _MIXED_GAP.split(text.strip())
    return list(map(str.strip, text.split(separator)))


def _find_separator(texts: Sequence[str]) -> str:
    unquoted = _QUOTED.sub("q", "\n".join(texts)).split("\n")
    # Titles hold any punctuation, so the lines that look most like data have the say.
    numeric = list(filter(_has_only_numbers, unquoted))
    texts = numeric if 3 * len(numeric) >= len(unquoted) else unquoted
    common = [each for each in _DELIMITERS if 2 * sum(each in text for text in texts) > len(texts)]
    separator = max(common, key=lambda each: _usual(texts, each)[1], default=SPACES)
    for preferred in "\t;":
        if preferred in common and _usual(texts, preferred)[1] >= 0.8 * _usual(texts, separator)[1]:
            separator = preferred
            break
    return _widened(separator, texts) if texts is numeric else separator


def _has_only_numbers(text: str) -> bool:
    cells = _split(text[:_JUDGED_CHARACTERS], MIXED)
    return any(map(is_number, cells)) and not any(map(is_word, cells))


def _usual(texts: Sequence[str], separator: str) -> tuple[int, int]:
    """The commonest number of cells, and how many lines have it."""
    return Counter(len(_split(text, separator)) for text in texts).most_common(1)[0]


def _widened(separator: str, texts: Sequence[str]) -> str:
    """Allow more separators if, in lines of numbers, one alone leaves several to a cell."""
    rows = [_split(text, separator) for text in texts]
    starts = (_split(text[:_JUDGED_CHARACTERS], separator) for text in texts)
    crowded = sum(any(map(_holds_several_numbers, cells)) for cells in starts)
    if 2 * crowded > len(rows):
        return MIXED if any("," in text or ";" in text for text in texts) else SPACES
    if separator == "\t" and len({len(cells) for cells in rows}) > 1:
        filled = {sum(map(bool, cells)) for cells in rows}
        return SPACES if len(filled) == 1 else separator  # tabs that only line columns up
    return separator


def _holds_several_numbers(cell: str) -> bool:
    parts = _split(cell, MIXED)
    return len(parts) > 1 and not marks_of(cell) and all(map(is_number, parts))

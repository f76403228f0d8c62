"""What net-apply prints: predictions as CSV, or the encoded rows."""

import sys
from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np

from fbmpy.cases import Cases
from fbmpy.data.files.notes import shown
from fbmpy.data.targets.base import Answer
from fbmpy.errors import note
from fbmpy.report.number_rows import number_rows
from fbmpy.report.spreadsheet import as_text, csv_text


def print_table(parts: Iterable[Sequence[Answer]]) -> None:
    """The header waits for the first part, so that a mistake prints nothing."""
    changed: dict[str, str] = {}  # the first such cell
    for number, answers in enumerate(parts):
        if not number:
            sys.stdout.write(csv_text([_guarded([each.name for each in answers], changed)]))
        sys.stdout.write(_rows(answers, changed))
        sys.stdout.flush()
    for cell, written in changed.items():
        note(
            f"Some text was changed so that no spreadsheet or terminal runs it: {shown(cell)} "
            f"became {written[:41]}. Parquet and xlsx, by net-apply --out, keep it exactly."
        )


def _rows(answers: Sequence[Answer], changed: dict[str, str]) -> str:
    numeric = [each for each in answers if not isinstance(each.values, list)]
    formats = ",".join(f"%.{each.digits}g" for each in numeric)
    numbers = "".join(number_rows(formats, np.column_stack([each.values for each in numeric])))
    if len(numeric) == len(answers) or not numbers:
        return numbers
    columns = zip(*(line.split(",") for line in numbers.splitlines()), strict=True)
    texts = [
        _guarded(it.values, changed) if isinstance(it.values, list) else next(columns)
        for it in answers
    ]
    return csv_text(zip(*texts, strict=True))


def _guarded(cells: Sequence[str], changed: dict[str, str]) -> list[str]:
    guarded = {cell: as_text(cell) for cell in dict.fromkeys(cells)}
    if not changed:
        changed.update(islice((each for each in guarded.items() if each[0] != each[1]), 1))
    return [guarded[cell] for cell in cells]


def encoded_rows(cases: Cases) -> str:
    """Inputs and any exposure, target and weight, exactly, as data-spec and net-pred read them."""
    weights = cases.case_weights
    if weights is not None and cases.targets is not None:  # a row left out ends in a ?
        weights = np.where(np.isnan(cases.targets).all(axis=1), np.nan, weights)
    parts = cases.inputs, cases.exposures, cases.targets, weights
    values = np.column_stack([part for part in parts if part is not None])
    return "".join(number_rows(" ".join(["%r"] * values.shape[1]), values)).replace("nan", "?")

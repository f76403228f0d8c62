"""What net-apply prints: predictions as CSV, or the encoded rows."""

import sys
from collections.abc import Iterable, Sequence

import numpy as np

from fbmpy.cases import Cases
from fbmpy.data.targets.base import Answer
from fbmpy.report.number_rows import number_rows
from fbmpy.report.spreadsheet import as_text, csv_text


def header(answers: Sequence[Answer]) -> str:
    return csv_text([[as_text(answer.name) for answer in answers]])


def rows(answers: Sequence[Answer]) -> str:
    numeric = [each for each in answers if not isinstance(each.values, list)]
    formats = ",".join(f"%.{each.digits}g" for each in numeric)
    numbers = "".join(number_rows(formats, np.column_stack([each.values for each in numeric])))
    if len(numeric) == len(answers):
        return numbers
    columns = zip(*(line.split(",") for line in numbers.splitlines()), strict=True)
    texts = [
        _as_texts(it.values) if isinstance(it.values, list) else next(columns) for it in answers
    ]
    return csv_text(zip(*texts, strict=True))


def print_table(parts: Iterable[Sequence[Answer]]) -> None:
    """The header waits for the first rows, so that a mistake prints nothing."""
    for number, answers in enumerate(parts):
        sys.stdout.write(("" if number else header(answers)) + rows(answers))


def _as_texts(cells: Sequence[str]) -> list[str]:
    guarded = {cell: as_text(cell) for cell in {*cells}}
    return [guarded[cell] for cell in cells]


def encoded_rows(cases: Cases) -> str:
    """Inputs and any exposure, target and weight, exactly, as data-spec and net-pred read them."""
    weights = cases.case_weights
    if weights is not None and cases.targets is not None:  # a row left out ends in a ?
        weights = np.where(np.isnan(cases.targets).all(axis=1), np.nan, weights)
    parts = cases.inputs, cases.exposures, cases.targets, weights
    values = np.column_stack([part for part in parts if part is not None])
    return "".join(number_rows(" ".join(["%r"] * values.shape[1]), values)).replace("nan", "?")

"""What net-apply prints: predictions as CSV, or the encoded rows."""

from collections.abc import Sequence

import numpy as np

from fbmpy.cases import Cases
from fbmpy.data.targets.base import Answer
from fbmpy.report.number_rows import number_rows
from fbmpy.report.spreadsheet import as_text, csv_text
from fbmpy.run.fitting.fitted import FittedModel

DIGITS = 6
FORMAT = f"%.{DIGITS}g"


def header(answers: Sequence[Answer], kept: Sequence[str]) -> str:
    names = [answer.name for answer in answers]
    kept = [f"table_{name}" if name in names else name for name in kept]
    return csv_text([map(as_text, [*kept, *names])])


def rows(model: FittedModel, answers: Sequence[Answer], kept: Sequence[Sequence[str]]) -> str:
    """`kept` holds columns of the user's table, which come first. Labels come before numbers."""
    labels = [each.values for each in answers if isinstance(each.values, list)]
    texts = [_as_texts(column) for column in (*kept, *labels)]
    located, answers = f"%.{_located_digits(model)}g", answers[len(labels) :]
    formats = ",".join(located if each.is_located else FORMAT for each in answers)
    numbers = "".join(number_rows(formats, np.column_stack([each.values for each in answers])))
    if not texts:
        return numbers
    cells = (line.split(",") for line in numbers.splitlines())
    return csv_text([*row, *more] for *row, more in zip(*texts, cells, strict=True))


def _as_texts(cells: Sequence[str]) -> list[str]:
    guarded = {cell: as_text(cell) for cell in {*cells}}
    return [guarded[cell] for cell in cells]


def encoded_rows(cases: Cases) -> str:
    """Inputs and any exposure, target and weight, exactly, as data-spec and net-pred read them."""
    weights = cases.case_weights
    if weights is not None and cases.targets is not None:  # a row left out ends in a ?
        weights = np.where(np.isnan(cases.targets[:, 0]), np.nan, weights)
    parts = cases.inputs, cases.exposures, cases.targets, weights
    values = np.column_stack([part for part in parts if part is not None])
    return "".join(number_rows(" ".join(["%r"] * values.shape[1]), values)).replace("nan", "?")


def _located_digits(model: FittedModel) -> int:
    """More digits for targets, such as times, that vary little beside their size."""
    (transform,) = model.data.target_transforms
    offset = transform.shift * transform.scale or model.layout.likelihood.offset
    return min(17, DIGITS + 1 + int(np.log10(max(1, abs(offset)))))

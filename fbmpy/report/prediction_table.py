"""Predictions as CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.cases import Cases
from fbmpy.predict.scores import chosen_classes
from fbmpy.report.number_rows import number_rows
from fbmpy.run.fitting.fitted import FittedModel
from fbmpy.run.prediction.summary import Summary

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "＝", "＋", "－", "＠")
SIGNED_NUMBER = re.compile(r"[-+][.,]?\d[\d.,' \u00a0\u202f]*([eE][-+]?\d+)?")
DIGITS = 6


def header(
    model: FittedModel, levels: Sequence[float], kept: Sequence[str], more: Sequence[str] = ()
) -> str:
    names = ["mean", "sd", "function_sd", "noise_sd", *(f"q{100 * each:02g}" for each in levels)]
    if model.table.labels:
        names = ["class", *(f"p_{label}" for label in model.table.labels)]
    names += more
    kept = [f"table_{name}" if name in names else name for name in kept]
    return csv_text([map(as_text, [*kept, *names])])


def rows(
    model: FittedModel,
    summary: Summary,
    kept: Sequence[Sequence[str]],
    chances: Floats | None = None,
    threshold: float | None = None,
) -> str:
    """`kept` holds columns of the user's table, which come first. `chances` come last."""
    texts = [[*map(as_text, column)] for column in kept]
    if model.table.labels:
        values, labels = model.probabilities(summary), [*map(as_text, model.table.labels)]
        texts.append([labels[best] for best in chosen_classes(values, threshold)])
        formats = [f"%.{DIGITS}g"] * len(labels)
    else:
        spreads = summary.sd, summary.function_sd, summary.noise_sd
        values = np.hstack([summary.mean, *spreads, *summary.quantiles])
        located = f"%.{_located_digits(model)}g"
        formats = [located, *[f"%.{DIGITS}g"] * len(spreads), *[located] * len(summary.quantiles)]
    if chances is not None:
        values, formats = (
            np.hstack([values, chances]),
            formats + [f"%.{DIGITS}g"] * chances.shape[1],
        )
    numbers = "".join(number_rows(",".join(formats), values))
    if not texts:
        return numbers
    cells = (line.split(",") for line in numbers.splitlines())
    return csv_text([*row, *more] for *row, more in zip(*texts, cells, strict=True))


def encoded_rows(cases: Cases) -> str:
    """Inputs and any exposure, target and weight, exactly, as data-spec and net-pred read them."""
    weights = cases.case_weights
    if weights is not None and cases.targets is not None:  # a row left out ends in a ?
        weights = np.where(np.isnan(cases.targets[:, 0]), np.nan, weights)
    parts = cases.inputs, cases.exposures, cases.targets, weights
    values = np.column_stack([part for part in parts if part is not None])
    return "".join(number_rows(" ".join(["%r"] * values.shape[1]), values)).replace("nan", "?")


def as_text(cell: str) -> str:
    """A leading apostrophe stops a spreadsheet from running the cell as a formula."""
    is_formula = cell.startswith(FORMULA_STARTS) and not SIGNED_NUMBER.fullmatch(cell)
    return f"'{cell}" if is_formula else cell


def _located_digits(model: FittedModel) -> int:
    """More digits for targets, such as times, that vary little beside their size."""
    (transform,) = model.data.target_transforms
    return min(17, DIGITS + 1 + int(np.log10(max(1, abs(transform.shift * transform.scale)))))


def csv_text(rows: Iterable[Iterable[str]]) -> str:
    """Some spreadsheets split at semicolons or tabs, so a row that has one is quoted."""
    text = io.StringIO()
    plain = csv.writer(text, lineterminator="\n")
    quoted = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_ALL)
    for cells in map(list, rows):
        joined = "".join(cells)
        (quoted if ";" in joined or "\t" in joined else plain).writerow(cells)
    return text.getvalue()

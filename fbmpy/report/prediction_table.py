"""What net-apply prints: predictions as CSV, or the encoded rows."""

from collections.abc import Sequence

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.cases import Cases
from fbmpy.predict.scores import chosen_classes
from fbmpy.report.number_rows import number_rows
from fbmpy.report.spreadsheet import as_text, csv_text
from fbmpy.run.fitting.fitted import FittedModel
from fbmpy.run.prediction.summary import Summary

DIGITS = 6
FORMAT = f"%.{DIGITS}g"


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
        formats = [FORMAT] * len(labels)
    else:
        spreads = summary.sd, summary.function_sd, summary.noise_sd
        values = np.hstack([summary.mean, *spreads, *summary.quantiles])
        located = f"%.{_located_digits(model)}g"
        formats = [located, *[FORMAT] * len(spreads), *[located] * len(summary.quantiles)]
    if chances is not None:
        values = np.hstack([values, chances])
        formats += [FORMAT] * chances.shape[1]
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


def _located_digits(model: FittedModel) -> int:
    """More digits for targets, such as times, that vary little beside their size."""
    (transform,) = model.data.target_transforms
    return min(17, DIGITS + 1 + int(np.log10(max(1, abs(transform.shift * transform.scale)))))

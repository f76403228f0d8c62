"""The text of `net-pred`, in FBM's layout, which scripts pick apart by line and word."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.report.number_rows import number_rows
from fbmpy.run.prediction.guesses import Predictions
from fbmpy.spec.prediction import PredictionOptions


@dataclass(frozen=True)
class Field:
    """Some columns of the table of cases."""

    heading: str
    values: Floats  # cases by columns
    form: str  # for a row of them
    bare_form: str
    average: "AverageLine | None" = None


@dataclass(frozen=True)
class AverageLine:
    label: str
    width: int
    decimals: int
    totalled: bool = False  # over the targets, on a further line
    expected: bool = False  # by the model's own account; these have no standard errors


LOG_PROBABILITY = AverageLine("Average log probability of targets:", 9, 3)
WRONG = AverageLine("Fraction of guesses that were wrong:   ", 6, 4)
SQUARED = AverageLine("Average squared error guessing mean:  ", 8, 5, totalled=True)
ABSOLUTE = AverageLine("Average abs. error guessing median:   ", 8, 5, totalled=True)
EXPECTED_LOG = AverageLine("Average expected log probability of targets:", 9, 3, expected=True)
EXPECTED_WRONG = AverageLine(
    "Fraction of guesses expected to be wrong:       ", 6, 4, expected=True
)
EXPECTED_SQUARED = AverageLine(
    "Average expected squared error guessing mean:  ", 8, 5, totalled=True, expected=True
)


def prediction_text(result: Predictions, options: PredictionOptions) -> Iterator[str]:
    with np.errstate(all="ignore"):
        fields = list(_fields(result, options))
        averages = "" if options.has("bB") else _averages(fields, result, options)
    numbers = np.arange(1.0, len(result.inputs) + 1)[:, None]
    table = np.hstack([numbers, *(field.values for field in fields)])
    if options.has("bB"):
        first_input = result.inputs[:, :1]
        changes = np.flatnonzero((first_input[1:] != first_input[:-1]).any(axis=1)) + 1
        for place, part in enumerate(np.split(table, changes if options.has("B") else [])):
            yield "\n" * (place > 0)
            yield from number_rows("".join(field.bare_form for field in fields), part[:, 1:])
        return
    yield _preamble(result)
    if options.has("a"):
        yield f"\nNumber of test cases: {len(table)}\n"
    else:
        yield "\nCase" + "".join(field.heading for field in fields) + "\n\n"
        yield from number_rows("%4d" + "".join(field.form for field in fields), table)
    yield "\n" + averages


def first_average(result: Predictions, options: PredictionOptions) -> str:
    """The first figure among the closing lines, without its standard error."""
    with np.errstate(all="ignore"):
        field = next(field for field in _fields(result, options) if field.average)
        assert field.average is not None
        counted = _counted(field.values, result.targets)[:, 0]
        return _mean(field.values[counted, 0], field.average, 0).partition("+-")[0]


def _preamble(result: Predictions) -> str:
    text = f"\nNumber of iterations used: {result.network_count}\n" * (result.network_count > 0)
    if (weights := result.importance) is not None:
        if result.network_count > 1:
            text += f"Adjusted sample size: {weights.adjusted_sample_size:.1f}\n"
        error = f"{weights.standard_error:.3f}" if weights.adjusted_sample_size >= 2 else "???"
        text += f"\nLog of marginal likelihood: {weights.log_marginal_likelihood:.3f} +- {error}\n"
    return text


def _values(title: str, values: Floats) -> Field:
    count = values.shape[1]
    heading = title.rjust(8) + " " * 7 * (count - 1)
    return Field(heading, values, " " + " %6.2f" * count, " " + " %+.8e" * count)


def _errors(title: str, values: Floats, average: AverageLine) -> Field:
    count = values.shape[1]
    heading = title.rjust(8) + " " * 7 * (count - 1)
    return Field(heading, values, " " + " %6.4f" * count, " " + " %.8e" * count, average)


def _logs(title: str, values: Floats, average: AverageLine) -> Field:
    return Field(title.rjust(10), values[:, None], " %9.3f", " %.8e", average)


def _fields(result: Predictions, options: PredictionOptions) -> Iterator[Field]:
    """The table's groups of columns, in FBM's order."""
    means, targets, expected = result.means, result.targets, options.has("E")
    if options.has("i"):
        yield _values("Inputs", result.inputs)
    if options.has("t") and targets is not None:
        yield _values("Targets", targets)
    if targets is not None:
        targets = result.likelihood.at_bounds(targets)
    if result.log_probabilities is not None:
        yield _logs("Log Prob", result.log_probabilities, LOG_PROBABILITY)
        if expected and means is not None:
            terms = np.nan_to_num(means * np.log(means) + (1 - means) * np.log1p(-means))
            yield _logs("E Log Pr", terms.sum(axis=1), EXPECTED_LOG)
    if options.has("m") and means is not None:
        yield from _mode_fields(result, means, expected)
    if options.has("n") and means is not None:
        yield _values("Means", means)
        if targets is not None and result.likelihood.exclusive:
            squares = ((means - (targets == np.arange(means.shape[1]))) ** 2).sum(axis=1)
            yield _errors("Error^2", _where_known(squares[:, None], targets), SQUARED)
        elif targets is not None:
            yield _errors("Error^2", (means - targets) ** 2, SQUARED)
        if expected:
            yield _errors("E Err^2", means * (1 - means), EXPECTED_SQUARED)
    if options.has("d"):
        yield _values("Medians", result.quantiles[0.5])
        if targets is not None:
            yield _errors("|Error|", np.abs(result.quantiles[0.5] - targets), ABSOLUTE)
    if result.mean_medians is not None:
        yield _values("MeanMed", result.mean_medians)
    for level in (0.1, 0.9, 0.01, 0.99):
        if level in result.quantiles:
            yield _values(f"{level:.0%} Qnt", result.quantiles[level])


def _where_known(values: Floats, targets: Floats) -> Floats:
    return np.where(np.isnan(targets), np.nan, values)


def _mode_fields(result: Predictions, means: Floats, expected: bool) -> Iterator[Field]:
    """The likeliest class, whether it is wrong, and its expected error."""
    guesses = result.likelihood.most_probable(means)
    count = guesses.shape[1]
    form = " %6.0f  " if count == 1 else " " + " %2.0f" * count + "  " * (count == 2)
    yield Field("  Guesses".ljust(1 + 3 * count), guesses.astype(float), form, form)
    if result.targets is not None:
        form = " %5.0f " if count == 1 else " " + " %1.0f" * count
        wrong = _where_known(guesses != result.targets, result.targets)
        yield Field("  Wrong?".ljust(1 + 2 * count), wrong, form, form, WRONG)
    if expected:
        form = " %7.2f" if count == 1 else " " + " %4.2f" * count
        heading = " E Wrong".ljust(1 + 5 * count)
        yield Field(heading, np.minimum(means, 1 - means), form, form, EXPECTED_WRONG)


def _averages(fields: list[Field], result: Predictions, options: PredictionOptions) -> str:
    """The closing lines: averages over the cases, of actual losses and then of expected ones."""
    actual = expected = ""
    for field in fields:
        if field.average and field.average.expected:
            expected += _average_text(field.values, field.average, None)
        elif field.average:
            actual += _average_text(field.values, field.average, result.targets)
    if result.targets is not None and options.has("pmndD"):
        actual += "\n"
    return f"{actual}{expected}\n" if expected else actual


def _average_text(values: Floats, line: AverageLine, targets: Floats | None) -> str:
    counted = _counted(values, targets)
    columns = zip(values.T, counted.T, strict=True)
    figures = (_mean(column[rows], line, line.width) for column, rows in columns)
    text = " ".join([line.label, *figures]) + "\n"
    if line.totalled and values.shape[1] > 1:
        total = _mean(values[counted.all(axis=1)].sum(axis=1), line, 0)
        text += " " * (46 if line.expected else 44) + f"(total {total})\n"
    return text


def _counted(values: Floats, targets: Floats | None) -> np.ndarray:
    """Which values go into averages: all but those of missing targets."""
    if targets is None:
        return np.ones(values.shape, dtype=bool)
    known = ~np.isnan(targets)
    return known if known.shape == values.shape else np.atleast_2d(known.any(axis=1)).T


def _mean(known: Floats, line: AverageLine, width: int) -> str:
    text = f"{known.mean() if len(known) else math.nan:{width}.{line.decimals}f}"
    if len(known) < 2 or line.expected:
        return text
    return f"{text}+-{known.std(ddof=1) / math.sqrt(len(known)):.{line.decimals}f}"

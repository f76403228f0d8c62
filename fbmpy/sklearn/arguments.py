"""X, y and sample_weight, checked as scikit-learn expects and read as net-fit reads a table."""

from dataclasses import replace
from datetime import date, time, timedelta
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, check_X_y
from sklearn.utils.validation import validate_data

from fbmpy.arrays import Floats
from fbmpy.cases import MAX_WEIGHT
from fbmpy.data.columns import RawColumn
from fbmpy.data.columns.frames import read_column
from fbmpy.data.columns.number import Number
from fbmpy.data.files.table import Setting
from fbmpy.data.table_spec import TableSpec
from fbmpy.data.targets import Target
from fbmpy.data.training.repeats import find_copies
from fbmpy.data.training.training_set import RawRows, TrainingSet

Columns = dict[str, Any]  # by name
_TYPED = str, date, time, timedelta, np.datetime64, np.timedelta64


def checked_columns(estimator: BaseEstimator, X: Any, reset: bool) -> Columns:
    """A data frame's keep their types, as do those of an array that holds text or times."""
    known = () if reset else getattr(estimator, "feature_names_in_", ())
    if (
        len(known)
        and hasattr(X, "iloc")
        and X.ndim == 2
        and len(X)
        and X.columns.tolist() == [*known]
    ):
        return dict(X.items())  # the checks below take longer than predicting a row
    X = X.to_pandas() if hasattr(X, "column_names") else X  # Arrow
    if hasattr(X, "columns") or _holds_more_than_numbers(X):
        X = X if hasattr(X, "columns") or isinstance(X, np.ndarray) else np.asarray(X, object)
        if len(X.shape) != 2 or not all(X.shape):
            raise ValueError(f"X must have some rows and columns, but its shape is {X.shape}")
        validate_data(estimator, X, reset=reset, skip_check_array=True)
    else:
        X = validate_data(
            estimator, X, reset=reset, dtype=np.float64, ensure_all_finite="allow-nan"
        )
    names = getattr(estimator, "feature_names_in_", [f"x{n}" for n in range(X.shape[1])])
    if len(set(names)) < len(names):
        raise ValueError("the columns of X must have different names")
    by_place = getattr(X, "iloc", X)
    return {name: by_place[:, place] for place, name in enumerate(names)}


def checked_target(estimator: BaseEstimator, columns: Columns, y: Any, numeric: bool) -> np.ndarray:
    """Only the number of rows in X matters here, so zeros stand in for it."""
    first = next(iter(columns.values()))
    _, y = check_X_y(np.zeros((len(first), 1)), y, y_numeric=numeric, estimator=estimator)
    return y


def checked_weights(sample_weight: Any, y: np.ndarray) -> Floats | None:
    if sample_weight is None:
        return None
    weights = check_array(sample_weight, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weights.shape != y.shape:
        raise ValueError(f"sample_weight has shape {weights.shape}, but y has {y.shape}")
    if weights.min() < 0 or not 0 < weights.max() <= MAX_WEIGHT:
        raise ValueError(
            f"sample_weight must lie between 0 and {MAX_WEIGHT:g}, and not be all zero"
        )
    return weights


def training_set(
    columns: Columns,
    target: Target,
    y: RawColumn,
    weights: Floats | None,
    keep_wild: bool,
    match_case: bool,
) -> TrainingSet:
    setting, outcomes, table = (
        Setting(),
        {y.name: y},
        TableSpec((), (target,), match_case=match_case),
    )
    if weights is not None:
        table = replace(table, weights="sample_weight")
        outcomes[table.weights] = RawColumn(table.weights, Number, weights)
    inputs = [read_column(name, column, setting, match_case) for name, column in columns.items()]
    raw = RawRows(table, inputs, outcomes, keep_wild)
    training = raw.training_set(raw.informative())
    notes = [*raw.outcome_notes(), *setting.notes.take(), *training.notes]
    if find_copies(training.raw):  # scikit-learn requires that a repeat count as a weight does
        notes.append(
            "Many rows repeat earlier ones exactly, and each counts. Unless they are separate "
            "cases, drop them, or the intervals will be too narrow."
        )
    return replace(training, notes=tuple(notes))


def _holds_more_than_numbers(X: Any) -> bool:
    """As the array or the rows of a mixed data frame do."""
    if not isinstance(X, np.ndarray | list | tuple):
        return False
    values = np.asarray(X)
    if values.dtype.kind == "O":
        return any(isinstance(it, _TYPED) or str(it) == "<NA>" for it in values.flat)
    return values.dtype.kind in "UTMm"

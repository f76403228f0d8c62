"""Columns in memory, such as a data frame's. Their types say what they hold."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta
from typing import Any

import numpy as np

from fbmpy.data.columns import KINDS, RawColumn, Sample, read_input
from fbmpy.data.columns.label import Label
from fbmpy.data.columns.label_spellings import NAMES_POSTCODE
from fbmpy.data.columns.number import Number
from fbmpy.data.files.cells import LITERAL, BadCell, Cells, elapsed_text, is_missing
from fbmpy.data.files.table import Setting
from fbmpy.errors import UserError, suggestion
from fbmpy.spec.reading import Spelling


def named_columns(rows: Any) -> Mapping[str, Any] | None:
    """None if the columns have no names, and so go by their places."""
    if hasattr(rows, "keys"):  # a dictionary, or pandas
        return rows
    if hasattr(rows, "column_names"):  # Arrow
        return {name: rows[name] for name in rows.column_names}
    if hasattr(rows, "columns"):  # Polars and the like
        return {name: rows[name] for name in rows.columns}
    return None


def read_column(name: str, column: Any, setting: Setting, match_case: bool = False) -> RawColumn:
    """For training. Its type says what it holds or else, for mixed objects, its cells do."""
    values, has_labels = as_array(column), _is_categorical(column)
    may_be_codes = values.dtype.kind in "iu" and NAMES_POSTCODE.search(name)
    for kind in () if has_labels or may_be_codes else KINDS:
        if (plain := kind.from_array(values)) is not None:
            spelling = Spelling(name, zones=()) if values.dtype.kind == "M" else None
            return RawColumn(
                name, kind, plain, is_declared=values.dtype.kind == "f", spelling=spelling
            )
    declared = Label.kind if has_labels else Number.kind * (values.dtype.kind == "f")
    advice = "" if declared else "; give the column a type that settles it"
    # NumPy makes text of the numbers in a mixed list, so only a frame's type is believed.
    is_text = not isinstance(column, np.ndarray) and all(
        isinstance(each, str) or not _text(each, False) for each in values
    )
    with frame_cells(name, values, has_labels, advice) as cells:
        sample = Sample(
            name, [cells], setting, declared, match_case, type="text" if is_text else ""
        )
        raw = read_input(sample)
    return replace(raw, is_declared=False) if raw.overflowed else raw


def column_texts(frame: Mapping[str, Any], name: str) -> list[str]:
    if name not in frame:
        raise UserError(f"the data have no column '{name}'{suggestion(name, map(str, frame))}")
    return [_text(value, labels=True).rstrip(LITERAL) for value in as_array(frame[name])]


def row_error(name: str, row: int, problem: str) -> UserError:
    return UserError(f"row {row}, column '{name}': {problem}")


def _is_categorical(column: Any) -> bool:
    """As pandas, Arrow and Polars name such types."""
    return str(_type(column)).lower().startswith(("categor", "dictionary", "enum"))


def _type(column: Any) -> Any:
    return column.dtype if hasattr(column, "dtype") else getattr(column, "type", None)


def as_array(column: Any) -> np.ndarray:
    """NumPy alone would make text of a mixed list, and turn local times into UTC's."""
    if isinstance(kind := _type(column), np.dtype):
        return np.asarray(getattr(column, "values", column))
    if getattr(kind, "name", "") in ("str", "string", "category") and hasattr(column, "array"):
        return np.asarray(column.array)  # pandas, which would look for other protocols first
    if getattr(kind, "tz", None) or getattr(kind, "time_zone", None):
        return np.array(getattr(column, "to_pylist", lambda: [*column])(), object)
    if hasattr(column, "to_pylist"):  # Arrow
        return np.asarray(column.to_numpy(zero_copy_only=False))
    if str(kind).startswith("period"):
        return np.asarray(getattr(column, "dt", column).to_timestamp())
    return np.asarray(column, object if kind is None else None)


@contextmanager
def frame_cells(name: str, values: np.ndarray, labels: bool, advice: str = "") -> Iterator[Cells]:
    """The values as text. A bad cell becomes an error that names its row, counted from 0."""
    cells = Cells([_text(value, labels) for value in values])
    try:
        yield cells
    except BadCell as bad:
        raise row_error(name, cells.raw.index(bad.cell), bad.problem + advice) from None


def _text(value: Any, labels: bool) -> str:
    """Memory has gaps of its own, so the text NA is a label; and 1.234 has no thousands."""
    if isinstance(value, str):
        text = value.strip()
        return text + LITERAL * bool(text and is_missing(text))
    text = "" if value is None else str(value)
    if text == "NaT" or is_missing(text):
        return ""
    if isinstance(value, np.timedelta64 | timedelta):
        return elapsed_text(float(np.timedelta64(value, "us") / np.timedelta64(1, "s")))
    if isinstance(value, bool | np.bool_) and not labels:
        return str(int(value))
    return text + LITERAL * (text.lstrip("-").replace(".", "", 1).isdigit() and "." in text)

"""Columns in memory, such as a data frame's. Their text is read as a file's would be."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from fbmpy.data.columns import KINDS, RawColumn, Sample, read_input
from fbmpy.data.columns.label import Label
from fbmpy.data.columns.number import Number
from fbmpy.data.files.cells import LITERAL, BadCell, Cells, is_missing
from fbmpy.data.files.table import Setting
from fbmpy.errors import UserError


def named_columns(rows: Any) -> Mapping[str, Any] | None:
    """None if the columns have no names, and so go by their places."""
    if hasattr(rows, "keys"):  # a dictionary, or pandas
        return rows
    if hasattr(rows, "column_names"):  # Arrow
        return {name: rows[name].to_numpy(zero_copy_only=False) for name in rows.column_names}
    if hasattr(rows, "columns"):  # Polars and the like
        return {name: rows[name] for name in rows.columns}
    return None


def read_column(name: str, column: Any, setting: Setting) -> RawColumn:
    """For training. Its type says what it holds or else, for text and objects, its cells do."""
    values, has_labels = as_array(column), _is_categorical(column)
    for kind in () if has_labels else KINDS:
        if (plain := kind.from_array(values)) is not None:
            return RawColumn(name, kind, plain, is_declared=values.dtype.kind == "f")
    declared = Label.kind if has_labels else Number.kind * (values.dtype.kind == "f")
    advice = "" if declared else "; give the column a type that settles it"
    with frame_cells(name, values, has_labels, advice) as cells:
        raw = read_input(Sample(name, [cells], setting, declared))
    return replace(raw, is_declared=False) if raw.overflowed else raw


def row_error(name: str, row: int, problem: str) -> UserError:
    return UserError(f"row {row}, column '{name}': {problem}")


def _is_categorical(column: Any) -> bool:
    """As pandas, Arrow and Polars name such types."""
    return str(getattr(column, "dtype", "")).lower().startswith(("categor", "dictionary", "enum"))


def as_array(column: Any) -> np.ndarray:
    """A list may mix types, which NumPy would make all text."""
    return np.asarray(column, None if hasattr(column, "dtype") else object)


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
    if isinstance(value, bool | np.bool_) and not labels:
        return str(int(value))
    return text + LITERAL * (text.lstrip("-").replace(".", "", 1).isdigit() and "." in text)

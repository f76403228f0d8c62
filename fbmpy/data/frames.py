"""Columns in memory, such as a data frame's. Their text is read as a file's would be."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.data.cells import LITERAL, BadCell, Cells, is_missing
from fbmpy.data.columns import Kind, RawColumn, read_cells
from fbmpy.data.marks import row_error
from fbmpy.data.values import Setting

_DAY = np.timedelta64(1, "D")


def read_column(name: str, column: Any, setting: Setting) -> RawColumn:
    """For training. Its type says what it holds or else, for text and objects, its cells do."""
    values, has_labels = as_array(column), is_categorical(column)
    is_date = values.dtype.kind == "M"
    if not has_labels and (plain := plain_values(values, is_date)) is not None:
        return RawColumn(name, plain, date=is_date)
    kind: Kind | None = "labels" if has_labels else "numbers" if values.dtype.kind == "f" else None
    advice = "" if kind else "; give the column a type that settles it"
    with frame_cells(name, values, has_labels, advice) as cells:
        return read_cells(name, cells, kind, setting)


def is_categorical(column: Any) -> bool:
    """As pandas, Arrow and Polars name such types."""
    return str(getattr(column, "dtype", "")).lower().startswith(("categor", "dictionary", "enum"))


def as_array(column: Any) -> np.ndarray:
    """A list may mix types, which NumPy would make all text."""
    return np.asarray(column, None if hasattr(column, "dtype") else object)


def plain_values(values: np.ndarray, date: bool) -> Floats | None:
    """Finite numbers or days since 1970, with NaN for gaps, if the type leaves no doubt."""
    if date and values.dtype.kind == "M":
        return (values.astype("M8[ms]") - np.datetime64(0, "ms")) / _DAY
    if not date and values.dtype.kind == "m":
        return values / _DAY
    if not date and values.dtype.kind in "fiub" and not np.isinf(values).any():
        return values.astype(float)
    return None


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

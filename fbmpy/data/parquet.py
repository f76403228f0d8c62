"""A Parquet file as the text that its values would be written as; lines count its rows from 1."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import compute, parquet

from fbmpy.data.cells import LITERAL, MISSING_WORDS, ArrowCells, Block, Cells
from fbmpy.errors import UserError

_BATCH_CELLS = 1 << 20


def parquet_blocks(stream: Any, name: str) -> Iterator[Any]:
    """First the names, and then blocks."""
    try:
        file, done = parquet.ParquetFile(stream), 0
        names = file.schema_arrow.names
        yield ["" if each == "__index_level_0__" else each.strip() for each in names]
        for batch in file.iter_batches(1 + _BATCH_CELLS // max(1, len(names)), use_threads=False):
            yield Block(np.arange(len(batch)) + done + 1, [*map(_cells, batch.columns)])
            done += len(batch)
    except (pa.ArrowException, OSError) as error:
        raise UserError(f"{name}: not a readable Parquet file ({error})") from None


def _cells(column: Any) -> Cells:
    try:
        texts = compute.replace_substring(column.cast(pa.string()), "\0", "")
    except pa.ArrowException:  # lists, structures and bytes
        return Cells(["" if each is None else repr(each) for each in column.to_pylist()])
    if not pa.types.is_floating(column.type):  # Parquet has nulls, so NA is text
        texts = compute.replace_substring_regex(texts, f"(?i)^({MISSING_WORDS})$", rf"\1{LITERAL}")
    return ArrowCells(texts.fill_null("") if texts.null_count else texts)

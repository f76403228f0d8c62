"""A Parquet file as the text of its values."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import compute, parquet

from fbmpy.data.files.cells import (
    LITERAL,
    MISSING_WORDS,
    NAMES_LINE,
    ArrowCells,
    Batch,
    Block,
    Cells,
    Row,
)
from fbmpy.data.files.heading import SAMPLE_ROWS
from fbmpy.errors import UserError

_BATCH_CELLS = 1 << 20
_UNNAMED_INDEX = "__index_level_"  # as pandas stores it


def parquet_batches(stream: Any, name: str) -> Iterator[Batch]:
    try:
        file, done = parquet.ParquetFile(stream), 0
        stored = file.schema_arrow.names
        kept = [n for n, name in enumerate(stored) if not name.startswith(_UNNAMED_INDEX)]
        names = [stored[n].strip() for n in kept]
        yield [Row(NAMES_LINE, names)] if names else []
        for batch in file.iter_batches(1 + _BATCH_CELLS // (1 + len(names)), use_threads=False):
            columns = [_cells(batch.column(n)) for n in kept]
            block = Block(np.arange(len(batch)) + done + 1, columns)
            # The first rows show a table's form, and the last may hold its totals.
            head = max(0, SAMPLE_ROWS - done)
            tail = max(0, file.metadata.num_rows - SAMPLE_ROWS - done)
            if head >= tail:
                yield block.rows()
            else:
                yield block.rows(slice(head))
                middle = slice(head, tail)
                yield Block(block.lines[middle], [each.part(middle) for each in columns])
                yield block.rows(slice(tail, None))
            done += len(batch)
    except (pa.ArrowException, OSError) as error:
        raise UserError(f"{name}: not a readable Parquet file ({error})") from None


def _cells(column: Any) -> Cells:
    try:
        texts = compute.replace_substring(column.cast(pa.string()), "\0", "")
    except pa.ArrowException:  # lists, structures and bytes
        return Cells(["" if each is None else repr(each) for each in column.to_pylist()])
    # A float's 1.234 has no thousands; and since Parquet has nulls, NA is text.
    is_float = pa.types.is_floating(column.type) or pa.types.is_decimal(column.type)
    literal = r"-?\d{1,3}\.\d{3}" if is_float else f"(?i){MISSING_WORDS}"
    texts = compute.replace_substring_regex(texts, f"^({literal})$", rf"\1{LITERAL}")
    return ArrowCells(texts.fill_null("") if texts.null_count else texts)

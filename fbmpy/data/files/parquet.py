"""A Parquet file, or a folder of them, as the text of its values and the types of its columns."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import compute, parquet

from fbmpy.data.files.cells import (
    LITERAL,
    MISSING_WORDS,
    ArrowCells,
    Batch,
    Block,
    Cells,
    Row,
    Source,
    Type,
)
from fbmpy.data.files.heading import SAMPLE_ROWS
from fbmpy.errors import UserError

_BATCH_CELLS = 1 << 20
_PERIOD = b"pandas.period"


class Parquet(Source):
    """Its rows count from 1, below names on line 0."""

    def __init__(self, stream_or_folder: Any, name: str) -> None:
        self._where, self._name = stream_or_folder, name

    def __iter__(self) -> Iterator[Batch]:
        try:
            yield from self._batches()
        except (pa.ArrowException, OSError) as error:
            raise UserError(f"{self._name}: not a readable Parquet file ({error})") from None

    def _batches(self) -> Iterator[Batch]:
        if is_folder := isinstance(self._where, str):
            from pyarrow import dataset

            whole = dataset.dataset(self._where, format="parquet", partitioning="hive")
            schema, read = whole.schema, whole.to_batches
        else:
            whole = parquet.ParquetFile(self._where)
            schema, read = whole.schema_arrow, whole.iter_batches
        fields, ranges = _named(schema)
        ranges = {} if is_folder else ranges  # each part has a range of its own
        self.types = [
            *map(_type, [schema.field(n).type for n in fields] + [pa.int64()] * len(ranges))
        ]
        names, done = [*fields.values(), *ranges], 0
        yield [Row(0, names)] if names else []
        for batch in read(batch_size=1 + _BATCH_CELLS // (1 + len(names)), use_threads=False):
            rows = np.arange(done, done + len(batch))
            columns = [_cells(self._plain(batch.column(n), schema.field(n))) for n in fields]
            columns += [
                Cells([*map(str, it["start"] + it["step"] * rows)]) for it in ranges.values()
            ]
            head = max(0, SAMPLE_ROWS - done)  # which show the table's form
            for part in slice(head), slice(head, None):
                if len(rows[part]):
                    yield Block(rows[part] + 1, [each.part(part) for each in columns])
            done += len(batch)

    def _plain(self, column: Any, field: Any) -> Any:
        """A period becomes its start, and a duration a number with its unit."""
        if pa.types.is_duration(field.type):
            ticks = column.cast(pa.int64()).cast(pa.string())
            return compute.replace_substring_regex(ticks, "^(.+)$", rf"\1 {field.type.unit}")
        if not _is_period(field):
            return column
        try:
            import pandas.core.arrays.arrow.extension_types  # noqa: F401
        except ImportError:
            raise UserError(f"{self._name}: reading '{field.name}' needs pandas") from None
        stored = pa.record_batch([column], pa.schema([field]))
        # Arrow knows a type once it is registered, on reading a schema.
        known = pa.ipc.read_record_batch(
            stored.serialize(), pa.ipc.read_schema(stored.schema.serialize())
        )
        return pa.array(known.to_pandas()[field.name].dt.to_timestamp())


def _named(schema: Any) -> tuple[dict[int, str], dict[str, Any]]:
    """The stored columns by place, and pandas' named ranges. An unnamed index must be of times."""
    described = json.loads((schema.metadata or {}).get(b"pandas", b"{}"))
    unnamed = {it["field_name"] for it in described.get("columns", ()) if it["name"] is None}
    fields = {}
    for place, field in enumerate(schema):
        if field.name not in unnamed and not field.name.startswith("__index_level_"):
            fields[place] = field.name.strip()
        elif (
            pa.types.is_temporal(field.type) or _is_period(field)
        ) and "index" not in schema.names:
            fields[place] = "index"
    ranges = (it for it in described.get("index_columns", ()) if isinstance(it, dict))
    return fields, {str(it["name"]): it for it in ranges if it["name"] not in (None, *schema.names)}


def _is_period(field: Any) -> bool:
    stated = (field.metadata or {}).get(b"ARROW:extension:name")
    return _PERIOD in (stated, getattr(field.type, "extension_name", "").encode())


def _type(kind: Any) -> Type:
    if pa.types.is_duration(kind):
        return "duration"
    if pa.types.is_dictionary(kind):
        return "labels"
    return "text" if "string" in str(kind) else ""


def _cells(column: Any) -> Cells:
    try:
        texts = compute.replace_substring(column.cast(pa.string()), "\0", "")
    except pa.ArrowException:  # lists, structures and bytes; in older Arrows, zones like +05:00
        return Cells(["" if each is None else str(each) for each in column.to_pylist()])
    # A float's 1.234 has no thousands; and since Parquet has nulls, NA is text.
    is_float = pa.types.is_floating(column.type) or pa.types.is_decimal(column.type)
    literal = r"-?\d{1,3}\.\d{3}" if is_float else f"(?i){MISSING_WORDS}"
    texts = compute.replace_substring_regex(texts, f"^({literal})$", rf"\1{LITERAL}")
    return ArrowCells(texts.fill_null("") if texts.null_count else texts)

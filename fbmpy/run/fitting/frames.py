"""New rows that are held in memory, such as a data frame's, read as net-apply reads a file's."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fbmpy.cases import Cases
from fbmpy.data.encoding import encode_values, far_caveat, far_rows
from fbmpy.data.new_rows import frame_exposures, frame_values
from fbmpy.spec.table import TableSpec


def named_columns(rows: Any) -> Mapping[str, Any] | None:
    """None if the columns have no names, and so go by their places."""
    if hasattr(rows, "keys"):  # a dictionary, or pandas
        return rows
    if hasattr(rows, "column_names"):  # Arrow
        return {name: rows[name].to_numpy(zero_copy_only=False) for name in rows.column_names}
    if hasattr(rows, "columns"):  # Polars and the like
        return {name: rows[name] for name in rows.columns}
    return None


class FrameRows:
    """`caveats` says what had to be assumed of them."""

    def __init__(
        self, table: TableSpec, frame: Mapping[str, Any], allow_unseen: bool = False
    ) -> None:
        unseen: list[str] = []
        self._columns = table.columns
        self._values = frame_values(table, frame, unseen.append if allow_unseen else None)
        self._exposures = frame_exposures(table, frame)

        self.caveats = [f"{problem}, so it counts as missing" for problem in unseen]
        for column, values in zip(self._columns, self._values, strict=True):
            if not column.marks_gaps and np.isnan(values).any():
                self.caveats.append(
                    f"'{column.name}' had no gaps in training, so its average stands in for them"
                )
            if len(far := far_rows(column, values)):
                self.caveats.append(far_caveat(column, len(far), f"row {far[0]}", values[far[0]]))
        if table.roles.exposure and self._exposures is None:
            self.caveats.append(
                f"there is no column '{table.roles.exposure}', "
                "so predictions are for an exposure of 1"
            )

    def __len__(self) -> int:
        return len(self._values[0])

    def cases(self, rows: slice = slice(None)) -> Cases:
        """Encoded, but not transformed. Categories make these far wider than the frame."""
        pairs = zip(self._columns, self._values, strict=True)
        inputs = np.hstack([encode_values(column, values[rows]) for column, values in pairs])
        return Cases(inputs, exposures=None if self._exposures is None else self._exposures[rows])

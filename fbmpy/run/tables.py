"""The names that a log keeps for its inputs, target and classes."""

from fbmpy.log import Log
from fbmpy.spec.table import TableSpec


def load_table_spec(log: Log) -> TableSpec | None:
    """None unless net-fit made the log."""
    stored = log.spec("table")
    return None if stored is None else TableSpec.from_json(stored)

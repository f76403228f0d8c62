"""The CPU time that a chain has used so far."""

from fbmpy.log import Row


def cpu_seconds(row: Row | None) -> float:
    seconds = row.get("cpu_seconds", 0.0) if row else 0.0
    return seconds if seconds > 0 else 0.0  # NaN where no time was recorded

"""Append an optimiser's rows to a log's first chain."""

from fbmpy.log import LogWriter, Row
from fbmpy.run.stored.timing import cpu_seconds


class Appender:
    """Numbers rows and sums their CPU time, carrying on from the log's last iteration."""

    def __init__(self, writer: LogWriter) -> None:
        chain = writer.log.chains[0]
        self.writer = writer
        self.last: Row | None = chain.row(-1) if len(chain) else None
        self.iteration = int(self.last["iteration"]) if self.last else 0
        self.cpu_seconds = cpu_seconds(self.last)
        self.planned = 0  # rows to reserve room for, once the first shows their size

    def append(self, _task: int, row: Row) -> None:
        """Add a row, whose `cpu_seconds` is its own time, as the next iteration."""
        self.iteration += 1
        self.cpu_seconds += float(row["cpu_seconds"])
        self.last = row | {"iteration": self.iteration, "cpu_seconds": self.cpu_seconds}
        if self.planned:
            self.writer.reserve(0, self.planned, self.last)
            self.planned = 0
        self.writer.append(0, self.last)

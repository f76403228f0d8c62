"""What the optimisers' jobs share: their training cases, and appending to the first chain."""

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.errors import UserError
from fbmpy.log import Log, LogWriter, Row
from fbmpy.net.layout import Layout
from fbmpy.run.cases import load_cases, load_data_spec
from fbmpy.run.network import check_data, load_layout
from fbmpy.run.timing import cpu_seconds


def load_training(log: Log) -> tuple[Layout, Floats, Floats]:
    """The layout, with the transformed training inputs and targets that suit it."""
    layout, data_spec, cases = load_layout(log), load_data_spec(log), load_cases(log, "train")
    if data_spec is None or cases is None or cases.targets is None:
        raise UserError(f"{log.path} has no training data; give some with data-spec")
    check_data(layout, data_spec)
    if np.isnan(cases.targets).all():
        raise UserError(f"{log.path} has no training case with a known target")
    return layout, cases.inputs, cases.targets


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

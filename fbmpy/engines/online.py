"""On-line gradient descent on the data model's loss, a whole pass in one compiled call."""

import numpy as np

from fbmpy.arrays import Floats, Integers
from fbmpy.cases import Observations
from fbmpy.engines.cpu import Engine
from fbmpy.engines.native.structs import address
from fbmpy.engines.precision import REAL_TYPES
from fbmpy.engines.program import Stage, stages_of
from fbmpy.engines.structs import CONSTANT_ONE, Pass, PassStage
from fbmpy.net.activations import KERNEL_NUMBERS
from fbmpy.net.layout import Layout

_FAN_OUT, _FAN_IN = (0, 1, 1), (1, 0, 1)  # steps in (source, unit, weight) along a run


class OnlineDescent:
    def __init__(
        self, layout: Layout, rows: Observations, noise: Floats, precision: str | None = None
    ) -> None:
        from fbmpy.engines.native.loader import load_kernels

        owners = rows.case_of_row
        counts = np.ones(len(rows), np.int64) if owners is None else np.bincount(owners)
        engine = Engine(layout, rows.first(1), precision=precision)
        engine.noise[:] = noise if len(noise) else 1
        program = stages_of(layout)
        stages, runs = _tables(program, layout.weight_count)
        real, width = REAL_TYPES[engine.precision], int(engine.kernels.vector_width())
        unit_room, weight_room = program[-1].rows.stop + width, layout.weight_count + width
        self._kernels = load_kernels("online", engine.precision)
        self._plan = Pass(
            network=engine.network,
            stages=stages,
            stage_count=len(stages),
            runs=runs,
            lane_numbers=np.arange(width, dtype=real),
            values=np.ones(unit_room, real),
            slopes=np.zeros(unit_room, real),
            weights=np.ones(weight_room, real),
            gradient=np.zeros(weight_room, real),
            inputs=np.array(rows.inputs, real, order="C"),
            targets=np.array(rows.targets, real, order="C"),
            case_starts=np.concatenate([[0], np.cumsum(counts)]),
            case_count=len(counts),
        )

    def descend(self, weights: Floats, rates: Floats, shift: Floats) -> Floats:
        """For each case in turn, `weights -= rates * (its gradient + shift)`.

        Returns the sum of the bracketed terms. All arrays are contiguous float64.
        """
        total = np.zeros(len(weights))
        self._kernels.descend(self._plan.address, *map(address, (weights, rates, shift, total)))
        return total


def _tables(program: list[Stage], weight_count: int) -> tuple[Integers, Integers]:
    """Each stage's connections as runs that all fan out or all fan in, whichever are fewer."""
    stages, runs, first_run = [], [], 0
    for stage in program:
        links = stage.links.T.copy()
        links[links[:, 2] == CONSTANT_ONE, 2] = weight_count
        outward, inward = _runs(links, _FAN_OUT), _runs(links, _FAN_IN)
        fans_in = len(inward) < len(outward)
        runs.append(inward if fans_in else outward)
        row = PassStage.row(
            activation=KERNEL_NUMBERS[stage.activation],
            first_unit=stage.rows.start,
            unit_count=len(stage.rows),
            fans_in=fans_in,
            runs_start=first_run,
            runs_stop=first_run + len(runs[-1]),
        )
        stages.append(row)
        first_run += len(runs[-1])
    return np.array(stages), np.concatenate(runs)


def _runs(links: Integers, step: tuple[int, int, int]) -> Integers:
    """The first link and the length of each stretch whose links differ by `step`: a Run."""
    is_start = np.ones(len(links), dtype=bool)
    is_start[1:] = (np.diff(links, axis=0) != step).any(axis=1)
    starts = np.flatnonzero(is_start)
    return np.column_stack([links[starts], np.diff(starts, append=len(links))])

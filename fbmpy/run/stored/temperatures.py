"""Which rungs of the tempering schedule a chain's rows are at."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from fbmpy.arrays import Integers
from fbmpy.errors import UserError, note
from fbmpy.log import Log, Row
from fbmpy.run.stored.recipes import load_schedule
from fbmpy.run.stored.selection import Selection
from fbmpy.spec.operations import NEED_SCHEDULE, McSpec
from fbmpy.spec.schedule import Schedule

SAME_BETA = 1e-6  # FBM's logs hold inverse temperatures in single precision


def require_schedule(log: Log) -> Schedule:
    if (schedule := load_schedule(log)) is None:
        raise UserError(f"{log.path} has no tempering schedule; see mc-temp-sched")
    return schedule


def tempered(rows: Selection) -> Selection:
    """The rows that have a rung: those of annealing and of simulated tempering."""
    return rows[~np.isnan(rows.read("inverse_temperature", np.nan))]


def rungs(rows: Selection) -> Integers:
    """Of rows that are all `tempered`."""
    return rows.read("temperature_index", 0).astype(np.int64)


def count_tours(visited: Integers, coldest: int) -> int:
    """How often a chain came back to the coldest rung from the hottest."""
    ends = visited[(visited == 0) | (visited == coldest)]
    return int(np.count_nonzero(np.diff(ends) > 0))


def heating_caveat(chains: Sequence[Selection]) -> str:
    """What to say if some rows ran at a TEMPERATURE of net-mc's other than 1; or else nothing."""
    heated = sum(int((rows.read("temperature", 1.0) != 1).sum()) for rows in chains)
    if not heated:
        return ""
    return (
        f"{heated} of these iterations ran at a TEMPERATURE of net-mc's other than 1, "
        "so they are no draws from the posterior."
    )


def check_schedule(spec: McSpec, schedule: Schedule | None, path: str) -> None:
    needing = [operation for operation in spec.operations if operation.name in NEED_SCHEDULE]
    if not needing:
        return
    if schedule is None:
        raise UserError(
            f"{needing[0].name} needs a schedule, and {path} has none; see mc-temp-sched"
        )
    coldest = len(schedule.inverse_temperatures) - 1
    for operation in needing:
        if (index := operation.arguments.get("index", 0)) > coldest:
            raise UserError(f"set-temp: the schedule has no index {index}, only 0 to {coldest}")


def check_last_rows(spec: McSpec, betas: list[float], lasts: Iterable[Row], path: str) -> None:
    """Refuse a temperature from another schedule, and warn of what the last operations left."""
    warnings = set()
    for last in lasts:
        beta, index = last.get("inverse_temperature", math.nan), last.get("temperature_index", 0)
        if math.isnan(beta):
            continue
        on_schedule = index < len(betas) and math.isclose(beta, betas[index], rel_tol=SAME_BETA)
        if spec.names & NEED_SCHEDULE and not on_schedule:
            raise UserError(
                f"{path} ends at inverse temperature {beta:g}, which is not index {index} of its "
                "schedule; go on from log-copy -b"
            )
        if warning := _left_over(spec, beta, last.get("log_weight", 0.0)):
            warnings.add(warning)
    for warning in sorted(warnings):
        note(f"Warning: as in FBM, {warning}; to avoid that, go on from log-copy -b")


def _left_over(spec: McSpec, beta: float, log_weight: float) -> str:
    """How a chain's last temperature or weight would spoil what these operations do."""
    if "AIS" in spec.names:
        if 0 < beta < 1 and not log_weight:
            return "AIS goes on from the chain's temperature, so its first run has a wrong weight"
    elif log_weight:
        return "the chain keeps the temperature and importance weight that AIS left"
    elif beta != 1 and spec.names.isdisjoint({"sim-temp", "set-temp"}):
        return "the chain keeps the temperature that tempering left, and so misses the posterior"
    return ""

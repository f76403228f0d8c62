"""mc-temp-filter's job: copy the iterations at some temperatures to a new log."""

import numpy as np

from fbmpy.errors import UserError, note
from fbmpy.log import Log, copy_log
from fbmpy.run.editing.copying import Renumbered
from fbmpy.run.stored.selection import every_row
from fbmpy.run.stored.temperatures import count_tours, require_schedule, rungs, tempered


def filter_by_temperature(
    log: Log, path: str, index: int | None, with_hottest: bool, chain: int | None = None
) -> int:
    """Keep the rung `index`, by default the coldest. Returns the tours of all the chains."""
    coldest = len(require_schedule(log).inverse_temperatures) - 1
    if index is None:
        index = coldest
    if index > coldest:
        raise UserError(f"the schedule of {log.path} has no index {index}, only 0 to {coldest}")
    wanted = [index, 0] if with_hottest else [index]
    chains = [tempered(rows) for rows in every_row(log, chain)]
    kept = [rows[np.isin(rungs(rows), wanted)] for rows in chains]
    room = max(map(len, kept))
    if not room:
        note(
            f"{log.name_of(chain)} has no iterations that sim-temp or AIS left at index {index}, "
            "so only specifications are copied"
        )
    specs = {name: [(-1, log.spec_history(name)[-1][1])] for name in log.stored_specs}
    copies = [Renumbered(rows.chain, rows.positions, 1 + np.arange(len(rows))) for rows in kept]
    copy_log(log, path, specs, log.columns if room else {}, room, [it.blocks() for it in copies])
    return sum(count_tours(rungs(rows), coldest) for rows in chains)

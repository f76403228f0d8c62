"""One of a fit's several targets, as a temporary log for whatever takes a log of one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from fbmpy.errors import UserError
from fbmpy.log import Block, Log, LogWriter, create_log, export_model
from fbmpy.log.format import BY_TARGET, HELD_OUT
from fbmpy.net.parts import alone
from fbmpy.run.stored.cases import case_arrays, load_raw_cases, require_data_spec
from fbmpy.run.stored.names import load_table_spec
from fbmpy.run.stored.network import load_layout
from fbmpy.scratch import scratch_folder


def target_names(log: Log) -> list[str | None]:
    """Each that `target_log` can be asked for."""
    table = load_table_spec(log)
    return [each.name for each in table.targets] if table and len(table.targets) > 1 else [None]


@contextmanager
def target_log(log: Log, name: str | None) -> Iterator[Log]:
    """With no name, the first. A log of a single target is its own."""
    table = load_table_spec(log)
    if table is None and name is not None:
        raise UserError(f"{log.path} was not made by net-fit, so its targets have no names")
    place = table.target_place(name, log.path) if table and name is not None else 0
    if table is None or len(table.targets) == 1:
        yield log
        return

    own, name = alone(load_layout(log), require_data_spec(log), place), table.targets[place].name
    specs = {key: spec for key in log.stored_specs if (spec := log.spec(key)) is not None}
    specs = {key: spec.get(BY_TARGET, {name: spec})[name] for key, spec in specs.items()}
    specs |= {"net": own.layout.net.to_json(), "model": own.layout.likelihood.to_json()}
    specs |= {"data": own.data.to_json(), "table": table.alone(place).to_json()}
    raw = load_raw_cases(log, "train")
    arrays = case_arrays("train", raw and raw.of_target(place).with_known_targets())
    for key in log.stored_arrays:
        if key.startswith(HELD_OUT) and key.endswith(suffix := f".{place}"):
            arrays[key.removesuffix(suffix)] = log.array(key)

    def block(chain: int) -> Block:
        rows = log.chains[chain]
        found = {key: rows.read(key) for key in rows.names if not key.startswith("tuned_")}
        return found | {key: found[key].take(getattr(own, key), 1) for key in ("weights", "sigmas")}

    with scratch_folder() as folder:
        path = os.path.join(folder, "target.h5")
        if log.is_exported:
            export_model(path, specs, {}, block(0), log.path)
        else:
            create_log(
                path,
                specs,
                {key: np.ascontiguousarray(it) for key, it in arrays.items() if it is not None},
                source=log.path,
            )
            with LogWriter(path) as writer:
                for chain in filter(len, log.chains):
                    rows = block(chain.index)
                    for number in range(len(chain)):
                        writer.append(chain.index, {key: it[number] for key, it in rows.items()})
        with Log(path) as view:
            view.path = log.path  # in messages
            yield view

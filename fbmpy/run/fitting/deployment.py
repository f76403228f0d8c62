"""A model to ship: a log with a few networks in single precision, and none of its cases.

What would need the cases is worked out beforehand: the scores' baseline and the leading effects.
"""

import json
import os
from dataclasses import replace
from typing import Any

import numpy as np

from fbmpy import __version__
from fbmpy.errors import note
from fbmpy.log import Block, Log, export_model
from fbmpy.log.format import BY_TARGET, size_text
from fbmpy.nulls import with_nulls
from fbmpy.run.fitting.baseline import load_baselines
from fbmpy.run.fitting.neighbours import as_stored, load_neighbours
from fbmpy.run.fitting.target_log import target_log, target_names
from fbmpy.run.inspection.effects import Explainer
from fbmpy.run.inspection.relevance import ranked_places, relevance
from fbmpy.run.stored.cases import load_sample, require_data_spec
from fbmpy.run.stored.names import load_table_spec
from fbmpy.run.stored.results import evenly_spaced, result_pool
from fbmpy.run.stored.selection import NetworkPool, Selection
from fbmpy.run.stored.temperatures import heating_caveat
from fbmpy.spec.ranges import IterationRange

USUAL_BYTES = 4.8e6
MOST_NETWORKS, FEWEST_NETWORKS = 200, 20  # the fewest are kept whatever their size
MOST_EXPLAINED, EFFECT_BYTES = 50, 5e5  # columns, and the room for them
KEPT_COLUMNS = "iteration", "weights", "sigmas", "logistic_outputs", "log_weight", "warmup"


def write_model(
    log: Log,
    path: str,
    span: IterationRange | None = None,
    chain: int | None = None,
    draws: int | None = None,
    precision: str | None = None,
    with_neighbours: bool = False,
) -> None:
    pool = result_pool(log, span, chain)
    if caveat := heating_caveat(pool.selections):
        note(f"Warning: {caveat}")
    data = replace(require_data_spec(log), train_words=(".", "."), test_words=(), copied=True)
    specs = {
        name: spec for name in ("net", "model", "table", "cv", "noise") if (spec := log.spec(name))
    }
    specs |= {"data": data.to_json(), "export": {"version": __version__}}
    if load_table_spec(log) and load_sample(log, "train"):
        names, effects = target_names(log), []
        for name in names:
            with target_log(log, name) as own:
                leading = _leading_effects(result_pool(own, span, chain), precision)
            effects.append({"effects": leading})
        baselines = [each.to_json() for each in load_baselines(log)]
        for key, found in ("baseline", baselines), ("effects", effects):
            specs[key] = {BY_TARGET: dict(zip(names, found, strict=True))} if names[0] else found[0]

    connections = pool.layout.net.arrays()  # of any configured groups
    other_bytes = len(json.dumps(specs)) + sum(each.nbytes for each in connections.values())
    network_bytes = 4 * (pool.layout.weight_count + pool.layout.sigma_count)
    room = int((USUAL_BYTES - other_bytes) / network_bytes)
    kept = evenly_spaced(pool.selections, draws or min(max(room, FEWEST_NETWORKS), MOST_NETWORKS))
    blocks = [_block(rows) for rows in kept.selections]
    rows = {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
    rows["iteration"] = np.arange(1, len(kept) + 1)
    arrays = connections
    if with_neighbours and (neighbours := load_neighbours(log)):
        specs["neighbours"], rows_held = as_stored(neighbours)
        arrays = connections | rows_held
    export_model(path, specs, arrays, rows)
    if "neighbours" in specs:
        note(f"{path} holds each training row's inputs and residual, so it is as private as they.")
    elif log.spec("neighbours"):
        note(
            f"{path} holds no training row, so unlike the log it predicts by the networks alone; "
            "--neighbours would keep the rows."
        )
    size = size_text(os.path.getsize(path))
    note(f"{path}: {len(kept):,} of the {len(pool):,} networks, in {size}.")


def _block(rows: Selection) -> Block:
    block = {name: rows.read(name) for name in KEPT_COLUMNS if name in rows.chain.names}
    return block | {name: block[name].astype("<f4") for name in ("weights", "sigmas")}


def _leading_effects(pool: NetworkPool, precision: str | None) -> list[dict[str, Any]]:
    table, explainer = load_table_spec(pool.log), Explainer(pool, None, precision)
    assert table is not None
    stored, size = [], 0
    for place in ranked_places(relevance(pool, precision), len(table.columns))[:MOST_EXPLAINED]:
        effects = with_nulls([effect.to_json() for effect in explainer.effects(place)])
        if (size := size + len(json.dumps(effects))) > EFFECT_BYTES:
            break
        stored += effects
    return stored

"""A model to ship: a log with a few networks in single precision, and none of its cases.

What would need the cases is worked out beforehand: the scores' baseline and the leading effects.
"""

import json
import os
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fbmpy import __version__
from fbmpy.arrays import Integers
from fbmpy.blurring import blurred
from fbmpy.data.table_spec import TableSpec
from fbmpy.errors import note
from fbmpy.log import Block, Log, export_model
from fbmpy.log.format import BY_TARGET, size_text
from fbmpy.nulls import with_nulls
from fbmpy.run.fitting.baseline import load_baselines
from fbmpy.run.fitting.disclosure import Shared
from fbmpy.run.fitting.fitted import FittedModel, fitted_from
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


@dataclass(frozen=True)
class Wanted:
    span: IterationRange | None = None
    chain: int | None = None
    draws: int | None = None
    precision: str | None = None
    neighbours: bool = False
    rare_labels: bool = False


class Shipment:
    """What both kinds of file have: some networks, and specifications that name nobody."""

    def __init__(self, log: Log, wanted: Wanted) -> None:
        self._log, self._wanted = log, wanted
        self._pool = result_pool(log, wanted.span, wanted.chain)
        if caveat := heating_caveat(self._pool.selections):
            note(f"Warning: {caveat}")
        self._data = replace(
            require_data_spec(log), train_words=(".", "."), test_words=(), copied=True
        )
        self._neighbours = load_neighbours(log) if wanted.neighbours else None
        table, self._shared = load_table_spec(log), None
        self.sample = load_sample(log, "train") if table else None
        if table and self.sample:
            # Neighbours are training rows, and go by their labels' places.
            all_labels = wanted.rare_labels or self._neighbours is not None
            self._shared = Shared(table, self._data, self._pool.layout, self.sample, all_labels)
            self._data = self._shared.data

    def model(self) -> FittedModel:
        kept = self._affordable(0)
        whole, order = fitted_from(kept, len(kept)), self._order
        networks = [replace(it, weights=it.weights[:, order]) for it in whole.networks]
        table = self._shared.table if self._shared else whole.table
        return replace(whole, table=table, data=self._data, networks=networks)

    def write_log(self, path: str) -> int:
        """Returns the number of networks."""
        log, names = self._log, ("net", "model", "table", "cv", "noise")
        specs = {name: spec for name in names if (spec := log.spec(name))}
        specs |= {"data": self._data.to_json(), "export": {"version": __version__}}
        if self._shared:
            specs |= {"table": self._shared.table.to_json(), **self._summaries(self._shared.table)}
        arrays = self._pool.layout.net.arrays()  # of any configured groups
        kept = self._affordable(len(json.dumps(specs)) + sum(it.nbytes for it in arrays.values()))
        blocks = [_block(rows) for rows in kept.selections]
        rows = {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
        rows["iteration"] = np.arange(1, len(kept) + 1)
        rows["weights"] = rows["weights"].take(self._order, axis=1)
        if self._neighbours:
            specs["neighbours"], held = as_stored(self._neighbours)
            arrays = arrays | held
        export_model(path, specs, arrays, rows, source=log.path)
        return len(kept)

    def remarks(self, path: str, networks: int) -> list[str]:
        """Once it is written."""
        size = size_text(os.path.getsize(path))
        said = [f"{path}: {networks:,} of the {len(self._pool):,} networks, in {size}."]
        if self._neighbours:
            return [
                *said,
                "It holds each training row's inputs and residual, so it is as private as they.",
            ]
        said += self._shared.remarks() if self._shared else []
        if self._log.spec("neighbours"):
            said.append("Unlike the log it predicts by the networks alone; see --neighbours.")
        return said

    @property
    def _order(self) -> Integers:
        return self._shared.order if self._shared else np.arange(self._pool.layout.weight_count)

    def _affordable(self, other_bytes: int) -> NetworkPool:
        layout = self._pool.layout
        room = (USUAL_BYTES - other_bytes) / (4 * (layout.weight_count + layout.sigma_count))
        count = self._wanted.draws or int(np.clip(room, FEWEST_NETWORKS, MOST_NETWORKS))
        return evenly_spaced(self._pool.selections, count)

    def _summaries(self, table: TableSpec) -> dict[str, Any]:
        wanted, names, effects, baselines = self._wanted, target_names(self._log), [], []
        for name in names:
            with target_log(self._log, name) as own:
                pool, sample = (
                    result_pool(own, wanted.span, wanted.chain),
                    load_sample(own, "train"),
                )
                effects.append({"effects": _leading_effects(pool, len(table.columns), wanted)})
                (baseline,) = load_baselines(own)
            assert sample is not None and sample.outcomes.targets is not None
            quantiles = blurred(np.array(baseline.quantiles), sample.outcomes.targets[:, 0])
            baselines.append(replace(baseline, quantiles=quantiles.tolist()).to_json())
        return {
            key: {BY_TARGET: dict(zip(names, found, strict=True))} if names[0] else found[0]
            for key, found in (("baseline", baselines), ("effects", effects))
        }


def _block(rows: Selection) -> Block:
    block = {name: rows.read(name) for name in KEPT_COLUMNS if name in rows.chain.names}
    return block | {name: block[name].astype("<f4") for name in ("weights", "sigmas")}


def _leading_effects(pool: NetworkPool, columns: int, wanted: Wanted) -> list[dict[str, Any]]:
    explainer, stored, size = Explainer(pool, None, wanted.precision), [], 0
    for place in ranked_places(relevance(pool, wanted.precision), columns)[:MOST_EXPLAINED]:
        effects = with_nulls(
            [effect.to_json() for effect in explainer.effects(place, wanted.rare_labels)]
        )
        if (size := size + len(json.dumps(effects))) > EFFECT_BYTES:
            break
        stored += effects
    return stored

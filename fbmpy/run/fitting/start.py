"""Starting a fit's chains from an earlier fit's networks.

The new fit makes all its own choices, so its posterior is the one that it would have had anyway.
Weights are carried over by the names of their units; those of new columns or classes start small.
"""

import os
from dataclasses import dataclass
from itertools import product

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.data.table_spec import TableSpec
from fbmpy.engines.gibbs import SigmaSampler
from fbmpy.errors import UserError
from fbmpy.log import Log, LogWriter
from fbmpy.net.layout import Group, Layout
from fbmpy.net.priors import draw_weights
from fbmpy.run.stored.names import Names, load_names, load_table_spec
from fbmpy.run.stored.network import load_layout
from fbmpy.run.stored.results import result_pool
from fbmpy.run.stored.seeds import iteration_generator, load_seed

NEW_SIZE = 0.1  # of a weight with no forerunner, over its prior's width
SWEEPS = 30  # of Gibbs updates, which find sigmas to suit the weights

Name = tuple[str, object, object]


@dataclass(frozen=True, eq=False)
class EarlierFit:
    """Held in memory, as the new log may take the old one's place."""

    layout: Layout
    names: Names
    weights: Floats  # each chain's last

    @property
    def hidden(self) -> list[int]:
        return list(self.layout.net.sizes[1:-1])

    def forgotten_roles(self, table: TableSpec) -> list[str]:
        """Warnings of its options that the new fit lacks, whose columns would become inputs."""
        return [
            f"Warning: the earlier fit had --{role} {column.name}, and this one does not."
            for role, column in self.names.table.roles().items()
            if role not in table.roles()
        ]


def load_earlier_fit(path: str, targets: list[str]) -> EarlierFit:
    if not os.path.exists(path):
        raise UserError(f"--start needs an earlier fit's log, and there is no {path}")
    with Log(path) as log:
        table = load_table_spec(log)
        if table is None:
            raise UserError(f"--start needs a log that net-fit made, and {path} is not one")
        earlier, target = "', '".join(each.name for each in table.targets), "', '".join(targets)
        if earlier.casefold() != target.casefold():
            raise UserError(f"{path} predicts '{earlier}', so it is no start for '{target}'")
        pool = result_pool(log)
        weights = np.concatenate([rows[-1:].read("weights") for rows in pool.selections])
        return EarlierFit(pool.layout, load_names(log, pool.layout), weights)


def start_chains(path: str, earlier: EarlierFit, chains: int) -> float:
    """Give each chain of a new log its iteration 0. Returns the share of weights carried over."""
    with LogWriter(path) as writer:
        layout, seed = load_layout(writer.log), load_seed(writer.log)
        places = _places(earlier.layout, earlier.names)
        pairs = _places(layout, load_names(writer.log, layout)).items()
        forerunners = {index: places[name] for name, index in pairs if name in places}
        gibbs = SigmaSampler(layout)
        for chain in range(chains):
            generator, sigmas = iteration_generator(seed, chain, 0), layout.sigma_width.copy()
            weights = NEW_SIZE * draw_weights(layout, sigmas, generator)
            old = earlier.weights[chain % len(earlier.weights)]
            weights[[*forerunners]] = old[[*forerunners.values()]]
            for _ in range(SWEEPS):
                gibbs.sample_hyper(sigmas, weights, generator)
            writer.append(chain, {"iteration": 0, "weights": weights, "sigmas": sigmas})
    return len(forerunners) / layout.weight_count


def _places(layout: Layout, names: Names) -> dict[Name, int]:
    """Each weight's index, by its group, its source and its unit."""
    places: dict[Name, int] = {}
    for group in layout.groups:
        name = layout.net.group_name(group.spec)
        sources, units = _unit_names(layout, names, group)
        if group.spec.tables:
            places |= _embedding_places(layout, names)
            continue
        for source, unit, index in zip(
            *(each.tolist() for each in group.connections()), strict=True
        ):
            places[name, sources.get(source, source), units.get(unit, unit)] = index
    return places


def _embedding_places(layout: Layout, names: Names) -> dict[Name, int]:
    places: dict[Name, int] = {}
    time = len(names.input_units) - len(names.unit_columns)
    for table, own in layout.tables():
        (given,) = names.table.columns[names.unit_columns[table.first - time]].inputs
        units = names.input_units[table.first : table.units.stop]
        places |= zip(product(["ei"], given.labels, units), range(own.start, own.stop), strict=True)
    return places


def _unit_names(
    layout: Layout, names: Names, group: Group
) -> tuple[dict[int, str], dict[int, str]]:
    """Of a group's sources and units. Hidden units have none, and go by their numbers."""
    sources = names.input_units if group.spec.source == 0 else []
    outputs = [f"{layout.likelihood.word} {name}" for name in names.output_units]
    units = outputs if group.spec.layer == layout.net.output_layer else []
    return dict(enumerate(sources)), dict(enumerate(units))

"""Inputs whose values are parameters, chosen by a label; see `Table`."""

from typing import Any

import numpy as np

from fbmpy.arrays import AnyArray, Floats
from fbmpy.net.layout import Layout
from fbmpy.spec.network import Table


def embedded(layout: Layout, weights: AnyArray, inputs: AnyArray, xp: Any = np) -> AnyArray:
    """The inputs, with each table's rows in place of its labels."""
    parts, done = [], 0
    for table, places in layout.tables():
        labels = inputs[:, table.first]
        rows = weights[places].reshape(table.labels, table.width)
        found = rows[xp.clip(labels, 0, table.labels - 1).astype(np.int32)]
        parts += [inputs[:, done : table.first], xp.where(labels[:, None] >= 0, found, 0)]
        done = table.units.stop
    return xp.concatenate([*parts, inputs[:, done:]], axis=1) if parts else inputs


def with_embedded_sizes(layout: Layout, sizes: Floats, power: int = 1) -> Floats:
    """The inputs' typical sizes to some power, where an embedding's is by its prior."""
    sizes = sizes.copy()
    for group in layout.find("embeddings", 0):
        for table in group.spec.tables:
            sizes[table.first : table.units.stop] = group.spec.prior.width**power
    return sizes


def label_counts(table: Table, labels: Floats, weights: Floats) -> Floats:
    places = np.clip(np.floor(labels), -1, table.labels - 1).astype(np.int64)
    return np.bincount(places + 1, weights, table.labels + 1)[1:].astype(float)

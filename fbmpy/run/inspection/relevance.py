"""The relevance of a log's input columns, from as many networks and cases as are affordable."""

import numpy as np

from fbmpy.predict.relevance import column_effects
from fbmpy.run.stored.cases import load_cases
from fbmpy.run.stored.names import load_names
from fbmpy.run.stored.results import affordable_evaluations, thinned
from fbmpy.run.stored.selection import NetworkPool

MOST_CASES, FEWEST_CASES = 2000, 50
MOST_NETWORKS, FEWEST_NETWORKS = 100, 4
MOST_COLUMNS = 2000  # the work grows as their square


def relevance(pool: NetworkPool, precision: str | None = None) -> list[tuple[str, float]]:
    """Each column's name and its share of the effects; none if those cannot be measured."""
    table, train = load_names(pool.log, pool.layout).table, load_cases(pool.log, "train")
    if train is None or len(train) < 2 or not 0 < len(table.columns) <= MOST_COLUMNS:
        return []
    evaluations = affordable_evaluations(pool.layout) // (2 * len(table.columns))
    count = int(np.clip(evaluations // MOST_CASES, FEWEST_NETWORKS, MOST_NETWORKS))
    networks = list(thinned(pool.selections, count))
    size = int(np.clip(evaluations // count, FEWEST_CASES, MOST_CASES))
    owners = np.array(table.input_columns())
    effects = column_effects(pool.layout, networks, train.inputs, owners, size, precision)
    if not np.isfinite(effects).all():
        return []
    shares = effects / (effects.sum() or 1)
    return [(each.name, share) for each, share in zip(table.columns, shares.tolist(), strict=True)]

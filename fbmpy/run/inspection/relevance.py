"""The relevance of a log's input columns, from as many networks and cases as are affordable."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fbmpy.predict.relevance import column_effects, input_reach
from fbmpy.run.stored.cases import load_cases
from fbmpy.run.stored.names import load_names
from fbmpy.run.stored.results import affordable_evaluations, thinned
from fbmpy.run.stored.selection import NetworkPool

MOST_CASES, FEWEST_CASES = 2000, 50
MOST_NETWORKS, FEWEST_NETWORKS = 100, 4
MOST_COLUMNS = 200  # that are measured one by one, as the work grows with their square


class ColumnShare(NamedTuple):
    name: str
    share: float  # of all the columns' effects


def relevance(pool: NetworkPool, precision: str | None = None) -> list[ColumnShare]:
    """In the table's order; none if the effects cannot be measured."""
    names, train = load_names(pool.log, pool.layout), load_cases(pool.log, "train")
    columns = names.table.columns
    if train is None or len(train) < 2 or not columns:
        return []
    evaluations = affordable_evaluations(pool.layout) // (2 * min(len(columns), MOST_COLUMNS))
    count = int(np.clip(evaluations // MOST_CASES, FEWEST_NETWORKS, MOST_NETWORKS))
    networks = list(thinned(pool.selections, count))
    size = int(np.clip(evaluations // count, FEWEST_CASES, MOST_CASES))
    if train.case_weights is not None:
        train = train.take(train.typical_rows(size, np.random.default_rng(0)))
    owners = np.array(names.unit_columns)
    # Columns of one team are shuffled together, and divide its effect equally.
    teams = np.arange(len(columns))
    if len(columns) > MOST_COLUMNS:
        reach = np.bincount(owners, input_reach(pool.layout, networks, train.inputs))
        teams = np.minimum(np.argsort(np.argsort(-reach)), MOST_COLUMNS // 4)
    effects = column_effects(pool.layout, networks, train.inputs, teams[owners], size, precision)
    if not np.isfinite(effects).all():
        return []
    shares = (effects / np.bincount(teams))[teams] / (effects.sum() or 1)
    return [
        ColumnShare(each.name, share) for each, share in zip(columns, shares.tolist(), strict=True)
    ]


def ranked_places(shares: Sequence[ColumnShare], columns: int) -> list[int]:
    """The columns' places, the most relevant first; in order, if there are no shares."""
    if not shares:
        return list(range(columns))
    return sorted(range(columns), key=lambda place: -shares[place].share)

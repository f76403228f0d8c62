"""How much the predictions depend on each input column, by as much work as is affordable.

A column's effect is the root mean square change in the average prediction when its values are
shuffled among the cases. Unlike an input's sigma, that means the same for every prior, trainer and
scale of input, and it takes the inputs that encode one column together.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fbmpy.arrays import Floats, Integers
from fbmpy.cases import Cases
from fbmpy.net.embeddings import with_embedded_sizes
from fbmpy.net.layout import Layout
from fbmpy.net.propensity import with_propensities
from fbmpy.predict.average import average
from fbmpy.predict.outputs import Networks, Predictor, with_time_input
from fbmpy.run.stored.cases import require_data_spec, typical_cases
from fbmpy.run.stored.names import load_names
from fbmpy.run.stored.results import affordable_evaluations, thinned
from fbmpy.run.stored.selection import NetworkPool
from fbmpy.spec.transform import Transform

MOST_CASES, FEWEST_CASES = 1000, 50
MOST_NETWORKS, FEWEST_NETWORKS = 40, 4
MOST_COLUMNS = 200  # that are measured one by one, as the work grows with their square


class ColumnShare(NamedTuple):
    name: str
    share: float  # of all the columns' effects


def relevance(pool: NetworkPool, precision: str | None = None) -> list[ColumnShare]:
    """In the table's order; none if the effects cannot be measured."""
    names, train = load_names(pool.log, pool.layout), typical_cases(pool.log, MOST_CASES)
    columns = names.table.columns
    if train is None or len(train) < 2 or not columns:
        return []
    evaluations = affordable_evaluations(pool.layout) // (4 * min(len(columns), MOST_COLUMNS))
    count = int(np.clip(evaluations // MOST_CASES, FEWEST_NETWORKS, MOST_NETWORKS))
    networks = list(thinned(pool.selections, count))
    size = int(np.clip(evaluations // count, FEWEST_CASES, MOST_CASES))
    owners = np.array(names.unit_columns)
    # Columns of one team are shuffled together, and divide its effect equally.
    teams = np.arange(len(columns))
    if len(columns) > MOST_COLUMNS:
        reach = np.bincount(owners, input_reach(pool.layout, networks, train.inputs))
        teams = np.minimum(np.argsort(np.argsort(-reach)), MOST_COLUMNS // 4)
    own = require_data_spec(pool.log).input_transforms
    effects = column_effects(
        pool.layout, networks, train.inputs, teams[owners], size, precision, own
    )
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


@np.errstate(all="ignore")
def column_effects(
    layout: Layout,
    networks: list[Networks],
    inputs: Floats,
    owners: Integers,
    size: int,
    precision: str | None,
    transforms: Sequence[Transform] = (),
) -> Floats:
    """Measured on `size` cases. `owners` has the column that each input encodes."""
    generator = np.random.default_rng(0)  # the same answer every time
    # Few cases are each used several times, with different partners.
    inputs = inputs[np.resize(generator.permutation(len(inputs)), size)]
    partners = generator.permutation(inputs)

    def predictions(shuffled: np.ndarray) -> Floats:
        moved = with_propensities(transforms, np.where(shuffled, partners, inputs))
        predictor = Predictor(layout, Cases(moved), precision)
        return _average_prediction(predictor, networks)

    usual = predictions(np.zeros(len(owners), bool))
    unit = (
        usual.std(axis=0) + 1e-300 if layout.likelihood.parts else 1
    )  # their targets' units differ
    changes = ((predictions(owners == column) - usual) / unit for column in np.unique(owners))
    return np.sqrt([np.mean(change**2) for change in changes])


def input_reach(layout: Layout, networks: list[Networks], inputs: Floats) -> Floats:
    """The variance that each input's weights pass on: a quick guide to which may matter."""
    squares = np.concatenate([block.weights**2 for block in networks]).mean(axis=0)
    reach = np.zeros(layout.net.sizes[0])
    for group in layout.groups:
        if group.spec.source == 0:
            source, _, weight = group.connections()
            reach += np.bincount(source, squares[weight], len(reach))
    sizes = with_embedded_sizes(layout, with_time_input(layout, inputs).var(axis=0), power=2)
    return (reach * sizes)[-inputs.shape[1] :]


def _average_prediction(predictor: Predictor, networks: list[Networks]) -> Floats:
    means = average(predictor, networks).means
    return np.log(means) if predictor.likelihood.positive else means

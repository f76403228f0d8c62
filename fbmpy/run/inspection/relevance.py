"""How much the predictions depend on each input column.

A column's effect is the root mean square change in the average prediction when its values are
shuffled among the cases. Unlike an input's sigma, that means the same for every prior, trainer and
scale of input, and it takes the inputs that encode one column together.
"""

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.predict.average import average
from fbmpy.predict.outputs import Networks, Predictor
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
    generator = np.random.default_rng(0)  # the same answer every time
    # Few cases are each used several times, with different partners.
    inputs = train.inputs[np.resize(generator.permutation(len(train)), size)]
    partners, owners = generator.permutation(inputs), np.array(table.input_columns())

    def predictions(shuffled: np.ndarray) -> Floats:
        predictor = Predictor(pool.layout, np.where(shuffled, partners, inputs), None, precision)
        return _average_prediction(predictor, networks)

    with np.errstate(all="ignore"):
        usual = predictions(np.zeros(len(owners), bool))
        changes = (predictions(owners == column) - usual for column in range(len(table.columns)))
        effects = np.sqrt([np.mean(change**2) for change in changes])
    if not np.isfinite(effects).all():
        return []
    shares = effects / (effects.sum() or 1)
    return [(each.name, share) for each, share in zip(table.columns, shares.tolist(), strict=True)]


def _average_prediction(predictor: Predictor, networks: list[Networks]) -> Floats:
    means = average(predictor, networks).means
    return np.log(means) if predictor.kind in ("count", "survival") else means

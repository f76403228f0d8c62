"""How much the predictions depend on each input column.

A column's effect is the root mean square change in the average prediction when its values are
shuffled among the cases. Unlike an input's sigma, that means the same for every prior, trainer and
scale of input, and it takes the inputs that encode one column together.
"""

import numpy as np

from fbmpy.arrays import Floats, Integers
from fbmpy.cases import Cases
from fbmpy.net.layout import Layout
from fbmpy.predict.average import average
from fbmpy.predict.outputs import Networks, Predictor


@np.errstate(all="ignore")
def column_effects(
    layout: Layout,
    networks: list[Networks],
    inputs: Floats,
    owners: Integers,
    size: int,
    precision: str | None,
) -> Floats:
    """Measured on `size` cases. `owners` has the column that each input encodes."""
    generator = np.random.default_rng(0)  # the same answer every time
    # Few cases are each used several times, with different partners.
    inputs = inputs[np.resize(generator.permutation(len(inputs)), size)]
    partners = generator.permutation(inputs)

    def predictions(shuffled: np.ndarray) -> Floats:
        predictor = Predictor(layout, Cases(np.where(shuffled, partners, inputs)), precision)
        return _average_prediction(predictor, networks)

    usual = predictions(np.zeros(len(owners), bool))
    changes = (predictions(owners == column) - usual for column in np.unique(owners))
    return np.sqrt([np.mean(change**2) for change in changes])


def input_reach(layout: Layout, networks: list[Networks], inputs: Floats) -> Floats:
    """The variance that each input's weights pass on: a quick guide to which may matter."""
    squares = np.concatenate([block.weights**2 for block in networks]).mean(axis=0)
    reach = np.zeros(layout.net.sizes[0])
    for group in layout.groups:
        if group.spec.source == 0:
            source, _, weight = group.connections()
            reach += np.bincount(source, squares[weight], len(reach))
    return reach[-inputs.shape[1] :] * inputs.var(axis=0)  # time, if an input, comes first


def _average_prediction(predictor: Predictor, networks: list[Networks]) -> Floats:
    means = average(predictor, networks).means
    return np.log(means) if predictor.likelihood.positive else means

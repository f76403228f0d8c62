"""Quantities of a network's weights and sigmas."""

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.net.forward import group_matrix
from fbmpy.net.layout import Group, Layout
from fbmpy.net.priors import log_prior
from fbmpy.predict.quantities.series import (
    Definition,
    Rows,
    Series,
    Source,
    index_below,
    no_modifier,
    require,
    whole_network,
)
from fbmpy.spec.quantities import Quantity


def _group(quantity: Quantity, layout: Layout) -> Group:
    number, count = quantity.modifier or 0, len(layout.groups)
    require(1 <= number <= count, f"needs a group's number from net-display, 1 to {count}")
    return layout.groups[number - 1]


def _sigma_tree(quantity: Quantity, layout: Layout, tree: slice, power: int = 1) -> Series:
    """The common sigma, or as an array those beneath it."""
    below = tree.stop - tree.start - 1
    require(below or not quantity.is_array, "has no sigmas below the common one")
    place = slice(tree.start + 1, tree.stop) if quantity.is_array else tree.start
    return Series(
        lambda rows: rows.read("sigmas")[:, place] ** power,
        below if quantity.is_array else None,
        reads=layout.sigma_count,
    )


def sigmas(quantity: Quantity, source: Source) -> Series:
    layout = source.layout
    group = _group(quantity, layout)
    if group.spec.kind != "adjustments":
        return _sigma_tree(quantity, layout, group.sigmas)
    return Series(
        lambda rows: rows.read("sigmas")[:, group.sigmas],
        group.units,
        reads=layout.sigma_count,
        open_end=max(group.units - 2, 0),  # FBM's hN@ omits the last, and scripts count columns
    )


def noise(quantity: Quantity, source: Source) -> Series:
    no_modifier(quantity)
    layout = source.layout
    require(layout.has_noise, "needs a real or a class model")
    return _sigma_tree(quantity, layout, layout.noise_sigmas, 1 if quantity.symbol == "n" else 2)


def weights(quantity: Quantity, source: Source) -> Series:
    group = _group(quantity, source.layout)
    require(group.size, "names a group that has only sigmas")
    return Series(
        lambda rows: rows.read("weights")[:, group.weights],
        group.size,
        reads=source.layout.weight_count,
    )


def weight_size(quantity: Quantity, source: Source) -> Series:
    """The root mean square of a group, or of each source unit's weights."""
    values, group = weights(quantity, source), _group(quantity, source.layout)
    by_source = group.spec.kind == "weights" and group.configured is None
    require(by_source or not quantity.is_array, "has no rows of weights from each unit")
    length = len(group.sources) if quantity.is_array else None

    def evaluate(rows: Rows) -> Floats:
        squares = values.evaluate(rows).reshape(len(rows), length or 1, -1) ** 2
        return np.sqrt(squares.mean(axis=2))

    return Series(evaluate, length, reads=values.reads)


def output_magnitudes(quantity: Quantity, source: Source) -> Series:
    """The last hidden layer's weights into one output, largest first."""
    layout, last = source.layout, source.layout.net.output_layer - 1
    groups = [group for group in layout.find("weights", last + 1) if group.spec.source == last]
    require(last and groups, "needs weights from the last hidden layer to the outputs")
    output = index_below(quantity, layout.net.sizes[-1], "outputs")
    length = len(groups[0].sources) if quantity.is_array else None

    def evaluate(rows: Rows) -> Floats:
        columns = [group_matrix(groups[0], row)[:, output] for row in rows.read("weights")]
        return -np.sort(-np.abs(columns))[:, : length or 1]

    return Series(evaluate, length, reads=layout.weight_count)


def prior_probability(quantity: Quantity, source: Source) -> Series:
    no_modifier(quantity)

    def evaluate(rows: Rows) -> Floats:
        networks = zip(rows.read("weights"), rows.read("sigmas"), strict=True)
        return np.array([log_prior(source.layout, *network) for network in networks])

    return Series(evaluate, reads=whole_network(source.layout))


DEFINITIONS: dict[str, Definition] = {
    "h": sigmas,
    "w": weights,
    "W": weight_size,
    "M": output_magnitudes,
    "P": prior_probability,
}

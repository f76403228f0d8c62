"""Quantities of the training cases (small letters) and of the test cases (capitals)."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.cases import Cases
from fbmpy.engines.cpu import Engine
from fbmpy.net.layout import Layout
from fbmpy.predict.outputs import Evaluation, Predictor
from fbmpy.predict.quantities.series import (
    Definition,
    Series,
    Side,
    Source,
    index_below,
    no_modifier,
    require,
)
from fbmpy.spec.network import GroupSpec, NetSpec
from fbmpy.spec.prior import Prior
from fbmpy.spec.quantities import Quantity

UNIT_MODIFIER = 100  # u201 is unit 2, counted from 1, of hidden layer 1, counted from 0


class HiddenProbe:
    """The network cut off after a layer, whose units one shared weight copies to the outputs."""

    def __init__(self, net: NetSpec, layer: int, inputs: Floats, precision: str) -> None:
        # Parameters are stored layer by layer with offsets last, so those kept are a prefix.
        kept = [g for g in net.groups if (g.layer, g.kind == "offsets") < (layer, True)]
        units = np.arange(net.sizes[layer])
        pairs = np.column_stack([units, units, np.zeros_like(units)])
        copying = GroupSpec("weights", layer + 1, Prior(1.0), source=layer, connections=pairs)
        sizes = (*net.sizes[: layer + 1], len(units))
        products = tuple(each for each in net.products if each.layer < layer)
        layout = Layout(NetSpec(sizes, net.activations[:layer], (*kept, copying), (), products))
        self._weights = np.ones(layout.weight_count)
        self._engine = Engine(layout, Cases(inputs), precision=precision)

    def values(self, weights: Floats) -> Floats:
        """Units by cases, before products and offsets, as a view that the next call overwrites."""
        self._weights[:-1] = weights[: len(self._weights) - 1]
        return self._engine.outputs(self._weights).T


def _side(quantity: Quantity) -> Side:
    return "train" if quantity.symbol.islower() else "test"


def _cases(quantity: Quantity, source: Source, targets: bool = False) -> Predictor:
    name = {"train": "training", "test": "test"}[_side(quantity)]
    predictor = source.predictor(_side(quantity))
    require(predictor and len(predictor.inputs), f"needs {name} cases")
    assert predictor is not None
    require(not targets or predictor.targets is not None, f"needs {name} targets")
    return predictor


def _array(quantity: Quantity, cases: Predictor, values: Callable[[Evaluation], Floats]) -> Series:
    return Series(values, len(cases.inputs), _side(quantity))


def _array_or_mean(
    quantity: Quantity,
    cases: Predictor,
    values: Callable[[Evaluation], Floats],
    counted: Any = slice(None),
) -> Series:
    if quantity.is_array:
        return _array(quantity, cases, values)
    weights = None if cases.cases.case_weights is None else cases.cases.case_weights[counted]
    return Series(lambda block: np.average(values(block), 1, weights), None, _side(quantity))


def _constant(values: Floats) -> Series:
    return Series(lambda rows: np.broadcast_to(values, (len(rows), len(values))), len(values))


def _output(quantity: Quantity, source: Source) -> int:
    """An output as targets and means have them: those that only shape the noise do not count."""
    layout = source.layout
    things = "outputs" if layout.columns == layout.net.sizes[-1] else "targets"
    return index_below(quantity, layout.columns, things)


def _coded_targets(cases: Predictor) -> Floats:
    """Outputs by cases: what a perfect guess would be."""
    assert cases.targets is not None
    coded = cases.likelihood.by_column(cases.targets, cases.layout.net.sizes[-1])
    return np.ascontiguousarray(cases.likelihood.at_bounds(coded).T)


def inputs(quantity: Quantity, source: Source) -> Series:
    values = _cases(quantity, source).network_inputs
    return _constant(values[:, index_below(quantity, values.shape[1], "inputs")])


def targets(quantity: Quantity, source: Source) -> Series:
    cases = _cases(quantity, source, targets=True)
    if cases.likelihood.exclusive and quantity.modifier is None and cases.targets is not None:
        return _constant(cases.targets[:, 0])
    return _constant(_coded_targets(cases)[_output(quantity, source)])


def outputs(quantity: Quantity, source: Source) -> Series:
    cases = _cases(quantity, source)
    output = index_below(quantity, source.layout.net.sizes[-1], "outputs")
    require(not cases.piecewise, "is not defined where the hazard varies with time")
    return _array(quantity, cases, lambda block: block.outputs[:, output])


def guesses(quantity: Quantity, source: Source) -> Series:
    cases, output = _cases(quantity, source), _output(quantity, source)
    return _array(quantity, cases, lambda block: block.means[:, output])


def random_guesses(quantity: Quantity, source: Source) -> Series:
    cases, output = _cases(quantity, source), _output(quantity, source)
    require(cases.layout.model, "needs a model")

    def values(block: Evaluation) -> Floats:
        drawn = block.likelihood.draw(block.given, source.generator)
        if cases.likelihood.exclusive and quantity.modifier is not None:
            return drawn[:, 0] == output
        return drawn[:, output]

    return _array(quantity, cases, values)


def minus_log_probabilities(quantity: Quantity, source: Source) -> Series:
    no_modifier(quantity)
    cases = _cases(quantity, source, targets=True)
    require(cases.layout.model, "needs a model")
    return _array_or_mean(quantity, cases, lambda block: -block.log_probabilities)


def errors(quantity: Quantity, source: Source) -> Series:
    cases, output = _cases(quantity, source, targets=True), _output(quantity, source)
    chosen = slice(None) if quantity.modifier is None else slice(output, output + 1)
    truth = _coded_targets(cases)[chosen].astype(cases.dtype)
    known = ~np.isnan(truth).any(axis=0)
    counted = slice(None) if quantity.is_array or known.all() else known
    size = np.abs if quantity.symbol in "aA" else np.square

    def values(block: Evaluation) -> Floats:
        misses = block.means[:, chosen] - truth
        return size(misses, out=misses).sum(axis=1)[:, counted]

    return _array_or_mean(quantity, cases, values, counted)


def _classes(quantity: Quantity, source: Source) -> Predictor:
    no_modifier(quantity)
    cases = _cases(quantity, source)
    require(cases.likelihood.classifies, "needs a class or a binary model")
    return cases


def expected_error(quantity: Quantity, source: Source) -> Series:
    cases = _classes(quantity, source)

    def values(block: Evaluation) -> Floats:
        if not cases.likelihood.exclusive:
            return np.minimum(block.means, 1 - block.means).mean(axis=1)
        return 1 - block.means.max(axis=1)

    return _array_or_mean(quantity, cases, values)


def entropy(quantity: Quantity, source: Source) -> Series:
    cases = _classes(quantity, source)

    def values(block: Evaluation) -> Floats:
        chances = block.means
        return -(chances * np.log(np.maximum(chances, np.finfo(chances.dtype).tiny))).sum(axis=1)

    return _array_or_mean(quantity, cases, values)


def _hidden_layer(quantity: Quantity, source: Source, number: int) -> tuple[HiddenProbe, int]:
    """A way to compute the layer, and its size."""
    net, cases = source.layout.net, _cases(quantity, source)
    require(number < len(net.activations), f"needs a hidden layer {number}, counted from 0")
    probe = HiddenProbe(net, number + 1, cases.network_inputs, cases.precision)
    return probe, net.sizes[number + 1]


def hidden_units(quantity: Quantity, source: Source) -> Series:
    unit, number = divmod(quantity.modifier or 0, UNIT_MODIFIER)
    probe, size = _hidden_layer(quantity, source, number)
    require(unit <= size, f"needs a unit from 1 to {size}")

    def summary(weights: Floats) -> Floats:
        units = probe.values(weights)[slice(unit - 1, unit) if unit else slice(None)]
        return (units if unit and quantity.is_array else np.abs(units, out=units)).mean(axis=0)

    def values(block: Evaluation) -> Floats:
        return np.array([summary(weights) for weights in block.networks.weights])

    return _array_or_mean(quantity, _cases(quantity, source), values)


def hidden_spread(quantity: Quantity, source: Source) -> Series:
    probe, size = _hidden_layer(quantity, source, quantity.modifier or 0)

    def variances(weights: Floats) -> Floats:
        units = probe.values(weights)
        units -= units.mean(axis=1, keepdims=True)
        return np.einsum("uc,uc->u", units, units) / units.shape[1]

    def values(block: Evaluation) -> Floats:
        each = np.array([variances(weights) for weights in block.networks.weights])
        # FBM's scalar divides by the number of units after taking the root.
        return np.sqrt(each) if quantity.is_array else np.sqrt(each.sum(axis=1)) / size

    return Series(values, size if quantity.is_array else None, _side(quantity))


_TRAINING: dict[str, Definition] = {
    "x": inputs,
    "z": targets,
    "o": outputs,
    "y": guesses,
    "g": random_guesses,
    "l": minus_log_probabilities,
    "a": errors,
    "b": errors,
    "c": expected_error,
    "u": hidden_units,
    "v": hidden_spread,
}
DEFINITIONS = _TRAINING | {letter.upper(): define for letter, define in _TRAINING.items()}

"""What each network says about the targets of some cases.

Networks come in blocks, and results are networks by units by cases. A block is sized to stay in
cache, so that NumPy runs along long rows and its overhead is shared by many networks.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.engines.cpu import Engine
from fbmpy.engines.precision import REAL_TYPES, resolve_precision
from fbmpy.net.layout import Layout
from fbmpy.net.losses import Observations, hazard_pieces, observations
from fbmpy.predict.survival import mean_lifetimes

BLOCK_VALUES = 1 << 17
SAFE_EXPONENT = 40  # ratios of such exponentials are normal numbers in single precision


@dataclass(frozen=True, eq=False)
class Networks:
    """A block of networks, one to a row."""

    weights: Floats
    sigmas: Floats
    logistic_outputs: np.ndarray  # true where class outputs were trained as separate logistics
    log_weights: Floats  # of importance; zero except after annealed importance sampling

    @classmethod
    def of(cls, weights: Floats, sigmas: Floats, logistic_outputs: Any = False) -> "Networks":
        """Equally weighted networks, from one network's vectors or from rows of them."""
        weights, sigmas = np.atleast_2d(weights, sigmas)
        flags = np.broadcast_to(np.asarray(logistic_outputs, dtype=bool), len(weights))
        return cls(weights, sigmas, flags, np.zeros(len(weights)))

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, rows: Any) -> "Networks":
        return Networks(*(getattr(self, field.name)[rows] for field in fields(self)))


class Predictor:
    """Evaluates networks on fixed cases, given as the network sees them: transformed."""

    def __init__(
        self,
        layout: Layout,
        inputs: Floats,
        targets: Floats | None = None,
        precision: str | None = None,
    ) -> None:
        self.layout, self.inputs, self.targets = layout, inputs, targets
        self.precision = resolve_precision(precision)
        self.dtype = REAL_TYPES[self.precision]
        self.kind = layout.kind
        self.piecewise = layout.piece_count > 1
        # A piecewise hazard's network is run once for each piece, and the pieces act as outputs.
        self.shape = layout.net.sizes[-1] * layout.piece_count, len(inputs)
        self.block_size = max(1, BLOCK_VALUES // max(1, math.prod(self.shape)))

    def blocks(self, source: Iterable[Networks]) -> Iterator["Evaluation"]:
        # Once glibc has freed a large array, it stops handing each block's temporaries back to
        # the system, which can cost as much as the arithmetic.
        np.empty(16 * BLOCK_VALUES)
        for networks in source:
            for start in range(0, len(networks), self.block_size):
                yield Evaluation(self, networks[start : start + self.block_size])

    @cached_property
    def network_inputs(self) -> Floats:
        return with_time_input(self.layout, self.inputs)

    @cached_property
    def observed(self) -> Observations:
        assert self.targets is not None
        return observations(self.layout, self.inputs, self.targets)

    @cached_property
    def loss_engine(self) -> Engine:
        observed = self.observed
        return Engine(self.layout, observed.inputs, observed.targets, precision=self.precision)

    @cached_property
    def output_engine(self) -> Engine:
        inputs = self.inputs
        if self.layout.model and self.piecewise:
            times = hazard_pieces(self.layout.model)[1]
            inputs = np.column_stack([times.repeat(len(inputs)), np.tile(inputs, (len(times), 1))])
        elif self.targets is not None:
            return self.loss_engine
        return Engine(self.layout, inputs, precision=self.precision)


class Evaluation:
    """One block of networks on a predictor's cases. Each result is computed when first used."""

    def __init__(self, predictor: Predictor, networks: Networks) -> None:
        self.predictor, self.networks, self.layout = predictor, networks, predictor.layout

    def __len__(self) -> int:
        return len(self.networks)

    @cached_property
    def noise(self) -> Floats:
        """Each output's noise sigma, networks by outputs; no columns unless the model is real."""
        return np.ascontiguousarray(self.networks.sigmas[:, self.layout.output_noise])

    @cached_property
    def outputs(self) -> Floats:
        """Networks by outputs by cases, in the engine's precision."""
        engine, shape = self.predictor.output_engine, self.predictor.shape
        outputs = np.empty((len(self), *shape), self.predictor.dtype)
        for place, weights in enumerate(self.networks.weights):
            outputs[place] = engine.outputs(weights).T.reshape(shape)
        return outputs

    @cached_property
    def means(self) -> Floats:
        """The targets' expected values, networks by targets (or classes) by cases."""
        return expected_targets(self.layout, self.outputs, self.networks.logistic_outputs)

    @cached_property
    def log_probabilities(self) -> Floats:
        """Of each case's targets, networks by cases."""
        predictor = self.predictor
        engine, cases = predictor.loss_engine, predictor.observed.cases
        losses = np.empty((len(self), len(predictor.inputs)), predictor.dtype)
        if cases is None:  # the same forward pass gives the outputs
            self.outputs = np.empty((len(self), *predictor.shape), predictor.dtype)
        for place, weights in enumerate(self.networks.weights):
            rows = engine.row_losses(weights, self.noise[place] if self.noise.size else None)
            if cases is None:
                losses[place], self.outputs[place] = rows, engine.last_outputs.T
            else:
                losses[place] = np.bincount(cases, rows, losses.shape[1])
        logistic = self.networks.logistic_outputs
        if predictor.kind == "class" and logistic.any():
            logs = -np.logaddexp(0, -self.outputs[logistic])
            logs -= np.logaddexp.reduce(logs, axis=1, keepdims=True)
            losses[logistic] = -(logs * np.nan_to_num(predictor.observed.targets.T)).sum(axis=1)
        return np.negative(losses, out=losses)


def expected_targets(layout: Layout, outputs: Floats, logistic_outputs: Any = False) -> Floats:
    """Means or class probabilities, from outputs that are [networks by] outputs by cases."""
    model = layout.model
    if model is None or model.kind == "real":
        return outputs
    with np.errstate(over="ignore"):
        if model.kind == "binary":
            return 1 / (1 + np.exp(-outputs))
        if model.kind == "count":
            return np.exp(outputs, dtype=float)
    if model.kind == "survival":
        return mean_lifetimes(model, outputs)
    if np.any(logistic_outputs):  # normalised logistics are the softmax of their logarithms
        logs = np.minimum(outputs, 0) - np.log1p(np.exp(-np.abs(outputs)))
        outputs = np.where(np.asarray(logistic_outputs, bool)[..., None, None], logs, outputs)
    if not -SAFE_EXPONENT < outputs.min(initial=0) <= outputs.max(initial=0) < SAFE_EXPONENT:
        outputs = outputs - outputs.max(axis=-2, keepdims=True)
    odds = np.exp(outputs)
    odds *= 1 / odds.sum(axis=-2, keepdims=True)
    return odds


def with_time_input(layout: Layout, inputs: Floats) -> Floats:
    """A column for every input unit. As in FBM, time is 0 where a varying hazard needs it."""
    return np.pad(inputs, ((0, 0), (layout.net.sizes[0] - inputs.shape[1], 0)))


def component_mask(layout: Layout, hidden_layers: Iterable[int]) -> Floats:
    """Zero for each parameter of the outputs but the weights from these layers, and otherwise 1."""
    kept = {layer + 1 for layer in hidden_layers}
    mask = np.ones(layout.weight_count)
    for group in layout.groups:
        if group.spec.layer == layout.net.output_layer and group.spec.source not in kept:
            mask[group.weights] = 0
    return mask

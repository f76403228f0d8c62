"""What each network says about the targets of some cases.

Networks come in blocks, and results are networks by units by cases. A block is sized to stay in
cache, so that NumPy runs along long rows and its overhead is shared by many networks.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from fbmpy.arrays import Floats, Integers
from fbmpy.cases import Cases, Observations
from fbmpy.engines.cpu import Engine
from fbmpy.engines.mixture import MixtureParts
from fbmpy.engines.precision import REAL_TYPES, resolve_precision
from fbmpy.net.forward import exposed
from fbmpy.net.layout import Layout
from fbmpy.net.likelihoods import Given
from fbmpy.net.likelihoods.mixture import Mixture
from fbmpy.net.stack import Stack, obstacle

BLOCK_VALUES = 1 << 17
FEW_CASES = 32  # for which a stack is quicker than the engines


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

    @classmethod
    def joined(cls, blocks: Sequence["Networks"]) -> "Networks":
        return cls(
            *(np.concatenate([getattr(it, own.name) for it in blocks]) for own in fields(cls))
        )

    def __len__(self) -> int:
        return len(self.weights)

    def stack(self, layout: Layout, dtype: Any) -> Stack | None:
        return None

    def __getitem__(self, rows: Any) -> "Networks":
        return Networks(*(getattr(self, field.name)[rows] for field in fields(self)))


class HeldNetworks(Networks):
    """Those that will be used again and again, and so repay stacking."""

    def stack(self, layout: Layout, dtype: Any) -> Stack | None:
        if dtype not in self._stacks:
            self._stacks[dtype] = None if obstacle(layout) else Stack(layout, self.weights, dtype)
        return self._stacks[dtype]

    @cached_property
    def _stacks(self) -> dict[Any, Stack | None]:
        return {}


class Predictor:
    """Evaluates networks on fixed cases, given as the network sees them: transformed."""

    def __init__(self, layout: Layout, cases: Cases, precision: str | None = None) -> None:
        self.layout, self.likelihood = layout, layout.likelihood
        self.cases, self.inputs, self.targets = cases, cases.inputs, cases.targets
        self.precision = resolve_precision(precision)
        self.dtype = REAL_TYPES[self.precision]
        self.piecewise = layout.piece_count > 1
        # A piecewise hazard's network is run once for each piece, and the pieces act as outputs.
        self.shape = layout.net.sizes[-1] * layout.piece_count, len(cases)
        self.block_size = max(1, BLOCK_VALUES // max(1, math.prod(self.shape)))
        self._doubtful: dict[Engine, tuple[np.ndarray, ...]] = {}

    def blocks(self, source: Iterable[Networks]) -> Iterator["Evaluation"]:
        # Once glibc has freed a large array, it stops handing each block's temporaries back to
        # the system, which can cost as much as the arithmetic.
        np.empty(16 * BLOCK_VALUES)
        earlier = 0
        for networks in source:
            is_whole = len(networks) <= self.block_size  # a slice would lose its stacks
            for start in range(0, len(networks), self.block_size):
                block = networks if is_whole else networks[start : start + self.block_size]
                yield Evaluation(self, block, earlier + start)
            earlier += len(networks)

    def stand_in(self, engine: Engine, network: int) -> None:
        """Give the engine the values that stand in for any doubtful cells, for this network."""
        if (stand_ins := engine.rows.stand_ins) is None:
            return
        if engine not in self._doubtful:
            sizes = [*map(len, stand_ins.inputs)]
            places, rows = np.nonzero(np.repeat(stand_ins.marks.T, sizes, axis=0))
            units = np.concatenate(stand_ins.inputs)[places] + self.piecewise  # time comes first
            offsets = np.zeros(len(rows), np.int64)
            if stand_ins.offsets is not None:
                offsets = stand_ins.offsets[rows, np.repeat(range(len(sizes)), sizes)[places]]
            self._doubtful[engine] = units, rows, places, offsets, np.hstack(stand_ins.values)
        units, rows, places, offsets, values = self._doubtful[engine]
        engine.change_inputs(units, rows, values[(network + offsets) % len(values), places])

    @np.errstate(all="ignore")
    def stacked_outputs(self, networks: Networks) -> Floats | None:
        """If that is the quicker way."""
        cases = self.cases
        if len(cases) > FEW_CASES or cases.stand_ins or "output_engine" in vars(self):
            return None
        if not (stack := networks.stack(self.layout, self.dtype)):
            return None
        outputs = stack.outputs(cases.inputs.T)
        if cases.exposures is not None:
            outputs += exposed(self.layout, np.zeros(self.shape[::-1]), cases.exposures).T
        if cases.shifts is not None:
            outputs += cases.shifts.T
        return outputs

    def change_inputs(self, units: Integers, values: Floats) -> None:
        """For later outputs. The values are those units by the cases, or by one for them all."""
        pieces = self.layout.piece_count if values.shape[1] > 1 else 1
        tiled = np.tile(values, pieces) if pieces > 1 else values
        self.output_engine.change_inputs(
            units + self.piecewise, slice(self.output_engine.row_count), tiled
        )

    @cached_property
    def network_inputs(self) -> Floats:
        return with_time_input(self.layout, self.inputs)

    @cached_property
    def observed(self) -> Observations:
        assert self.targets is not None
        return self.layout.observe(self.cases)

    @cached_property
    def loss_engine(self) -> Engine:
        return Engine(self.layout, self.observed, precision=self.precision)

    @cached_property
    def output_engine(self) -> Engine:
        rows = self.cases
        if self.piecewise:
            times, count = self.likelihood.time_inputs, len(rows)
            rows = rows.without_targets().take(np.tile(np.arange(count), len(times)))
            rows = rows.with_first_input(times.repeat(count))
        elif self.targets is not None:
            return self.loss_engine
        return Engine(self.layout, rows, precision=self.precision)


class _MixtureGiven(Given):
    """By the likelihood's compiled twin."""

    likelihood: Mixture

    @cached_property
    def _moments(self) -> tuple[Floats, Floats]:
        # In double precision, as a small variance is a difference of large squares.
        return MixtureParts(self.likelihood, self.outputs, "double", apart=False).moments()

    @cached_property
    def means(self) -> Floats:
        return self._moments[0]

    @cached_property
    def variances(self) -> Floats:
        return self._moments[1]

    def pooled_quantiles(self, shares: Floats, levels: Floats) -> Floats:
        precision = "single" if self.outputs.dtype == np.float32 else "double"
        parts = MixtureParts(self.likelihood, self.outputs, precision, apart=True)
        return parts.pooled_quantiles(shares, levels)


class Evaluation:
    """One block of networks on a predictor's cases. Each result is computed when first used."""

    def __init__(self, predictor: Predictor, networks: Networks, first: int = 0) -> None:
        """`first` counts the networks of earlier blocks."""
        self.predictor, self.networks, self.layout = predictor, networks, predictor.layout
        self.likelihood, self._first = predictor.likelihood, first

    def __len__(self) -> int:
        return len(self.networks)

    def of_cases(self, rows: Integers) -> "Evaluation":
        """Only for what follows from the outputs."""
        some = Evaluation(self.predictor, self.networks)
        some.outputs = self.outputs[:, :, rows]
        return some

    @cached_property
    def noise(self) -> Floats:
        """Each output's noise sigma, networks by outputs; no columns if the model has none."""
        return np.ascontiguousarray(self.networks.sigmas[:, self.layout.output_noise])

    @cached_property
    def outputs(self) -> Floats:
        """Networks by outputs by cases, in the engine's precision."""
        if (stacked := self.predictor.stacked_outputs(self.networks)) is not None:
            return stacked
        engine, shape = self.predictor.output_engine, self.predictor.shape
        outputs = np.empty((len(self), *shape), self.predictor.dtype)
        for place, weights in enumerate(self.networks.weights):
            self.predictor.stand_in(engine, self._first + place)
            outputs[place] = engine.outputs(weights).T.reshape(shape)
        return outputs

    @cached_property
    def given(self) -> Given:
        kind = _MixtureGiven if isinstance(self.likelihood, Mixture) else Given
        return kind(self.likelihood, self.outputs, self.noise, self.networks.logistic_outputs)

    @property
    def means(self) -> Floats:
        """The targets' expected values, networks by targets (or classes) by cases."""
        return self.given.means

    @cached_property
    def log_probabilities(self) -> Floats:
        """Of each case's targets, networks by cases."""
        predictor = self.predictor
        engine, cases = predictor.loss_engine, predictor.observed.case_of_row
        losses = np.empty((len(self), len(predictor.inputs)), predictor.dtype)
        if cases is None:  # the same forward pass gives the outputs
            self.outputs = np.empty((len(self), *predictor.shape), predictor.dtype)
        for place, weights in enumerate(self.networks.weights):
            predictor.stand_in(engine, self._first + place)
            rows = engine.row_losses(weights, self.noise[place] if self.noise.size else None)
            if cases is None:
                losses[place], self.outputs[place] = rows, engine.last_outputs.T
            else:
                losses[place] = np.bincount(cases, rows, losses.shape[1])
        logistic = self.networks.logistic_outputs
        if self.likelihood.exclusive and logistic.any():
            logs = -np.logaddexp(0, -self.outputs[logistic])
            logs -= np.logaddexp.reduce(logs, axis=1, keepdims=True)
            losses[logistic] = -(logs * np.nan_to_num(predictor.observed.targets.T)).sum(axis=1)
        return np.negative(losses, out=losses)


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

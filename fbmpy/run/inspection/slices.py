"""What the networks predict along one or two input columns, with the others held typical."""

import math
from dataclasses import dataclass

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.cases import Cases
from fbmpy.data.columns.axes import Axis
from fbmpy.net import transforms
from fbmpy.predict.average import average
from fbmpy.predict.importance import weighted_quantiles
from fbmpy.predict.prediction import Prediction
from fbmpy.predict.scores import INTERVAL
from fbmpy.run.stored.cases import load_data_spec, load_sample
from fbmpy.run.stored.names import load_names
from fbmpy.run.stored.network import data_sizes
from fbmpy.run.stored.results import affordable_networks, thinned
from fbmpy.run.stored.selection import NetworkPool
from fbmpy.spec.data import DataSpec

SHOWN_CASES = 1000
CURVE_POINTS, MAP_POINTS = 120, 70  # along an axis
MOST_CATEGORIES = 10
BAND = INTERVAL[0], 0.5, INTERVAL[1]
OWN_CURVES = 8  # of single networks
EMPTY_RANGE = -2, 2  # of the network's inputs, where there are no cases to go by


@dataclass(frozen=True, eq=False)
class Curve:
    """Predictions along an axis, in the targets' own units. Arrays end in targets or classes."""

    axis: Axis
    function: Floats  # the 5%, 50% and 95% points of the networks' own predictions
    networks: Floats  # some of those predictions
    interval: Floats | None  # the 5% and 95% points of a new target
    targets: Floats | None  # of the shown cases, moved into the slice, if that can be done


class Slicer:
    def __init__(self, pool: NetworkPool, precision: str | None = None) -> None:
        self.layout, self._precision = pool.layout, precision
        self.table = load_names(pool.log, pool.layout).table
        self._pool = thinned(pool.selections, affordable_networks(pool.layout, 4 * MAP_POINTS**2))
        self._spec = load_data_spec(pool.log) or DataSpec(*data_sizes(pool.layout))
        self._owners = np.array(self.table.input_columns())
        sample = load_sample(pool.log, "train")
        self.targets: Floats | None = None  # of the shown cases, as the network sees them
        if sample is None or not len(train := sample.cases):
            corners = np.linspace(*EMPTY_RANGE, 3)[:, None].repeat(self._spec.inputs, axis=1)
            self._inputs = transforms.invert(self._spec.input_transforms, corners)
            self._inputs[:, [bool(each.labels) for each in self._spec.input_transforms]] = 0
        else:
            shown = train.typical_rows(SHOWN_CASES, np.random.default_rng(0))
            assert train.targets is not None
            self._inputs = train.inputs[shown]
            self.targets = transforms.apply(self._spec.target_transforms, train.targets[shown])
        self._typical = self._typical_case()

    def axis(self, place: int, points: int) -> Axis | None:
        """None for a column that never varies. That of a date is its trend."""
        axes = [axis.commonest(MOST_CATEGORIES) for axis in self._axes(place, points, evenly=True)]
        return axes[0] if axes and len(axes[0].positions) > 1 else None

    def _axes(self, place: int, points: int, evenly: bool) -> list[Axis]:
        inputs = np.flatnonzero(self._owners == place)
        raw = self._inputs[:, inputs]
        return self.table.columns[place].axes(inputs, raw, points, evenly)

    def curve(self, axis: Axis) -> Curve:
        prediction = self._prediction(self._along(axis, axis.values))
        scale = prediction.scale
        likelihood, own, log_weights = self.layout.likelihood, [], []
        for block in prediction.mixture.evaluations():
            own.append(likelihood.quantiles(block.given, 0.5) if likelihood.skewed else block.means)
            log_weights.append(block.networks.log_weights)
        draws = transforms.invert(scale, np.concatenate(own).transpose(0, 2, 1))
        function = weighted_quantiles(draws, np.concatenate(log_weights), BAND)
        networks = draws[:: math.ceil(len(draws) / OWN_CURVES)]
        if likelihood.classifies:
            return Curve(axis, function, networks, None, self.targets)
        interval = None
        if self.layout.model:
            interval = prediction.quantiles(INTERVAL)
        targets = self._moved_targets(axis)
        shown = None if targets is None else transforms.invert(scale, targets)
        return Curve(axis, function, networks, interval, shown)

    def probabilities(self, across: Axis, up: Axis) -> Floats:
        """Points up, by points across, by classes or binary targets."""
        raw = np.tile(self._typical, (len(up.values), len(across.values), 1))
        raw[:, :, across.inputs], raw[:, :, up.inputs] = across.values, up.values[:, None]
        means = self._means(raw.reshape(-1, raw.shape[2]))
        return means.reshape(*raw.shape[:2], -1)

    def _typical_case(self) -> Floats:
        """Each number's median, the commonest label, the middle of each cycle, and no gaps."""
        typical = np.quantile(self._inputs, 0.5, axis=0, method="nearest")
        for place, column in enumerate(self.table.columns):
            if len(column.inputs) > 1 or column.inputs[0].labels:
                for axis in self._axes(place, SHOWN_CASES, evenly=False):
                    typical[axis.inputs] = axis.values[axis.typical]
        return typical

    def _moved_targets(self, axis: Axis) -> Floats | None:
        """Partial residuals: each target, less what its other inputs are predicted to add."""
        likelihood = self.layout.likelihood
        if self.targets is not None and not likelihood.additive:
            is_alone = len(self.table.columns) == 1 and not self._spec.exposed
            return likelihood.uncensored(self.targets) if is_alone else None
        if self.targets is None or len(self.table.columns) == 1:
            return self.targets
        in_slice = self._means(self._along(axis, self._inputs[:, axis.inputs]))
        return self.targets - self._means(self._inputs) + in_slice

    def _along(self, axis: Axis, values: Floats) -> Floats:
        raw = np.tile(self._typical, (len(values), 1))
        raw[:, axis.inputs] = values
        return raw

    def _prediction(self, raw: Floats) -> Prediction:
        return Prediction(self.layout, self._spec, Cases(raw), self._pool, self._precision)

    def _means(self, raw: Floats) -> Floats:
        """On the network's scale."""
        return average(self._prediction(raw).mixture.predictor, self._pool).means

"""How the prediction changes with each column: Friedman's partial dependence, network by network.

A column is set to one value in many training rows, whose other columns stay as they are, and each
network's predictions are averaged over those rows. The networks' spread gives the credible band.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fbmpy.arrays import Floats, Integers
from fbmpy.cases import Cases
from fbmpy.data.columns.axes import Axis, Kind
from fbmpy.data.columns.label import Label
from fbmpy.errors import UserError
from fbmpy.net import transforms
from fbmpy.net.propensity import with_propensities
from fbmpy.predict.importance import weighted_quantiles
from fbmpy.predict.measure import Measure
from fbmpy.predict.outputs import Networks, Predictor
from fbmpy.predict.prediction import output_scale
from fbmpy.predict.scores import INTERVAL
from fbmpy.run.stored.cases import load_data_spec, load_sample
from fbmpy.run.stored.names import load_names
from fbmpy.run.stored.network import check_data
from fbmpy.run.stored.results import affordable_evaluations, thinned
from fbmpy.run.stored.selection import NetworkPool

POINTS = 25  # along a number
MOST_NETWORKS, SORTING_NETWORKS = 120, 4
MOST_ROWS, FEWEST_ROWS = 200, 20  # that are averaged over
MOST_CANDIDATES = 10_000  # rows that those are chosen from
MOST_COUNTED = 100_000  # rows that show where a column's values lie
BATCH_VALUES = 1 << 21  # of inputs
FIELDS = "column", "value", "share", "output", "mean", "low", "high"


@dataclass(frozen=True, eq=False)
class Effect:
    """Arrays are points by outputs. A last point that is a gap has a position of NaN."""

    column: str
    name: str  # the column's, and any cycle of its date
    kind: Kind
    texts: list[str]
    positions: Floats
    shares: Floats  # of the training rows, that lie nearest to each point
    outputs: list[str]  # such as price, p_yes or s_365
    measure: str  # what they are, in words
    mean: Floats
    low: Floats
    high: Floats
    # The band of each point's difference from the first; a model of format 1 has none.
    contrast_band: Floats | None = None

    def contrast(self, log: str) -> "Effect":
        if self.contrast_band is None:
            raise UserError(f"{log} was exported without contrasts; export it again")
        measure = f"{self.measure}, less that at {self.texts[0]}"
        low, high = self.contrast_band
        return replace(self, mean=self.mean - self.mean[0], low=low, high=high, measure=measure)

    def rows(self) -> Iterator[tuple[Any, ...]]:
        """With the FIELDS."""
        bands = np.stack([self.mean, self.low, self.high], axis=-1).swapaxes(0, 1)
        for output, own in zip(self.outputs, bands, strict=True):
            for text, share, band in zip(self.texts, self.shares, own, strict=True):
                yield self.name, text, share, output, *band

    def to_json(self) -> dict[str, Any]:
        return {
            name: value.tolist() if isinstance(value, np.ndarray) else value
            for name, value in vars(self).items()
        }

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> "Effect":
        arrays = "positions", "shares", "mean", "low", "high", "contrast_band"
        fields: dict[str, Any] = {it: np.array(value[it], float) for it in arrays if it in value}
        return cls(**value | fields)


class Explainer:
    """For lifetimes it shows the chance of surviving `time`: by default, a typical event's."""

    def __init__(
        self, pool: NetworkPool, time: float | None = None, precision: str | None = None
    ) -> None:
        log, self._layout, self._precision = pool.log, pool.layout, precision
        spec, sample = load_data_spec(log), load_sample(log, "train")
        if spec is None or sample is None or not len(train := sample.cases):
            raise UserError(f"{log.path} has no training cases for effects to be averaged over")
        check_data(pool.layout, spec)
        self._spec, self._names = spec, load_names(log, pool.layout)
        self._scale = output_scale(pool.layout, spec)
        self._networks = list(thinned(pool.selections, MOST_NETWORKS))
        self._few_networks = list(thinned(pool.selections, SORTING_NETWORKS))
        self._outcomes, self._time = sample.outcomes, self._chosen_time(time, sample.outcomes)
        self._train, self._measure = train, Measure(self._scale, [*filter(None, [self._time])])
        most = min(MOST_CANDIDATES, max(BATCH_VALUES // max(spec.network_inputs, 1), 2 * MOST_ROWS))
        rows = train.typical_rows(most, np.random.default_rng(0))
        self._candidates = transforms.transformed(Cases(train.inputs[rows]), spec)
        self._owners = np.array(self._names.table.input_columns())
        self._unit_inputs = np.repeat(np.arange(spec.inputs), spec.input_widths)

    def effects(self, place: int, rare_labels: bool = True) -> list[Effect]:
        """Of one column of the table. A date has several."""
        column, inputs = self._names.table.columns[place], np.flatnonzero(self._owners == place)
        rows = self._train.typical_rows(MOST_COUNTED, np.random.default_rng(0))
        raw = self._train.inputs[np.ix_(rows, inputs)]
        axes = column.axes(inputs, raw, POINTS)
        if isinstance(column, Label) and not rare_labels:
            is_rare = column.are_rare(len(self._outcomes), self._outcomes.heaviness)
            axes = [
                it.only(np.flatnonzero(~is_rare[[*map(column.places.__getitem__, it.texts)]]))
                for it in axes
            ]
            axes = [each for each in axes if each.texts]
        gap = column.gap_axis(inputs, raw) if column.marks_gaps else None
        return [self._effect(column.name, axis, gap if axis is axes[0] else None) for axis in axes]

    def _effect(self, column: str, axis: Axis, gap: Axis | None) -> Effect:
        background = self._background(axis)
        parts = [axis] if gap is None else [axis, gap]
        draws = np.concatenate([self._dependence(part, background) for part in parts], axis=1)
        log_weights = np.concatenate([block.log_weights for block in self._networks])
        low, high = weighted_quantiles(draws, log_weights, INTERVAL)
        outputs, measure = self._outputs()
        return Effect(
            column=column,
            name=axis.name,
            kind=axis.kind,
            texts=[text for part in parts for text in part.texts],
            positions=axis.positions if gap is None else np.append(axis.positions, np.nan),
            shares=np.concatenate([part.counts for part in parts]) / len(axis.cases),
            outputs=outputs,
            measure=measure,
            mean=np.average(draws, axis=0, weights=np.exp(log_weights - log_weights.max())),
            low=low,
            high=high,
            contrast_band=weighted_quantiles(draws - draws[:, :1], log_weights, INTERVAL),
        )

    def _background(self, axis: Axis) -> Cases:
        """Rows at even ranks of their predictions. Random ones would shift the whole curve."""
        evaluations = affordable_evaluations(self._layout) // MOST_NETWORKS
        count = int(np.clip(evaluations // len(axis.positions), FEWEST_ROWS, MOST_ROWS))
        if len(self._candidates) <= count:
            return self._candidates
        level = self._moved(self._candidates, axis, np.array([axis.typical]))
        predictions = self._predictions(level, self._few_networks, 1).mean(axis=0)
        order = np.lexsort((predictions.max(axis=1), predictions.argmax(axis=1)))
        return self._candidates.take(order[(2 * np.arange(count) + 1) * len(order) // (2 * count)])

    def _dependence(self, axis: Axis, background: Cases) -> Floats:
        """Networks by points by outputs."""
        size, count = max(1, BATCH_VALUES // background.inputs.size), len(axis.positions)
        batches = np.split(np.arange(count), range(size, count, size))
        moved = (self._moved(background, axis, points) for points in batches)
        found = [self._predictions(cases, self._networks, len(background)) for cases in moved]
        return np.concatenate(found, axis=1)

    def _moved(self, cases: Cases, axis: Axis, points: Integers) -> Cases:
        """A copy of these transformed cases at each point."""
        own = [self._spec.input_transforms[each] for each in axis.inputs]
        units = transforms.network_inputs(own, axis.values[points])
        copies = cases.take(np.tile(np.arange(len(cases)), len(points)))
        copies.inputs[:, np.isin(self._unit_inputs, axis.inputs)] = units.repeat(len(cases), axis=0)
        with_propensities(self._spec.input_transforms, copies.inputs)
        return copies

    @np.errstate(all="ignore")
    def _predictions(self, cases: Cases, networks: list[Networks], run: int) -> Floats:
        """Networks by runs of so many cases, by outputs: the mean over each run."""
        blocks = Predictor(self._layout, cases, self._precision).blocks(networks)
        return np.concatenate(
            [
                self._measure.means(block)
                .reshape(len(block), len(cases) // run, run, -1)
                .mean(axis=2)
                for block in blocks
            ]
        )

    @property
    def _has_no_mean(self) -> bool:
        return any(each.log for each in self._scale) and not self._layout.likelihood.gaussian

    def _chosen_time(self, time: float | None, train: Cases) -> float | None:
        if not self._layout.likelihood.skewed:
            if time is not None:
                raise UserError("--time is for a model of censored times, as net-fit --event makes")
            return None
        assert train.targets is not None
        rows = train.typical_rows(max(len(train), MOST_COUNTED), np.random.default_rng(0))
        lifetimes = train.targets[rows]
        events = lifetimes[lifetimes > 0]
        return time or float(f"{np.median(events) if len(events) else 1:.2g}")

    def _outputs(self) -> tuple[list[str], str]:
        names, target = self._names, self._names.table.sole_target.name
        if self._time is not None:
            return [f"s_{self._time:.15g}"], f"chance that {target} exceeds {self._time:.15g}"
        if names.is_binary and len(names.targets) == 1:
            return [f"p_{names.classes[1]}"], f"probability that {target} is {names.classes[1]}"
        if names.classes and not names.is_binary:
            return [f"p_{label}" for label in names.classes], f"probability of each {target}"
        if self._spec.exposed:
            exposure = names.table.roles().get("exposure")
            return (
                names.targets,
                f"{target} per unit of {exposure.name if exposure else 'exposure'}",
            )
        return names.targets, f"{'median' if self._has_no_mean else 'expected'} {target}"

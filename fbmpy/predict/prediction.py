"""The predictive distribution of raw cases, in the targets' own units."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.cases import Cases
from fbmpy.errors import UserError
from fbmpy.net import transforms
from fbmpy.net.layout import Layout
from fbmpy.predict.average import Average, WeightedMean
from fbmpy.predict.importance import weighted_quantiles
from fbmpy.predict.mixture import Mixture
from fbmpy.predict.neighbours import Neighbours
from fbmpy.predict.outputs import Evaluation, Networks, Predictor
from fbmpy.spec.data import DataSpec
from fbmpy.spec.transform import IDENTITY, Transform

PREDICTED_ROWS = 5000  # at a time, which stay in the caches from one network to the next


@dataclass(frozen=True, eq=False)
class Summary:
    """Arrays of cases by targets or, under a class model, by classes."""

    mean: Floats  # a probability under a binary or class model
    function_sd: Floats  # of the networks' means: what more training cases would reduce
    noise_sd: Floats  # of a target, given the network
    quantiles: Floats  # levels by cases by targets, noise included
    log_probabilities: Floats | None  # of each case's targets, if those were given

    @classmethod
    def joined(cls, parts: Sequence["Summary"]) -> "Summary":
        """Of cases without targets."""
        by_field = zip(*([*vars(each).values()][:-1] for each in parts), strict=True)
        mean, function_sd, noise_sd, quantiles = (np.concatenate(it, axis=-2) for it in by_field)
        return cls(mean, function_sd, noise_sd, quantiles, None)

    @property
    def sd(self) -> Floats:
        return np.hypot(self.function_sd, self.noise_sd)


class Prediction:
    """The cases are transformed once, and the networks run once if their outputs can be held."""

    def __init__(
        self,
        layout: Layout,
        spec: DataSpec,
        raw: Cases,
        networks: Iterable[Networks],
        precision: str | None = None,
        neighbours: Neighbours | None = None,
    ) -> None:
        self.cases, self.scale = transforms.transformed(raw, spec), output_scale(layout, spec)
        if neighbours and len(raw):
            self.cases = neighbours.applied(layout, self.cases, networks, precision)
        self._spec, self._likelihood = spec, layout.likelihood
        self._is_scored = self.cases.targets is not None and layout.model is not None
        cases = self.cases if self._is_scored else self.cases.without_targets()
        self.mixture = Mixture(Predictor(layout, cases, precision), networks)

    def summary(self, levels: Sequence[float] = ()) -> Summary:
        moments = self._moments
        return Summary(*moments[:3], self.quantiles(levels), self.log_probabilities)

    @property
    def log_probabilities(self) -> Floats | None:
        """Of each case's targets, if those were given."""
        return self._moments[3]

    def class_probabilities(self) -> Floats:
        """Cases by the classes of a single target."""
        means = self._moments[0]
        return np.hstack([np.maximum(1 - means, 0), means]) if means.shape[1] == 1 else means

    def quantiles(self, levels: Sequence[float]) -> Floats:
        """Levels by cases by targets."""
        if not len(levels):
            return np.empty((0, len(self.cases), len(self.scale)))
        if outside := [level for level in levels if not 0 < level < 1]:
            raise UserError(f"a quantile's level must lie between 0 and 1, not {outside[0]:g}")
        if self._likelihood.classifies:
            return self.chance_quantiles(levels)
        found = self.mixture.quantiles(levels)
        if any(reversing := [transform.scale < 0 for transform in self.scale]):
            mirrored = self.mixture.quantiles([1 - level for level in levels])
            found = np.where(reversing, mirrored, found)
        return transforms.invert(self.scale, found)

    def chance_quantiles(self, levels: Sequence[float], both: bool = False) -> Floats:
        """Of the networks' own probabilities. With `both`, two classes have a column each."""
        blocks = [(given.means, logs) for given, logs in self.mixture.components()]
        chances, log_weights = map(np.concatenate, zip(*blocks, strict=True))
        if both and chances.shape[1] == 1:
            chances = np.concatenate([1 - chances, chances], axis=1)
        return weighted_quantiles(chances, log_weights, levels).transpose(0, 2, 1)

    @np.errstate(all="ignore")
    def chances_above(self, values: Sequence[float]) -> Floats:
        """Cases by values, of a single target whose transformation keeps their order."""
        points = transforms.apply(self.scale, np.array(values, float)[:, None])
        cdf, _ = self.mixture.cdf_and_density(points[:, :, None].repeat(len(self.cases), axis=2))
        return np.clip(1 - cdf[:, 0].T, 0, 1)

    @cached_property
    @np.errstate(all="ignore")  # a diverged network shows as inf or nan
    def _moments(self) -> tuple[Floats, Floats, Floats, Floats | None]:
        scale, average = self.scale, Average(log_probabilities=self._is_scored, variances=True)
        logged = np.array([transform.log for transform in scale])
        log_normal = _LogNormalMoments(scale)
        for block in self.mixture.evaluations():
            average.add(block)
            if logged.any():
                log_normal.add(block)

        units = 1 / np.abs([transform.scale for transform in scale])
        moments = [
            transforms.invert(scale, average.means),
            np.sqrt(average.function_variances) * units,
            np.sqrt(average.noise_variances) * units,
        ]
        mean, function_sd, noise_sd = (
            np.where(logged, log_normal.moments(), moments) if logged.any() else moments
        )
        if not self._is_scored:
            return mean, function_sd, noise_sd, None
        jacobians = log_jacobians(self.mixture.predictor, self._spec.target_transforms)
        return mean, function_sd, noise_sd, average.log_probabilities + jacobians


class _LogNormalMoments:
    """The moments of targets whose logarithms were modelled."""

    def __init__(self, scale: Sequence[Transform]) -> None:
        self._scale, self._sums = scale, WeightedMean()

    def add(self, block: Evaluation) -> None:
        means = network_means(block, self._scale)
        scales = np.array([transform.scale for transform in self._scale])
        spread = np.expm1((block.noise[:, None, :] / scales) ** 2) if block.noise.size else 0
        terms = np.stack([means, means**2, means**2 * spread], axis=1)
        self._sums.add(terms, block.networks.log_weights)

    def moments(self) -> list[Floats]:
        mean, square, noise = self._sums.value
        return [mean, np.sqrt(np.maximum(square - mean**2, 0)), np.sqrt(noise)]


def output_scale(layout: Layout, spec: DataSpec) -> Sequence[Transform]:
    """The transformation of each column of a prediction. Probabilities have none."""
    if parts := layout.likelihood.parts:
        counts = [each.columns.stop - each.columns.start for each in parts]
        return [it for it, n in zip(spec.target_transforms, counts, strict=True) for _ in range(n)]
    return (IDENTITY,) * layout.columns if layout.likelihood.classifies else spec.target_transforms


def log_jacobians(predictor: Predictor, scale: Sequence[Transform]) -> Floats:
    """What to add to each case's log probability so that it is in the targets' own units."""
    assert predictor.targets is not None
    density = predictor.likelihood.has_density(predictor.targets)
    return (transforms.log_jacobian(scale, predictor.targets) * density).sum(axis=1)


def network_means(block: Evaluation, scale: Sequence[Transform]) -> Floats:
    """Each network's expected targets or class probabilities: networks by cases by columns.

    If s (log y + shift) is Gaussian with mean μ and variance σ², then y is log-normal, and its mean
    is the inverse transformation of μ + σ² / 2s. Under other noise it has no mean.
    """
    means = block.means.transpose(0, 2, 1)
    logged = np.array([transform.log for transform in scale])
    if logged.any() and not block.likelihood.gaussian:
        means = np.where(logged, np.nan, means)
    elif logged.any() and block.noise.size:
        lift = logged / (2 * np.array([transform.scale for transform in scale]))
        means = means + lift * block.noise[:, None, :] ** 2
    return transforms.invert(scale, means)

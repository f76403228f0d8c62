"""The predictive distribution of raw cases, summarised in the targets' own units."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.cases import Cases
from fbmpy.data import transforms
from fbmpy.data.transforms import transformed
from fbmpy.net.layout import Layout
from fbmpy.predict.average import Average, WeightedMean
from fbmpy.predict.outputs import Evaluation, Networks, Predictor
from fbmpy.run.prediction.units import log_jacobians, network_means, output_scale, raw_quantiles
from fbmpy.spec.data import DataSpec
from fbmpy.spec.transform import Transform


@dataclass(frozen=True, eq=False)
class Summary:
    """Arrays of cases by targets or, under a class model, by classes."""

    mean: Floats  # a probability under a binary or class model
    function_sd: Floats  # of the networks' means: what more training cases would reduce
    noise_sd: Floats  # of a target, given the network
    quantiles: Floats  # levels by cases by targets, noise included
    log_probabilities: Floats | None  # of each case's targets, if those were given

    @property
    def sd(self) -> Floats:
        return np.hypot(self.function_sd, self.noise_sd)


@np.errstate(all="ignore")  # a diverged network shows as inf or nan
def summarise(
    layout: Layout,
    spec: DataSpec,
    raw: Cases,
    networks: Iterable[Networks],
    levels: Sequence[float] = (),
    precision: str | None = None,
) -> Summary:
    """`networks` is read once, and several more times for quantiles."""
    cases, scale = transformed(raw, spec), output_scale(layout, spec)
    scored = cases.targets is not None and layout.model is not None
    predictor = Predictor(layout, cases if scored else cases.without_targets(), precision)
    average = Average(log_probabilities=scored, variances=True)
    logged = np.array([transform.log for transform in scale])
    log_normal = _LogNormalMoments(scale)
    for block in predictor.blocks(networks):
        average.add(block)
        if logged.any():
            log_normal.add(block)
    units = 1 / np.abs([transform.scale for transform in scale])
    moments = [
        transforms.invert(scale, average.means),
        np.sqrt(average.function_variances) * units,
        np.sqrt(average.noise_variances) * units,
    ]
    if logged.any():
        moments = list(np.where(logged, log_normal.moments(), moments))
    mean, function_sd, noise_sd = moments
    found = raw_quantiles(predictor, networks, levels, scale)
    log_probabilities = None
    if scored:
        log_probabilities = average.log_probabilities
        log_probabilities += log_jacobians(predictor, spec.target_transforms)
    return Summary(mean, function_sd, noise_sd, found, log_probabilities)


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

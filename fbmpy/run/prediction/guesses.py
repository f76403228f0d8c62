"""The job behind `net-pred`: guesses for test cases from a pool of networks."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.cases import Cases
from fbmpy.errors import UserError, note
from fbmpy.log import Log
from fbmpy.net import transforms
from fbmpy.net.layout import Layout
from fbmpy.net.likelihoods import Likelihood
from fbmpy.predict.average import Average, WeightedMean
from fbmpy.predict.importance import Importance
from fbmpy.predict.mixture import Mixture
from fbmpy.predict.outputs import Networks, Predictor, component_mask
from fbmpy.predict.prediction import log_jacobians, network_means
from fbmpy.run.stored.cases import check_same_transforms, load_cases, read_cases, require_data_spec
from fbmpy.run.stored.network import check_data, load_layout
from fbmpy.run.stored.selection import NetworkPool, open_networks
from fbmpy.run.stored.temperatures import heating_caveat
from fbmpy.spec.prediction import NEED_NETWORKS, PredictionOptions
from fbmpy.spec.ranges import LogRange
from fbmpy.spec.transform import Transform

LEVELS = {"d": (0.5,), "q": (0.1, 0.9), "Q": (0.01, 0.99)}


@dataclass
class Predictions:
    """What was asked for, cases first, on the scale that was asked for."""

    likelihood: Likelihood
    inputs: Floats
    targets: Floats | None
    network_count: int = 0
    importance: Importance | None = None
    log_probabilities: Floats | None = None
    means: Floats | None = None
    mean_medians: Floats | None = None
    quantiles: dict[float, Floats] = field(default_factory=dict)


def predict_cases(
    options: PredictionOptions,
    sources: Sequence[LogRange],
    case_words: Sequence[str],
    chain: int | None = None,
    precision: str | None = None,
) -> Predictions:
    """`case_words` name the test cases; without them, the first log's are used."""
    if not options.has(NEED_NETWORKS) and [span for _, span in sources] == [None]:
        with Log(sources[0][0]) as log:
            return start_predictions(log, options, case_words)[0]
    with open_networks(sources, chain) as pool:
        result, cases, scale = start_predictions(pool.log, options, case_words)
        check_same_transforms(rows.log for rows in pool.selections)
        if caveat := heating_caveat(pool.selections):
            note(f"Warning: {caveat}")
        result.network_count, result.importance = len(pool), pool_importance(pool)
        networks = _Components(pool, options.components) if options.components else pool
        with np.errstate(all="ignore"):  # a diverged network shows as inf or nan
            predictor = Predictor(pool.layout, cases, precision)
            add_averages(result, options, predictor, networks, scale)
            _add_quantiles(result, options, predictor, networks, scale)
        return result


def start_predictions(
    log: Log, options: PredictionOptions, case_words: Sequence[str]
) -> tuple[Predictions, Cases, Sequence[Transform] | None]:
    """The cases, and the targets' transformations if results are to be in raw units."""
    layout, spec = load_layout(log), require_data_spec(log)
    check_data(layout, spec)
    cases = read_cases(log, case_words) if case_words else load_cases(log, "test")
    if cases is None:
        raise UserError(f"{log.path} has no test cases; name some after a '/'")
    likelihood = layout.likelihood
    options.check(likelihood.word, likelihood.unsuitable_options, cases.targets is not None)
    scale, targets = spec.target_transforms if options.has("r") else None, cases.targets
    if scale and targets is not None:
        targets = transforms.invert(scale, targets)
    return (
        Predictions(likelihood, transforms.narrowed(spec.input_transforms, cases.inputs), targets),
        cases,
        scale,
    )


def pool_importance(pool: NetworkPool) -> Importance | None:
    annealed = [rows for rows in pool.selections if rows.log_weights().any()]
    if not annealed:
        return None
    if not all(rows.log_weights().all() for rows in pool.selections):
        raise UserError("the ranges mix the ends of annealing runs with unweighted iterations")
    return Importance.of(np.concatenate([rows.log_weights() for rows in annealed]))


class _Components:
    """A pool's networks, with only some hidden layers reaching the outputs."""

    def __init__(self, pool: NetworkPool, hidden_layers: Iterable[int]) -> None:
        self.pool, self.mask = pool, component_mask(pool.layout, hidden_layers)

    def __iter__(self) -> Iterator[Networks]:
        return (replace(block, weights=block.weights * self.mask) for block in self.pool)


def add_averages(
    result: Predictions,
    options: PredictionOptions,
    predictor: Predictor,
    networks: Iterable[Networks],
    scale: Sequence[Transform] | None,
) -> None:
    """Fill in all that is an average over the networks, in one pass through them."""
    curved = scale if scale and any(transform.log for transform in scale) else None
    wants_means = options.has("mn") or (options.has("E") and options.has("p"))
    if curved and wants_means:
        _check_raw_mean(predictor.layout)
    average = Average(means=wants_means and not curved, log_probabilities=options.has("p"))
    raw_means, medians = WeightedMean(), WeightedMean()
    for block in predictor.blocks(networks):
        average.add(block)
        if curved and wants_means:
            raw_means.add(network_means(block, curved), block.networks.log_weights)
        if options.has("D"):
            own = block.likelihood.quantiles(block.given, 0.5).transpose(0, 2, 1)
            medians.add(_unscaled(own, scale), block.networks.log_weights)
    if wants_means:
        result.means = raw_means.value if curved else _unscaled(average.means, scale)
    if options.has("D"):
        result.mean_medians = medians.value
    if options.has("p"):
        result.log_probabilities = average.log_probabilities
        if scale and predictor.targets is not None:
            result.log_probabilities += log_jacobians(predictor, scale)


def _unscaled(values: Floats, scale: Sequence[Transform] | None) -> Floats:
    return transforms.invert(scale, values) if scale else values


def _check_raw_mean(layout: Layout) -> None:
    if not layout.likelihood.gaussian:
        raise UserError("the mean of a logged target needs Gaussian noise; use the median, 'd'")


def _add_quantiles(
    result: Predictions,
    options: PredictionOptions,
    predictor: Predictor,
    networks: Iterable[Networks],
    scale: Sequence[Transform] | None,
) -> None:
    levels = sorted(level for letter in filter(options.has, LEVELS) for level in LEVELS[letter])
    if levels:
        found = Mixture(predictor, networks).quantiles(levels)
        # The levels are symmetric, so sorting undoes the reversal by a negative scale.
        result.quantiles = dict(zip(levels, np.sort(_unscaled(found, scale), axis=0), strict=True))

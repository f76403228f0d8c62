"""The whole graph: the encoding, the stacked networks, and the answers that net-apply gives."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from fbmpy import __version__
from fbmpy.arrays import Floats, look_up
from fbmpy.data.targets.base import level_name
from fbmpy.data.targets.quantity import USUAL_LEVELS
from fbmpy.errors import UserError
from fbmpy.net import gaussian
from fbmpy.net.forward import exposed
from fbmpy.net.likelihoods import Given
from fbmpy.net.likelihoods.classes import Classes
from fbmpy.net.likelihoods.mixture import Mixture
from fbmpy.net.likelihoods.negative_binomial import sizes_of
from fbmpy.net.stack import Stack, obstacle
from fbmpy.predict.outputs import Networks
from fbmpy.report.graph.encoding import encoded
from fbmpy.report.graph.tracing import Graph, Tensor
from fbmpy.run.fitting.fitted import FittedModel

LIKELIHOODS = "binary", "class", "ordered", "mixture", "negative-binomial", "real", "varying"
MOST_COLUMNS, MOST_COUNT, HALVINGS = 5000, 10_000, 16

Named = Iterator[tuple[str, Any]]


@np.errstate(all="ignore")  # in the samples
def write_onnx(model: FittedModel, targets: Floats | None, path: str) -> None:
    """`targets` are those of training."""
    _refuse_obstacles(model, targets)
    graph, networks = Graph(), Networks.joined(model.networks)
    inputs, marks, stand_ins = encoded(graph, model)
    stack, turns = Stack(model.layout, networks.weights, np.float32), np.arange(len(networks))
    extra = [(units, values[turns % len(values)]) for units, values in stand_ins]
    outputs = stack.outputs(inputs.T, extra and marks.T, extra).astype(float)
    taken = {each.name for each in model.table.columns}
    if exposure := model.table.roles().get("exposure"):
        exposures = graph.input(exposure.name, np.ones(1)) * model.data.base_rate
        outputs = outputs + exposed(model.layout, np.zeros((1, 2)), exposures).T
        taken.add(exposure.name)

    answers, runs = {}, [each.outputs for each in model.layout.likelihood.parts] or [slice(None)]
    for part, run in zip(model.parts, runs, strict=True):
        noise = networks.sigmas[:, part.layout.output_noise]
        given, target = (
            Given(part.layout.likelihood, outputs[:, run], noise),
            part.table.sole_target,
        )
        for name, values in (
            _classes(given, target.classes) if target.classes else _quantity(part, given)
        ):
            name = f"{target.name}_" * (len(runs) > 1) + name
            answers[f"predicted_{name}" if name in taken else name] = values
    made = graph.model(answers, producer_name="fbmpy", producer_version=__version__)
    Path(path).write_bytes(made.SerializeToString())


def _refuse_obstacles(model: FittedModel, targets: Floats | None) -> None:
    words = [each.layout.likelihood.word for each in model.parts]
    found = [
        obstacle(model.layout),
        *(f"the likelihood '{it}'" for it in {*words} - {*LIKELIHOODS}),
    ]
    found += ["a logged target" for each in model.data.target_transforms if each.log]
    found += ["t noise with no variance"] * (model.layout.likelihood.noise_alpha <= 2)
    found += [f"over {MOST_COLUMNS:,} columns"] * (len(model.table.columns) > MOST_COLUMNS)
    if (
        targets is not None
        and (targets[:, np.equal(words, "negative-binomial")] > MOST_COUNT).any()
    ):
        found.append(f"the quantiles of counts over {MOST_COUNT:,}")
    for block in model.networks:
        found += ["weighted networks"] * bool(block.log_weights.any())
        found += ["separate logistic outputs"] * bool(block.logistic_outputs.any())
    if first := next(filter(None, found), ""):
        raise UserError(f"ONNX cannot express {first}; a name that ends in .h5 takes any model")


def _classes(given: Given, labels: tuple[str, ...]) -> Named:
    if isinstance(likelihood := given.likelihood, Classes):
        chances = np.exp(-likelihood.class_losses(given.outputs, np)).mean(axis=0)
    else:
        chances = np.concatenate([1 - given.means, given.means], axis=1).mean(axis=0)
    yield "class", look_up(chances.argmax(axis=0), np.array(labels, object))
    yield from ((f"p_{label}", chances[place]) for place, label in enumerate(labels))


def _quantity(model: FittedModel, given: Given) -> Named:
    (scale,), mean = model.data.target_transforms, given.means.mean(axis=0)
    function = ((given.means - mean) ** 2).mean(axis=0)
    noise = (given.variances + 0 * given.means).mean(axis=0)
    sd = np.sqrt(function + noise)
    yield "mean", (mean / scale.scale - scale.shift)[0]
    for name, variance in ("sd", function + noise), ("function_sd", function), ("noise_sd", noise):
        yield name, np.sqrt(variance)[0] / scale.scale
    # Cantelli's inequality bounds a quantile by the mean and the sd.
    odds = [math.sqrt(level / (1 - level)) for level in USUAL_LEVELS]
    if given.likelihood.discrete:
        found = _count_quantiles(given, mean + sd * max(odds))
    else:
        pairs = zip(USUAL_LEVELS, odds, strict=True)
        found = [_quantile(given, level, mean - sd / it, mean + sd * it)[0] for level, it in pairs]
    for place, level in enumerate(USUAL_LEVELS):
        yield level_name(level), found[place] / scale.scale - scale.shift


def _quantile(given: Given, level: float, low: Any, high: Any) -> Any:
    """By halving, and then along a line; but a heap or a bound within the bracket is the answer."""

    def halve(_: Any, low: Any, high: Any, at_low: Any, at_high: Any) -> list[Any]:
        middle = (low + high) / 2
        cdf = given.likelihood.cdf_and_density(given, middle)[0].mean(axis=0)
        choices = (low, middle), (middle, high), (at_low, cdf), (cdf, at_high)
        return [np.where(cdf >= level, *each) for each in choices]

    none = np.zeros_like(low)
    low, high, at_low, at_high = low.graph.loop(HALVINGS, halve, low, high, none, none + 1)
    found = low + (level - at_low) / (at_high - at_low) * (high - low)
    if isinstance(own := given.likelihood, Mixture):
        for point in filter(math.isfinite, (own.low, own.high, *own.heaps)):
            found = np.where((low <= point) & (point <= high), point, found)
    return found


@gaussian.cdf.register
def _gaussian_cdf(x: Tensor) -> Any:
    """Runtimes have Erf only in single precision, which will do for halving, but not moments."""
    if not x.is_looped:
        return gaussian.cdf.__wrapped__(x)  # type: ignore[attr-defined]
    single = (x / math.sqrt(2)).astype(np.float32)
    return ((x.graph.apply("Erf", single.sample, single) + 1) / 2).astype(float)


def _count_quantiles(given: Given, high: Any) -> Any:
    """By adding up the negative binomial's probabilities; NaN where that would take too long."""
    sizes, levels = sizes_of(given), np.array(USUAL_LEVELS)[:, None]
    log_odds, is_near = -np.log1p(sizes / given.means), high < 10 * MOST_COUNT

    def add(turn: Any, logs: Any, cdf: Any, below: Any) -> tuple[Any, Any, Any]:
        cdf, count = cdf + np.exp(logs).mean(axis=0), turn.astype(float)
        return logs + log_odds + np.log((count + sizes) / (count + 1)), cdf, below + (cdf < levels)

    of_zero, none = -sizes * np.log1p(given.means / sizes), np.zeros_like(high)
    turns = np.where(is_near, high, 0).max(axis=1).max(axis=0) + 1
    return np.where(is_near, high.graph.loop(turns, add, of_zero, none, none * levels)[2], np.nan)

"""Trace the quantities that do not change when hidden units swap places or signs."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.cases import Cases
from fbmpy.net import transforms
from fbmpy.net.activations import ACTIVATIONS
from fbmpy.net.forward import unit_values
from fbmpy.net.layout import Layout
from fbmpy.net.likelihoods import Given
from fbmpy.predict.outputs import Predictor, with_time_input
from fbmpy.run.stored.cases import load_data_spec, load_sample
from fbmpy.run.stored.network import data_sizes
from fbmpy.run.stored.selection import NetworkPool

PROBES = 40  # cases whose predictions are traced
SPREAD_CASES = 500  # over which predictions must vary
LIKELIHOOD_WORK = 3e10  # connections times cases times networks: a second or two
SATURATION_NETWORKS = 3  # of a chain
FLAT_SLOPE = 1e-3  # of an activation's greatest
CASE_WORK = 200  # what a case costs besides its connections


@dataclass(frozen=True, eq=False)
class Invariants:
    names: list[str]
    kinds: list[str]  # "likelihood", "sigma" or "prediction"
    values: Floats  # quantities by networks
    # How far the average prediction varies with the inputs, as a fraction of how far the targets
    # do; NaN where the data cannot say.
    signal: float
    probes: Cases  # some training cases, or else random inputs


class _Traces(NamedTuple):
    names: list[str]
    kind: str
    values: Floats


def trace_invariants(pool: NetworkPool, precision: str | None = None) -> Invariants:
    layout, spec, sample = pool.layout, load_data_spec(pool.log), load_sample(pool.log, "train")
    generator = np.random.default_rng(0)  # the same cases every time
    traces: list[_Traces] = []
    if spec and sample and len(raw := sample.cases):
        shuffled = generator.permutation(len(raw))
        if layout.model is not None:
            work = len(pool) * (layout.connection_count + CASE_WORK)
            some = raw.take(shuffled[: max(SPREAD_CASES, int(LIKELIHOOD_WORK / work))])
            cases = transforms.transformed(some, spec)
            traces.append(_log_likelihood(pool, cases, len(sample.outcomes), precision))
        probes = transforms.transformed(raw.take(shuffled[:SPREAD_CASES]), spec)
        probe_names = [f"case {case + 1}" for case in sample.rows[shuffled[:PROBES]]]
    else:
        probes = Cases(generator.standard_normal((PROBES, data_sizes(layout)[0])), None)
        probe_names = [f"random input {case + 1}" for case in range(PROBES)]

    named = judged_sigmas(layout)
    blocks = [block for rows in pool.selections for block in rows.blocks(layout.sigma_count)]
    sigmas = np.concatenate([block.read("sigmas")[:, list(named)] for block in blocks])
    traces.append(_Traces(list(named.values()), "sigma", sigmas.T))

    predictions, signal = _predictions(pool, probes, precision)
    # The ranks of a probability that mostly rounds to 1 say nothing about mixing.
    resolved = np.flatnonzero(np.median(predictions, axis=1) != 1)
    names = [f"prediction at {probe_names[probe]}" for probe in resolved]
    traces.append(_Traces(names, "prediction", predictions[resolved]))
    return Invariants(
        [name for each in traces for name in each.names],
        [each.kind for each in traces for _ in each.names],
        np.concatenate([each.values for each in traces], dtype=float),
        signal,
        probes,
    )


@np.errstate(all="ignore")
def saturations(pool: NetworkPool, probes: Cases) -> dict[str, float]:
    """For each hidden layer of bounded units, the share of its values that have no slope left.

    It is the greatest among the chains, each by the mean of a few networks.
    """
    layout, shares = pool.layout, dict[str, float]()
    inputs = with_time_input(layout, probes.first(PROBES).inputs)
    for rows in pool.selections:
        networks = rows[:: max(len(rows) // SATURATION_NETWORKS, 1)].read("weights")
        by_layer = zip(*(unit_values(layout, each, inputs) for each in networks), strict=True)
        for layer, values in enumerate(by_layer):
            activation = ACTIVATIONS.get(layout.net.activation_name(layer))
            if activation and activation.bounds.ceiling < np.inf:
                slopes = activation.derivatives(np.array(values))[0]
                share = np.mean(slopes < FLAT_SLOPE * activation.bounds.squared_slope**0.5)
                name = f"hidden layer {layer - 1}"
                shares[name] = max(shares.get(name, 0), float(share))
    return shares


def judged_sigmas(layout: Layout) -> dict[int, str]:
    """The free sigmas that belong to no one hidden unit, by their place in `sigmas`."""
    named = {}
    for group in layout.groups:
        name, first = layout.net.group_name(group.spec), group.sigmas.start
        if group.spec.kind != "adjustments":
            named[first] = f"sigma {name}"
        elif group.spec.layer == layout.net.output_layer:
            named |= {first + k: f"adjustment of output {k + 1}" for k in range(group.units)}
        elif group.spec.layer == 0:
            for place, number in enumerate(layout.net.detailed_sets, first):
                named[place] = f"adjustment of input set {number + 1}"
        if group.spec.source == 0 and group.configured is None:
            noun = "input set" if layout.net.input_sets else "input"
            for place, number in enumerate(group.sets, first + 1):
                named[place] = f"sigma {name}, {noun} {number + 1}"
    for output, place in enumerate(range(layout.noise_sigmas.start, layout.sigma_count)):
        named[place] = f"noise, output {output}" if output else "noise"
    return {place: name for place, name in named.items() if np.isfinite(layout.sigma_alpha[place])}


def _log_likelihood(pool: NetworkPool, cases: Cases, among: int, precision: str | None) -> _Traces:
    predictor = Predictor(pool.layout, cases, precision)
    totals = [block.log_probabilities @ cases.multiplicities for block in predictor.blocks(pool)]
    name = "log likelihood" + (f" of {len(cases)} cases" if len(cases) < among else "")
    return _Traces([name], "likelihood", np.concatenate(totals)[None])


def _predictions(pool: NetworkPool, probes: Cases, precision: str | None) -> tuple[Floats, float]:
    """One predicted mean at each of the first probes, and the signal in all of them."""
    predictor = Predictor(pool.layout, probes, precision)
    likelihood = predictor.likelihood
    case = np.arange(min(PROBES, len(probes)))
    output = case % pool.layout.columns
    if likelihood.exclusive and probes.targets is not None:
        output = np.nan_to_num(probes.targets[case, 0]).astype(np.int64)
    traced, total = [], np.zeros(1)
    with np.errstate(all="ignore"):  # what is not finite gets a verdict of its own
        for block in predictor.blocks(pool):
            precise = block.outputs[..., : len(case)].astype(float)  # probabilities near 1 differ
            traced.append(Given(likelihood, precise, block.noise).means[:, output, case])
            averaged = np.log(block.means) if likelihood.skewed else block.means
            total = total + averaged.sum(axis=0, dtype=float)
        values = np.concatenate(traced).T
        if pool.layout.model and likelihood.additive and (spec := load_data_spec(pool.log)):
            for probe, target in enumerate(output):
                own = spec.target_transforms[target : target + 1]
                values[probe] = transforms.invert(own, values[probe, :, None])[:, 0]
        return values, _signal(predictor, total / len(pool))


def _signal(predictor: Predictor, averages: Floats) -> float:
    if predictor.targets is None or not np.ptp(predictor.inputs, axis=0).any():
        return np.nan
    if predictor.likelihood.skewed:  # log lifetimes scatter by about one around their mean
        return float(averages.std())
    targets = predictor.likelihood.by_column(predictor.targets, len(averages))
    spreads = np.ma.masked_invalid(targets).std(axis=0).filled(0)
    varied = spreads > 0
    return float((averages.std(axis=1)[varied] / spreads[varied]).max()) if varied.any() else np.nan

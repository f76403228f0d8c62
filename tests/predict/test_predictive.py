"""Means, variances, probabilities, quantiles and draws, against SciPy and plain sums."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from scipy import special, stats

from fbmpy.cases import Cases
from fbmpy.net.forward import network_outputs, unit_values
from fbmpy.net.layout import Layout
from fbmpy.net.likelihoods import parse_model
from fbmpy.predict.average import LogSum, WeightedMean, average
from fbmpy.predict.outputs import Networks, Predictor
from fbmpy.predict.quantities.cases import HiddenProbe
from tests.support.networks import NETS, layout_of
from tests.support.predictions import quantiles, random_networks

LEVELS = np.array([0.01, 0.1, 0.5, 0.9, 0.99])


def problem(model, count=7, cases=6, spread=0.7):
    generator = np.random.default_rng(0)
    layout = layout_of("one hidden", model)
    networks = random_networks(layout, count, generator, spread)
    networks = replace(networks, log_weights=generator.normal(size=count) - 2000)
    return layout, networks, generator.normal(size=(cases, 3 - bool(layout.model.time_points)))


def in_parts(networks):
    return [networks[:1], networks[1:4], networks[4:]]


def reference_outputs(layout, networks, inputs):
    return np.array([network_outputs(layout, weights, inputs) for weights in networks.weights])


def components(layout, networks, inputs):
    """SciPy's distributions of the targets, networks by cases by targets."""
    outputs = reference_outputs(layout, networks, inputs)
    noise = networks.sigmas[:, None, layout.output_noise]
    if layout.model.word == "real":
        alpha = layout.noise_alpha
        return stats.norm(outputs, noise) if np.isinf(alpha) else stats.t(alpha, outputs, noise)
    if layout.model.word == "survival":
        return stats.expon(scale=np.exp(-outputs))
    if layout.model.word == "count":
        return stats.poisson(np.exp(outputs))
    return stats.bernoulli(special.expit(outputs))


def mixed(networks, values):
    return np.tensordot(special.softmax(networks.log_weights), values, 1)


@pytest.mark.parametrize("precision, tolerance", [("single", 2e-4), ("double", 1e-9)])
@pytest.mark.parametrize("model", ["gaussian", "student", "binary", "count", "constant hazard"])
def test_weighted_average_matches_scipy(model, precision, tolerance):
    layout, networks, inputs = problem(model)
    each = components(layout, networks, inputs)
    targets = each.rvs(random_state=0)[0].astype(float)
    predictor = Predictor(layout, Cases(inputs, targets), precision)
    found = average(predictor, in_parts(networks), log_probabilities=True, variances=True)

    mean = mixed(networks, each.mean())
    density = each.pmf if model in ("binary", "count") else each.pdf
    for value, truth in [
        (found.means, mean),
        (found.noise_variances, mixed(networks, each.var())),
        (found.function_variances, mixed(networks, (each.mean() - mean) ** 2)),
        (found.log_probabilities, np.log(mixed(networks, density(targets).prod(axis=2)))),
    ]:
        np.testing.assert_allclose(value, truth, rtol=tolerance, atol=tolerance / 100)


@pytest.mark.parametrize("spread", [0.7, 40])
def test_each_network_uses_the_class_outputs_it_was_trained_with(spread):
    layout, networks, inputs = problem("class", spread=spread)
    networks = replace(networks, logistic_outputs=np.arange(7) % 2 == 0)
    outputs = reference_outputs(layout, networks, inputs)
    logs = np.where(networks.logistic_outputs[:, None, None], special.log_expit(outputs), outputs)
    truth = mixed(networks, special.softmax(logs, axis=2))
    classes = np.arange(6) % 3
    predictor = Predictor(layout, Cases(inputs, classes[:, None].astype(float)), "double")
    found = average(predictor, in_parts(networks), log_probabilities=True)
    np.testing.assert_allclose(found.means, truth, atol=1e-12)
    np.testing.assert_allclose(np.exp(found.log_probabilities), truth[range(6), classes], 1e-8)


@pytest.mark.parametrize("noise_factor", [1, 1e-3])  # narrow noise leaves gaps between networks
@pytest.mark.parametrize("model", ["gaussian", "student", "constant hazard"])
def test_quantiles_invert_the_mixture(model, noise_factor):
    layout, networks, inputs = problem(model)
    networks = replace(networks, sigmas=networks.sigmas * noise_factor)
    each = components(layout, networks, inputs)
    found = quantiles(layout, Cases(inputs), in_parts(networks), LEVELS, "double")
    for level, points in zip(LEVELS, found, strict=True):
        np.testing.assert_allclose(mixed(networks, each.cdf(points)), level, atol=1e-5)


def test_quantiles_with_very_heavy_tails():
    _, networks, inputs = problem("student")
    layout = Layout(NETS["one hidden"], parse_model(["real", "0.5:4::0.3"]))
    found = quantiles(layout, Cases(inputs), [networks], [0.01, 0.9])
    reached = [mixed(networks, components(layout, networks, inputs).cdf(x)) for x in found]
    np.testing.assert_allclose(np.array(reached).T, np.broadcast_to([0.01, 0.9], (3, 6, 2)), 1e-3)


def test_count_quantiles_are_the_first_counts_to_reach_the_level():
    layout, networks, inputs = problem("count", spread=1.5)
    each = components(layout, networks, inputs)
    found = quantiles(layout, Cases(inputs), in_parts(networks), LEVELS, "double")
    for level, counts in zip(LEVELS, found, strict=True):
        assert (counts == np.round(counts)).all()
        assert (mixed(networks, each.cdf(counts - 1)) < level).all()
        assert (mixed(networks, each.cdf(counts)) >= level).all()


def test_quantiles_without_a_model_are_those_of_the_outputs():
    layout, generator = Layout(NETS["one hidden"]), np.random.default_rng(0)
    networks, inputs = random_networks(layout, 7, generator), generator.normal(size=(4, 3))
    outputs = reference_outputs(layout, networks, inputs)
    found = quantiles(layout, Cases(inputs), [networks], LEVELS, "double")
    truth = np.quantile(outputs, LEVELS, axis=0, method="inverted_cdf")
    np.testing.assert_allclose(found, truth, atol=1e-7)


def test_piecewise_lifetimes_match_numerical_integration():
    layout, networks, inputs = problem("piecewise hazard", count=3, cases=2, spread=0.4)
    bounds, time_inputs = layout.model.bounds, layout.model.time_inputs
    step = 2e-3
    times = np.arange(step / 2, 150, step)
    by_piece = [np.column_stack([np.full(2, time), inputs]) for time in time_inputs]
    outputs = np.concatenate([reference_outputs(layout, networks, x) for x in by_piece], axis=2)
    hazards = np.exp(outputs)[:, :, np.searchsorted(bounds, times) - 1]
    alive = mixed(networks, np.exp(-step * (hazards.cumsum(axis=2) - hazards / 2)))
    mean = alive.sum(axis=1) * step

    found = average(Predictor(layout, Cases(inputs)), [networks], variances=True)
    np.testing.assert_allclose(found.means[:, 0], mean, 1e-4)
    variances = found.noise_variances + found.function_variances
    np.testing.assert_allclose(variances[:, 0], 2 * step * alive @ times - mean**2, 1e-4)
    truth = [np.interp(LEVELS, 1 - case, times) for case in alive]
    np.testing.assert_allclose(
        quantiles(layout, Cases(inputs), [networks], LEVELS)[..., 0].T, truth, 1e-3
    )


@pytest.mark.parametrize("name", NETS)
def test_hidden_units_match_the_reference(name):
    layout, generator = Layout(NETS[name]), np.random.default_rng(0)
    weights, inputs = generator.normal(size=layout.weight_count), generator.normal(size=(5, 3))
    for layer, truth in list(enumerate(unit_values(layout, weights, inputs)))[1:-1]:
        found = HiddenProbe(layout.net, layer, inputs, "double").values(weights)
        np.testing.assert_allclose(found.T, truth, atol=1e-12)


def test_running_sums_survive_extreme_logarithms():
    logs = np.array([[-9e3, 5, -np.inf, -np.inf], [-2e3, 60, -np.inf, 3], [-2001, 70, -np.inf, 1]])
    total, mean = LogSum(), WeightedMean()
    for row in logs:
        total.add(row[None].astype(np.float32))
        mean.add(row[1:2], row[:1])
    np.testing.assert_allclose(total.value, special.logsumexp(logs, axis=0), 1e-6)
    assert mean.value == pytest.approx(special.softmax(logs[:, 0]) @ logs[:, 1])


def test_memory_does_not_grow_with_the_number_of_networks(monkeypatch):
    monkeypatch.setattr("fbmpy.predict.mixture.HELD_VALUES", 1 << 16)
    layout, networks, inputs = problem("gaussian", count=50, cases=900)
    networks = Networks.of(networks.weights / 20, networks.sigmas)

    def peak(repeats):
        tracemalloc.start()
        average(Predictor(layout, Cases(inputs)), [networks] * repeats, variances=True)
        quantiles(layout, Cases(inputs), [networks] * repeats, [0.5])
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(1)
    assert peak(30) < 1.1 * peak(2)


def test_long_blocks_are_summed_accurately_in_single_precision():
    mean = WeightedMean()
    mean.add(np.full((50_000, 2), 0.1, np.float32), np.zeros(50_000))
    np.testing.assert_allclose(mean.value, 0.1, 1e-7)

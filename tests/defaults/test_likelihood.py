import numpy as np
import pytest

from fbmpy.data.targets.shapes import for_quantity
from fbmpy.net.likelihoods import Given

GENERATOR = np.random.default_rng(0)
INPUTS = GENERATOR.normal(size=(600, 3))
SIGNAL, NOISE = INPUTS[:, 0] + np.sin(INPUTS[:, 1]), GENERATOR.normal(size=600)
FREE, POSITIVE = (-np.inf, np.inf), (0, np.inf)
TARGETS = {  # with the bounds and heaps of their mixtures
    "either sign": (SIGNAL + NOISE, FREE, []),
    "far above zero": (1000 + 10 * SIGNAL + NOISE, FREE, []),
    "log-normal": (1e5 * np.exp(SIGNAL + NOISE / 2), POSITIVE, []),
    "large counts": (GENERATOR.poisson(500 * np.exp(SIGNAL)).astype(float), POSITIVE, []),
    "costs": (np.exp(SIGNAL + NOISE) * (GENERATOR.random(600) < 0.6), POSITIVE, [0]),
    "ratings": (np.clip(3 + SIGNAL + NOISE / 2, 1, 5).round(), (1, 5), []),
    "shares": (1 / (1 + np.exp(-SIGNAL - NOISE - 1)), (0, 1), []),
    "percentages": (100 / (1 + np.exp(-SIGNAL - NOISE - 1)), (0, 100), []),
    "a floor below zero": (np.maximum(SIGNAL + NOISE, -1), (-1, np.inf), [-1]),
}


@pytest.mark.parametrize("name", TARGETS)
def test_a_mixture_has_its_targets_bounds_and_heaps(name):
    targets, bounds, heaps = TARGETS[name]
    model = for_quantity("y", INPUTS.__getitem__, targets, None).likelihood
    assert (max(model.low, 0) if model.knee else model.low, model.high) == bounds
    assert model.heaps.tolist() == heaps


@pytest.mark.parametrize("offset", [-350, 350])
@pytest.mark.parametrize("name", TARGETS)
def test_a_gaussian_that_no_case_holds_cannot_give_a_wild_mean(name, offset):
    targets = TARGETS[name][0]
    model = for_quantity("y", INPUTS.__getitem__, targets, None).likelihood
    assert (model.reach[0] < (ends := model.to_latent(targets[model.has_density(targets)]))).all()
    assert (ends < model.reach[1]).all()
    outputs = np.r_[0, -2, 4, offset, 150, np.zeros(len(model.heaps))].reshape(1, -1, 1)
    mean, variance = model.moments(Given(model, outputs, np.empty((1, 0)), np.zeros(1, bool)))
    assert abs(mean.item() - targets.mean()) < 3 * np.ptp(targets) > variance.item() ** 0.5


@pytest.mark.parametrize("dispersion", [0, 1])
def test_small_counts_are_negative_binomial(dispersion):
    counts = np.random.default_rng(1).poisson(np.exp(SIGNAL / 2 + dispersion * NOISE)) * 1.0
    assert (
        for_quantity("y", INPUTS.__getitem__, counts, None).likelihood.word == "negative-binomial"
    )


def test_the_knee_is_high_for_a_log_normal_target_and_low_for_an_additive_one():
    log_normal, additive = TARGETS["log-normal"][0], SIGNAL + NOISE / 10 - SIGNAL.min() + 0.5
    knees = [
        for_quantity("y", INPUTS.__getitem__, targets, "positive").likelihood.knee
        / np.median(targets)
        for targets in (log_normal, additive)
    ]
    assert knees[0] > 10 and knees[1] < 0.3

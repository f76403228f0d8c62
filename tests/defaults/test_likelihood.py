import numpy as np
import pytest

from fbmpy.data.targets.shapes import for_quantity

GENERATOR = np.random.default_rng(0)
INPUTS = GENERATOR.normal(size=(600, 3))
SIGNAL, NOISE = INPUTS[:, 0] + np.sin(INPUTS[:, 1]), GENERATOR.normal(size=600)
TARGETS = {  # with what the mixture is given beyond its centre, spread and floor
    "either sign": (SIGNAL + NOISE, "mixture"),
    "far above zero": (1000 + 10 * SIGNAL + NOISE, "mixture"),
    "log-normal": (1e5 * np.exp(SIGNAL + NOISE / 2), "mixture knee"),
    "large counts": (GENERATOR.poisson(500 * np.exp(SIGNAL)).astype(float), "mixture knee"),
    "costs": (np.exp(SIGNAL + NOISE) * (GENERATOR.random(600) < 0.6), "mixture knee heaps"),
    "Poisson": (GENERATOR.poisson(np.exp(SIGNAL / 2)).astype(float), "negative-binomial"),
    "overdispersed": (GENERATOR.poisson(np.exp(SIGNAL / 2 + NOISE)) * 1.0, "negative-binomial"),
    "ratings": (np.clip(3 + SIGNAL + NOISE / 2, 1, 5).round(), "mixture low high"),
    "shares": (1 / (1 + np.exp(-SIGNAL - NOISE - 1)), "mixture low high"),
    "a floor below zero": (np.maximum(SIGNAL + NOISE, -1), "mixture low heaps"),
}


@pytest.mark.parametrize("name", TARGETS)
def test_the_likelihood_suits_the_target(name):
    targets, expected = TARGETS[name]
    choice = for_quantity("y", INPUTS, targets, None)
    first, *others = (word.partition("=")[0] for word in choice.likelihood.words())
    kept = [word for word in others if word in ("knee", "low", "high", "heaps")]
    assert " ".join([first, *kept]) == expected


def test_the_knee_is_high_for_a_log_normal_target_and_low_for_an_additive_one():
    log_normal, additive = TARGETS["log-normal"][0], SIGNAL + NOISE / 10 - SIGNAL.min() + 0.5
    knees = [
        for_quantity("y", INPUTS, targets, "positive").likelihood.knee / np.median(targets)
        for targets in (log_normal, additive)
    ]
    assert knees[0] > 10 and knees[1] < 0.3

from itertools import combinations

import numpy as np
import pytest
from scipy.stats import norm, rankdata

from fbmpy.defaults.screening import EFFECT, LARGEST_SET, ODDS_OF_NOISE, promise, screen

GENERATOR = np.random.default_rng(0)
INPUTS, NOISE = GENERATOR.normal(size=(250, 1000)), GENERATOR.normal(size=250) / 3
A, B = INPUTS[:, 17], INPUTS[:, 900]


@pytest.mark.parametrize(
    "signal", [A + B, np.sin(2 * A) + B**2, A * B, 3 * A + B / 2, np.sign(A * B), np.abs(A) * B]
)
def test_two_useful_columns_are_found_however_they_act(signal):
    kept = screen(INPUTS, np.arange(1000), (signal + NOISE)[:, None])
    assert {17, 900} <= set(kept) and len(kept) <= 4


def test_noise_alone_keeps_nothing():
    assert screen(INPUTS, np.arange(1000), NOISE[:, None]) == []


def test_promise_is_the_posterior_chance_of_several_inputs():
    """Eight inputs have few enough sets to list, and each set's evidence is a determinant's."""
    inputs, y = INPUTS[:30, :8], INPUTS[:30, :2].sum(axis=1) + 4 * NOISE[:30]
    ranks, target = (norm.ppf((rankdata(each, axis=0) - 0.5) / 30) for each in (inputs, y))

    def evidence(chosen):
        own = ranks[:, chosen]
        covariance = np.eye(30) + EFFECT * own @ np.linalg.pinv(own)
        spread = target @ np.linalg.solve(covariance, target) / (target @ target)
        return np.linalg.det(covariance) ** -0.5 * spread ** (-29 / 2)

    by_size = [np.mean([*map(evidence, combinations(range(8), k))]) for k in range(1, 9)]
    expected = sum(by_size[1:]) / (ODDS_OF_NOISE * (LARGEST_SET - 1) + sum(by_size))
    assert 0.05 < expected < 0.95
    assert promise(inputs, y[:, None]) == pytest.approx(expected, rel=0.02)


def test_promise_tells_five_weak_columns_from_noise_and_from_a_fluke():
    rng, found = np.random.default_rng(0), []
    for _ in range(9):
        inputs, noise = rng.normal(size=(120, 2000)), rng.normal(size=120)
        signals = 0, inputs[:, 0] / 2, inputs[:, :5].sum(axis=1) / 2
        found.append([promise(inputs, (signal + noise)[:, None]) for signal in signals])
    none, one, five = np.median(found, axis=0)
    assert none < 0.05 and one < 0.5 and five > 0.7

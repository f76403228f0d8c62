"""Quantiles of the networks' own values."""

import numpy as np
import pytest

from fbmpy.predict.importance import weighted_quantiles

LEVELS = [1e-12, 0.05, 0.123, 0.5, 0.95, 1 - 1e-12]


@pytest.mark.parametrize("count", [1, 7, 20, 200])
def test_whole_weights_give_the_quantiles_of_repeated_draws(count):
    rng = np.random.default_rng(count)
    draws = rng.normal(size=(count, 3))
    for weights in np.ones(count, int), rng.integers(1, 4, count):
        repeated = draws.repeat(weights, axis=0)
        expected = np.quantile(repeated, LEVELS, axis=0, method="averaged_inverted_cdf")
        assert weighted_quantiles(draws, np.log(weights), LEVELS) == pytest.approx(expected)

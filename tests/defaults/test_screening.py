import numpy as np
import pytest

from fbmpy.defaults.screening import screen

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

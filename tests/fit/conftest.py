import numpy as np
import pytest

from tests.support.fits import Fit


@pytest.fixture
def fit(cli):
    return Fit(cli)


@pytest.fixture
def rng():
    return np.random.default_rng(1)

import numpy as np
import pytest

from fbmpy.net import transforms
from fbmpy.spec.transform import Transform

LISTED = [Transform.parse(word) for word in ["I", "L", "-2.5x-0.25", "L+1x3"]]
RAW = np.random.default_rng(0).uniform(0.5, 4, (6, 4))


def test_the_logarithm_comes_first_and_the_scale_last():
    values = transforms.apply(LISTED, np.array([[7, np.e, 4.5, np.e]]))
    np.testing.assert_allclose(values, [[7, 1, -0.5, 6]])


def test_invert_undoes_apply():
    np.testing.assert_allclose(transforms.invert(LISTED, transforms.apply(LISTED, RAW)), RAW)


def test_log_jacobian_matches_finite_differences():
    slopes = (transforms.apply(LISTED, RAW + 1e-6) - transforms.apply(LISTED, RAW - 1e-6)) / 2e-6
    found = transforms.log_jacobian(LISTED, transforms.apply(LISTED, RAW))
    np.testing.assert_allclose(found, np.log(np.abs(slopes)), atol=1e-8)


@pytest.mark.parametrize("size", [1e-200, 1, 1e200])
def test_amounts_from_the_data_standardise_it_and_pass_over_missing_values(size):
    raw = RAW[:, :2] * size
    raw[0, 0] = np.nan
    resolved = transforms.resolve([Transform.parse("+@x@"), Transform.parse("L+@x@")], raw)
    values = transforms.apply(resolved, raw)
    np.testing.assert_allclose(np.nanmean(values, axis=0), 0, atol=1e-10)
    np.testing.assert_allclose(np.nanstd(values, axis=0), 1)


@pytest.mark.parametrize("constant", [0, 0.1, -1e9 / 3])
def test_a_constant_column_keeps_its_scale(constant):
    raw = np.full((1001, 1), float(constant))
    resolved = transforms.resolve([Transform.parse("+@x@")], raw)
    assert resolved[0].scale == 1
    assert not transforms.apply(resolved, raw).any()

import numpy as np
import pytest

from fbmpy.net.layout import Layout
from fbmpy.net.likelihoods import parse_model
from fbmpy.net.priors import draw_weights
from fbmpy.spec.network import NetSpec
from fbmpy.train.spread import spread_sigmas


def layout_of(net, model="binary"):
    return Layout(NetSpec.parse(net.split()), parse_model(model.split()))


@pytest.mark.parametrize("prior", ["0.05:0.5:0.5", "0.05:0.5:0.5:3"])
def test_recovers_each_inputs_scale(prior):
    layout = layout_of(f"3 4000 / io={prior}")
    truth = np.array([1.0, 0.3, 1.0, 3.0])
    weights = draw_weights(layout, truth, np.random.default_rng(1))
    np.testing.assert_allclose(spread_sigmas(layout, weights)[1:], truth[1:], rtol=0.07)


def test_fixed_levels_keep_their_width_and_tied_ones_follow_their_parent():
    layout = layout_of("2 50 1 / ih=0.3 bh=0.1:1 ho=0.1:1 io=0.7::1", "real 0.2")
    weights = np.full(layout.weight_count, 2.0)
    sigmas = spread_sigmas(layout, weights, np.full((9, 1), 5.0))
    fixed, biases, tied, fixed_root = (sigmas[group.sigmas] for group in layout.groups)
    assert set(fixed) == {0.3} and set(sigmas[layout.noise_sigmas]) == {0.2}
    assert len(set(tied)) == 1
    assert biases[0] == tied[0] == pytest.approx(np.sqrt((50 * 4 + 0.01) / 51))
    assert fixed_root[0] == 0.7 and (fixed_root[1:] > 1).all()


def test_noise_comes_from_each_outputs_known_residuals():
    layout = layout_of("1 2 / io=1", "real 0.05:0.5:0.5")
    residuals = np.random.default_rng(2).normal(size=(5000, 2)) * [0.5, 3]
    residuals[::2, 0] = np.nan
    sigmas = spread_sigmas(layout, np.ones(2), residuals)
    np.testing.assert_allclose(sigmas[layout.output_noise], [0.5, 3], rtol=0.06)


def test_adjustments_take_up_what_differs_between_units():
    layout = layout_of("2000 2 / io=1 ao=1")
    weights = (np.random.default_rng(3).normal(size=(2000, 2)) * [0.5, 4]).ravel()
    adjustments = spread_sigmas(layout, weights)[layout.groups[-1].sigmas]
    np.testing.assert_allclose(adjustments, [0.5, 4], rtol=0.07)


def test_zero_weights_and_a_perfect_fit_leave_sigmas_positive():
    layout = layout_of("2 3 1 / ih=1:1:1:2 bh=1:1 ah=1 ho=x1:1", "real 1:1:1:4")
    sigmas = spread_sigmas(layout, np.zeros(layout.weight_count), np.zeros((5, 1)))
    assert (sigmas > 0).all() and np.isfinite(sigmas).all()

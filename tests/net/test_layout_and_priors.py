import shlex

import numpy as np
import pytest
from scipy import stats

from fbmpy.net.forward import network_outputs
from fbmpy.net.layout import Layout
from fbmpy.net.likelihoods import parse_model
from fbmpy.net.priors import draw_sigmas, draw_weights, fixed_sigmas, log_prior
from fbmpy.spec.network import NetSpec


def layout_of(net, model=None):
    return Layout(NetSpec.parse(shlex.split(net)), model and parse_model(model.split()))


def test_groups_are_in_fbms_order_however_they_are_typed():
    order = "ti ih0 bh0 ah0 th0 h0h1 ih1 h0h2 h1h2 ih2 h2o h1o h0o io bo ao".split()
    layout = layout_of("2 3 4 5 6 / " + " ".join(f"{name}=1" for name in reversed(order)))
    assert [layout.net.group_name(group.spec) for group in layout.groups] == order
    sizes = [2, 6, 3, 0, 3, 12, 8, 15, 20, 10, 30, 24, 18, 12, 6, 0]
    assert [group.size for group in layout.groups] == sizes
    assert layout.weight_count == sum(sizes)


def test_each_weight_finds_its_sigma_and_adjustment():
    layout = layout_of("3 2 / io=1:1:1:7 omit:2 bo=1:1:5 ao=1", "real 1:1:1")
    assert layout.sigma_parent.tolist() == [-1, 0, 0, -1, -1, -1, -1, 6, 6]
    assert layout.weight_sigma.tolist() == [1, 1, 2, 2, 3, 3]
    assert layout.weight_adjustment.tolist() == [4, 5, 4, 5, 4, 5]
    assert layout.weight_alpha.tolist() == [7, 7, 7, 7, 5, 5]
    assert layout.output_noise == slice(7, 9)


def test_scaling_counts_only_the_inputs_that_are_kept():
    assert layout_of("9 1 / io=x1 omit:-1,2,3,4").sigma_width.tolist() == [0.5] * 5


def test_shared_weights_add_up_on_a_connection():
    layout = layout_of("2 2 / io=1 'config:1 1 1 2 2 1 2 2 3' bo=1 'config:1 1 2 1'")
    assert (layout.weight_count, layout.sigma_count) == (4, 2)
    outputs = network_outputs(layout, np.array([2.0, 99, 3, 0.5]), np.array([[10.0, 100]]))
    assert outputs.tolist() == [[20.5, 500.5]]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ((), [0.1, 0.1, 0.2, 1, 0.3, 0.3, 0.4, 0.4]),
        ((5,), [0.1, 5, 0.2, 1, 5, 5, 0.4, 0.4]),
        ((5, 7), [0.1, 5, 0.2, 1, 7, 7, 0.4, 0.4]),
    ],
)
def test_fixed_sigmas_move_only_what_the_prior_lets_vary(values, expected):
    layout = layout_of("1 1 1 / ih=0.1::1 bh=0.2 ah=2 ho=0.3:1", "real 0.4:1:1")
    assert fixed_sigmas(layout, *values).tolist() == expected


def test_draws_follow_the_hierarchy():
    layout = layout_of("1 1 / io=0.5:3:6:4 bo=2 ao=5", "real 0.1:8")
    generator = np.random.default_rng(0)
    sigmas = np.array([draw_sigmas(layout, generator) for _ in range(3000)])
    weight, bias = np.array([draw_weights(layout, row, generator) for row in sigmas]).T
    common, unit, _, adjustment, noise, output_noise = sigmas.T

    def relative_precision(alpha):
        return stats.gamma(alpha / 2, scale=2 / alpha)

    for draws, law in [
        ((0.5 / common) ** 2, relative_precision(3)),
        ((common / unit) ** 2, relative_precision(6)),
        (adjustment**-2, relative_precision(5)),
        ((0.1 / noise) ** 2, relative_precision(8)),
        (weight / unit / adjustment, stats.t(4)),
        (bias / adjustment, stats.norm(scale=2)),
    ]:
        assert stats.kstest(draws, law.cdf).pvalue > 1e-4
        assert stats.kstest(1.5 * draws, law.cdf).pvalue < 1e-4
    assert (noise == output_noise).all()


def test_a_tiny_alpha_still_draws_finite_values():
    layout = layout_of("50 1 / io=1:0.001:0.001:0.001 ao=0.001")
    generator = np.random.default_rng(0)
    for _ in range(50):
        assert np.isfinite(draw_weights(layout, draw_sigmas(layout, generator), generator)).all()


def test_log_prior_matches_the_densities():
    layout = layout_of("2 1 / io=1:1:1:4 bo=1:1 ao=2")
    weights, sigmas = np.array([0.3, -2, 1.5]), np.array([9, 0.5, 3, 2, 1.25])
    expected = stats.t(4, scale=[0.625, 3.75]).logpdf(weights[:2]).sum()
    expected += stats.norm(scale=2.5).logpdf(1.5)
    assert log_prior(layout, weights, sigmas) == pytest.approx(expected)

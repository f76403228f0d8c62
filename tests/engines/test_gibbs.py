import math

import numpy as np
import pytest
from scipy import stats

from fbmpy.cases import Cases
from fbmpy.engines.cpu import Engine
from fbmpy.engines.gibbs import SigmaSampler
from fbmpy.engines.native.loader import load_kernels
from fbmpy.engines.native.structs import generator_address
from fbmpy.net.layout import Layout
from fbmpy.net.likelihoods import parse_model
from fbmpy.net.priors import draw_sigmas, draw_weights, weight_scales
from fbmpy.spec.network import NetSpec
from tests.support.geweke import geweke
from tests.support.networks import NETS

LEAST_P = 1e-5  # of a Kolmogorov-Smirnov test


def make_layout(net, noise="1"):
    spec = NETS[net] if net in NETS else NetSpec.parse(net.split())
    return Layout(spec, parse_model(["real", noise]))


def assert_drawn_from(draws, log_density, grid):
    """Compare draws with a density that is integrated over a grid."""
    logs = log_density(grid)
    density = np.exp(logs - logs.max())
    assert max(density[0], density[-1]) < 1e-5, "the grid is too short"
    cdf = np.cumsum(density) - density / 2
    assert stats.kstest(draws, lambda x: np.interp(x, grid, cdf / density.sum())).pvalue > LEAST_P


def hyper_test(layout, sampler, **options):
    def transition(sigmas, weights, generator):
        sampler.sample_hyper(sigmas, weights, generator, **options)
        return sigmas

    def statistics(sigmas, weights):
        logs = np.log(sigmas)
        fit = np.log1p((weights / weight_scales(layout, sigmas)) ** 2)
        return [*logs, *np.abs(logs - logs[layout.sigma_parent]), *np.abs(logs), *fit]

    return geweke(
        lambda generator: draw_sigmas(layout, generator),
        lambda sigmas, generator: draw_weights(layout, sigmas, generator),
        transition,
        statistics,
    )


@pytest.mark.parametrize(
    ("net", "options"),
    [
        ("3 2 2 / ih=0.5:3:2 bh=2:1 ho=x1::4 bo=1:4", {}),
        ("3 2 2 / ti=1:3:2 ih=0.5:3:2:4 omit:2 bh=2:1:3 ah=3 th=1:2 ho=1:2::1 bo=1 ao=4", {}),
        ("3 2 / io=0.5:0.5:0.7 bo=3:20", {}),
        ("shared", {}),
        ("3 2 / io=0.5:3:2 bo=1:2 ao=3", {"lower_only": True}),
        ("3 2 / io=0.5:3:2 bo=1:2 ao=3", {"group": 3}),
    ],
)
def test_hyper_updates_pass_geweke(net, options):
    layout = make_layout(net)
    hyper_test(layout, SigmaSampler(layout), **options).assert_invariant()


@pytest.mark.parametrize(
    ("true", "assumed"), [("1:3::3", "1:3"), ("1:3:2", "1:3:4"), ("1:3:4", "1.5:3:4")]
)
def test_hyper_updates_under_the_wrong_prior_fail_geweke(true, assumed):
    sampler = SigmaSampler(make_layout(f"3 2 / io={assumed}"))
    hyper_test(make_layout(f"3 2 / io={true}"), sampler).assert_broken()


def noise_test(noise, assumed=None, beta=1.0):
    layout = make_layout("1 2 / io=1 bo=1", noise)
    sampler = SigmaSampler(make_layout("1 2 / io=1 bo=1", assumed or noise))
    inputs, weights = np.linspace(-1, 1, 4)[:, None], np.array([1.0, -2, 0.5, 3])
    outputs, engine = inputs * weights[:2] + weights[2:], Engine(layout, Cases(inputs))

    def draw_targets(sigmas, generator):
        alpha = min(layout.noise_alpha, 1e12)
        targets = outputs + sigmas[layout.output_noise] * generator.standard_t(alpha, (4, 2))
        targets[:2, 0] = np.nan
        return targets

    def transition(sigmas, targets, generator):
        engine.set_rows(Cases(inputs, targets))
        sampler.sample_noise(sigmas, engine, weights, beta, generator)
        return sigmas

    def statistics(sigmas, targets):
        logs = np.log(sigmas[layout.noise_sigmas])
        errors = (outputs - targets)[2:] / sigmas[layout.output_noise]
        return [*logs, *np.abs(logs), *np.abs(logs - logs[0]), *np.log1p(errors**2).sum(axis=0)]

    return geweke(lambda g: draw_sigmas(layout, g), draw_targets, transition, statistics)


@pytest.mark.parametrize("noise", ["0.5:3", "0.5::2", "0.5:2:3", "2:3::2", "2:3:4:5"])
def test_noise_updates_pass_geweke(noise):
    noise_test(noise).assert_invariant()


def test_wrong_noise_updates_fail_geweke():
    noise_test("2:3::2", assumed="2:3").assert_broken()
    noise_test("2:3", beta=0.3).assert_broken()


@pytest.mark.parametrize("noise", ["0.7:3", "0.7:3::2.5"])
@pytest.mark.parametrize("beta", [0.0, 0.2, 1.0])
def test_tempered_noise_matches_quadrature(noise, beta):
    layout, generator = make_layout("1 2 / bo=1", noise), np.random.default_rng(0)
    targets = np.array([[3.0, 0.1], [np.nan, -9], [2, 1.5]])
    engine, sampler = Engine(layout, Cases(np.zeros((3, 1)), targets)), SigmaSampler(layout)
    sigmas, draws = layout.sigma_width.copy(), []
    for _ in range(20_000):
        sampler.sample_noise(sigmas, engine, np.zeros(2), beta, generator)
        draws.append(math.log(sigmas[-1]))

    def log_density(logs):
        loss, zeros = layout.likelihood, np.zeros((3, 2))
        losses = [loss.row_losses(zeros, targets, math.exp(u)).sum() for u in logs]
        return -3 * logs - 1.5 * 0.7**2 * np.exp(-2 * logs) - beta * np.array(losses)

    assert_drawn_from(draws[::8], log_density, np.linspace(-3, 7, 500))


@pytest.mark.parametrize("noise", ["0.7:3", "0.7:3::2.5"])
def test_weighted_noise_matches_quadrature(noise):
    layout, generator = make_layout("1 2 / bo=1", noise), np.random.default_rng(0)
    targets, powers = np.array([[3.0, 0.1], [np.nan, -9], [2, 1.5]]), np.array([4, 0.2, 1.5])
    engine, sampler = Engine(layout, Cases(np.zeros((3, 1)), targets, powers)), SigmaSampler(layout)
    sigmas, draws = layout.sigma_width.copy(), []
    for _ in range(20_000):
        sampler.sample_noise(sigmas, engine, np.zeros(2), 0.8, generator)
        draws.append(math.log(sigmas[-1]))

    def log_density(logs):
        loss, zeros = layout.likelihood, np.zeros((3, 2))
        losses = [loss.row_losses(zeros, targets, math.exp(u)) @ powers for u in logs]
        return -3 * logs - 1.5 * 0.7**2 * np.exp(-2 * logs) - 0.8 * np.array(losses)

    assert_drawn_from(draws[::8], log_density, np.linspace(-3, 7, 500))


@pytest.mark.parametrize(
    ("power", "a", "b", "low", "high"),
    [
        (-2, 0.3, 4, -4, 5),
        (3, 2, 0.01, -6, 4),
        (0, 1e-60, 1e-70, -170, 145),
        (-1e-3, 1e-150, 1e-150, -350, 350),
        (0.05, 1e80, 1e-200, -470, -175),
        (-4e5, 1e-3, 4e5, -0.02, 0.02),
        (0, 1e8, 1e8, -1e-3, 1e-3),
    ],
)
def test_upper_levels_are_drawn_exactly_at_any_scale(power, a, b, low, high):
    generator, draw = np.random.default_rng(0), load_kernels("gibbs").draw_log_gig
    draws = [draw(generator_address(generator), power, a, b) for _ in range(20_000)]
    grid = np.linspace(low, high, 20_000)
    assert_drawn_from(draws, lambda u: power * u - a * np.exp(u) - b * np.exp(-u), grid)


@pytest.mark.parametrize("weight", [0.0, 1e-200, 1e200, np.inf, np.nan])
@pytest.mark.parametrize("prior", ["1e-8:0.001:0.001", "1e8:1e6:0.01:0.01"])
def test_sigmas_stay_positive_and_finite(weight, prior):
    layout, generator = make_layout(f"2 2 / io={prior} ao=0.001", prior), np.random.default_rng(0)
    sampler, engine = SigmaSampler(layout), Engine(layout, layout.no_observations())
    sigmas, weights = layout.sigma_width.copy(), np.full(4, weight)
    for _ in range(300):
        sampler.sample_hyper(sigmas, weights, generator)
        sampler.sample_noise(sigmas, engine, weights, 1.0, generator)
        assert ((sigmas > 1e-60) & (sigmas < 1e60)).all()


@pytest.mark.parametrize(
    ("prior", "bias", "options", "changed"),
    [
        ("1:3:3", "1:3", {}, "11 1 11 111"),
        ("1::3", "1", {}, "01 0 11 011"),
        ("1:3:3", "1:3", {"group": 2}, "00 1 00 111"),
        ("1:3", "1:3", {"lower_only": True}, "11 1 11 111"),
        ("1:3:3", "1:3:3", {"lower_only": True}, "01 0 11 011"),
        ("1:3::3", "1:3", {"lower_only": True}, "00 1 11 000"),
        ("1:3:3:3", "1:3", {"lower_only": True}, "00 1 11 000"),
    ],
)
def test_only_the_chosen_sigmas_change(prior, bias, options, changed):
    layout = make_layout(f"1 2 / io={prior} bo={bias} ao=3", prior)
    sampler, generator = SigmaSampler(layout), np.random.default_rng(0)
    sigmas, weights = np.ones(8), np.ones(4)
    engine = Engine(layout, Cases(np.ones((3, 1)), np.ones((3, 2))))
    sampler.sample_hyper(sigmas, weights, generator, **options)
    sampler.sample_noise(sigmas, engine, weights, 1.0, generator, "lower_only" in options)
    assert "".join(str(int(sigma != 1)) for sigma in sigmas) == changed.replace(" ", "")
    tied = np.isinf(layout.sigma_alpha) & (layout.sigma_parent >= 0)
    assert (sigmas == sigmas[layout.sigma_parent])[tied].all()

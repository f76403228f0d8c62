"""The likelihoods with several outputs for a target: their stated forms, and their hard cases."""

import itertools
import math

import numpy as np
import pytest
from scipy import integrate, special, stats

from fbmpy.cases import Cases
from fbmpy.engines.cpu import Engine
from fbmpy.errors import UserError
from fbmpy.net.layout import Layout
from fbmpy.net.likelihoods import Given, parse_model
from fbmpy.net.softplus_moments import softplus_moments
from fbmpy.predict.outputs import Networks
from fbmpy.spec.network import NetSpec
from tests.support.predictions import quantiles

LEVELS = np.array([0.001, 0.05, 0.3, 0.5, 0.95, 0.999])


def constant(words):
    """A network whose outputs are its biases."""
    model = parse_model(words.split())
    size = len(model.output_roles)
    return Layout(NetSpec.parse(f"1 {size} / bo=1".split()), model)


def compiled(words, outputs, targets, precision):
    """Each case's loss, and its slopes at the outputs."""
    layout = constant(words)
    engine, results = Engine(layout, layout.no_observations(), None, precision), []
    for biases, target in zip(outputs, targets, strict=True):
        engine.set_rows(layout.observe(Cases(np.zeros((1, 1)), np.array([[target]], float))))
        results.append(engine.loss_gradient(np.array(biases, float)))
    return map(np.array, zip(*results, strict=True))


def test_varying_and_positive_have_their_stated_densities():
    (loss,), _ = compiled("varying", [[0.3, 0.2]], [1.5], "double")
    latent = stats.t(8, 0.3, math.exp(-0.7) * (1 + 0.2))
    assert -loss == pytest.approx(latent.logpdf(1.5))

    target, slope = 20 * math.log1p(math.exp(-1 + 2 * 1.5)), 20 * 2 * special.expit(-1 + 2 * 1.5)
    losses, _ = compiled("positive 20 -1 2 zeros", [[0.3, 0.2, -1]] * 2, [target, 0], "double")
    truth = special.expit(1) * latent.pdf(1.5) / slope, special.expit(-1)
    assert np.exp(-losses) == pytest.approx(truth)


def test_the_inverse_softplus_spans_all_magnitudes():
    layout, targets = constant("positive"), 10.0 ** np.arange(-300, 301, 5)[:, None]
    latent = layout.observe(Cases(0 * targets, targets)).targets
    np.testing.assert_allclose(np.logaddexp(latent, 0), targets, 1e-12)


@pytest.mark.parametrize("precision, tolerance", [("single", 1e-4), ("double", 1e-8)])
def test_the_negative_binomial_is_accurate_for_any_count_and_dispersion(precision, tolerance):
    counts, log_dispersions, errors = np.array(
        [
            *itertools.product(
                [0, 1, 3, 7, 8, 50, 1e4, 1e6], [-60, -25, -14, -7, -2, 0, 3, 12], [0, 1, 3]
            )
        ]
    ).T
    sizes = np.exp(-log_dispersions)
    means = counts + 0.5 + errors * np.sqrt(counts + counts**2 / sizes + 1)
    log_means = np.log(means).astype(np.float32).astype(float)
    losses, slopes = compiled(
        "negative-binomial", np.column_stack([log_means, log_dispersions]), counts, precision
    )
    for y, r, mean, loss, slope in zip(
        counts, sizes, np.exp(log_means), losses, slopes, strict=True
    ):
        steps = np.arange(y)  # Γ(y + r) / Γ(r) as a product
        rising = np.log1p(steps / r).sum() - math.lgamma(y + 1)
        truth = (y + r) * math.log1p(mean / r) - y * math.log(mean) - rising
        by_mean = (mean - y) / (1 + mean / r)
        by_dispersion = (y + r) * mean / (r + mean) - r * math.log1p(mean / r)
        by_dispersion -= (steps / (steps + r)).sum()
        # An error of one part in a million in the mean is unavoidable in single precision.
        slack = tolerance * (1 + truth + abs(by_mean) / 50)
        assert (loss, slope[1]) == pytest.approx((truth, by_dispersion), abs=slack)
        assert slope[0] == pytest.approx(by_mean, abs=tolerance * (1 + min(mean, r) / 30))


@pytest.mark.parametrize("precision", ["single", "double"])
@pytest.mark.parametrize("words", ["varying", "positive zeros", "negative-binomial"])
def test_extreme_outputs_give_no_nan(words, precision):
    size, extremes = constant(words).net.sizes[-1], [-3e38, -1e4, -95, 0, 95, 1e4, 3e38]
    cases = np.array([*itertools.product(*[extremes] * size, [0, 1, 1e6, 1e30, np.nan])])
    losses, slopes = compiled(words, cases[:, :-1], cases[:, -1], precision)
    assert not np.isnan(losses).any() and not np.isnan(slopes).any()
    # A wild trajectory must not find a false optimum.
    assert (losses[cases[:, 0] != cases[:, -1]] > -20).all()


@pytest.mark.parametrize("degrees", [2.5, 8, 100])
def test_softplus_moments_match_a_far_finer_quadrature(degrees):
    centres, scales = np.array(
        [*itertools.product([-30.3, -9.1, -2.2, 0.4, 6.1, 3e3, 1e5], [0.03, 0.21, 1.1, 5.3, 70])]
    ).T
    table, density = softplus_moments(degrees), stats.t(degrees).pdf
    found = zip(
        *(table.look_up(name, centres, scales) for name in ("mean", "variance")), strict=True
    )
    places = np.linspace(-45, 45, 300_001)
    nodes, weights = np.sinh(places), density(np.sinh(places)) * np.cosh(places)
    for centre, scale, moments in zip(centres, scales, found, strict=True):
        values = np.logaddexp(centre + scale * nodes, 0)
        mean = integrate.simpson(values * weights, x=places)
        variance = integrate.simpson((values - mean) ** 2 * weights, x=places)
        assert moments == pytest.approx((mean, variance), rel=0.01, abs=0)


def pooled(words, outputs, levels=LEVELS):
    """Quantiles, levels by cases, from outputs that are networks by outputs by cases."""
    count, size, cases = outputs.shape
    layout = Layout(NetSpec.parse(f"{cases} {size} / io=1".split()), parse_model(words.split()))
    weights = outputs.transpose(0, 2, 1).reshape(count, -1)
    networks = Networks.of(weights, np.ones((count, layout.sigma_count)))
    return quantiles(layout, Cases(np.eye(cases)), [networks], levels, "double")[:, :, 0]


def scattered(firsts, seconds):
    """Forty networks about each pair of outputs: close together, and far apart."""
    *centres, spreads = np.array([*itertools.product(firsts, seconds, [0.01, 0.3, 2])]).T
    return centres + spreads * np.random.default_rng(0).normal(size=(40, 2, len(spreads)))


@pytest.mark.parametrize("levels", [LEVELS, np.array([1e-5, 0.5])])
def test_pooled_counts_reach_their_levels(levels):
    outputs = scattered([-3, 1, 3, 6, 13, 19], [-12, -4, -1, 2])
    means, sizes = np.exp(outputs[:, 0]), np.exp(-outputs[:, 1])
    each = stats.nbinom(sizes, sizes / (sizes + means))
    for level, counts in zip(levels, pooled("negative-binomial", outputs, levels), strict=True):
        slack = np.where(counts < 12, 1e-8, min(1e-3, level / 10, (1 - level) / 10))
        assert (counts == counts.round()).all()
        assert (each.cdf(counts - 1).mean(axis=0) < level + slack).all()
        assert (each.cdf(counts).mean(axis=0) > level - slack).all()


def test_pooled_positive_quantiles_mind_the_zeros():
    outputs = scattered([-8, 0, 50], [-6, 0, 2])
    logits = np.random.default_rng(1).normal(-2, 1, outputs[:, :1].shape)
    scales = np.exp(-0.7) * np.where(outputs[:, 1] > 0, 1 + outputs[:, 1], np.exp(outputs[:, 1]))
    zeros, each = special.expit(logits[:, 0]), stats.t(8, outputs[:, 0], scales)
    found = pooled("positive 5 0 1 zeros", np.hstack([outputs, logits]))
    assert ((found == 0) == (LEVELS[:, None] <= zeros.mean(axis=0))).all()
    for level, points in zip(LEVELS[2:], found[2:] / 5, strict=True):
        reached = zeros + (1 - zeros) * each.cdf(points + np.log(-np.expm1(-points)))
        np.testing.assert_allclose(reached.mean(axis=0), level, atol=2e-4)


@pytest.mark.parametrize("words", ["varying", "positive", "negative-binomial"])
def test_wild_networks_spoil_only_their_own_cases(words):
    usual = scattered([1], [0])
    wild = np.concatenate([usual, usual], axis=2)
    wild[0, 0, 3], wild[0, 1, 4], wild[0, :, 5] = 900, 900, -900
    np.testing.assert_allclose(pooled(words, wild)[:, :3], pooled(words, usual))
    given = Given(parse_model(words.split()), wild, np.empty((40, 0)))
    with np.errstate(over="ignore"):
        assert not np.isnan(given.means + given.likelihood.variances(given)).any()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("varying 2", "above 2"),
        ("varying many", "must be a number"),
        ("positive 1 0", "all of KNEE CENTRE SPREAD"),
        ("positive 0 0 1", "knee must be a positive"),
        ("positive 1 0 -1", "spread must be a positive"),
        ("positive 1 0 1 8 9", "unexpected '9'"),
    ],
)
def test_bad_words(line, message):
    with pytest.raises(UserError, match=message):
        parse_model(line.split())

"""Priors that end with `!`, in every command that makes or moves weights."""

import numpy as np
import pytest
from scipy import stats

from fbmpy.cases import Cases
from fbmpy.engines.cpu import Engine
from fbmpy.engines.joint import JointPosterior
from fbmpy.net.forward import network_outputs
from fbmpy.net.layout import Layout
from fbmpy.net.likelihoods import parse_model
from fbmpy.net.priors import draw_sigmas, draw_weights, weight_scales
from fbmpy.samplers.anchors import ANCHORS
from fbmpy.samplers.auto import TUNING, AutoSampler
from fbmpy.samplers.auto_tuning import TUNED_BY_SIGMA
from fbmpy.spec.network import NetSpec
from fbmpy.spec.operations import ANCHORS_KEPT
from tests.support.geweke import geweke
from tests.support.logs import plain_chains
from tests.support.networks import finite_differences, random_observations, reference_losses
from tests.support.trained import column

# Sigmas that are tied, free, adjusted, and one for each parameter.
EVERY_KIND = "2 2 1 / ih=0.8:6:6! bh=0.5:6:8!- ah=8 th=0.4:6:8!! ho=0.9:6!! bo=0.4:6"
PINNED = slice(6, 9)  # in `pooled_log`


def layout_of(net):
    return Layout(NetSpec.parse(net.split()), parse_model(["real", "0.5"]))


def pooled_log(cli, prior="0.7!!"):
    x = np.linspace(-2, 2, 20)
    np.savetxt("cases", np.column_stack([x, np.sin(x) + np.cos(40 * x) / 5]))
    cli(f"net-spec log 1 3 1 / ih=1:2 bh=1:2 ho={prior} bo=1", "model-spec log real 0.3:2")
    cli("data-spec log 1 1 / cases .")


def test_draws_are_their_scales_with_the_right_signs():
    layout, generator = layout_of(EVERY_KIND), np.random.default_rng(0)
    sigmas = draw_sigmas(layout, generator)
    draws = np.array([draw_weights(layout, sigmas, generator) for _ in range(2000)])
    draws /= weight_scales(layout, sigmas)
    ih, bh, _, th, ho, _ = (draws[:, group.weights].ravel() for group in layout.groups)
    assert (ih == 1).all() and (bh < 0).all() and (abs(ho) == 1).all()
    assert max(abs(ho.mean()), abs(np.sign(th).mean())) < 4.5 / np.sqrt(len(ho))
    assert stats.kstest(bh**-2, stats.gamma(4, scale=1 / 4).cdf).pvalue > 1e-5


@pytest.mark.parametrize("source", ["", "zero", "-"])
def test_net_gen_sets_them_whatever_the_others_come_from(cli, source):
    cli("net-spec log 1 2 1 / ih=0.5:3! bh=2!- bo=1")
    cli(f"net-gen log fix 0.25 {source}", stdin="7")
    assert column("log", "weights").tolist() == [[0.25, 0.25, -2, -2, 7 * (source == "-")]]


def test_they_have_no_step_and_no_gradient_to_test(cli):
    pooled_log(cli, "0.7!-")
    cli("net-gen log")
    assert "Hidden0-Output Weights:  0.700!-\n" in cli("net-spec log").out
    steps = np.array(cli("net-stepsizes -b log 0").out.split()[1::2], float)
    assert np.flatnonzero(steps == 0).tolist() == [6, 7, 8]
    assert "\n     6   -0.70        -\n" in cli("net-grad-test log 0 0.001").out


@pytest.mark.parametrize("start", ["net-spec log", "net-gen log fix"])
@pytest.mark.parametrize(
    "lines",
    [
        ["mc-spec log sample-sigmas heatbath hybrid 10 0.2", "net-mc log 6"],
        ["mc-spec log metropolis 0.2 met-1", "net-mc log 6"],
        ["mc-spec log slice-1 -0.3 slice-over 2 0.5 gaussian-gibbs met -0.01", "net-mc log 6"],
        ["mc-spec log slice -g -0.3 slice-gaussian -e slice-inside 5 0.2", "net-mc log 6"],
        ["mc-spec log heatbath spiral 1.1 5 -0.02 slice-outside 5 0.2 / opt4", "net-mc log 6"],
        ["mc-spec log auto 4 20", "net-mc log 6"],
        ["mc-spec log langevin 4 40", "net-mc log 6"],
        ["net-gd log 6 / 0.1 batch"],
        ["net-gd log 6 / 0.1 online"],
        ["aleco-train log 6"],
        ["ebl-train log --cycles 3 --epochs 20 --restarts 2"],
    ],
    ids=lambda lines: lines[0],
)
def test_only_the_other_weights_move(cli, start, lines):
    pooled_log(cli)
    cli(start, *lines)
    weights = column("log", "weights")[-5:]
    assert (abs(weights[:, PINNED]) == 0.7).all() and (
        weights[:, PINNED] == weights[0, PINNED]
    ).all()
    assert np.ptp(np.delete(weights, PINNED, axis=1), axis=0).all()


def test_fbms_operations_keep_a_sigma_equal_to_its_weights_in_all_chains(cli):
    pooled_log(cli, "0.7:3!!")
    cli("net-gen log", "mc-spec log sample-sigmas heatbath hybrid 10 0.2")
    assert "auto' samples both" in cli("net-mc log 4 --chains 3 --jobs 1").err
    first = column("log", "weights")[0, PINNED]
    for chain in plain_chains("log"):
        assert (chain["weights"][:, PINNED] == first).all()
        assert (chain["sigmas"][:, 3:7] == abs(first[0])).all()
        assert np.ptp(chain["sigmas"][:, 0]) > 0


@pytest.mark.parametrize("sampler", ["auto 100 20", "langevin 20 100"])
def test_a_free_sigma_takes_its_weights_to_their_posterior(cli, sampler):
    x = np.array([[1.0, 0.5], [0.3, -1], [2, 0.2], [-1, -0.4]])
    y = np.array([2.0, -1, 3.5, -1.5])
    np.savetxt("cases", np.column_stack([x, y]))
    cli("net-spec log 2 1 / io=0.5:3!", "model-spec log real 1", "data-spec log 2 1 / cases .")
    cli(f"mc-spec log {sampler}", "net-mc log 500")
    weights, sigmas = column("log", "weights")[100:], column("log", "sigmas")[100:]
    np.testing.assert_allclose(weights, sigmas[:, 1:3])
    grid = np.linspace(0.02, 5, 500)
    density = stats.gamma(1.5, scale=4 / 1.5).pdf(grid**-2) / grid**3
    density *= stats.norm.pdf(y - np.outer(grid, x.sum(axis=1))).prod(axis=1)
    # The posterior's spread is 0.34, so 400 nearly independent draws give an error near 0.02.
    assert weights.mean() == pytest.approx(np.average(grid, weights=density), abs=0.09)


def test_langevin_refuses_a_size_for_each_parameter(cli):
    pooled_log(cli, "0.7:::4!")
    cli("mc-spec log langevin")
    assert "auto" in cli.refused("net-mc log 5")


def test_the_joint_energy_matches_the_reference_and_its_finite_differences():
    layout, generator = layout_of(EVERY_KIND), np.random.default_rng(1)
    rows, sigmas = random_observations(layout, 12, generator), draw_sigmas(layout, generator)
    weights = draw_weights(layout, sigmas, generator)
    target = JointPosterior(Engine(layout, rows, precision="double"))
    target.sigmas[:], target.curvatures[:] = sigmas, 2
    coordinates, fixed = target.coordinates, (sigmas, target.curvatures)
    position = coordinates.position(weights, *fixed)
    assert coordinates.state(position, *fixed)[0] == pytest.approx(weights)
    assert target.position(weights) == pytest.approx(position)
    assert target.state(position)[0] == pytest.approx(weights)

    def energy(position):
        loss = reference_losses(layout, rows, coordinates.state(position, *fixed)[0], 0.5).sum()
        return loss + coordinates.prior_energy(position, *fixed)

    value, gradient = target.energy_gradient(position)
    assert value == pytest.approx(energy(position), rel=1e-12)
    assert gradient == pytest.approx(finite_differences(energy, position, 1e-6), abs=1e-5)


def auto_geweke(spoil=lambda sampler: None, whitened=False):
    layout, inputs = layout_of(EVERY_KIND), np.array([[-1.0, 0.3], [0.2, -0.8], [1.3, 0.5]])
    engine = Engine(layout, Cases(inputs, np.zeros((3, 1))))
    sampler = AutoSampler(JointPosterior(engine), warmup=0, most_steps=12)
    spoil(sampler)
    ones = np.ones(layout.sigma_count)
    tuning = dict(zip(TUNING, (0.3, 12, 60 * ones, -0.5 * ones, 40 * ones), strict=True))

    if whitened:  # by the Hessian for the first data, which the sampler keeps
        weights = draw_weights(layout, ones, np.random.default_rng(0))
        anchor = np.concatenate([ones, *(tuning[name] for name in TUNED_BY_SIGMA), weights])
        tuning[ANCHORS] = np.tile(anchor, ANCHORS_KEPT)
        assert np.triu(sampler._anchors.whitened(tuning).matrix, 1).max() > 0.3

    def draw_prior(generator):
        sigmas = draw_sigmas(layout, generator)
        weights = draw_weights(layout, sigmas, generator)
        return {"weights": weights, "sigmas": sigmas, "auto_iterations": 0, **tuning}

    def draw_data(row, generator):
        targets = generator.normal(network_outputs(layout, row["weights"], inputs), 0.5)
        engine.set_rows(layout.observe(Cases(inputs, targets)))

    def statistics(row, _):
        loss = engine.loss(row["weights"], np.full(1, 0.5))
        logs = np.log(np.abs(np.concatenate([row["weights"], row["sigmas"]])))
        return [np.arcsinh(loss), *logs, *np.abs(logs)]

    return geweke(draw_prior, draw_data, lambda row, _, g: sampler.iterate(row, g), statistics, 500)


@pytest.mark.parametrize("whitened", [False, True])
def test_auto_passes_geweke(whitened):
    auto_geweke(whitened=whitened).assert_invariant()


def test_no_step_of_auto_is_long_enough_to_change_a_sign():
    layout = layout_of("1 1 / io=1:::1!!")
    sampler = AutoSampler(JointPosterior(Engine(layout, layout.no_observations())), 0, 4)
    generator = np.random.default_rng(0)
    rows = [sampler.start(generator, None) | {"tuned_step": 3.0}]
    for _ in range(300):
        rows.append(sampler.iterate(rows[-1], generator))
    weights = np.ravel([row["weights"] for row in rows])
    assert len(set(np.sign(weights))) == 1 and len(set(weights)) > 20


def test_gibbs_updates_that_take_pinned_weights_for_gaussian_fail_geweke():
    def forget_the_pins(sampler):
        sampler._gibbs = type(sampler._gibbs)(
            layout_of(EVERY_KIND.replace("!-", "").replace("!", ""))
        )

    auto_geweke(forget_the_pins).assert_broken()

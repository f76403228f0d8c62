import numpy as np
import pytest

from fbmpy.cases import Cases
from fbmpy.engines.cpu import Engine
from fbmpy.net.forward import network_outputs
from fbmpy.net.layout import Layout
from fbmpy.net.likelihoods import Given, parse_model
from fbmpy.net.priors import draw_sigmas, draw_weights
from fbmpy.samplers.langevin import LangevinSampler
from fbmpy.spec.network import NetSpec
from tests.support.geweke import geweke
from tests.support.logs import assert_same_rows
from tests.support.networks import MODELS, NETS, layout_of, random_observations
from tests.support.tables import houses, write_table
from tests.support.trained import column, regression_log

INPUTS = np.random.default_rng(0).normal(size=(96, 3))
NET = "3 sets:1+1,1 2 2 / ai=8 ih=0.8:6:6 bh=0.5:6:8 ho=0.5:10 bo=0.4 ao=8"


def frozen_geweke(model_words, spoil=lambda system: None):
    """Three batches, and steps short enough that the error is below the test's resolution."""
    model = parse_model(model_words.split())
    layout = Layout(NetSpec.parse(NET.split()), model)
    engine = Engine(layout, Cases(INPUTS, np.zeros((len(INPUTS), layout.columns))))
    sampler = LangevinSampler(engine, warmup=0, steps=120, batch=32, stepsize=0.3)
    assert sampler._dynamics.batch_count == 3
    spoil(sampler._dynamics._system)
    information = np.full(len(sampler._dynamics.scales), 20.0)
    tuning = {"langevin_iterations": 10**9, "tuned_step": 1.0, "tuned_information": information}

    def draw_prior(generator):
        sigmas = draw_sigmas(layout, generator)
        return {"weights": draw_weights(layout, sigmas, generator), "sigmas": sigmas, **tuning}

    def draw_data(row, generator):
        values = network_outputs(layout, row["weights"], INPUTS).T[None]
        given = Given(model, values, row["sigmas"][None, layout.output_noise])
        engine.set_rows(layout.observe(Cases(INPUTS, model.draw(given, generator)[0].T)))

    def statistics(row, _):
        noise = row["sigmas"][layout.output_noise] if layout.has_noise else None
        sizes = [np.log(np.abs(row["weights"][g.weights]).sum()) for g in layout.groups if g.size]
        return [np.arcsinh(engine.loss(row["weights"], noise)), *sizes, *np.log(row["sigmas"])]

    return geweke(draw_prior, draw_data, lambda row, _, g: sampler.iterate(row, g), statistics, 700)


@pytest.mark.parametrize("model", ["real 0.5:8:8", "binary", "class"])
def test_short_steps_pass_geweke(model):
    frozen_geweke(model).assert_invariant()


def test_batches_that_are_not_scaled_up_fail_geweke():
    frozen_geweke("binary", lambda system: system.assign(batch_count=1)).assert_broken()


def test_a_forgotten_hyperprior_fails_geweke():
    frozen_geweke("binary", lambda system: system.assign(alphas=system.alphas / 8)).assert_broken()


@pytest.mark.parametrize(("stepsize", "widest"), [(0.25, 1.12), (1, 1.9)])
def test_a_sorted_table_gives_a_linear_models_closed_form(cli, stepsize, widest):
    """Long steps keep the mean, but the batches' noise widens the best-determined direction."""
    generator = np.random.default_rng(1)
    x = np.sort(generator.normal(size=(2000, 1)), axis=0) + generator.normal(size=(2000, 4)) / 2
    y = x @ [1, -1, 0.5, 0] + generator.normal(size=2000)
    np.savetxt("cases", np.column_stack([x, y]))
    cli("net-spec log 4 1 / io=1", "model-spec log real 1", "data-spec log 4 1 / cases .")
    cli(f"mc-spec log langevin 50 200 256 {stepsize}", "net-mc log 850")
    draws = column("log", "weights")[50:]
    covariance = np.linalg.inv(x.T @ x + np.eye(4))
    whitened = (draws - covariance @ x.T @ y) @ np.linalg.cholesky(np.linalg.inv(covariance))
    # 800 nearly independent draws give standard errors of 0.035 and 0.025.
    assert whitened.mean(axis=0) == pytest.approx(np.zeros(4), abs=0.16)
    assert 0.88 < whitened.std(axis=0).min() <= whitened.std(axis=0).max() < widest


@pytest.mark.parametrize(
    ("net", "model"), [(net, "student") for net in NETS] + [("one hidden", m) for m in MODELS]
)
def test_every_network_and_model_is_sampled_with_few_divergences(net, model):
    generator, layout = np.random.default_rng(1), layout_of(net, model)
    engine = Engine(layout, random_observations(layout, 60, generator))
    sampler = LangevinSampler(engine, warmup=10, steps=100, batch=32, stepsize=1.0)
    history = [sampler.start(generator, None)]
    for _ in range(30):
        history.append(sampler.iterate(history[-1], generator))
    assert np.isfinite([row["weights"] for row in history]).all()
    assert np.mean([row["rejection_rate"] for row in history[1:]]) < 0.1
    assert (history[-1]["weights"] != history[-5]["weights"]).all()


def test_a_cycle_that_diverges_is_undone_and_the_steps_shorten_until_they_are_stable(cli):
    regression_log(cli, "log")
    cli("mc-spec log langevin 5 200 256 300", "net-mc log 40")
    rejected = column("log", "rejection_rate")
    assert rejected[:10].sum() >= 2 and rejected[20:].mean() < 0.4
    factors, weights = column("log", "stepsize_factor"), column("log", "weights")
    undone = np.flatnonzero(rejected[1:-1]) + 1
    assert (weights[undone] == weights[undone - 1]).all() and np.isfinite(weights).all()
    assert factors[undone + 1] == pytest.approx(factors[undone] / 2)


def test_no_kept_draw_of_a_small_table_comes_from_an_unstable_cycle(cli):
    """Long steps on few cases throw the fit away now and then, and free little heat."""
    write_table("houses.csv", houses(80, 1)[0])
    cli("net-fit houses.csv log --target price --iterations 10 --chains 1 --jobs 1")
    cli("mc-spec log langevin 20 200 256 4", "net-mc log 200")
    losses = 80 * np.loadtxt(cli("net-tbl l log 31:").out.splitlines())
    assert column("log", "rejection_rate")[30:].any()
    assert losses.max() < np.median(losses) + 150  # unguarded, they leap by over 300


def test_draws_depend_neither_on_stops_nor_on_jobs(cli):
    for log in ("whole", "parts"):
        regression_log(cli, log)
        cli(f"mc-spec {log} langevin 6 50 16")
    cli("net-mc whole 12 --chains 2 --jobs 1")
    cli("net-mc parts 2 --chains 2 --jobs 2", "net-mc parts 7", "net-mc parts 12")
    assert_same_rows("whole", "parts")


def test_it_is_called_approximate_until_the_exact_sampler_takes_over(cli):
    regression_log(cli, "log")
    cli("mc-spec log langevin 5 40")
    assert "approximate" in cli("net-mc log 40").err
    assert "approximate" in cli("net-diag log").out
    cli("mc-spec log auto 10 20")
    assert "approximate" not in cli("net-mc log 80").err
    assert "approximate" not in cli("net-diag log").out

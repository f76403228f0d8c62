import json
from dataclasses import replace

import numpy as np
import pytest

from fbmpy.cases import Cases
from fbmpy.engines.cpu import Engine
from fbmpy.engines.langevin import CaseDrawer
from fbmpy.log import Log, LogWriter
from fbmpy.net.forward import network_outputs
from fbmpy.net.layout import Layout
from fbmpy.net.likelihoods import Given, parse_model
from fbmpy.net.priors import draw_sigmas, draw_weights
from fbmpy.rows import copy_row
from fbmpy.run.stored.network import load_layout
from fbmpy.run.stored.recipes import operations_history
from fbmpy.samplers.langevin import LangevinSampler
from fbmpy.spec.network import NetSpec
from fbmpy.spec.operations import McSpec
from tests.support.geweke import geweke
from tests.support.logs import assert_same_rows
from tests.support.networks import MODELS, NETS, layout_of, random_observations
from tests.support.tables import houses, write_table
from tests.support.trained import column, regression_log

INPUTS = np.random.default_rng(0).normal(size=(256, 3))
NET = "3 sets:1+1,1 2 2 / ai=8 ih=0.8:6:6 bh=0.5:6:8 ho=0.5:10 bo=0.4 ao=8"
WIDE = "3 sets:1+1,1 24 24 2 / ai=3 ih=0.7:3:3 bh0=0.7:3 hh=0.2:3:3 bh1=0.7:3 ho=0.4:3:3 bo=1"
EMBEDDED = "4 4 2 / ei=0.5 tables:60x2@3 ih=1.5:8:8 bh=0.5 ho=1:10 io=1.5:8:8 bo=0.4"
# From labels that are in most batches to those that one case in 2,000 has.
LABELLED = np.c_[
    np.random.default_rng(0).normal(size=(2000, 2)),
    np.minimum(np.random.default_rng(1).geometric(0.12, (2000, 1)) - 1, 59).repeat(2, axis=1),
]
SHIPPED = McSpec.parse(["langevin"]).operations[0].arguments


def tuned_geweke(
    model_words, batch=128, spoil=lambda sampler: None, net=NET, chains=300, inputs=INPUTS
):
    """At the shipped stepsize, with steps that each data set's own warm-up has tuned.

    That warm-up is a separate run, long enough to forget that it had the same start.
    """
    model = parse_model(model_words.split())
    layout = Layout(NetSpec.parse(net.split()), model)

    def draw_prior(generator):
        sigmas = draw_sigmas(layout, generator)
        return {"weights": draw_weights(layout, sigmas, generator), "sigmas": sigmas}

    def draw_data(row, generator):
        values = network_outputs(layout, row["weights"], inputs).T[None]
        given = Given(model, values, row["sigmas"][None, layout.output_noise])
        return Engine(layout, layout.observe(Cases(inputs, model.draw(given, generator)[0].T)))

    def transition(row, engine, generator):
        sampler = LangevinSampler(engine, 5, 200, batch, SHIPPED["stepsize"])
        tuned = sampler.start(generator, row)
        for _ in range(10):
            tuned = sampler.iterate(tuned, generator)
        spoil(sampler)
        return sampler.iterate(
            tuned | {name: row[name] for name in ("weights", "sigmas")}, generator
        )

    def statistics(row, engine):
        noise = row["sigmas"][layout.output_noise] if layout.has_noise else None
        sizes = [np.log(np.abs(row["weights"][g.weights]).sum()) for g in layout.groups if g.size]
        sizes += [
            np.mean(row["weights"][own][-60:] ** 2) for _, own in layout.tables()
        ]  # the rarest
        return [np.arcsinh(engine.loss(row["weights"], noise)), *sizes, *np.log(row["sigmas"])]

    return geweke(draw_prior, draw_data, transition, statistics, chains, length=1)


@pytest.mark.parametrize(
    ("model", "batch"), [("real 0.5:8:8", 128), ("binary", 128), ("class", 32), ("binary", 256)]
)
def test_the_shipped_steps_pass_geweke(model, batch):
    tuned_geweke(model, batch).assert_invariant()


def test_they_pass_it_in_a_network_of_net_fits_size():
    tuned_geweke("binary", net=WIDE, chains=100).assert_invariant()


@pytest.mark.parametrize(
    ("model", "rows"), [("real 0.5:8:8", 2000), ("binary", 2000), ("binary", 100)]
)
def test_embeddings_that_move_only_when_needed_pass_geweke(model, rows):
    tuned_geweke(model, net=EMBEDDED, inputs=LABELLED[:rows]).assert_invariant()


def test_embeddings_with_the_wrong_prior_fail_geweke():
    def spoil(sampler):
        sampler._dynamics.labels._system.width = 0.7

    tuned_geweke("binary", spoil=spoil, net=EMBEDDED, inputs=LABELLED).assert_broken()


def test_rare_labels_effects_have_their_closed_form():
    """Each label is in one batch of about 30 to 300."""
    generator, counts = np.random.default_rng(0), np.tile([1, 3, 10], 3000)
    labels = np.arange(len(counts)).repeat(counts)
    y = generator.normal(size=len(counts))[labels] + generator.normal(0, 0.7, len(labels))
    net = NetSpec.parse(["1", "1", "/", "ei=1", f"tables:{len(counts)}x1@1", "io=1!"])
    layout = Layout(net, parse_model(["real", "0.7"]))
    engine = Engine(layout, layout.observe(Cases(labels[:, None] * 1.0, y[:, None])))
    sampler = LangevinSampler(engine, 10, 2000, 128, SHIPPED["stepsize"])
    row = sampler.start(generator, None)
    for _ in range(40):
        row = sampler.iterate(row, generator)
    precisions = 1 + counts / 0.49
    z = (row["weights"][:-1] * precisions - np.bincount(labels, y) / 0.49) / np.sqrt(precisions)
    assert z.reshape(-1, 3).std(axis=0) == pytest.approx([1] * 3, abs=0.15)  # chance gives 0.013


def test_batches_whose_noise_meets_no_friction_fail_geweke():
    def spoil(sampler):
        drawer, favour = sampler._dynamics.drawer, sampler._dynamics.drawer.favour

        def without_drag(pulls):
            favour(pulls)
            drawer._table[:, drawer.engine.weight_place + 1] = 0

        drawer.favour = without_drag

    tuned_geweke("binary", 128, spoil, WIDE, chains=100).assert_broken()


def test_a_forgotten_hyperprior_fails_geweke():
    def spoil(sampler):
        sampler._dynamics._arrays["alphas"][sampler._dynamics._logs] /= 8

    tuned_geweke("binary", 128, spoil).assert_broken()


def test_cases_are_drawn_as_often_as_their_weights_undo():
    generator, layout = np.random.default_rng(1), layout_of("one hidden", "student")
    rows = random_observations(layout, 500, generator)
    rows = replace(rows, case_weights=generator.exponential(size=500) * (np.arange(500) > 9))
    drawer = CaseDrawer(Engine(layout, rows), 64, layout)
    drawer.favour(generator.exponential(size=500) ** 3)
    own = np.minimum(drawer.struct.chances, 1)
    shares = (own + np.bincount(drawer.struct.aliases, 1 - own, 500)) / 500
    factors = drawer._table[:, drawer.engine.weight_place]
    assert shares * 64 * factors == pytest.approx(rows.case_weights, rel=1e-5)


@pytest.mark.parametrize("rows", [300, 30_000])
def test_net_fits_own_settings_give_a_linear_models_closed_form(cli, rows):
    """The table is sorted, and its columns are correlated."""
    generator = np.random.default_rng(1)
    x = np.sort(generator.normal(size=(rows, 1)), axis=0) + generator.normal(size=(rows, 4)) / 2
    y = x @ [1, -1, 0.5, 0] + generator.normal(size=rows)
    write_table("t.csv", {f"x{n}": x[:, n] for n in range(4)} | {"y": y})
    cli("net-fit t.csv fit --target y --hidden 0 --jobs 1")
    with Log("fit") as log:
        words = operations_history(log)[-1].spec.words()
    np.savetxt("cases", np.column_stack([x, y]))
    cli("net-spec log 4 1 / io=1", "model-spec log real 1", "data-spec log 4 1 / cases .")
    cli(f"mc-spec log {' '.join(words)}", "net-mc log 810")
    draws = column("log", "weights")[10:]
    covariance = np.linalg.inv(x.T @ x + np.eye(4))
    whitened = (draws - covariance @ x.T @ y) @ np.linalg.cholesky(np.linalg.inv(covariance))
    # 800 nearly independent draws give standard errors of 0.035 and 0.025. The widest of all
    # directions is 0.07 too wide by chance alone.
    assert whitened.mean(axis=0) == pytest.approx(np.zeros(4), abs=0.16)
    assert np.linalg.eigvalsh(np.cov(whitened.T)) ** 0.5 == pytest.approx(np.ones(4), abs=0.15)


def test_a_free_weight_changes_its_size_though_an_iteration_lasts_half_its_period(cli):
    np.savetxt("cases", np.zeros((5, 21)))
    cli("net-spec log 20 1 / io=1", "model-spec log real 1", "data-spec log 20 1 / cases .")
    cli("mc-spec log langevin 20 37", "net-mc log 420")  # steps of 1.5 / √320, so π in all
    draws = column("log", "weights")[20:]
    assert np.corrcoef(draws[1:].ravel(), draws[:-1].ravel())[0, 1] < -0.5
    # The mean of cos² over half a turn. Its standard error is 0.015; even lengths would give 1.
    squares = draws**2
    assert np.corrcoef(squares[1:].ravel(), squares[:-1].ravel())[0, 1] < 0.5 + 0.06


def test_a_runaway_sigma_and_a_dead_layer_are_named_and_unsettle_the_predictions(cli):
    write_table("houses.csv", houses(80, 1)[0])
    cli("net-fit houses.csv log --target price --jobs 1")
    found = json.loads(cli("net-diag log --json").out)
    assert found["settled"] and "Runaway" not in str(found) and "Dead" not in str(found)
    with Log("log") as log:
        layout, last = load_layout(log), log.chains[0].row(-1)
        rows = [log.chains[0].row(place) for place in range(-25, 0)]
    (group,) = layout.find("weights", 1)
    with LogWriter("log") as writer:
        for number, row in enumerate(rows * 2, last["iteration"] + 1):
            row = copy_row(row) | {"iteration": number}
            row["weights"][group.weights] *= 1e5
            row["sigmas"][group.sigmas] *= 1e5
            writer.append(0, row)
    said = " ".join(cli("net-diag log").out.split())
    assert (
        "Runaway: sigma ih0" in said and "Dead layer: 100% of the values of hidden layer 0" in said
    )
    assert not json.loads(cli("net-diag log --json").out)["settled"]


@pytest.mark.parametrize(
    ("net", "model"), [(net, "student") for net in NETS] + [("one hidden", m) for m in MODELS]
)
def test_every_network_and_model_is_sampled_with_few_divergences(net, model):
    generator, layout = np.random.default_rng(1), layout_of(net, model)
    engine = Engine(layout, random_observations(layout, 60, generator))
    sampler = LangevinSampler(engine, warmup=10, steps=100, batch=32, stepsize=SHIPPED["stepsize"])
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


def test_a_sigma_that_is_thrown_far_is_undone_though_the_loss_hides_it(cli):
    """A Gaussian with no share in a mixture may have any outputs."""
    np.savetxt("noise", np.random.default_rng(0).normal(size=(120, 301)))
    cli("net-spec log 300 5 / io=0.00001:3:1 bo=10 ao=6 widths:1,0.3,0.2,0.2,0.1")
    cli("model-spec log mixture 2 floor=0.13 reach=-3,3", "data-spec log 300 1 / noise .")
    cli("mc-spec log langevin 10 200 128 2", "net-mc log 100 --chains 8 --jobs 1")
    with Log("log") as log:
        adjustments = [chain.read("sigmas")[:, -5:] for chain in log.chains]
    assert np.max(adjustments) < 1000  # a priori, a chance of 1e-18; unguarded, they reach 1e10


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

import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from tests.support.logs import assert_same_rows, plain_chains
from tests.support.trained import column, regression_log

PERSISTENT = "slevel 0.1 repeat 2 sample-sigmas heatbath 0.9 hybrid -a 10:2 0.3 negate met-1 -r"


def prepared(cli, log, operations=PERSISTENT):
    regression_log(cli, log)
    cli(f"net-gen {log} fix 0.5", f"mc-spec {log} {operations}")


def linear_log(cli):
    """A model whose posterior and evidence are Gaussian; returns its design and targets."""
    generator = np.random.default_rng(1)
    inputs = generator.normal(size=(8, 2))
    targets = inputs @ [0.8, -0.5] + generator.normal(0, 0.5, 8)
    np.savetxt("cases", np.column_stack([inputs, targets]))
    cli("net-spec log 2 1 / io=1 bo=1", "model-spec log real 0.5")
    cli("data-spec log 2 1 / cases . cases .")
    return np.column_stack([inputs, np.ones(8)]), targets


def test_100_iterations_equal_50_then_50_whatever_the_jobs(cli):
    prepared(cli, "whole")
    shutil.copy("whole", "halves")
    cli("net-mc whole 100 --chains 3 --jobs 1")
    cli("net-mc halves 50 --chains 2 --jobs 2", "net-mc halves 100 --chains 3")
    assert_same_rows("whole", "halves")
    ends = [chain["weights"][-1] for chain in plain_chains("whole")]
    assert len(np.unique(ends, axis=0)) == 3


def test_save_mod_keeps_the_same_draws_and_the_seed_changes_them(cli):
    for log in ("all", "some", "other"):
        prepared(cli, log)
    cli("net-mc all 20", "net-mc some 20 5", "rand-seed other 2", "net-mc other 20 5")
    assert column("some", "iteration").tolist() == [0, 5, 10, 15, 20]
    assert np.array_equal(column("some", "weights"), column("all", "weights")[::5])
    assert not np.allclose(column("other", "weights")[-1], column("some", "weights")[-1])


def test_a_run_by_cpu_time_stops_at_the_first_iteration_past_it(cli):
    prepared(cli, "log")
    cli("net-mc log @0.002")
    *_, before, last = column("log", "cpu_seconds")
    assert before < 0.12 <= last
    assert "nothing more" in cli("net-mc log @0.002").err


@pytest.mark.parametrize("temperature", [1, 3])
def test_a_linear_model_has_its_gaussian_posterior_at_any_temperature(cli, temperature):
    design, targets = linear_log(cli)
    cli("mc-spec log repeat 4 heatbath 0.9 hybrid 7 0.5:-0.3", f"net-mc log 2020 / 0 {temperature}")
    precision = design.T @ design / 0.25 + np.eye(3)
    errors = column("log", "weights")[20:] - np.linalg.solve(precision, design.T @ targets / 0.25)
    whitened = errors @ np.linalg.cholesky(precision / temperature)
    error = len(whitened) ** -0.5  # these draws are nearly independent
    assert whitened.mean(axis=0) == pytest.approx(np.zeros(3), abs=5 * error)
    assert whitened.std(axis=0) == pytest.approx(np.ones(3), abs=5 * error)


def test_ais_finds_the_evidence_of_a_linear_model(cli):
    design, targets = linear_log(cli)
    cli("mc-temp-sched log 0.002:39", "mc-spec log repeat 40 AIS heatbath hybrid 4 0.5")
    cli("net-mc log 500")
    truth = stats.multivariate_normal(cov=design @ design.T + 0.25 * np.eye(8)).logpdf(targets)
    weights = np.exp(column("log", "log_weight") - truth)
    error = weights.std() / len(weights) ** 0.5
    assert error < 0.06
    assert weights.mean() == pytest.approx(1, abs=4 * error)
    printed = re.search(r"[Ll]og.*marginal likelihood: *(\S+?) *\+-", cli("net-pred pa log 1:").out)
    assert float(printed[1]) == pytest.approx(truth + np.log(weights.mean()), abs=0.01)


def test_without_data_it_samples_the_prior(cli):
    cli(
        "net-spec log 1 1 / io=2:10", "mc-spec log repeat 3 sample-hyper slice-1", "net-mc log 1500"
    )
    weights = column("log", "weights")[::3, 0]
    assert stats.kstest(weights, stats.t(10, scale=2).cdf).pvalue > 1e-4


def test_the_adaptive_factor_finds_the_aimed_rejection_rate(cli):
    linear_log(cli)
    cli("mc-spec log repeat 10 heatbath hybrid -a0.3%0.02/1e300 5 0.01:-0.3", "net-mc log 400")
    assert column("log", "rejection_rate")[200:].mean() == pytest.approx(0.3, abs=0.05)


def test_a_diverging_trajectory_is_rejected_counted_and_mentioned(cli):
    prepared(cli, "log", "heatbath hybrid 200 1000")
    assert "every proposal was rejected" in cli("net-mc log 25").err
    assert (column("log", "nonfinite")[1:] == 1).all()
    assert not column("log", "weights").any()


def test_the_gradient_check_agrees_with_differences(cli):
    prepared(cli, "log")
    cli("net-mc log 5")
    lines = cli("net-grad-test log 5 0.00001 --precision double").out.splitlines()
    table = np.array([line.split() for line in lines if re.match(r" *\d+ ", line)], float)
    assert len(table) == 19
    assert table[:, 4] == pytest.approx(table[:, 5], rel=1e-3)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["mc-spec log sample-hyper 9"], "9"),
        (["mc-spec log met-1 1 0:500"], "500"),
        (["mc-spec log AIS", "net-mc log 5"], "mc-temp-sched"),
        (["net-mc log five"], "five"),
        (["net-mc -c other log 5"], "coupled"),
        (["net-mc log 5 --chains 99999"], "limit"),
        (["net-mc log 999999999999"], "log"),
    ],
)
def test_a_refusal_leaves_the_log_as_it_was(cli, lines, message):
    prepared(cli, "log")
    for line in lines[:-1]:
        cli(line)
    before = Path("log").read_bytes()
    assert message in cli.refused(lines[-1])
    assert Path("log").read_bytes() == before


@pytest.mark.parametrize(
    "job", ["net-mc late 2", "net-rej late 2", "net-gd late 2 / 0.1", "aleco-train late 2"]
)
def test_a_survival_time_of_zero_is_refused_though_the_data_came_before_the_model(cli, job):
    Path("times").write_text("1 2\n2 0\n3 -1\n")
    cli(
        "net-spec late 1 1 / io=1 bo=1",
        "data-spec late 1 1 / times .",
        "model-spec late survival const-hazard",
    )
    assert "the target 0 is no survival time" in cli.refused(job)

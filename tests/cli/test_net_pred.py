"""net-pred and net-eval: layout, choice of iterations, raw units, annealing and refusals."""

from pathlib import Path

import numpy as np
import pytest
from scipy import special, stats

from tests.support.predictions import add_constant_networks, regression_log, table


def mean_prediction(cli, words):
    return table(cli(f"net-pred nb {words}"))[0, 0]


def test_layout_of_a_regression(cli):
    regression_log(cli)
    add_constant_networks("log", [1.0])
    Path("new").write_text("1 2 1.5\n3 4 0\n")
    assert cli("net-pred itpndq log 1 / new .").out.splitlines() == [
        "",
        "Number of iterations used: 1",
        "",
        "Case  Inputs        Targets  Log Prob   Means Error^2 Medians |Error| 10% Qnt 90% Qnt",
        "",
        "   1    1.00   2.00    1.50    -0.726    1.00  0.2500    1.00  0.5000    0.36    1.64",
        "   2    3.00   4.00    0.00    -2.226    1.00  1.0000    1.00  1.0000    0.36    1.64",
        "",
        "Average log probability of targets:    -1.476+-0.750",
        "Average squared error guessing mean:    0.62500+-0.37500",
        "Average abs. error guessing median:     0.75000+-0.25000",
        "",
    ]


def test_a_lone_cpu_time_is_one_iteration(cli):
    regression_log(cli)
    add_constant_networks("log", [1.0, 2.0])
    lone, open_ended = cli("net-pred na log @0"), cli("net-pred na log @0:")
    assert lone.out == cli("net-pred na log 1").out and "iterations used: 2" in open_ended.out


def test_layout_of_a_binary_model_with_expected_errors(cli):
    Path("cases").write_text("1 1\n2 0\n")
    cli("net-spec log 1 1 / io=1 bo=1", "model-spec log binary")
    cli("data-spec log 1 1 2 / cases . cases .")
    add_constant_networks("log", [np.log(3)])
    assert cli("net-pred pmnE log").out.splitlines()[3:] == [
        "Case  Log Prob  E Log Pr  Guesses  Wrong? E Wrong   Means Error^2 E Err^2",
        "",
        "   1    -0.288    -0.562      1       0     0.25    0.75  0.0625  0.1875",
        "   2    -1.386    -0.562      1       1     0.25    0.75  0.5625  0.1875",
        "",
        "Average log probability of targets:    -0.837+-0.549",
        "Fraction of guesses that were wrong:    0.5000+-0.5000",
        "Average squared error guessing mean:    0.31250+-0.25000",
        "",
        "Average expected log probability of targets:    -0.562",
        "Fraction of guesses expected to be wrong:        0.2500",
        "Average expected squared error guessing mean:    0.18750",
        "",
    ]


def test_capital_b_breaks_where_the_first_input_changes(cli):
    regression_log(cli)
    Path("new").write_text("1 1\n1 2\n2 1\n")
    assert [bool(line) for line in cli("net-pred iB log / new").out.splitlines()] == [1, 1, 0, 1]


def test_without_a_range_chains_are_pooled_after_their_warm_up(cli):
    regression_log(cli)
    add_constant_networks("log", [100], first=0)
    assert mean_prediction(cli, "log") == 100
    add_constant_networks("log", [50], warmup=[1])
    assert "warm-up" in cli.refused("net-pred n log")
    add_constant_networks("log", [1, 2], first=2)
    add_constant_networks("log", [70, 6], chain=1, warmup=[1, 0])
    assert mean_prediction(cli, "log") == pytest.approx(3)
    assert mean_prediction(cli, "log --chain 1") == 6
    assert mean_prediction(cli, "log 1") == 60
    assert mean_prediction(cli, "log 0 log 3 log 3 log 9") == pytest.approx(104 / 3)
    assert "no chain 2" in cli.refused("net-pred n log --chain 2")


def test_raw_units_of_a_logged_target_with_a_negative_scale(cli):
    targets = regression_log(cli, transforms="/ / L+0.3x-2")[5:, 2]
    add_constant_networks("log", [1.0])
    truth = stats.lognorm(0.5 / 2, scale=np.exp(1 / -2 - 0.3))
    found = table(cli("net-pred rtpndDqb log"))
    np.testing.assert_allclose(found[:, 0], targets, 1e-6)
    np.testing.assert_allclose(found[:, 1], truth.logpdf(targets), 1e-5)
    guesses = [truth.mean(), *truth.ppf([0.5, 0.5, 0.1, 0.9])]
    np.testing.assert_allclose(found[0, [2, 4, 6, 7, 8]], guesses, 1e-5)


def test_raw_units_change_the_density_of_a_death_but_not_the_chance_of_surviving(cli):
    regression_log(cli, model="survival const-hazard", transforms="/ / x2")
    add_constant_networks("log", [0.0])
    Path("new").write_text("0 0 1.5\n0 0 -1.5\n")
    truth = stats.expon(scale=0.5)
    found = table(cli("net-pred rpb log / new ."))[:, 0]
    np.testing.assert_allclose(found, [truth.logpdf(1.5), truth.logsf(1.5)], 1e-6)


def test_annealing_runs_are_weighted_and_give_the_marginal_likelihood(cli):
    regression_log(cli)
    weights = np.array([1, 2, 3.0])
    add_constant_networks(
        "log",
        [9, 1, 9, 2, 9, 4],
        inverse_temperature=[0.5, 1.0] * 3,
        log_weight=np.log(weights).repeat(2) - 1000,
    )
    assert mean_prediction(cli, "log") == pytest.approx(17 / 6)
    assert cli("net-pred na log 1:").out.splitlines()[1:5] == [
        "Number of iterations used: 3",
        f"Adjusted sample size: {weights.sum() ** 2 / (weights**2).sum():.1f}",
        "",
        f"Log of marginal likelihood: {np.log(2) - 1000:.3f} +- {weights.std() / 2 / 3**0.5:.3f}",
    ]
    assert "+- ???" in cli("net-pred na log 2").out
    assert "no annealing run" in cli.refused("net-pred n log 1")
    regression_log(cli, "plain")
    add_constant_networks("plain", [1])
    assert "unweighted" in cli.refused("net-pred n log plain")


def test_missing_targets_stay_out_of_averages_but_broken_networks_show(cli):
    regression_log(cli)
    add_constant_networks("log", [1, np.nan])
    Path("new").write_text("0 0 3\n0 0 ?\n")
    assert "mean:    4.00000\n" in cli("net-pred na log 1 / new .").out
    assert table(cli("net-tbl B log 1:1 / new ."))[0, 0] == 4
    assert "nan" in cli("net-pred nda log 1: / new .").out


def test_a_count_model_predicts_its_poisson_mixture(cli):
    Path("cases").write_text("0 3\n0 -2\n")
    cli("net-spec log 1 1 / io=1 bo=1", "model-spec log count")
    cli("data-spec log 1 1 - / cases . cases .")
    add_constant_networks("log", np.log([2, 4]))
    each = stats.poisson([2, 4])
    found = table(cli("net-pred pndb log"))
    logs = special.logsumexp([each.logpmf(3), each.logcdf(2)], axis=1, b=0.5)
    np.testing.assert_allclose(found[:, [0, 1, 3]], np.column_stack([logs, [3, 3], [3, 3]]), 1e-5)


def test_logs_must_agree_in_all_but_their_priors(cli):
    regression_log(cli)
    regression_log(cli, "wider", model="real 3")
    regression_log(cli, "heavy", model="real 1:::4")
    regression_log(cli, "scaled", transforms="/ x2")
    for place, name in enumerate(["log", "wider", "heavy", "scaled"]):
        add_constant_networks(name, [place])
    assert mean_prediction(cli, "log wider") == 0.5
    assert "differ in network or model" in cli.refused("net-pred n log heavy")
    assert "differently" in cli.refused("net-pred n log scaled")


@pytest.mark.parametrize(
    "line, message",
    [
        ("net-pred n", "expected LETTERS LOG"),
        ("net-pred nz log", "'z'"),
        ("net-pred m log", "'m' does not apply to a real model"),
        ("net-pred qa log", "cannot go with 'q'"),
        ("net-pred p log / cases", "needs the test cases' targets"),
        ("net-pred n log 7:", "no iterations in the range"),
        ("net-pred n log /", "after '/'"),
        ("net-pred rn log", "Gaussian noise"),
        ("net-eval log 1", "give the inputs"),
        ("net-eval log 1 / 0 1 5", "2 inputs"),
        ("net-eval -h1 log 1 / cases", "-h1"),
        ("net-eval -o -t log 1 / cases", "only one"),
        ("net-eval log 1 / 0 1 99999 / 0 1 99999", "at most"),
    ],
)
def test_refusals(cli, line, message):
    regression_log(cli, model="real 1:::4", transforms="/ / L")
    add_constant_networks("log", [1])
    assert message in cli.refused(line)


def test_net_eval_layout_and_random_targets(cli):
    regression_log(cli)
    add_constant_networks("log", [1, -2])
    assert cli("net-eval log / 0 1 1 / 5 9 0").out.splitlines() == [
        " +0.000000e+00 +5.000000e+00 +1.000000e+00",
        " +1.000000e+00 +5.000000e+00 +1.000000e+00",
        "",
        " +0.000000e+00 +5.000000e+00 -2.000000e+00",
        " +1.000000e+00 +5.000000e+00 -2.000000e+00",
    ]
    drawn = table(cli("net-eval -i -t log 2 / 0 1 199 / 0 1 149"))[:, 0]
    assert len(drawn) == 30_000
    assert stats.kstest(drawn, stats.norm(-2, 0.5).cdf).pvalue > 1e-4

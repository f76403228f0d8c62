"""Counts whose mean is proportional to an exposure."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import fbmpy
from tests.support.linear_logs import add_networks
from tests.support.tables import parse_csv, write_table
from tests.support.trained import column


@pytest.mark.parametrize("sampler", ["heatbath hybrid 3 0.5", "auto 50 10", "langevin 20 60"])
def test_each_sampler_finds_the_gamma_posterior_of_a_rate(cli, sampler):
    generator = np.random.default_rng(0)
    exposures, weights = generator.lognormal(9, 1.5, 40), generator.exponential(size=40)
    counts = generator.poisson(2e-5 * exposures)
    np.savetxt("cases", np.column_stack([np.zeros(40), exposures, counts, weights]))
    cli("net-spec log 1 1 / bo=100", "model-spec log count", "net-gen log fix")
    cli("data-spec log 1 1 + / cases . --exposure --weights")
    cli(f"mc-spec log {sampler}", "net-mc log 650")
    rates = fbmpy.open_log("log", "51:").predict_draws([[0]]).ravel()
    truth = stats.gamma(weights @ counts, scale=1 / (weights @ exposures))
    assert rates.mean() == pytest.approx(truth.mean(), abs=0.25 * truth.std())
    assert rates.std() == pytest.approx(truth.std(), rel=0.17)
    # The bias is the log of the rate over the overall one, whatever the unit.
    least, greatest = np.log(truth.ppf([1e-6, 1 - 1e-6]) / truth.mean())
    biases = column("log", "weights")[51:]
    assert biases.ravel() == pytest.approx(np.log(rates / truth.mean()), abs=0.01)
    assert least < biases.min() and biases.max() < greatest


def test_net_fit_finds_rates_that_the_counts_alone_would_hide(cli):
    generator = np.random.default_rng(0)
    x = generator.uniform(-1, 1, 1000)
    days = generator.uniform(100, 1000, 1000) * np.exp(-x)
    days[0] = 0
    claims = generator.poisson(0.004 * np.exp(x) * days)
    write_table("t.csv", {"x": x, "days": days, "claims": claims})
    printed = cli("net-fit t.csv log --target claims --exposure days --hidden 3 --chains 1")
    assert "1 row(s) whose exposure is 0" in printed.err

    new = {"x": np.array([-0.7, 0.7, 0.7, 0.7]), "days": np.array([500, 500, 5000, 0])}
    write_table("new.csv", new)
    found = {
        name: np.array(each) for name, each in parse_csv(cli("net-apply log new.csv").out).items()
    }
    truth = 0.004 * np.exp(new["x"]) * new["days"]
    assert (np.abs(found["mean"] - truth) <= 4 * found["function_sd"]).all()
    assert (found["function_sd"] <= 0.1 * truth).all() and found["q95"][3] == 0
    assert found["mean"][2] == pytest.approx(10 * found["mean"][1], rel=1e-4)
    assert fbmpy.open_log("log").predict(new).mean[:, 0] == pytest.approx(found["mean"], rel=0.01)
    with pytest.warns(
        UserWarning, match="no column 'days', so predictions are for an exposure of 1"
    ):
        rates = fbmpy.open_log("log").predict({"x": new["x"]}).mean[:, 0]
    assert rates * new["days"] == pytest.approx(found["mean"], rel=0.01)

    write_table("bare.csv", {"x": new["x"], "claims": [1] * 4})
    rates = cli("net-apply log bare.csv")
    assert "for an exposure of 1" in rates.err
    assert parse_csv(rates.out)["mean"][1] == pytest.approx(found["mean"][1] / 500, rel=1e-4)
    assert "no column 'days'" in cli.refused("net-apply log bare.csv --score")

    scores = json.loads(cli("net-apply log t.csv --score").out)
    best = stats.poisson.logpmf(claims, 0.004 * np.exp(x) * days)[1:].mean()
    assert scores["log_prob"] == pytest.approx(best, abs=0.02) and scores["cases"] == 999
    Path("cases").write_text(cli("net-apply log t.csv --encode").out)
    logs = np.loadtxt(cli("net-pred pb log / cases@2: .").out.splitlines())
    assert logs.mean() == pytest.approx(scores["log_prob"], abs=0.005)


@pytest.mark.parametrize(
    ("row", "options", "message"),
    [
        ("0,2", "", "line 3, column 2 (e): the exposure is 0, yet the count is 2"),
        ("-1,0", "", "line 3, column 2 (e): the exposure -1 is negative"),
        (",1", "", "line 3, column 2 (e): the exposure is missing"),
        ("1,2.5", "", "line 3, column 3 (y): 2.5 is not a count"),
        ("1,-1", "", "line 3, column 3 (y): -1 is not a count"),
        ("1,1", "--likelihood real", "--exposure is for counts"),
        ("1,1", "--classification", "not classes"),
        ("1,1", "--event x", "not both"),
    ],
)
def test_bad_exposures_are_named(cli, row, options, message):
    Path("t.csv").write_text(f"x,e,y\n1,1,0\n2,{row}\n3,2,2\n4,1,7\n")
    assert message in cli.refused(f"net-fit t.csv log --target y --exposure e {options}")


def test_data_spec_takes_exposures_only_for_counts(cli):
    Path("cases").write_text("1 2 3\n1 0 ?\n1 0 1\n")
    cli("net-spec log 1 1 / bo=1", "model-spec log real 1")
    assert "is for counts" in cli.refused("data-spec log 1 1 / cases . --exposure")
    cli("model-spec log count")
    assert "line 3, column 2" in cli.refused("data-spec log 1 1 + / cases . --exposure")


def test_an_exposure_unlike_all_the_others_is_named(cli):
    line = "net-fit t.csv log --target n --exposure years --hidden 0 --iterations 2 --jobs 1"
    columns = {"x": np.cos(np.arange(30)), "n": 1 + np.arange(30) % 4}
    write_table("t.csv", columns | {"years": [*np.linspace(0.1, 1, 29), 5.6e-17]})
    assert "line 31, column 3 (years): the exposure 5.6e-17" in cli.refused(line)
    write_table("t.csv", columns | {"years": [*np.linspace(0.1, 1, 29), 9999]})
    assert "line 31, column 'years': the exposure 9999 lies far" in cli(line).err
    write_table("t.csv", columns | {"years": [0] * 30, "n": [0] * 30})
    assert "where 'years' is above 0" in cli.refused("net-apply log t.csv --score")


def test_the_baselines_median_follows_the_overall_rate(cli):
    """Many small rows at a high rate must not make the baseline miss the large ones."""
    years = np.repeat([10.0, 1000.0], [30, 10])
    counts = np.random.default_rng(0).poisson(years * np.repeat([1.5, 1.0], [30, 10]))
    write_table("t.csv", {"x": np.cos(np.arange(40)), "years": years, "n": counts})
    cli("net-fit t.csv log --target n --exposure years --hidden 0 --iterations 2 --jobs 1")
    found = json.loads(cli("net-apply log t.csv --score").out)["baseline_mae"]
    by_hand = np.abs(counts - years * counts.sum() / years.sum()).mean()
    assert found == pytest.approx(by_hand, rel=0.3)  # the median lies a little below the mean


def exposed_log(cli, path, count):
    """Its one network predicts the base rate, which is `count`."""
    Path(f"{path}.txt").write_text(f"0 1 {count}\n1 1 {count}\n")
    cli(f"net-spec {path} 1 1 / io=1 bo=1", f"model-spec {path} count")
    cli(f"data-spec {path} 1 1 + / {path}.txt . --exposure")
    add_networks(path, [[0, 0]])


def test_only_logs_with_the_same_base_rate_are_pooled(cli):
    for path, count in ("low", 1), ("high", 100), ("twin", 100):
        exposed_log(cli, path, count)
    pooled = cli("net-pred nb high 1: twin 1: / low.txt").out
    assert [*map(float, pooled.split())] == pytest.approx([100, 100])
    for command in "net-pred nb", "committee":
        assert "exposures differently" in cli.refused(f"{command} low 1: high 1: / low.txt .")

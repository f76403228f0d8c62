"""Case weights, against repeated rows and closed forms."""

import json
from pathlib import Path

import numpy as np
import pytest

from fbmpy.data.targets.shapes import for_quantity
from tests.support.reading import read_training
from tests.support.tables import parse_csv, write_table
from tests.support.trained import column

QUICK = "--hidden 2 --iterations 6 --chains 1 --jobs 1"
PROBES = {"x": [-1.0, 0, 1]}


def weighted_and_repeated(rows=80):
    """The heavy rows follow another line, so that ignoring the weights would show."""
    generator = np.random.default_rng(0)
    x, w = generator.normal(size=rows), generator.choice([0, 1, 1, 5], rows)
    y = np.where(w == 5, 1 + x, -x) + 100 * (w == 0) + generator.normal(size=rows)
    write_table("weighted.csv", {"x": x, "w": w, "y": y})
    write_table("repeated.csv", {"x": x.repeat(w), "y": y.repeat(w)})
    write_table("probes.csv", PROBES)
    return x, y, w


def linear_log(cli, x, y, w, noise):
    np.savetxt("cases", np.column_stack([x, y, w]))
    inputs = x.shape[1]
    cli(f"net-spec log {inputs} 1 / io=1", f"model-spec log real {noise}")
    cli(f"data-spec log {inputs} 1 / cases . --weights")


def whitened(draws, x, y, w):
    precision = x.T @ (x * w[:, None]) + np.eye(x.shape[1])
    return (draws - np.linalg.solve(precision, x.T @ (w * y))) @ np.linalg.cholesky(precision)


@pytest.mark.parametrize(
    ("sampler", "scale"),
    [
        ("heatbath hybrid 5 0.4", 2),
        ("auto 50 20", 2),
        ("langevin 20 100 128", 0.05),
        ("langevin 20 100 128", 2),
        ("langevin 20 200 128", 1e5),
    ],
)
def test_each_sampler_finds_a_weighted_linear_models_closed_form(cli, sampler, scale):
    generator = np.random.default_rng(1)
    x, w = generator.normal(size=(1000, 3)), scale * generator.exponential(size=1000)
    y = x @ [1, -1, 0] + x[:, 2] * w / scale + generator.normal(size=1000)
    linear_log(cli, x, y, w, "1")
    cli(f"mc-spec log {sampler}", "net-mc log 650")
    errors = whitened(column("log", "weights")[50:], x, y, w)
    # With 300 effective draws, the standard errors are 0.06 and 0.04.
    assert errors.mean(axis=0) == pytest.approx(np.zeros(3), abs=0.25)
    assert errors.std(axis=0) == pytest.approx(np.ones(3), abs=0.17)


@pytest.mark.parametrize(
    "lines",
    [
        ["mc-spec {} sample-sigmas heatbath hybrid 10 0.3", "net-mc {} 5 --precision double"],
        ["mc-spec {} auto 3 10", "net-mc {} 5 --precision double"],
        ["net-gd {} 5 / 0.1 batch --precision double"],
    ],
)
def test_whole_weights_give_the_very_draws_and_quantities_of_repeated_rows(cli, lines):
    x, y, w = weighted_and_repeated()
    np.savetxt("a.txt", np.column_stack([x, y, w]))
    np.savetxt("b.txt", np.column_stack([x, y]).repeat(w, axis=0))
    tables = []
    for log, option in ("a", "--weights"), ("b", ""):
        cli(f"net-spec {log} 1 3 1 / ih=1:4 bh=1 ho=1:4 bo=1", f"model-spec {log} real 1:4")
        cli(f"data-spec {log} 1 1 / {log}.txt . {option}", f"net-gen {log}")
        cli(*(line.format(log) for line in lines))
        tables.append(np.loadtxt(cli(f"net-tbl lbEn {log}").out.splitlines()))
    assert column("a", "weights") == pytest.approx(column("b", "weights"), abs=1e-6)
    assert tables[0] == pytest.approx(tables[1], rel=1e-4)


@pytest.mark.parametrize("options", ["", "--exact"])
def test_net_fit_predicts_and_scores_as_it_does_from_repeated_rows(cli, options):
    x, y, w = weighted_and_repeated()
    fit = f"--target y --hidden 0 --iterations 500 --chains 1 --jobs 1 {options}"
    printed = cli(f"net-fit weighted.csv a --weights w {fit}")
    assert "whose weight is 0" in printed.err and "1 numeric" in printed.out
    write_table("each.csv", {"x": x.repeat(w), "w": np.ones(w.sum()), "y": y.repeat(w)})
    cli(f"net-fit each.csv b --weights w {fit}")
    cli("net-mc a 500", "net-mc b 500")  # the fits stop once they have settled
    a, b = (parse_csv(cli(f"net-apply {log} probes.csv --draws 500").out) for log in "ab")
    # Each has about 300 effective draws.
    assert (np.abs(np.subtract(a["mean"], b["mean"])) < 0.35 * np.array(b["function_sd"])).all()
    assert a["function_sd"] == pytest.approx(b["function_sd"], rel=0.25)
    assert a["noise_sd"] == pytest.approx(b["noise_sd"], rel=0.03)

    weighted, repeated = (
        cli(f"net-apply a {each}.csv --score") for each in ("weighted", "repeated")
    )
    assert "every row has a weight of 1" in repeated.err
    for name in "log_prob", "rmse", "coverage":
        assert json.loads(weighted.out)[name] == pytest.approx(json.loads(repeated.out)[name], 1e-4)


def test_a_table_of_frequencies_gives_its_proportions(cli):
    counts = [9000, 1000, 3000, 7000]
    write_table("t.csv", {"drug": [*"aabb"], "cured": ["no", "yes"] * 2, "n": counts})
    warning = cli("net-fit t.csv log --target cured --weights n --hidden 3 --jobs 1").err
    assert "4 rows count as 20,000 separate cases" in warning
    chances = parse_csv(cli("net-apply log t.csv").out)["p_yes"]
    # There are 120 draws, with sds up to 0.005.
    assert chances == pytest.approx([0.1, 0.1, 0.7, 0.7], abs=0.002)


def test_the_choice_of_likelihood_goes_by_the_weights():
    generator = np.random.default_rng(0)
    inputs, is_count = generator.normal(size=(400, 2)), np.arange(400) < 100
    targets = np.where(is_count, generator.poisson(2, 400), generator.normal(500, 20, 400).round())
    assert (
        for_quantity("y", inputs.__getitem__, targets, None).likelihood.word != "negative-binomial"
    )
    choice = for_quantity("y", inputs.__getitem__, targets, None, np.where(is_count, 10.0, 1))
    assert choice.likelihood.word == "negative-binomial"


def test_sample_weight_is_the_column_of_weights(cli):
    estimators = pytest.importorskip("fbmpy.sklearn")
    x, y, w = weighted_and_repeated()
    cli(f"net-fit weighted.csv log --target y --weights w {QUICK}")
    model = estimators.BayesianMLPRegressor(2, iterations=6, chains=1, n_jobs=1, log_path="kept")
    with pytest.warns(UserWarning, match="separate cases"):
        model.fit(x[:, None], y, sample_weight=w)
    np.testing.assert_array_equal(column("kept", "weights"), column("log", "weights"))
    with pytest.raises(ValueError, match="between 0 and"):
        model.fit(x[:, None], y, sample_weight=-w)


@pytest.mark.parametrize(
    ("cell", "options", "message"),
    [
        ("-2", "", "line 3, column 2 (w): the weight -2 is negative"),
        ("", "", "line 3, column 2 (w): the weight is missing"),
        ("heavy", "", "line 3, column 2 (w): 'heavy'"),
        ("inf", "", "line 3, column 2 (w)"),
        ("1e13", "", "over the limit of 1e+12"),
        ("0", "", "every row's weight is 0"),
        ("1", "--weights y", "'y' is the target"),
        ("1", "--weights weight", "no column 'weight'"),
        ("1", "--weights w --weights x", "--weights is given more than once"),
        ("1", "--exposure w", "'w' is used for --weights"),
    ],
)
def test_bad_weights_are_named(cli, cell, options, message):
    Path("t.csv").write_text(f"x,w,y\n1,0,1.5\n2,{cell},2.5\n3,0,2\n4,0,7\n")
    weights = "" if "--weights" in options else "--weights w"
    assert message in cli.refused(f"net-fit t.csv log --target y {weights} {options}")
    assert not Path("log").exists()


@pytest.mark.parametrize(
    ("weights", "meaning", "expected"),
    [
        ([0.1, 0.2, 0.3, 0.4], None, [0.4, 0.8, 1.2, 1.6]),
        ([0.1, 0.2, 0.3, 0.4], "counts", [0.1, 0.2, 0.3, 0.4]),
        ([1, 2, 3, 4], None, [1, 2, 3, 4]),
        ([1, 2, 3, 4], "relative", [0.4, 0.8, 1.2, 1.6]),
    ],
)
def test_only_whole_weights_count_rows_by_default(tmp_path, weights, meaning, expected):
    write_table(path := tmp_path / "t.csv", {"x": [3, 1, 4, 1], "y": [0.5, 2, 1, 7], "w": weights})
    training = read_training(path, roles={"weights": "w"}, weights_are=meaning)
    assert training.cases.case_weights == pytest.approx(expected)


def test_data_spec_checks_and_keeps_weights_and_other_trainers_refuse_them(cli):
    linear_log(cli, np.ones((3, 1)), np.arange(3), [1, 2, 3], "1")
    Path("bad").write_text("1 0 1\n1 1 -2\n")
    Path("other").write_text("1 0 1\n1 1 2\n1 2 4\n")
    assert "line 2, column 3: -2 is not a weight" in cli.refused(
        "data-spec log 1 1 / bad . --weights"
    )
    assert "have weights" in cli("data-spec log").out
    for trainer in "aleco-train", "ebl-train":
        assert "have weights" in cli.refused(f"{trainer} log")
    cli("net-gd log 1 / 0.1", "data-spec log 1 1 / cases . bad . --weights")
    for words in "cases .", "other . --weights":
        assert "only its test data" in cli.refused(f"data-spec log 1 1 / {words}")

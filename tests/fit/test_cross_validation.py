import os
from pathlib import Path

import numpy as np
import pytest

from fbmpy.data.training.folds import plan_folds
from tests.support.pages import Page
from tests.support.reading import read_training
from tests.support.tables import houses, strict_json, write_table

QUICK = "--hidden 3 --iterations 20 --chains 1 --jobs 1"


def validated(cli, columns, options):
    write_table("t.csv", columns)
    cli(f"net-fit t.csv log {QUICK} {options}")
    return strict_json(cli("net-diag log --json").out)


def choose_folds(training, count, seed):
    return plan_folds(training, count, seed).of_rows


def rows_of(columns, rows):
    return {name: np.asarray(cells)[rows] for name, cells in columns.items()}


def test_it_agrees_with_a_large_held_out_set_where_the_training_score_does_not(cli):
    def table(count, seed):
        values = np.random.default_rng(seed).normal(size=(41, count))
        return {f"x{n}": each for n, each in enumerate(values[1:])} | {"y": values.sum(axis=0)}

    options = "--target y --likelihood real --cv 10"
    write_table("t.csv", table(120, 0))
    write_table("new.csv", table(4000, 1))
    cli(f"net-fit t.csv log {options} --hidden 0 --iterations 25 --chains 1 --jobs 1")
    found = strict_json(cli("net-diag log --json").out)["cv"]
    own, new = (strict_json(cli(f"net-apply log {t}.csv --score").out) for t in ("t", "new"))
    assert [*found] == [*new] and found["cases"] == 120
    error = 1 / np.sqrt(2 * 120)  # the relative standard error of a root mean square
    assert found["rmse"] == pytest.approx(new["rmse"], rel=3 * error)
    assert own["rmse"] < (1 - 3 * error) * new["rmse"]


def test_each_fold_scores_as_a_separate_fit_to_a_file_of_the_other_rows(cli):
    """So nothing leaks: not a category, a gap, a constant column's exception or the only zero."""
    columns = houses(90, 1)[0]
    columns["price"] = np.exp((columns["price"] - 1200) / 50).round(3)
    columns |= {"town": [*columns["town"][1:], "Rome"], "odd": [0] * 89 + [7]}
    columns["price"][5], columns["area"][9] = 0, np.nan
    found = validated(cli, columns, "--target price --cv 3 --seed 4")
    folds = choose_folds(read_training("t.csv", "price"), 3, 4)
    for fold, scores in enumerate(found["cv_folds"]):
        write_table("rest.csv", rows_of(columns, folds != fold))
        write_table("held.csv", rows_of(columns, folds == fold))
        cli(f"net-fit rest.csv fold --target price --seed 4 {QUICK}")
        alone = strict_json(cli("net-apply fold held.csv --score --allow-unseen").out)
        assert scores == pytest.approx(alone, rel=1e-6)
    assert found["cv"]["impossible"] == 1
    assert found["cv"]["mae"] == pytest.approx(np.mean([each["mae"] for each in found["cv_folds"]]))


def test_neither_the_workers_nor_the_folds_change_a_result(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(scratch := tmp_path / "scratch"))
    scratch.mkdir()
    alone = validated(cli, houses(50, 2)[0], "--target price --cv 2")
    assert validated(cli, houses(50, 2)[0], "--target price --cv 2 --jobs 2")["cv"] == alone["cv"]
    weights = cli("net-display -P log").out
    assert validated(cli, houses(50, 2)[0], "--target price")["cv"] is None
    assert cli("net-display -P log").out == weights
    assert not os.listdir(scratch)


def test_groups_stay_together_so_a_memory_of_them_earns_nothing(cli):
    generator = np.random.default_rng(0)
    patient = np.arange(20).repeat(6)
    y = generator.normal(size=20)[patient] + 0.1 * generator.normal(size=120)
    columns = {"patient": [f"P{n}" for n in patient], "x": generator.normal(size=120), "y": y}
    mixed = validated(cli, columns, "--target y --cv 3")["cv"]
    apart = validated(cli, columns, "--target y --cv 3 --cv-by patient --categorical patient")
    assert mixed["rmse"] < 0.4 * y.std() and apart["cv"]["rmse"] > 0.9 * y.std()
    assert apart["cv_by"] == "patient"
    assert len(validated(cli, columns, "--target y --cv-by patient")["cv_folds"]) == 5
    cli("net-apply log -", stdin="x\n0.5\n")  # unless it is asked for, the column is no input


@pytest.mark.parametrize("group_size", [1, 2])
def test_rare_classes_are_shared_evenly_among_folds_of_even_size(tmp_path, group_size):
    labels = np.array(["a"] * 2960 + ["b"] * 30 + ["c"] * 10)
    groups = np.arange(3000) // group_size  # more of them than a column may have categories
    write_table(path := tmp_path / "t.csv", {"g": groups, "x": np.arange(3000) % 7, "y": labels})
    training = read_training(str(path), "y", grouped_by="g" if group_size > 1 else None)
    folds = choose_folds(training, 5, 1)
    for label, count in ("a", 592), ("b", 6), ("c", 2):
        assert np.bincount(folds[labels == label]).tolist() == [count] * 5
    assert (folds.reshape(-1, group_size) == folds[::group_size, None]).all()
    assert (choose_folds(training, 5, 2) != folds).any()


def folds_of(tmp_path, columns, **options):
    write_table(path := tmp_path / "t.csv", columns)
    return plan_folds(read_training(path, **options), 4, 1)


@pytest.mark.parametrize(("jitter", "people"), [(0, 700), (0.01, 100)])
def test_copies_and_near_copies_share_a_fold(tmp_path, jitter, people):
    # Exact copies of most rows would be left out before the folds are made.
    generator, person = np.random.default_rng(0), np.r_[np.arange(100).repeat(3), 100:people]
    values = generator.normal(size=(6, people))[:, person]
    values += jitter * generator.normal(size=values.shape)
    folds = folds_of(tmp_path, dict(zip("abcdey", values, strict=True)))
    assert len(folds.of_rows) == len(person) and folds.way == "copies"
    assert not np.ptp(folds.of_rows[:300].reshape(100, 3), axis=1).any()


@pytest.mark.parametrize("kind", ["independent", "correlated", "discrete"])
def test_rows_that_are_alike_only_by_chance_are_no_copies(tmp_path, kind):
    values = np.random.default_rng(0).normal(size=(4, 600))
    values[1:3] += 5 * values[0] * (kind == "correlated")
    values[:3] = values[:3].round() if kind == "discrete" else values[:3]
    assert folds_of(tmp_path, dict(zip("abcy", values, strict=True))).way == "rows"


@pytest.mark.parametrize(("slope", "way"), [(0, "rows"), (0.01, "forward")])
def test_a_trend_that_matters_makes_the_folds_go_forward(tmp_path, slope, way):
    days = (generator := np.random.default_rng(0)).permutation(400)
    y = slope * days + generator.normal(size=400)
    assert folds_of(tmp_path, {"day": np.datetime64("2020-01-01") + days, "y": y}).way == way


def test_forward_folds_see_only_earlier_rows_and_so_miss_a_late_jump(cli, tmp_path):
    step = (generator := np.random.default_rng(0)).permutation(200)
    columns = {"step": step, "y": 5.0 * (step >= 150) + 0.1 * generator.normal(size=200)}
    folds = folds_of(tmp_path, columns, ordered_by="step")
    for rest, held in map(folds.parts, range(4)):
        assert step[rest.rows].max() + 1 == step[held.rows].min() == rest.rows.sum()
    found = validated(cli, columns, "--target y --cv 2 --cv-forward step")
    assert found["cv_forward"] == "step" and found["cv"]["cases"] == 100
    assert found["cv"]["mae"] == pytest.approx(2.5, abs=0.3)
    assert found["cv"]["total_ratio"] == pytest.approx(0, abs=0.15)


def test_a_wild_target_is_scored_though_no_fold_trains_on_it(cli):
    columns = houses(90, 1)[0]
    columns["price"][5] = 1e6
    found = validated(cli, columns, "--target price --cv 3")["cv"]
    assert found["cases"] == 90 and found["rmse"] == pytest.approx(1e6 / np.sqrt(90), rel=0.01)


def tally(count, seed):
    """Twelve cells, whose chances of "yes" alternate between 0.2 and 0.8."""
    generator, chances = np.random.default_rng(seed), np.tile([0.2, 0.8], 6)
    yes = generator.binomial(count, chances)
    return {
        "cell": [*"abcdefghijkl"] * 2,
        "y": np.repeat(["yes", "no"], 12),
        "n": [*yes, *count - yes],
    }


def test_a_tally_is_validated_as_the_cases_that_it_counts(cli):
    found = validated(cli, tally(100, 0), "--target y --weights n --categorical cell --cv 3")["cv"]
    assert found["cases"] == 24 and np.sum(found["confusion"]) == 1200
    assert found["accuracy"] == pytest.approx(0.8, abs=3 * np.sqrt(0.16 / 1200))
    assert "share out each row's count" in cli("net-diag log").out
    folds = plan_folds(training := read_training("t.csv", "y", roles={"weights": "n"}), 3, 1)
    rest, held = np.array([[it.raw.weights for it in folds.parts(n)] for n in range(3)]).swapaxes(
        0, 1
    )
    assert (held.sum(axis=0) == training.raw.weights).all()
    assert (rest + held == training.raw.weights).all()


@pytest.mark.parametrize(
    "change",
    [
        {"cell": np.cos(np.arange(24))},
        {"cell": [*"abc"] * 8},
        {"n": [20.5] * 24},
        {"y": np.arange(24) ** 1.5},
    ],
)
def test_other_weighted_rows_stay_whole(tmp_path, change):
    write_table(path := tmp_path / "t.csv", tally(100, 0) | change)
    rest, held = plan_folds(read_training(str(path), "y", roles={"weights": "n"}), 3, 1).parts(0)
    assert (rest.rows != held.rows).all()


def test_a_class_that_only_one_row_has_is_a_miss_and_the_report_says_so(cli):
    x = np.linspace(-1, 1, 41)
    labels = np.where(np.arange(41) == 3, "maybe", np.where(x > 0, "yes", "no"))
    whole = validated(cli, {"x": x, "y": labels}, "--target y --cv 2")
    found, aucs = whole["cv"], [each["auc"] for each in whole["cv_folds"]]
    assert min(aucs) <= found["auc"] <= max(aucs)
    assert found["labels"] == ["maybe", "no", "yes"] and found["impossible"] == 1
    assert found["confusion"][0] == [0, 1, 0] and np.sum(found["confusion"]) == 41
    cli("net-report log page.html")
    page = Page("page.html")
    assert page.score("accuracy") == pytest.approx(found["accuracy"], abs=1e-3)
    assert "1 held-out row(s) had a target that their fold's model rules out" in page.text
    assert "rows that it had not seen" in page.text and "on the training cases" not in page.text


@pytest.mark.parametrize(
    ("options", "score"),
    [("--target n --exposure t --weights w", "crps"), ("--target t --event e", "concordance")],
)
def test_weights_exposures_and_events_reach_the_folds_the_report_and_the_model(cli, options, score):
    generator = np.random.default_rng(0)
    x = generator.normal(size=120)
    t, w = generator.exponential(np.exp(x)), generator.integers(0, 3, 120)
    columns = {"x": x, "t": t, "w": w, "n": generator.poisson(3 * t * np.exp(-x)), "e": w % 2}
    dropped = "--drop n --drop w" if "event" in options else "--drop e"
    found = validated(cli, columns, f"{options} {dropped} --cv 2")["cv"]
    scores = strict_json(cli("net-apply log t.csv --score").out)
    assert [*found] == [*scores] and found["cases"] == scores["cases"]
    assert found[score] == pytest.approx(scores[score], rel=0.25)
    assert found["log_prob"] > found["baseline_log_prob"]
    cli("net-report log page.html", "net-export --model log small")
    assert "Effect of x" in Page("page.html").figures
    small = strict_json(cli("net-apply small t.csv --score").out)
    assert small == pytest.approx(scores, rel=1e-4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--target y --cv 1", "--cv"),
        ("--target y --cv 13", "only 12 rows, too few for 13 folds"),
        ("--target y --cv 4 --cv-by site", "'site' has only 3 group(s), too few for 4 folds"),
        ("--target y --cv-by sight", "did you mean 'site'"),
        ("--target y --cv-by y", "is the target"),
        ("--target y --cv-by gappy", "line 5, column 3 (gappy): the group is missing"),
        ("--target rare --cv 3", "'rare' has the same value in every row"),
    ],
)
def test_impossible_folds_get_one_line_before_any_log_is_made(cli, options, message):
    columns = {
        "y": np.arange(12) ** 1.5,
        "site": [*"abc" * 4],
        "gappy": [*"ab", "a", "", *"ab" * 4],
    }
    write_table("t.csv", columns | {"rare": ["no"] * 11 + ["yes"]})
    assert message in cli.refused(f"net-fit t.csv log {options}")
    assert not Path("log").exists()

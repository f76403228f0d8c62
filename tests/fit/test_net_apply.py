import json
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from fbmpy.cases import Cases
from fbmpy.cli.main import run
from fbmpy.data import new_rows
from fbmpy.data.files.table import open_table
from fbmpy.engines.cpu import Engine
from fbmpy.log import Log
from fbmpy.net.forward import unit_values
from fbmpy.net.transforms import transformed
from fbmpy.predict.outputs import FEW_CASES
from fbmpy.run.fitting import fitted
from fbmpy.run.fitting.baseline import load_baselines
from fbmpy.run.fitting.scoring import score_table
from tests.support.tables import NOISE, TOWNS, houses, parse_csv, write_table

BUDGET = "--iterations 150 --chains 2 --jobs 1"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("houses")
    write_table(folder / "houses.csv", houses(200, 1)[0])
    files = [str(folder / "houses.csv"), str(folder / "log")]
    options = f"--target price --hidden 4 --likelihood real {BUDGET}"
    assert run(["net-fit", *files, *options.split()]) == 0
    return files[1]


@pytest.fixture
def apply(cli, model):
    def apply_to(columns, options="", refused=False):
        write_table("new.csv", columns)
        return (cli.refused if refused else cli)(f"net-apply {model} new.csv {options}")

    return apply_to


def test_predictions_recover_the_truth_in_the_targets_units(apply):
    columns, expected = houses(1000, 2)
    found = parse_csv(apply(columns).out)
    assert [*found] == ["mean", "sd", "function_sd", "noise_sd", "q05", "q50", "q95"]
    assert np.sqrt(np.mean((found["mean"] - expected) ** 2)) < NOISE / 2
    assert found["noise_sd"] == pytest.approx(NOISE, rel=0.35)
    assert found["sd"] == pytest.approx(np.hypot(found["function_sd"], found["noise_sd"]), rel=1e-4)

    covered = np.mean((found["q05"] <= columns["price"]) & (columns["price"] <= found["q95"]))
    assert 0.84 < covered < 0.96
    scores = json.loads(apply(columns, "--score").out)
    assert scores["coverage"] == pytest.approx(covered, abs=0.002)
    rmse = np.sqrt(np.mean((found["mean"] - columns["price"]) ** 2))
    assert scores["rmse"] == pytest.approx(rmse, rel=1e-3)
    assert scores["log_prob"] == pytest.approx(-stats.norm(0, NOISE).entropy(), abs=0.15)


def test_quantiles_and_scores_are_those_of_the_mixture_of_networks(apply, model):
    columns = houses(5, 3)[0]
    with Log(model) as log:
        kept = fitted.load_fitted(log, 10)
    raw = np.loadtxt(apply(columns, "--encode").out.splitlines())
    seen = transformed(Cases(raw[:, :-1]), kept.data).inputs
    (target,) = kept.data.target_transforms
    weights = np.vstack([block.weights for block in kept.networks])
    noises = np.vstack([block.sigmas for block in kept.networks])[:, -1:] / target.scale
    means = np.array([unit_values(kept.layout, each, seen)[-1][:, 0] for each in weights])
    parts = stats.t(kept.layout.noise_alpha, means / target.scale - target.shift, noises)

    assert len(weights) == 10
    found = parse_csv(apply(columns, "--draws 10 --quantiles 0.025,0.7").out)
    assert parts.cdf(found["q2.5"]).mean(axis=0) == pytest.approx(0.025, abs=1e-3)
    assert parts.cdf(found["q70"]).mean(axis=0) == pytest.approx(0.7, abs=1e-3)
    log_prob = np.log(parts.pdf(columns["price"]).mean(axis=0)).mean()
    scores = json.loads(apply(columns, "--draws 10 --score").out)
    assert scores["log_prob"] == pytest.approx(log_prob, abs=1e-3)


def test_far_from_the_data_only_the_function_is_less_certain(apply):
    found = parse_csv(apply({"area": [100, 600], "town": ["Ely"] * 2, "door": [5, 5]}).out)
    assert found["function_sd"][1] > 5 * found["function_sd"][0]
    assert found["noise_sd"][1] == found["noise_sd"][0]


def test_columns_are_matched_by_name_whatever_their_order_and_spelling(apply):
    columns = houses(20, 4)[0]
    untidy = {
        "Door": columns["door"],
        "remark": ["x"] * 20,
        " TOWN ": [f" {town.upper().replace(' ', '  ')}" for town in columns["town"]],
        "area": columns["area"],
    }
    assert apply(untidy).out == apply(columns).out


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"area": None}, "", "new.csv has no column 'area', which the model needs"),
        ({"area": [1, "1.5kg"]}, "", "line 3, column 1 (area): '1.5kg' is not a number"),
        ({"price": None}, "--score", "no column 'price'"),
        ({"price": ["", "?"]}, "--score", "no value of 'price'"),
        ({}, "--keep id", "no column 'id'"),
        ({}, "--score --keep area", "--score prints no predictions"),
        ({}, "--quantiles 5", "between 0 and 1"),
    ],
)
def test_mistakes_get_one_line(apply, change, options, message):
    columns = {
        name: cells for name, cells in (houses(2, 5)[0] | change).items() if cells is not None
    }
    assert message in apply(columns, options, refused=True)


def test_an_absurd_value_is_named_and_refused_if_nothing_reins_it_in(apply, cli, model):
    printed = apply(houses(2, 5)[0] | {"area": [100, "1e200"]})
    assert "line 3" in printed.err and np.isfinite(parse_csv(printed.out)["mean"]).all()
    table = Path(model).with_name("houses.csv")
    cli(f"net-fit {table} linear --target price --hidden 0 --iterations 2 --jobs 1")
    refusal = cli.refused("net-apply linear new.csv")
    assert "line 3, column 1 (area): the value is too far" in refusal


def test_new_gaps_and_categories_get_the_doubt_of_their_whole_column(apply):
    rows = {"area": [100, 100, ""], "town": ["", "Rome", "Ely"], "door": [5] * 3}
    printed, effects = apply(rows), [*TOWNS.values()]
    found = parse_csv(printed.out)
    assert found["mean"] == pytest.approx([1200 + np.mean(effects)] * 2 + [1200], abs=8)
    spreads = np.hypot([np.std(effects)] * 2 + [200 / np.sqrt(12)], NOISE)
    assert found["sd"] == pytest.approx(spreads, rel=0.1)
    assert "'town' had no gaps in training" in printed.err and "'Rome'" in printed.err
    allowed = apply(rows, "--allow-unseen")
    assert allowed.out == printed.out and "Rome" not in allowed.err


def test_rows_without_a_target_are_not_scored(apply):
    columns = houses(6, 6)[0]
    partly = json.loads(apply(columns | {"price": [*columns["price"][:4], "", ""]}, "--score").out)
    shorter = json.loads(apply({name: cells[:4] for name, cells in columns.items()}, "--score").out)
    assert partly == pytest.approx(shorter)


@pytest.mark.parametrize("labels", [["=1+1", "-2"], ["@a", 'b,"c"', "d;=e"]])
def test_classes_get_their_labels_and_no_formula_reaches_a_spreadsheet(cli, labels):
    x = np.random.default_rng(0).uniform(0, len(labels), 90).round(3)
    truth = np.array(labels)[x.astype(int)]
    write_table("t.csv", {"x": x, "+note": ["=HYPERLINK(1)"] * 90, "kind": truth})
    fit = cli(f"net-fit t.csv log --target kind --classification --hidden 3 {BUDGET}")
    assert fit.out.startswith("Classification of 'kind'")

    out = cli("net-apply log t.csv --keep +note").out
    found = parse_csv(out)
    assert set(found["'+note"]) == {"'=HYPERLINK(1)"}
    assert set(found["class"]) == {"'" * (label[0] in "=@") + label for label in labels}
    assert ",d;=e" not in out
    assert sum(found[f"p_{label}"] for label in labels) == pytest.approx(1, abs=1e-4)

    scores = json.loads(cli("net-apply log t.csv --score").out)
    assert scores["accuracy"] == np.mean(np.char.lstrip(found["class"], "'") == truth) > 0.9
    given = [found[f"p_{label}"][row] for row, label in enumerate(truth)]
    assert scores["log_prob"] == pytest.approx(np.log(given).mean(), abs=1e-4)


def test_a_log_without_names_is_sent_to_net_pred(cli):
    Path("t.csv").write_text("x,y\n1,2\n")
    cli("net-spec log 1 1 / io=1")
    assert "net-pred" in cli.refused("net-apply log t.csv")


def test_memory_does_not_grow_with_the_rows(cli, model, monkeypatch):
    monkeypatch.setattr("fbmpy.data.files.delimited.STRETCH_CHARACTERS", 1 << 12)
    monkeypatch.setattr("fbmpy.data.files.text.BLOCK_BYTES", 1 << 12)
    monkeypatch.setattr("fbmpy.predict.outputs.BLOCK_VALUES", 1000)
    with Log(model) as log:
        kept, baseline = fitted.load_fitted(log, 2), load_baselines(log)
    peaks = []
    for count in 1000, 1000, 6000:  # the first loads what is needed
        write_table("new.csv", houses(count, 7)[0])
        tracemalloc.start()
        with open_table("new.csv", ["area"]) as table:
            assert score_table(kept, baseline, table)["cases"] == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.3 * peaks[1]


def test_wide_rows_are_predicted_in_parts_with_the_same_result(apply, monkeypatch):
    columns = houses(20, 8)[0]
    whole = apply(columns, "--keep door --precision double").out
    monkeypatch.setattr(new_rows, "BATCH_VALUES", 16)
    assert apply(columns, "--keep door --precision double").out == whole


def test_the_networks_run_once_for_moments_and_quantiles(apply, monkeypatch):
    runs, outputs = [], Engine.outputs
    monkeypatch.setattr(Engine, "outputs", lambda *given: runs.append(1) or outputs(*given))
    for draws in 1, 7:
        runs.clear()
        apply(houses(2 * FEW_CASES, 9)[0], f"--draws {draws} --quantiles 0.01,0.3")
        assert len(runs) == draws


def test_encoding_finds_the_target_however_its_name_is_spelt(cli):
    columns, _ = houses(30, 9)
    prices = columns.pop("price")
    write_table("t.csv", columns | {"Sale Price": prices})
    write_table("new.csv", columns | {"sale_price": prices})
    cli("net-fit t.csv log --target 'Sale Price' --hidden 0 --iterations 2 --jobs 1")
    assert cli("net-apply log new.csv --encode").out == cli("net-apply log t.csv --encode").out

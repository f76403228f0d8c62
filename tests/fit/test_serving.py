"""net-apply as a co-process and as a writer of files; single rows; and shifted columns."""

import select
import subprocess
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from openpyxl.utils.escape import unescape

import fbmpy
from fbmpy.engines.cpu import Engine
from fbmpy.log import Log
from fbmpy.net.stack import Stack
from fbmpy.run.fitting.fitted import load_fitted
from tests.support.fits import inputs


def people(rng, rows):
    table = inputs(rng, rows, 1).assign(income=np.exp(10 + 0.6 * rng.normal(size=rows)).round())
    table["town"] = rng.choice(["Ely", "March", "Soham"], rows)
    table["shop"] = rng.choice([f"s{n}" for n in range(40)], rows)
    table["age"] = np.where(rng.random(rows) < 0.1, np.nan, rng.integers(18, 90, rows))
    return table.assign(y=table.x0 + np.log(table.income) + rng.normal(size=rows))


@pytest.fixture
def table(fit, rng):
    fit(found := people(rng, 500), "--iterations 14")
    return found


def test_each_line_on_a_pipe_is_answered_before_the_next_is_sent(table, cli, bin_environment):
    lines = (
        table[:4]
        .assign(shop=["s1", 'a "new"\none', "s2", "s3"])
        .to_csv(index=False, lineterminator="|")
        .split("|")[:-1]
    )
    whole = cli("net-apply log - --precision double", stdin="\n".join(lines)).out.splitlines()
    pipes = dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
    words = ["net-apply", "log", "-", "--precision", "double"]
    with subprocess.Popen(words, env=bin_environment, bufsize=0, **pipes) as process:
        process.stdin.write(b"People, as of today\n")
        for line, expected in zip(lines, whole, strict=True):
            process.stdin.write(f"{line}\r\n".encode())
            assert select.select([process.stdout], [], [], 60)[0], "it is waiting for more"
            assert process.stdout.readline().decode() == expected + "\n"
    assert process.returncode == 0


KEYS = ["007", "=1+1", "#N/A", "1e5", "a\x1bb", "_x0041_", "12345678901234567890"]


def test_parquet_and_xlsx_keep_keys_exactly_and_csv_says_what_it_changed(table, fit, cli):
    truth = fit.predict(table[:7].assign(key=KEYS))
    for name in "found.parquet", "found.XLSX":
        assert vars(cli(f"net-apply log new.csv --keep key --out {name}")) == {"out": "", "err": ""}
    cells = [row[0] for row in openpyxl.load_workbook("found.XLSX").active][1:]
    assert [(unescape(each.value), each.data_type) for each in cells] == [(it, "s") for it in KEYS]
    assert [*pd.read_parquet("found.parquet").key] == KEYS
    assert "'=1+1' became '=1+1" in cli("net-apply log new.csv --keep key --out found.csv").err
    for found in (
        pd.read_parquet("found.parquet"),
        pd.read_excel("found.XLSX"),
        pd.read_csv("found.csv"),
    ):
        pd.testing.assert_frame_equal(found[[*truth]], truth, rtol=1e-4)


@pytest.mark.parametrize("name", ["found.csv", "found.parquet", "found.xlsx"])
def test_a_file_is_written_whole_or_not_at_all(table, cli, monkeypatch, name):
    monkeypatch.setattr("fbmpy.data.new_rows.BATCH_VALUES", 100)
    table.assign(x0=[*table.x0[1:], "broken"]).to_csv("new.csv", index=False)
    Path(name).write_text("earlier")
    before = {*Path().iterdir()}
    assert "'broken'" in cli.refused(f"net-apply log new.csv --out {name}")
    assert (Path(name).read_text(), {*Path().iterdir()}) == ("earlier", before)
    assert "itself" in cli.refused("net-apply log new.csv --out new.csv")
    assert ".parquet" in cli.refused("net-apply log new.csv --out found.json")


def test_a_column_that_has_shifted_as_a_whole_is_named(table, cli, rng):
    def warning(new):
        new.to_csv("new.csv", index=False)
        return cli("net-apply log new.csv --quantiles ''").err

    for rows in 1, 40, 300, 5000:
        assert "shifted" not in warning(people(rng, rows))
    new = people(rng, 300)
    for change in {"income": new.income / 2}, {"x0": new.x0 + 1}, {"town": "Ely"}, {"age": None}:
        (said,) = (each for each in warning(new.assign(**change)).splitlines() if "shifted" in each)
        assert f"'{next(iter(change))}'" in said


def test_stacked_networks_give_the_engines_outputs(table):
    with Log("log") as log:
        model = load_fitted(log)
    cases = model.predict(fbmpy.open_log("log")._checked(table[:9])).cases
    engine, weights = Engine(model.layout, cases, None, "double"), model.networks[0].weights
    truth = np.array([engine.outputs(each).T.copy() for each in weights])
    assert Stack(model.layout, weights, float).outputs(cases.inputs.T) == pytest.approx(truth)


def test_one_row_gets_what_it_would_among_many(table, monkeypatch):
    monkeypatch.setattr("fbmpy.api.PREDICTED_ROWS", 200)
    log = fbmpy.open_log("log")
    among, row = log.predict(table, [0.1]), {name: [own[3]] for name, own in table.items()}
    for alone in log.predict(row, [0.1]), log.predict(table[3:4], [0.1]):
        assert alone.mean[0] == pytest.approx(among.mean[3], abs=1e-4)
        assert alone.quantiles[0, 0] == pytest.approx(among.quantiles[0, 3], abs=1e-3)

"""Cells keep their meaning from a fit to its predictions, and every new row gets its line."""

import io
import json
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from fbmpy.log import Log, LogWriter
from tests.support.reading import shorten_stretches

FAULTS = Path(__file__).with_name("faults")


def fit(cli, file):
    printed = cli(f"net-fit {FAULTS / file} log --target y --iterations 20 --chains 2 --jobs 1")
    return printed.out + printed.err


def predicted(cli, file, options=""):
    return pd.read_csv(
        io.StringIO(cli(f"net-apply log {file} {options}").out), keep_default_na=False
    )


@pytest.mark.parametrize(
    ("file", "said", "categories"),
    [
        ("open-ended.csv", "'>20' is read as 20.5", 0),
        ("below-limit.csv", "'<0.5' is read as 0.45", 0),
        ("diagnoses.csv", "read as labels", 24),
        ("plates.csv", "read as labels", 4),
        ("genotypes.csv", "different labels", 3),
        ("race-times.csv", "'y' in seconds", 0),
        ("errors-and-hidden.xlsx", "10 hidden row(s)", 2),
        ("survey.csv", "heading on line 2", 0),
        ("last-row.parquet", "21 cases", None),
    ],
)
def test_each_fault_is_read_as_it_is_meant(cli, file, said, categories):
    assert said in (printed := fit(cli, file))
    assert f"\n{len(predicted(cli, FAULTS / file))} cases" in printed
    with Log("log") as log:
        labels = [it.get("categories", []) for it in log.spec("table")["columns"]]
    assert categories in (None, max(map(len, labels))) and "#REF!" not in str(labels)
    scores = json.loads(cli(f"net-apply log {FAULTS / file} --score").out)
    assert scores["rmse"] < scores["baseline_rmse"] or "last" in file or "errors" in file


def test_a_duration_as_the_target_is_in_seconds(cli):
    fit(cli, "race-times.csv")
    printed = cli("net-apply log -", stdin="km\n26.3\n")
    assert "in seconds" in printed.err
    assert pd.read_csv(io.StringIO(printed.out))["mean"][0] == pytest.approx(8660, rel=0.02)


def test_durations_in_any_unit_or_spelling_give_the_same_predictions(cli):
    fit(cli, "durations-ns.parquet")
    pd.read_parquet(FAULTS / "durations-ns.parquet").to_csv("text.csv", index=False)
    expected = predicted(cli, FAULTS / "durations-ns.parquet")["mean"]
    assert expected.std() > 1
    for other in FAULTS / "durations-us.parquet", "text.csv":
        np.testing.assert_allclose(predicted(cli, other)["mean"], expected, atol=1e-3)


def test_hours_follow_the_local_clock_and_an_older_log_keeps_to_utc(cli):
    fit(cli, "zoned.csv")
    assert predicted(cli, FAULTS / "unzoned.csv")["mean"][0] == pytest.approx(10, abs=1)
    noons = ["12:00+09:00", "12:00-05:00", "03:00Z"]
    Path("new.csv").write_text("when\n" + "".join(f"2025-03-20T{noon}\n" for noon in noons))
    assert np.ptp(predicted(cli, "new.csv")["mean"]) < 1e-4
    with LogWriter("log") as writer:
        stored = writer.log.spec("table")
        for spelling in stored["reading"]["spellings"]:
            del spelling["zones"], spelling["is_past"]
        writer.set_spec("table", stored)
    hours = np.loadtxt(cli("net-apply log new.csv --encode").out.splitlines())[:, 0] % 1 * 24
    assert hours == pytest.approx([3, 17, 3], abs=1e-3)


@pytest.fixture
def model(cli):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 2)).round(2), columns=[*"ab"])
    table.assign(y=table.a + table.b).to_csv("t.csv", index=False)
    cli("net-fit t.csv log --target y --hidden 0 --chains 1")


def test_a_row_of_empty_cells_is_a_row(cli, model):
    assert predicted(cli, FAULTS / "blank-row.csv")["mean"][[0, 2]].tolist() == pytest.approx(
        [1.5, -0.75], abs=0.05
    )
    assert len(cli("net-apply log -", stdin="a,b\n,\n").out.splitlines()) == 2
    book = openpyxl.Workbook()
    for row in ["Title"], [], ["a", "b"], [1, 1], [], [2, 1], []:
        book.active.append(row)
    book.save("new.xlsx")
    assert predicted(cli, "new.xlsx")["mean"][[0, 2]].tolist() == pytest.approx([2, 3], abs=0.1)


@pytest.mark.parametrize("repeats", [1, 200])
def test_only_blank_lines_and_headers_get_no_line(cli, model, monkeypatch, repeats):
    shorten_stretches(monkeypatch, 2048)
    rows = ["p,1,0.5", ",,", "q,0.25,1", "# a remark", "r,-2,1"] * repeats
    rows += [f"Total,{-0.75 * repeats},{2.5 * repeats}", "Source: an office"]
    lines = ["A title", ",,", "id,a,b", *rows[:3], "", "id,a,b", *rows[3:]]
    Path("new.csv").write_text("\n".join(lines) + "\n")
    found = predicted(cli, "new.csv", "--keep id")
    assert [name.lstrip("'") for name in found["id"]] == [row.split(",")[0] for row in rows]
    assert found["mean"][found["id"] == "r"].tolist() == pytest.approx([-1] * repeats, abs=0.1)

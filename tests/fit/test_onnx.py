"""net-export --model to ONNX, against net-apply on the same networks."""

import re
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest

from tests.support.fits import inputs


def untidy(rng, rows):
    """A column of every kind, and a signal."""
    table = inputs(rng, rows, 2).assign(
        income=np.exp(10 + rng.normal(size=rows)).round(2),
        town=rng.choice(["Ely", "March", "St Ives"], rows),
        shop=rng.choice([f"shop {n}" for n in range(40)], rows),
        garden=rng.choice(["no", "yes"], rows),
        paid=rng.choice(["cash", "card", None], rows),
        when=pd.Timestamp("2019-01-01") + pd.to_timedelta(rng.integers(0, 26_000, rows), "h"),
        wait=pd.to_timedelta(rng.integers(0, 200_000, rows), "s"),
    )
    signal = table.x0 + np.sin(table.x1) + (table.town == "Ely") + (table.garden == "yes")
    table.loc[::7, "x1"], table.loc[3, "x0"] = np.nan, -999
    return table, signal + (table.when.dt.day_of_week > 4) - 1


def with_oddities(table):
    table = table[:40].copy()
    for row, name in enumerate(table, 10):
        table.loc[row, name] = None
    for row, name in enumerate(["town", "shop", "garden", "paid"], 25):
        table.loc[row, name] = "unheard of"
    table.loc[30, ["town", "income", "when"]] = "ELY", 2e6, pd.Timestamp("2024-02-29 06:30")
    table.loc[32, ["town", "garden", "shop", "paid"]] = "Ely   ", " yes ", "shop  7 ", "  "
    table.loc[33, ["town", "paid"]] = " St Ives ", "#N/A"
    table.loc[34, ["town", "shop"]] = "St Ives Bay", "shop"
    table.loc[31, ["x0", "town", "shop"]] = None
    return table


def run(table):
    session = onnxruntime.InferenceSession("model.onnx")
    feed = {}
    for name in (each.name for each in session.get_inputs()):
        column = table[name]
        if column.dtype.kind == "M":
            column = column - pd.Timestamp(0)
        if column.dtype.kind == "m":
            column = column.dt.total_seconds()
        is_text = column.dtype.kind == "O"
        feed[name] = column.fillna("").to_numpy(object) if is_text else column.to_numpy(float)
    names = [each.name for each in session.get_outputs()]
    return pd.DataFrame(dict(zip(names, session.run(None, feed), strict=True)))


def check_agreement(fit, new, log="log"):
    fit.cli("net-export --model log model.onnx", "net-export --model log small")
    onnx.checker.check_model("model.onnx", full_check=True)
    assert {each.domain for each in onnx.load("model.onnx").graph.node} <= {"", "ai.onnx.ml"}
    new.to_csv("new.csv", index=False)
    fit.cli(f"net-apply {log} new.csv --out truth.parquet")
    found, truth = run(new), pd.read_parquet("truth.parquet")
    assert [*found] == [*truth]
    for name in truth:
        if name.endswith("class"):
            assert [*found[name]] == [*truth[name]]
        else:
            sd = truth.get(re.sub(r"(mean|(function_|noise_)?sd|q\d+)$|p_.*", "sd", name), 0.1)
            assert not found[name].isna().any(), name
            assert (np.abs(found[name] - truth[name]) / sd).max() < 1e-4, name
    pd.testing.assert_frame_equal(run(new[:1]), found[:1], rtol=1e-4)
    assert run(new[:0]).empty


TARGETS = {
    "a bell": (lambda rng, s: 1e6 + s + rng.normal(size=len(s)), ""),
    "costs": (lambda rng, s: (s > -1) * np.exp(s / 2) * rng.exponential(90, len(s)), ""),
    "a capped score": (lambda rng, s: (70 + 20 * s + rng.normal(0, 9, len(s))).clip(0, 100), ""),
    "counts": (lambda rng, s: rng.poisson(np.exp(1 + s / 2)), "--treatment town"),
    "two classes": (lambda rng, s: np.where(rng.logistic(size=len(s)) < s, "yes", "no"), ""),
    "three": (lambda rng, s: np.array([*"abc"])[np.digitize(s, [-1, 1])], "--hidden 5 4 3"),
    "ordered": (lambda rng, s: np.array([*"cab"])[np.digitize(s, [-1, 1])], "--ordered c,a,b"),
    "a line": (lambda rng, s: s + rng.normal(size=len(s)), "--hidden 0"),
    "t noise": (lambda rng, s: s + rng.normal(size=len(s)), "--likelihood varying"),
}


@pytest.mark.parametrize(("target", "options"), TARGETS.values(), ids=TARGETS)
def test_it_agrees_with_net_apply(fit, rng, target, options):
    table, signal = untidy(rng, 600)
    # With an even number of networks that lie far apart, the median could be anywhere between.
    fit(
        table.assign(y=target(rng, signal)), f"--iterations 14 --chains 3 --no-neighbours {options}"
    )
    check_agreement(fit, with_oddities(table))


def test_several_targets_and_rare_labels_agree_with_the_other_export(fit, rng):
    table, signal = untidy(rng, 150)
    fit(table.assign(y=signal, z=signal > 0), "--target z --iterations 14")
    check_agreement(fit, with_oddities(table), "small")


def test_exposures_and_special_days(fit, cli, rng):
    days = pd.date_range("2016-01-01", "2021-12-31")
    table = pd.DataFrame({"day": days, "years": rng.uniform(0.5, 2, len(days))})
    is_special = (days.day == 1) | (days.strftime("%m%d") == "1225")
    table.assign(y=rng.poisson(table.years * (20 + 80 * is_special))).to_csv("t.csv", index=False)
    assert (
        "special days" in cli("net-fit t.csv log --target y --exposure years --iterations 14").out
    )
    check_agreement(fit, table.assign(day=days + pd.Timedelta(days=1000))[::5])


def test_a_column_keeps_its_name_where_an_output_has_it(fit, cli, rng):
    table = pd.DataFrame({"mean": rng.normal(size=30), "y": rng.normal(size=30)})
    fit(table, "--iterations 4").cli("net-export --model log model.onnx")
    assert [*run(table)][:2] == ["predicted_mean", "sd"]


@pytest.mark.parametrize(
    ("fitting", "line", "said"),
    [
        ("--event died", "--model log model.onnx", "censored times"),
        ("--likelihood positive", "--model log model.onnx", "'positive'"),
        ("", "--model --neighbours log model.onnx", "--neighbours"),
        ("", "--model log model.PKL", ".pkl"),
        ("", "--model log model.nc", ".nc"),
        ("", "log model.onnx", "--model"),
    ],
)
def test_what_it_cannot_write_is_refused_by_name(fit, cli, rng, fitting, line, said):
    table = inputs(rng, 200).assign(y=rng.exponential(size=200), died=rng.integers(2, size=200))
    fit(table, f"--iterations 2 {fitting}")
    assert said in cli.refused(f"net-export {line}")
    assert not [*Path().glob("model.*")]

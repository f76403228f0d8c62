"""net-suggest."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fbmpy
from fbmpy.predict.fine_structure import FineStructure


def bake(table):
    return 80 - ((table.heat - 190) / 10) ** 2 + 0.2 * table.minutes + 3 * (table.tin == "steel")


def trials(rng, rows, noise):
    table = pd.DataFrame({"heat": rng.uniform(150, 220, rows).round(1)})
    table = table.assign(
        minutes=rng.integers(5, 41, rows), tin=rng.choice(["glass", "steel"], rows)
    )
    return table.assign(y=(bake(table) + noise * rng.normal(size=rows)).round(3))


def test_batches_that_are_pasted_into_the_table_find_the_best_row(fit, rng):
    table, best = trials(rng, 10, 0), 80 + 8 + 3
    for _ in range(3):
        batch = fit(table).ask("net-suggest log --maximize y --batch 4 --range minutes=5:40")
        assert not batch.duplicated(["heat", "minutes", "tin"]).any()
        assert batch.minutes.dtype == int
        assert batch.heat.between(table.heat.min(), table.heat.max()).all()
        table = pd.concat([table, batch.assign(y=bake(batch))[[*table]]])
    assert table.y.max() > best - 0.1


def test_options_shape_the_search_of_a_log_or_an_export(fit, cli, rng):
    table = trials(rng, 200, 0.3)
    table["cost"] = (table.minutes / 2 + 0.3 * rng.normal(size=200)).round(2)
    fit(table, "--target cost").cli("net-export --model log small")
    for log in "log", "small":
        found = fit.ask(f"net-suggest {log} --maximize y --require 'cost<10' --fix tin=glass").iloc[
            0
        ]
        assert (found.tin, found.heat) == ("glass", pytest.approx(190, abs=8))
        assert 16 <= found.minutes <= 20
        assert found.p_required > 0.3
    found = fit.ask("net-suggest log --minimize y --range heat=180:215.5 --range tin=steel").iloc[0]
    assert (found.tin, found.heat) == ("steel", pytest.approx(215.5, abs=2))
    twin = fbmpy.open_log("log").suggest(
        minimize="y", ranges={"heat": (180, 215.5), "tin": ["steel"]}
    )
    assert twin["heat"] == [found.heat]

    pool = trials(rng, 50, 0).drop(columns="y").assign(code=range(50))
    picked = fit.ask("net-suggest log --maximize y --batch 3 --from new.csv", pool)
    assert picked.code[0] in bake(pool).nlargest(2).index
    assert picked.code.nunique() == 3

    for options, said in {
        "--maximize taste": "'taste'",
        "--maximize heat": "'heat'",
        "--range heat=200:150": "empty",
        "--range oven=1:2": "'oven'",
        "--range heat=hot:200": "'hot'",
        "--fix tin=clay": "'clay'",
        "--maximize y --require 'cost<-50'": "cost<-50",
        "--require cost=low": "'low'",
    }.items():
        assert said in cli.refused(f"net-suggest log {options}")


def test_to_learn_it_goes_where_there_are_no_rows_and_spreads_out(fit, rng):
    x = np.r_[rng.uniform(0, 1, 40), rng.uniform(3, 4, 40), rng.uniform(6, 7, 40)].round(3)
    fit(pd.DataFrame({"x": x, "y": np.sin(2 * x) + 0.05 * rng.normal(size=120)}))
    batch = fit.ask("net-suggest log --batch 4").x
    in_gaps = batch.between(1, 3).sum(), batch.between(4, 6).sum()
    assert min(in_gaps) > 0
    assert sum(in_gaps) == 4


def test_units_and_dates_are_written_as_the_table_has_them(fit, cli, rng):
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, 40), "D")
    shares = rng.integers(10, 60, 40)
    fit(pd.DataFrame({"day": days, "salt": [f"{it}%" for it in shares], "y": shares / 7}))
    Path("next.csv").write_text(cli("net-suggest log --maximize y --batch 2").out)
    batch = pd.read_csv("next.csv")
    assert batch.salt[0].endswith("%")
    assert pd.to_datetime(batch.day).between(days.min(), days.max()).all()
    assert fit.ask("net-apply log next.csv")["mean"].to_numpy() == pytest.approx(batch["mean"])


@pytest.mark.parametrize("noise", [0, 0.3])
def test_fine_structure_follows_exact_trials_and_smooths_noisy_ones(rng, noise):
    points, others = np.linspace(-2, 2, 60)[:, None], rng.uniform(-2, 2, (200, 1))
    targets = np.sin(2 * points[:, 0]) + noise * rng.normal(size=60)
    finer = FineStructure(points, targets, np.zeros((100, 60)), np.ones((100, 60)))
    drawn = finer(others, np.zeros((100, 200)))
    errors = drawn.mean(axis=0) - np.sin(2 * others[:, 0])
    assert np.sqrt(np.mean(errors**2)) < 0.002 + noise / 2
    assert np.mean(np.abs(errors) < 2 * drawn.std(axis=0)) > 0.8
    assert drawn.std(axis=0).mean() < 0.002 + noise / 2

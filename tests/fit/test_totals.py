"""net-apply --total, --above, and intervals on probabilities."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import fbmpy
from tests.support.fits import inputs


def line(rng, rows):
    table = inputs(rng, rows, 2)
    return table.assign(y=(10 + 2 * table.x0 - table.x1 + rng.normal(size=rows)).round(3))


def test_totals_cover_the_truth_over_repeated_samples(fit, rng):
    repeats, covered = 30, np.zeros(2)
    for _ in range(repeats):
        new = line(rng, 2000)
        total, rows = fit(line(rng, 50)).predict(new, "--total").iloc[0], fit.predict(new)
        assert total["mean"] == pytest.approx(rows["mean"].sum(), rel=1e-5)
        if_independent = 1.645 * np.hypot.reduce(rows.sd)
        error = abs(new.y.sum() - total["mean"])
        covered += total.q05 < new.y.sum() < total.q95, error < if_independent
    least = stats.binom(repeats, 0.9).ppf(0.002)
    assert covered[1] < least <= covered[0]


def test_a_linear_models_total_is_its_closed_form(fit, rng):
    table, new = line(rng, 400), line(rng, 1200)
    new["x0"] += 1
    new["half"] = np.where(new.index < 1000, "most", "rest")
    fit(table, "--hidden 0 --iterations 300")
    x = np.c_[np.ones(400), table[["x0", "x1"]]]
    slopes, (squares,), *_ = np.linalg.lstsq(x, table.y)
    for _, found in fit.predict(new, "--total --by half --above 12000").iterrows():
        own = new[new.half == found.half]
        sums = np.array([len(own), own.x0.sum(), own.x1.sum()])
        sd = np.sqrt(squares / 397 * (len(own) + sums @ np.linalg.solve(x.T @ x, sums)))
        truth = stats.norm(sums @ slopes, sd)
        assert (found.rows, found.sd) == (len(own), pytest.approx(sd, rel=0.2))
        assert [found.q05, found.q95] == pytest.approx(truth.ppf([0.05, 0.95]), abs=0.8 * sd)
        assert found.above_12000 == pytest.approx(truth.sf(12000), abs=0.15)
    frame = fbmpy.open_log("log").total(new, by="half", above=[12000])
    printed = fit.predict(new, "--total --by half --above 12000")
    pd.testing.assert_frame_equal(pd.DataFrame(frame), printed, check_dtype=False, rtol=0.02)


def test_the_total_of_one_row_is_that_row_with_its_skew_and_its_zeros(fit, rng):
    table = inputs(rng, 1500, 1)
    table["y"] = ((rng.random(1500) < 0.6) * rng.exponential(100, 1500)).round(2)
    rows = fit(table).predict(table, "--above 0,150")
    row, shares = rows.iloc[0], [(table.y > limit).mean() for limit in (0, 150)]
    total = fit.predict(table[:1], "--total --above 0,150").iloc[0]
    assert [rows.above_0.mean(), rows.above_150.mean()] == pytest.approx(shares, abs=0.015)
    assert (total.above_0, total.above_150) == pytest.approx((row.above_0, row.above_150), abs=0.04)
    assert (total.q05, total.sd) == (0, pytest.approx(row.sd, rel=1e-3))


def test_classes_give_counts_and_intervals_on_their_probabilities(fit, rng):
    table = pd.DataFrame({"x": ["a", "b"] * 200})
    table["y"] = np.where(rng.random(400) < np.where(table.x == "a", 0.2, 0.7), "yes", "no")
    yeses = (table.y[table.x == "a"] == "yes").sum()
    chance, new = stats.beta(yeses + 1, 201 - yeses), pd.DataFrame({"x": ["a"] * 1000})
    row = fit(table).predict(new[:1], "--quantiles 0.05,0.95").iloc[0]
    assert [row.p_yes_q05, row.p_yes_q95] == pytest.approx(chance.ppf([0.05, 0.95]), abs=0.025)
    assert [row.p_no_q05, row.p_no_q95] == pytest.approx(
        [1 - row.p_yes_q95, 1 - row.p_yes_q05], abs=1e-6
    )
    counts, truth = (
        fit.predict(new, "--total").set_index("class"),
        stats.betabinom(1000, *chance.args),
    )
    assert counts["mean"].sum() == pytest.approx(1000)
    assert counts.sd.yes == pytest.approx(truth.std(), rel=0.25)
    assert counts.q95.yes == pytest.approx(truth.ppf(0.95), abs=truth.std())


def test_an_export_gives_totals_and_mistakes_get_one_line(fit, cli, rng):
    new = line(rng, 100)
    whole = fit(line(rng, 60)).predict(new, "--total")
    cli("net-export --model log small")
    pd.testing.assert_frame_equal(fit.ask("net-apply small new.csv --total"), whole, rtol=1e-3)
    for options, said in {
        "--total --by town": "'town'",
        "--by x0": "--total",
        "--above lots": "'lots'",
        "--total --add y": "two or more",
    }.items():
        assert said in cli.refused(f"net-apply log new.csv {options}")

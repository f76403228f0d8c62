"""Rows that stand several times over, and rows that are equal by right."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fbmpy.sklearn import BayesianMLPRegressor
from tests.support.fits import inputs
from tests.support.reading import read_training

BRIEF = "--iterations 6 --chains 1"


def noisy(rng, rows):
    table = inputs(rng, rows, 5)
    return table.assign(y=(table.x0 + np.sin(2 * table.x1) + rng.normal(size=rows)).round(3))


def used(table, **options):
    table.to_csv("t.csv", index=False)
    return read_training("t.csv", **options).cases


@pytest.mark.parametrize("times", [2, 6])
def test_a_table_that_stands_several_times_gives_what_it_would_once(fit, rng, times):
    table = noisy(rng, 100).assign(kind=["a", "b", None, "c"] * 25)
    table.loc[3, "x2"] = table.loc[5, "y"] = np.nan
    once = fit(table, BRIEF).predict(table)
    pd.testing.assert_frame_equal(fit(pd.concat([table] * times), BRIEF).predict(table), once)


def test_intervals_cover_after_a_join_has_multiplied_the_rows_unevenly(fit, rng):
    table = noisy(rng, 300)
    fit(table.loc[table.index.repeat(rng.integers(1, 8, 300))])
    assert fit.covered(noisy(rng, 2000)) == pytest.approx(0.9, abs=0.05)  # 3 standard errors


def test_the_copies_are_counted_and_the_printed_script_leaves_them_out_too(cli, shell):
    table = Path(__file__).with_name("faults") / "duplicates.csv"
    printed = cli(f"net-fit {table} log.h5 --target y {BRIEF} --jobs 1 --commands")
    assert "Left out 80 of the 100 rows" in printed.err
    shell(printed.out)
    assert cli("net-display -P log.h5").out == cli("net-display -P log-manual.h5").out


def test_the_printed_script_keeps_a_common_rows_share_too(cli, shell, rng):
    table = noisy(rng, 100)
    table[:40] = 0
    kept = len(used(pd.concat([table] * 3)))
    shell(cli(f"net-fit t.csv log.h5 --target y {BRIEF} --jobs 1 --commands").out)
    assert 61 < len(Path("encoded.txt").read_text().splitlines()) == kept < 300
    assert cli("net-display -P log.h5").out == cli("net-display -P log-manual.h5").out


@pytest.mark.parametrize("times", [1, 3])
def test_a_row_that_is_common_in_truth_keeps_its_share(cli, rng, times):
    table = noisy(rng, 500)
    table[:200] = 0
    cases = used(pd.concat([table] * times))
    is_idle = ~cases.inputs.any(axis=1)
    assert np.sum(~is_idle) == 300 and is_idle.mean() == pytest.approx(0.4, abs=0.01)


def test_equal_inputs_whose_outcomes_differ_are_separate_cases(cli, rng):
    sales = inputs(rng, 50, 8).iloc[rng.integers(50, size=1000)]
    assert len(used(sales.assign(y=rng.choice(["no", "yes"], 1000)))) == 1000


def test_coarse_answers_that_go_together_are_separate_cases(cli, rng):
    level = rng.normal(size=(900, 1))
    answers = pd.DataFrame(np.sign(level + rng.normal(0, 0.4, (900, 12)))).add_prefix("x")
    assert len(used(answers.assign(y=np.sign(answers.sum(axis=1) + 1)))) == 900


def test_weights_keep_every_row(cli, rng):
    assert len(used(pd.concat([noisy(rng, 50)] * 2).assign(w=1), roles={"weights": "w"})) == 100


def test_an_estimator_counts_every_row_and_warns(rng):
    table = pd.concat([noisy(rng, 50)] * 2)
    with pytest.warns(UserWarning) as caught:
        BayesianMLPRegressor(iterations=6, chains=1).fit(table.drop(columns="y"), table.y)
    assert any("repeat earlier ones" in str(each.message) for each in caught)

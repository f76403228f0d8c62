"""Ordinary tables whose right answers are known, fitted with no options."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LassoCV

from tests.support.fits import inputs


def large_claims(rng, table):
    size = np.where(rng.random(len(table)) < 0.03, 30, 1) * 200 * np.exp(0.4 * table.x0)
    return (size * rng.gamma(2, 0.5, len(table))).round(2)


def one_refund(rng, table):
    claimed = rng.random(len(table)) < 1 / (1 + np.exp(1.8 - 0.6 * table.x0))
    costs = (claimed * 1000 * np.exp(0.3 * table.x1) * rng.exponential(size=len(table))).round(2)
    return costs.mask(costs.index == costs.idxmin(), -40)


@pytest.mark.parametrize("costs", [large_claims, one_refund])
def test_the_means_add_up_to_the_total(fit, rng, costs):
    table = inputs(rng, 4000)
    table["y"] = costs(rng, table)
    ratio = fit(table).predict(table)["mean"].sum() / table.y.sum()
    assert ratio == pytest.approx(1, abs=0.1)
    scores = json.loads(fit.cli("net-apply log new.csv --score").out)
    assert scores["total_ratio"] == pytest.approx(ratio, rel=1e-4)


def test_two_humps_have_their_mean_and_quantiles(fit, rng):
    table = inputs(rng, 1500)
    drop, line = 40 * (rng.random(1500) < 0.3), 100 + 5 * table.x0
    found = fit(table.assign(y=line - drop + rng.normal(0, 3, 1500))).predict(table)
    offsets = found[["mean", "q05", "q95"]].sub(line, axis=0).mean()
    np.testing.assert_allclose(offsets, [-drop.mean(), -42.9, 4.4], atol=2)


def test_the_noise_does_not_absorb_a_rare_groups_shift(fit, rng):
    is_open = np.arange(1500) % 30 == 0
    table = inputs(rng, 1500).assign(valve=np.where(is_open, "open", "shut"))
    fit(table.assign(y=1 + rng.normal(0, 0.0005, 1500) + is_open * rng.normal(0.3, 0.03, 1500)))
    assert fit.predict(table[is_open])["mean"].mean() == pytest.approx(1.3, abs=0.02)


def test_nothing_passes_a_cap(fit, rng):
    table = inputs(rng, 1500)
    fit(table.assign(y=np.minimum(88 + 15 * table.x0 + rng.normal(0, 8, 1500), 100).round(1)))
    found = fit.predict(table)
    assert found.q95.max() == 100 and found["mean"].max() <= 100


def test_new_groups_get_the_doubt_of_the_whole_column(fit, rng):
    def shops(count, each, name):
        shop = np.repeat(np.arange(count), each)
        table = inputs(rng, len(shop), 1).assign(shop=[f"{name} {n}" for n in shop])
        levels = rng.normal(0, 10, count)[shop]
        return table.assign(y=100 + levels + 3 * table.x0 + rng.normal(0, 2, len(shop)))

    assert 0.8 < fit(shops(60, 15, "old")).covered(shops(500, 2, "new")) < 0.97


def test_a_new_clinic_survives_as_the_clinics_do_on_average(fit, rng):
    clinic = np.arange(1200) % 4
    hazards = np.array([0.1, 0.2, 2, 4])
    table = pd.DataFrame({"clinic": [f"c{n}" for n in clinic], "died": (np.arange(1200) > 5) * 1})
    fit(table.assign(y=rng.exponential(1 / hazards[clinic])), "--event died")
    found = fit.predict(pd.DataFrame({"clinic": ["c0", "c1", "c2", "c3", "new"]}), "--times 1").s_1
    assert found[4] == pytest.approx(found[:4].mean(), abs=0.02)


def test_forecasts_of_a_wandering_level_widen(fit, rng):
    shares = []
    for _ in range(12):
        table = inputs(rng, 910, 1).assign(date=pd.date_range("2022-01-01", periods=910))
        table["y"] = 200 + rng.normal(size=910).cumsum() + 3 * table.x0 + rng.normal(size=910)
        shares.append(fit(table[:730]).covered(table[730:]))
    assert 0.8 < np.mean(shares) < 0.99


def test_a_price_of_99_99_is_no_code(fit, rng):
    tier, prices = rng.integers(5, size=300), np.array([9.99, 14.99, 19.99, 29.99, 99.99])
    table = inputs(rng, 300).assign(tier=[f"tier {n}" for n in tier], y=prices[tier])
    assert fit(table).predict(table[tier == 4])["mean"].mean() == pytest.approx(99.99, abs=5)


def test_patients_censored_on_day_999_are_kept(fit, rng):
    failed = rng.random(300) < 0.5
    table = inputs(rng, 300).assign(died=failed.astype(int))
    table["y"] = np.where(failed, rng.integers(1, 200, 300), 999)
    alive = fit(table, "--event died").predict(table, "--times 300").s_300.mean()
    assert alive == pytest.approx(1 - failed.mean(), abs=0.07)


def test_weights_that_add_up_to_one_are_relative(fit, rng):
    table, weights = inputs(rng, 400), rng.uniform(0.5, 2, 400)
    y = 3 * table.x0 + rng.normal(0, 0.3, 400)
    found = fit(table.assign(w=weights / weights.sum(), y=y), "--weights w").predict(table)
    assert np.sqrt(np.mean((found["mean"] - 3 * table.x0) ** 2)) < 0.2


def test_thousands_of_useless_columns_do_no_worse_than_a_constant(fit, rng):
    fit(inputs(rng, 120, 2000).assign(y=["no", "yes"] * 60))
    chances = fit.predict(inputs(rng, 300, 2000)).p_yes
    assert -np.mean(np.log(chances * (1 - chances))) / 2 < 0.71


def test_five_useful_columns_among_thousands_do_as_well_as_a_lasso(fit, rng):
    table = inputs(rng, 420, 2000)
    y = table.iloc[:, :5].sum(axis=1) + rng.normal(size=420)
    ours = fit(table[:120].assign(y=y[:120])).predict(table[120:])["mean"].to_numpy()
    lasso = LassoCV(eps=0.03).fit(table[:120], y[:120]).predict(table[120:])
    assert np.mean((ours - y[120:]) ** 2) < np.mean((lasso - y[120:]) ** 2)


def test_row_numbers_do_not_give_a_sorted_target_away(fit, rng):
    table = inputs(rng, 400).assign(id=np.arange(1, 401), y=np.repeat(["no", "yes"], 200))
    assert fit.validated(table)["auc"] < 0.62


def test_repeated_people_do_not_flatter_the_score(fit, rng):
    person = np.repeat(np.arange(80), 8)
    table = (inputs(rng, 80, 6).iloc[person] + rng.normal(0, 0.01, (640, 6))).round(3)
    assert fit.validated(table.assign(y=rng.choice(["no", "yes"], 80)[person]))["auc"] < 0.7

"""Several targets at once, and ordered classes."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import fbmpy
from fbmpy.engines.cpu import Engine
from fbmpy.log import Log
from fbmpy.run.stored.cases import typical_cases
from fbmpy.run.stored.network import load_layout
from tests.support.fits import inputs

CUTS, GRADES = np.array([-1, 1]), np.array(["low", "mid", "high"])


def cumulative(positions):
    below = stats.logistic.cdf(CUTS - np.array(positions)[:, None])
    return np.diff(below, prepend=0, append=1)


def graded(rng, positions):
    return np.digitize(positions + rng.logistic(size=len(positions)), CUTS)


def mixed(rng, rows):
    table, shared = inputs(rng, rows), rng.normal(size=rows)
    table["y"] = 2 * table.x0 + shared
    table["cost"] = 10 + table.x1 + 0.8 * shared + 0.6 * rng.normal(size=rows)
    table["grade"] = GRADES[graded(rng, 1.5 * table.x0)]
    table["faults"] = rng.poisson(np.exp(1 + 0.5 * table.x2))
    table["sold"] = np.where(rng.logistic(size=rows) < 2 * table.x1, "yes", "no")
    for name in "y", "cost", "grade":
        table[name] = table[name].mask(rng.random(rows) < 0.2)
    return table.round(3)


OTHERS = "--target cost --target grade --target faults --target sold --ordered low,mid,high"


def test_targets_of_different_kinds_with_gaps_share_a_network(fit, cli, rng):
    new = inputs(rng, 200).clip(-2, 2)
    found = fit(mixed(rng, 1500), OTHERS).predict(new)
    truths = {
        "y_mean": (2 * new.x0, 0.25),
        "y_noise_sd": (1, 0.12),
        "cost_mean": (10 + new.x1, 0.25),
        "grade_p_mid": (cumulative(1.5 * new.x0)[:, 1], 0.05),
        "faults_mean": (np.exp(1 + 0.5 * new.x2), 0.3),
        "sold_p_yes": (stats.logistic.cdf(2 * new.x1), 0.05),
    }
    for name, (truth, most) in truths.items():
        assert np.abs(found[name] - truth).mean() < most, name
    twin = pd.DataFrame(fbmpy.open_log("log").answer(new))
    pd.testing.assert_frame_equal(twin, found, check_dtype=False, atol=1e-4)

    total = fit.predict(new[:1], "--total --add y --add cost").iloc[0]
    assert total.sum_sd == pytest.approx(np.sqrt(2 + 2 * 0.8), rel=0.15)  # 1.41 if independent
    assert total.sum_q95 - total.sum_q05 == pytest.approx(2 * 1.645 * total.sum_sd, rel=0.12)

    cli("net-export --model log small", "net-report log page.html --target sold")
    assert "sold" in Path("page.html").read_text()
    pd.testing.assert_frame_equal(fit.ask("net-apply small new.csv", new), found, atol=0.02)
    scores = json.loads(cli("net-apply small train.csv --score").out)
    assert scores["cost"]["cases"] == pd.read_csv("train.csv").cost.count()
    assert scores["sold"]["accuracy"] > 0.7
    effects = fit.ask("net-effects small x1 --target cost")
    assert np.polyfit(effects.value, effects["mean"], 1)[0] == pytest.approx(1, abs=0.15)


def test_the_compiled_loss_of_several_targets_is_the_reference(fit, rng):
    fit(mixed(rng, 100), f"{OTHERS} --iterations 2")
    with Log("log") as log:
        layout, cases = load_layout(log), typical_cases(log, 100)
    rows, weights = layout.observe(cases), rng.normal(0, 0.1, layout.weight_count)
    engine, step = Engine(layout, rows, None, "double"), 1e-6 * rng.normal(size=len(weights))

    def reference(at):
        return layout.likelihood.row_losses(np.array(engine.outputs(at)), rows.targets).sum()

    loss, gradient = engine.loss_gradient(weights, None)
    slope = gradient @ step
    assert loss == pytest.approx(reference(weights), rel=1e-9)
    assert slope == pytest.approx((reference(weights + step) - reference(weights - step)) / 2, 1e-5)


def test_each_target_is_validated(fit, rng):
    scores = fit(mixed(rng, 200), f"{OTHERS} --cv 2 --iterations 20").cli("net-diag log --json").out
    assert json.loads(scores)["cv"].keys() == {"y", "cost", "grade", "faults", "sold"}


def test_ordered_classes_have_the_cumulative_models_probabilities(fit, rng):
    table, new = inputs(rng, 2000, 2), pd.DataFrame({"x0": [-1.5, 0, 1], "x1": 0})
    found = fit(table.assign(y=GRADES[graded(rng, 2 * table.x0)]), "--ordered Low,mid,high")
    found = found.predict(new)
    assert [*found] == ["class", "p_low", "p_mid", "p_high"]
    assert found.iloc[:, 1:].to_numpy() == pytest.approx(cumulative(2 * new.x0), abs=0.05)


def test_whole_numbers_are_ordered_only_where_the_columns_bear_that_out(cli, rng):
    table = inputs(rng, 600)
    ratings = 1 + np.digitize(2 * table.x0 + rng.logistic(size=600), [-2, -0.7, 0.7, 2])
    kinds = 1 + (3 * table.to_numpy() + rng.gumbel(size=(600, 3))).argmax(axis=1)
    for y, is_ordered in (ratings, True), (kinds, False):
        table.assign(y=y).to_csv("t.csv", index=False)
        assert ("'ordered'" in cli("net-fit t.csv log --target y --iterations 1").out) == is_ordered


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("--target grade --ordered low,high", "'mid'"),
        ("--target grade --ordered low,mid,low,high", "twice"),
        ("--target y --target sold --ordered low,mid,high", "low,mid,high"),
        ("--target y --target y", "twice"),
        ("--target y --target price", "'price'"),
        ("--target faults --target y --exposure cost", "single target"),
    ],
)
def test_mistakes_get_one_line(cli, rng, options, said):
    mixed(rng, 60).to_csv("t.csv", index=False)
    assert said in cli.refused(f"net-fit t.csv log {options}")

"""net-effects --contrast, and net-fit --treatment."""

import numpy as np
import pandas as pd
import pytest

import fbmpy
from tests.support.fits import inputs


def least_squares(table):
    """The effect of `drug`, and its standard error."""
    x = np.c_[table.drug == "yes", np.ones(len(table)), table.filter(like="x")]
    slopes, (squares,), *_ = np.linalg.lstsq(x, table.y)
    return slopes[0], np.sqrt(squares / (len(x) - x.shape[1]) * np.linalg.inv(x.T @ x)[0, 0])


def test_a_contrast_has_the_band_of_the_difference(fit, cli, rng):
    table = inputs(rng, 600).assign(drug=rng.choice(["no", "yes"], 600))
    table["y"] = 3 * table.x0 + 2 * (table.drug == "yes") + rng.normal(size=600)
    effect, error = least_squares(table)
    found = fit(table).ask("net-effects log drug --contrast")
    first, second = (row for _, row in found.iterrows())
    assert (first["mean"], first.low, first.high) == (0, 0, 0)
    assert second["mean"] == pytest.approx(effect, abs=error)
    assert second.high - second.low == pytest.approx(2 * 1.645 * error, rel=0.3)

    cli("net-export --model log small")
    pd.testing.assert_frame_equal(fit.ask("net-effects small drug --contrast"), found)
    twin = fbmpy.open_log("log").effects("drug", contrast=True)
    assert twin["high"] == pytest.approx(found.high, rel=1e-4)


def test_a_treatment_is_not_confounded_by_many_weak_columns(fit, rng):
    errors, widths = [], []
    for _ in range(4):
        table = inputs(rng, 300, 30)
        health = table.sum(axis=1) / np.sqrt(30)
        table["drug"] = np.where(rng.logistic(size=300) < 2 * health, "yes", "no")
        table["y"] = 3 * health + (table.drug == "yes") + 2 * rng.normal(size=300)
        effect, error = least_squares(table)
        found = fit(table, "--treatment drug").ask("net-effects log drug --contrast").iloc[1]
        widths.append((found.high - found.low) / (2 * 1.645 * error))
        errors.append((found["mean"] - effect) / error)
    assert abs(np.mean(errors)) < 0.5
    assert np.mean(widths) == pytest.approx(1, abs=0.25)  # each has a Monte Carlo error of 0.15


def test_a_faint_effect_of_one_arm_is_not_shrunk(fit, rng):
    table = inputs(rng, 450, 8).assign(arm=["control", "high", "low"] * 150)
    noise = pd.Series(rng.normal(size=450))
    table["y"] = 0.15 * (table.arm == "high") + noise - noise.groupby(table.arm).transform("mean")
    found = pd.concat(  # one fit has a Monte Carlo error of 0.025
        fit(table, f"--treatment arm --seed {seed}").ask("net-effects log arm --contrast")
        for seed in range(1, 5)
    )
    assert found.groupby("value")["mean"].mean().to_dict() == pytest.approx(
        {"control": 0, "high": 0.15, "low": 0}, abs=0.05
    )


@pytest.mark.parametrize(("name", "said"), [("dose", "'dose'"), ("y", "'y'"), ("same", "'same'")])
def test_a_treatment_must_be_an_input(cli, rng, name, said):
    inputs(rng, 30).assign(y=rng.normal(size=30), same=1).to_csv("t.csv", index=False)
    assert said in cli.refused(f"net-fit t.csv log --target y --treatment {name}")

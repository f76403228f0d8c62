"""net-explain."""

import math
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fbmpy
from tests.support.fits import inputs


def enumerated(predict, row, background):
    """Shapley's formula, over every set of columns."""
    names, values = [*background], {}
    for chosen in product([0, 1], repeat=len(names)):
        own = {name: row[name] for name, is_in in zip(names, chosen, strict=True) if is_in}
        values[chosen] = predict(background.assign(**own)).mean()
    return {
        name: sum(
            (values[(*chosen[:n], 1, *chosen[n + 1 :])] - value)
            / (len(names) * math.comb(len(names) - 1, sum(chosen)))
            for chosen, value in values.items()
            if not chosen[n]
        )
        for n, name in enumerate(names)
    }


def tangled(rng, rows, numbers):
    table = inputs(rng, rows, numbers).assign(town=rng.choice(["Ely", "March", "Soham"], rows))
    table.loc[::9, "x1"] = np.nan
    mean = table.x0 * (1 + (table.town == "Ely")) + table.x0 * table.x1.fillna(1)
    return table, mean + 0.2 * rng.normal(size=rows)


@pytest.mark.parametrize("numbers", [2, 5])
def test_reasons_are_shapley_values_and_add_up(fit, rng, numbers):
    table, y = tangled(rng, 400, numbers)
    found = fit(table.assign(y=y)).ask("net-explain log new.csv", table[:3])
    assert [*found] == ["output", "prediction", "base", *table]
    assert found.prediction.to_numpy() == pytest.approx(fit.predict(table[:3])["mean"], abs=1e-4)
    assert found[["base", *table]].sum(axis=1).to_numpy() == pytest.approx(
        found.prediction, abs=1e-4
    )
    log = fbmpy.open_log("log")
    assert found.base[0] == pytest.approx(log.predict(table).mean.mean(), abs=0.05 * y.std())
    for n in range(3):
        truth = enumerated(lambda rows: log.predict(rows).mean, table.iloc[n], table)
        assert found.iloc[n][[*table]].to_dict() == pytest.approx(truth, abs=0.08 * y.std())
    pd.testing.assert_frame_equal(pd.DataFrame(log.explain(table[:3])), found, atol=1e-4)


def test_an_export_explains_a_probability_and_draws_it(fit, cli, rng):
    table = inputs(rng, 500)
    fit(table.assign(y=np.where(rng.logistic(size=500) < 3 * table.x0, "yes", "no")))
    cli("net-export --model log small")
    whole, small = (fit.ask(f"net-explain {it} new.csv", table[:20]) for it in ("log", "small"))
    assert {*whole.output} == {"p_yes"}
    assert small.x0.to_numpy() == pytest.approx(whole.x0, abs=0.05)
    assert whole.x0.abs().mean() > 8 * whole.x1.abs().mean()
    for rows in 2, 20:
        table[:rows].to_csv("new.csv", index=False)
        cli("net-explain small new.csv --out why.svg")
        assert "x2" in Path("why.svg").read_text()
    assert "high" in Path("why.svg").read_text()
    cli("net-explain log new.csv --out why.parquet")
    pd.testing.assert_frame_equal(
        pd.read_parquet("why.parquet"), whole, atol=1e-5, check_dtype=False
    )
    assert ".csv, .parquet, .xlsx, .png" in cli.refused("net-explain log new.csv --out why.doc")
    table[["x0"]].to_csv("new.csv", index=False)
    assert "'x1'" in cli.refused("net-explain log new.csv")

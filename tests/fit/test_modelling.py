"""Tables that would spoil a fit in silence. The true relations are known, or fitted by hand."""

import json
from pathlib import Path

import numpy as np
import pytest

from tests.support.tables import parse_csv, write_table

FAULTS = Path(__file__).with_name("faults")
BRIEF = "--iterations 25 --chains 2 --jobs 1"


def read(name):
    return {key: np.array(cells) for key, cells in parse_csv((FAULTS / name).read_text()).items()}


def predict(cli, columns, options=""):
    write_table("new.csv", columns)
    printed = cli(f"net-apply log new.csv {options}")
    return {key: np.array(cells) for key, cells in parse_csv(printed.out).items()}, printed.err


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def test_a_wild_input_is_named_and_costs_the_other_rows_nothing(cli):
    said = cli(f"net-fit {FAULTS}/sentinel.csv log --target y {BRIEF}").err
    assert "line 7, column 'x': -9999" in said
    table = read("sentinel.csv")
    clean = {name: values[table["x"] != -9999] for name, values in table.items()}
    design = np.column_stack([clean["x"], clean["w"], np.ones(len(clean["x"]))])
    noise = rms(clean["y"] - design @ np.linalg.lstsq(design, clean["y"], rcond=None)[0])
    assert rms(predict(cli, clean)[0]["mean"] - clean["y"]) < 1.1 * noise
    assert (
        "Warning"
        not in cli(f"net-fit {FAULTS}/sentinel.csv log --target y {BRIEF} --keep-wild").err
    )


def test_a_wild_target_is_named_and_its_row_left_out(cli):
    generator = np.random.default_rng(0)
    x = generator.normal(size=200)
    y = 2 * x + generator.normal(0, 0.1, 200)
    y[10] = 99999
    write_table("t.csv", {"x": x, "y": y})
    printed = cli(f"net-fit t.csv log --target y {BRIEF}")
    assert "line 12, column 'y': 99999" in printed.err and "199 cases" in printed.out
    said = cli("net-apply log t.csv --score").err
    assert "1 value(s) of 'y' that training left out as wild, first at line 12 (99999)" in said
    assert rms(predict(cli, {"x": x})[0]["mean"] - 2 * x) < 0.05


def test_a_skewed_price_gets_positive_intervals_that_widen_with_it(cli):
    assert "; positive" in cli(f"net-fit {FAULTS}/skewed.csv log --target price {BRIEF}").out
    table = read("skewed.csv")
    found, prices = predict(cli, table)[0], table["price"]
    assert found["q05"].min() > 0
    cheap, _, dear = np.array_split(np.argsort(found["q50"]), 3)
    widths, inside = found["q95"] - found["q05"], (found["q05"] < prices) & (prices < found["q95"])
    assert widths[dear].mean() > 3 * widths[cheap].mean()
    for third in cheap, dear:  # 100 rows each give a standard error of 0.03
        assert inside[third].mean() == pytest.approx(0.9, abs=0.09)
    assert found["mean"].mean() == pytest.approx(prices.mean(), rel=0.1)


def test_noise_that_depends_on_an_input_is_learnt(cli):
    generator = np.random.default_rng(0)
    x = generator.uniform(-1, 1, 1000)
    write_table("t.csv", {"x": x, "y": x + np.exp(x) * generator.normal(size=1000)})
    assert "Likelihood 'mixture'" in cli(f"net-fit t.csv log --target y {BRIEF}").out
    found = predict(cli, {"x": [-0.7, 0.7]})[0]
    assert found["noise_sd"] == pytest.approx(np.exp([-0.7, 0.7]), rel=0.2)
    cli(f"net-fit t.csv log --target y {BRIEF} --likelihood real")
    assert np.ptp(predict(cli, {"x": [-0.7, 0.7]})[0]["noise_sd"]) == 0


def test_costs_with_many_zeros_have_the_right_mean(cli):
    generator = np.random.default_rng(0)
    x = generator.normal(size=3000)
    costs = 100 * np.exp(x / 2 + generator.normal(size=3000)) * (generator.random(3000) < 0.6)
    write_table("t.csv", {"x": x, "y": costs})
    cli(f"net-fit t.csv log --target y {BRIEF}")
    found = predict(cli, {"x": [0.0]})[0]
    assert found["mean"] == pytest.approx(0.6 * 100 * np.exp(0.5), rel=0.25)
    assert found["q05"] == 0


def test_overdispersed_counts_get_their_variance(cli):
    generator = np.random.default_rng(0)
    x = generator.normal(size=2000)
    write_table("t.csv", {"x": x, "y": generator.negative_binomial(2, 2 / (2 + 6 * np.exp(x / 2)))})
    assert "negative-binomial" in cli(f"net-fit t.csv log --target y {BRIEF}").out
    found = predict(cli, {"x": [0.0]})[0]
    assert found["mean"] == pytest.approx(6, rel=0.1)
    assert found["sd"] == pytest.approx(np.sqrt(6 + 36 / 2), rel=0.15)


def test_trend_and_weekday_carry_over_to_later_days(cli):
    assert "'day': trend, weekday" in cli(f"net-fit {FAULTS}/dates.csv log --target y {BRIEF}").out
    table = read("dates.csv")
    days = table["day"].astype("M8[D]").astype(int)

    def design(days, shops):
        weekdays = days[:, None] % 7 == np.arange(7)
        return np.column_stack([days - 19800, weekdays, shops == "b", shops == "c"])

    effects = np.linalg.lstsq(design(days, table["shop"]), table["y"], rcond=None)[0]
    later, shops = days.max() + np.arange(1, 15), np.full(14, "b")
    found, _ = predict(cli, {"day": later.astype("M8[D]").astype(str), "shop": shops})
    expected = design(later, shops) @ effects
    assert rms(found["mean"] - expected) < 0.3 * expected.std()


def test_rows_far_outside_the_training_data_are_named(cli):
    cli(f"net-fit {FAULTS}/sentinel.csv log --target y {BRIEF}")
    assert "far outside" not in predict(cli, {"x": [0, 1, -9999], "w": [0, 1, 2]})[1]
    said = predict(cli, {"x": [0, 1, 0], "w": [0, 50, -70]})[1]
    assert "'w' is far outside" in said and "2 row(s), first at line 3 (50)" in said


def test_a_column_with_hundreds_of_categories_is_embedded(cli):
    generator = np.random.default_rng(0)
    effects, places = generator.normal(size=300), generator.integers(300, size=3000)
    y = effects[places] + generator.normal(0, 0.3, 3000)
    write_table("t.csv", {"place": [f"p{n}" for n in places], "x": y[::-1], "y": y})
    cli("net-fit t.csv log --target y --iterations 6 --chains 1 --hidden 4")
    assert json.loads(cli("net-apply log t.csv --score").out)["rmse"] < 0.35
    assert "tables:300x3@1" in cli("net-spec log").out


def test_two_useful_columns_are_found_among_thousands(cli):
    generator = np.random.default_rng(0)
    x = generator.normal(size=(400, 2500)).round(3)
    y = np.sin(2 * x[:, 7]) + x[:, 1234] ** 2 + generator.normal(0, 0.2, 400)
    columns = {f"g{n}": values for n, values in enumerate(x.T)} | {"y": y}
    write_table("t.csv", {name: values[:250] for name, values in columns.items()})
    write_table("new.csv", {name: values[250:] for name, values in columns.items()})
    out = cli("net-fit t.csv log --target y --iterations 12 --chains 2 --jobs 1").out
    ranked = out.partition("Relevance")[2].splitlines()[1:3]
    assert {line.split()[0] for line in ranked} == {"g7", "g1234"}
    assert json.loads(cli("net-apply log new.csv --score").out)["rmse"] < 0.4 * y.std()

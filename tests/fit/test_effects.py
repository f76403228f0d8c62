import csv
import io
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from fbmpy.cli.main import run
from fbmpy.data.columns.date import YEAR
from fbmpy.log import Log
from fbmpy.run.inspection.slices import Slicer
from fbmpy.run.stored.results import result_pool
from tests.support.linear_logs import add_networks, linear_log
from tests.support.pages import Page
from tests.support.tables import TOWNS, write_table

START = np.datetime64("2020-01-01")
QUICK = "--hidden 3 --iterations 20 --chains 1 --jobs 1"


def season(days):
    return 20 * np.sin(2 * np.pi * days / YEAR)


@pytest.fixture(scope="module")
def sales(tmp_path_factory):
    """A log, and each part of the true price in each training row."""
    generator, folder = np.random.default_rng(0), tmp_path_factory.mktemp("sales")
    area, town = generator.uniform(50, 150, 600).round(1), generator.choice([*TOWNS], 600)
    days, age = generator.integers(0, 1100, 600), generator.integers(0, 60, 600).astype(float)
    age[::8] = np.nan
    parts = {
        "area": 0.02 * (area - 90) ** 2,
        "town": np.array([TOWNS[name] for name in town]),
        "age": np.nan_to_num(-0.5 * age, nan=25),
        "sold": 0.03 * days,
        "sold: season": season(days),
        "sold: weekday": 15.0 * ~np.is_busday(START + days),
    }
    price = 500 + sum(parts.values()) + 3 * generator.normal(size=600)
    columns = {"area": area, "town": town, "age": age, "sold": START + days, "price": price}
    write_table(folder / "t.csv", columns | {"door": generator.integers(1, 30, 600)})
    options = "--target price --hidden 4 --iterations 60 --chains 2 --jobs 1"
    assert run(["net-fit", str(folder / "t.csv"), str(folder / "log"), *options.split()]) == 0
    return str(folder / "log"), parts


def effects(cli, words):
    """By name: the values as written, and the means with their bands."""
    found = {}
    for row in csv.DictReader(io.StringIO(cli(f"net-effects {words}").out)):
        found.setdefault(row["column"], []).append(row)
    return {
        name: (
            [row["value"] for row in rows],
            *np.array([[row[key] for row in rows] for key in ("mean", "low", "high")], float),
        )
        for name, rows in found.items()
    }


def test_each_kind_of_column_recovers_its_part_of_a_known_function(cli, sales):
    log, parts = sales
    truths = {
        "area": lambda text: 0.02 * (float(text) - 90) ** 2,
        "town": TOWNS.get,
        "age": lambda text: 25 if text == "(missing)" else -0.5 * float(text),
        "sold": lambda text: 0.03 * (np.datetime64(text) - START).astype(int),
        "sold: season": lambda text: season(day_of_year(text)),
        "sold: weekday": lambda text: 15 * (text in ("Saturday", "Sunday")),
        "door": lambda text: 0,
    }
    found, covered = effects(cli, log), []
    assert found.keys() == truths.keys() and [*found][-1] == "door"
    for name, (texts, mean, low, high) in found.items():
        rest = 500 + sum(part.mean() for other, part in parts.items() if other != name)
        truth = rest + np.array([*map(truths[name], texts)])
        assert np.sqrt(np.mean((mean - truth) ** 2)) < 1.5, name  # half the noise
        assert (high - low).mean() < 6, name
        covered += [*(low < truth) & (truth < high)]
    assert np.mean(covered) > 0.7
    assert found["age"][0][-1] == "(missing)" and len(found["sold: weekday"][0]) == 7


def day_of_year(text):
    return datetime.strptime(f"{text} 2001", "%d %b %Y").timetuple().tm_yday - 1


def test_the_band_is_the_networks_spread_in_the_targets_units_over_the_other_inputs(cli):
    generator = np.random.default_rng(1)
    inputs, slopes = generator.exponential(size=(3000, 2)), np.linspace(1, 2, 100)
    weights = np.column_stack([slopes, np.full(100, 5), np.zeros(100)])
    linear_log(cli, inputs, np.zeros(3000), weights, data="cases . / x2 I / x0.1")
    texts, mean, low, high = effects(cli, "log 1")["input 1"]
    values, rest = np.array(texts, float), 50 * inputs[:, 1].mean()
    for found, slope in (mean, 1.5), (low, 1.05), (high, 1.95):
        # Random rows would miss the rest by 3.5.
        assert found == pytest.approx(20 * slope * values + rest, abs=0.5, rel=0.01)


def test_classes_give_probabilities_and_lifetimes_the_chance_of_surviving(cli):
    x = np.linspace(-2, 2, 9)
    linear_log(cli, x[:, None], x > 0, [[2, 1]], "binary")
    assert effects(cli, "log")["input 1"][1] == pytest.approx(stats.logistic.cdf(2 * x + 1), 1e-4)
    assert "--time is for" in cli.refused("net-effects log --time 3")
    linear_log(
        cli, x[:, None], np.full(9, 30), [[1, 0]], "survival const-hazard", 1, "cases . / I / x0.1"
    )
    assert ",s_30," in cli("net-effects log").out
    chances = effects(cli, "log --time 5")["input 1"][1]
    assert chances == pytest.approx(np.exp(-0.5 * np.exp(x)), 1e-4)
    add_networks("log", [[1, 0]] * 9, first=2, warmup=[1] * 9)
    assert "rough" in cli("net-effects log").err


def test_times_of_day_are_written_as_such_and_a_count_is_per_unit_of_exposure(cli):
    generator = np.random.default_rng(2)
    hours, years = generator.integers(8, 18, 300), generator.uniform(10, 50, 300)
    stamps = START + generator.integers(0, 5, 300) + hours.astype("m8[h]")
    columns = {
        "at": stamps.astype("M8[s]"),
        "clock": [f"{h}:30" for h in generator.permutation(hours)],
    }
    write_table("t.csv", columns | {"years": years, "n": generator.poisson(years * hours / 10)})
    cli(f"net-fit t.csv log --target n --exposure years {QUICK}")
    found = effects(cli, "log")
    assert found["at: hour"][0] == [f"{hour:02}:00" for hour in range(8, 18)]
    assert found["at: hour"][1] == pytest.approx(np.arange(8, 18) / 10, rel=0.1)
    assert found["clock"][0][:2] == ["08:30", "09:30"]


@pytest.mark.filterwarnings("error")
def test_labels_stay_text_in_the_table_and_in_the_figure(cli):
    labels = np.array(["=1+1", r"$\frac{$", "東京"])[np.arange(30) % 3]
    write_table("t.csv", {"@kind": labels, "y": np.array([*"abc"])[np.arange(30) % 3]})
    cli(f"net-fit t.csv log --target y {QUICK}", "net-effects log --out e.svg")
    assert effects(cli, "log @KIND")["'@kind"][0][:3] == [r"$\frac{$", "'=1+1", "東京"]
    assert r"$\frac{$" in Path("e.svg").read_text(encoding="utf-8")


def test_a_figure_has_a_panel_for_each_effect_and_mistakes_get_one_line(cli, sales):
    log = sales[0]
    assert not cli(f"net-effects {log} sold age --out e.svg").out
    drawn = Path("e.svg").read_text(encoding="utf-8")
    assert all(
        f">{text}<" in drawn for text in ("sold: season", "Apr", "2021", "Sunday", "missing")
    )
    assert "did you mean 'area'" in cli.refused(f"net-effects {log} town aera")
    assert "must end in" in cli.refused(f"net-effects {log} --out e.txt")
    cli("net-spec bare 1 1 / io=1", "net-gen bare 2")
    assert "no training cases" in cli.refused("net-effects bare")


def test_the_report_opens_with_the_answer_and_ends_with_the_diagnostics(cli, sales):
    cli(f"net-report {sales[0]} page.html")
    page = Page("page.html")
    order = "answer data relevance effects expected predictions diagnostics traces specification"
    assert page.sections == order.split()
    assert "On the training rows" in page.text and "net-fit --cv 5" in page.text
    assert "depend most on “town”" in page.text and "Effect of sold: season" in page.figures
    assert "Have the predictions settled?" in page.text and "posterior explored?" in page.text


def test_a_slice_along_a_date_holds_its_cycles_at_a_real_day(sales):
    with Log(sales[0]) as log:
        slicer = Slicer(result_pool(log))
        curve = slicer.curve(slicer.axis(3, 5))
    column, held = slicer.table.columns[3], slicer._typical[slicer._owners == 3]
    days = column.encode_filled(np.arange(18262.0, 22000))
    assert np.isclose(days[:, 1:], held[1:]).all(axis=1).any()
    assert np.ptp(curve.function[1]) == pytest.approx(0.03 * 1100, abs=5)


def test_a_figure_keeps_long_labels_apart_and_owns_up_to_those_it_leaves_out(cli):
    kinds = [f"Two_Story_Detached_House_{n % 20:02}" for n in range(100)]
    write_table("t.csv", {"kind": kinds, "y": np.cos(np.arange(100))})
    cli(f"net-fit t.csv log --target y {QUICK}", "net-effects log --out e.svg")
    drawn = Path("e.svg").read_text(encoding="utf-8")
    assert "The 15 commonest of 20 categories" in drawn
    assert sum(f"…House_{n:02}" in drawn for n in range(20)) == 15

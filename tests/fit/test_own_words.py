"""Tables in their users' own words: for the two classes, for a gap, and for a total."""

import numpy as np
import pandas as pd
import pytest

import fbmpy
from tests.support.fits import inputs
from tests.support.pages import Page
from tests.support.reading import read_table, shorten_stretches

BRIEF = "--iterations 8 --chains 1"


def events(rng, event, other):
    table = inputs(rng, 200)
    return table.assign(y=np.where(table.x0 + rng.normal(size=200) > 1, event, other))


@pytest.mark.parametrize(
    ("event", "other"), [("ja", "nein"), ("fraud", "OK"), ("Default", "No default")]
)
def test_thresholds_and_reasons_are_of_the_event_as_with_yes_and_no(fit, event, other):
    def answers(*labels):
        table = events(np.random.default_rng(0), *labels)
        found = fit(table, BRIEF).predict(table, "--threshold 0.1")
        assert "--threshold" not in fit.cli("net-apply log new.csv --threshold 0.1").err
        assert {*fit.ask("net-explain log new.csv").output} == {f"p_{labels[0]}"}
        return [*found["class"].eq(labels[0])], [*found[f"p_{labels[0]}"]]

    assert answers(event, other) == answers("yes", "no")


def test_a_threshold_names_its_class_where_either_could_be_the_event(fit, cli, rng):
    table = events(rng, "churned", "stayed")
    fit(table, BRIEF).predict(table)
    assert "--ordered 'stayed,churned'" in cli("net-apply log new.csv --threshold 0.1").err
    found = fit(table, f"{BRIEF} --ordered stayed,churned").predict(table, "--threshold 0.1")
    assert [*found["class"].eq("churned")] == [*found.p_churned.ge(0.1)]
    assert "--threshold" not in cli("net-apply log new.csv --threshold 0.1").err


@pytest.mark.parametrize("is_long", [False, True])
def test_a_declared_gap_gives_what_an_empty_cell_would(fit, cli, rng, monkeypatch, is_long):
    if is_long:
        shorten_stretches(monkeypatch)
    table = inputs(rng, 300).assign(town=rng.choice(["Ely", "March", "sin dato x"], 300))
    table["y"] = (table.x0 + rng.normal(size=300)).round(2)
    table.loc[::9, "x0"] = table.loc[::11, "town"] = table.loc[::50, "y"] = np.nan
    table.loc[5::20, "x1"] = np.nan
    expected = fit(table, BRIEF).predict(table)
    worded = table.astype(object).fillna({"x0": "Sin dato", "town": "SIN DATO", "y": "sin dato"})
    worded = worded.fillna({"x1": "(?)"})
    worded.to_csv("train.csv", index=False)
    assert "--missing" in cli.refused("net-fit train.csv other --target y")
    assert "--missing" in cli.refused("net-apply log train.csv")
    gaps = "--missing 'sin dato' --missing '(?)'"
    # Single precision rounds a little differently in batches of other sizes.
    pd.testing.assert_frame_equal(fit.predict(worded, gaps), expected, atol=1e-5)
    pd.testing.assert_frame_equal(
        fit(worded, f"{BRIEF} {gaps}").predict(worded), expected, atol=1e-5
    )
    with fbmpy.open_log("log") as log:
        assert log.predict(worded).mean[:, 0] == pytest.approx(expected["mean"], abs=1e-5)


@pytest.mark.parametrize("total", ["Total,,", "Total,,0", "Grand total,,0.00"])
def test_the_total_of_a_column_yet_to_be_filled_is_no_case(tmp_path, total):
    rows = [f"2024-01-{day:02},shop {day % 2},{day}.5" for day in range(1, 9)]
    (path := tmp_path / "t.csv").write_text("\n".join(["day,shop,y", *rows, total, ""]))
    assert read_table(path).lines == [*range(2, 10)]


def test_a_shop_called_total_is_a_case(tmp_path):
    (path := tmp_path / "t.csv").write_text("shop,town,y\nBP,Ely,1.5\nEsso,Ely,2\nTotal,Ely,0\n")
    assert read_table(path)["y"] == [1.5, 2, 0]


def test_a_report_judges_the_means_where_every_median_is_zero(fit, cli, rng):
    table = inputs(rng, 800)
    sizes = np.exp(table.x0.clip(-2, 2)) * rng.gamma(9, 10, 800)
    fit(table.assign(y=(sizes * (rng.random(800) < 0.15)).round(2)))
    cli("net-report log page.html")
    assert "as a root mean square; with no inputs" in Page("page.html").text

"""The report on a table's fit, as a client reads it; and figures in other scripts."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib import font_manager

from fbmpy.report import canvas
from fbmpy.report.page import expected
from tests.support.fits import Fit, inputs


@pytest.fixture
def loans(cli):
    rng = np.random.default_rng(1)
    table = inputs(rng, 800, 1).assign(home=rng.choice(["own", "rent", "other"], 800))
    table["y"] = np.where(
        rng.logistic(size=800) < table.x0 + (table.home == "rent") - 2, "bad", "good"
    )
    table.loc[::10, "x0"] = np.nan
    Fit(cli)(table, "--cv 2 --iterations 40")
    return table


def test_it_leads_with_the_rare_class_and_folds_the_sampling_away(cli, loans):
    cli("net-report log page.html --title 'Loans <b>2026'")
    shown, folded = Path("page.html").read_text().split('<details id="technical">')
    (found, missed), _ = json.loads(cli("net-diag log --json").out)["cv"]["confusion"]
    assert f"misses {missed / (found + missed):.0%}" in shown
    assert "<h1>Loans &lt;b&gt;2026</h1>" in shown
    assert f"good {(loans.y == 'good').mean():.0%}" in shown
    assert "<td>x0</td><td>numbers</td><td>10.0%</td>" in shown
    for word in "net-spec", "R-hat", "Traces", "iteration", "chains":
        assert word in folded
        assert word not in re.sub(r'src="[^"]*"', "", shown)


def test_held_out_rows_are_set_against_their_own_columns(cli, loans, monkeypatch):
    drawn, draw = {}, expected._picture

    def spy(actual, chances, groups, names, across, *others):
        drawn[across] = (
            pd.DataFrame({"actual": actual, "chance": chances})
            .groupby(np.array(names)[groups])
            .mean()
        )
        return draw(actual, chances, groups, names, across, *others)

    monkeypatch.setattr(expected, "_picture", spy)
    cli("net-report log page.html")
    truth = (loans.y == "bad").groupby(loans.home).mean()
    assert drawn["home"].actual.to_dict() == pytest.approx(truth.to_dict())
    assert drawn["home"].chance.to_dict() == pytest.approx(truth.to_dict(), abs=0.05)
    assert drawn["x0"].actual["missing"] == (loans.y[::10] == "bad").mean()
    assert len(drawn["decile of the prediction"]) == 10


def test_a_figure_borrows_a_font_for_other_scripts_or_says_that_there_is_none(cli, monkeypatch):
    # Matplotlib's own STIX font has this character, and its usual one does not.
    Fit(cli)(
        pd.DataFrame({"kind": ["\u2ad0", "b"] * 10, "y": np.arange(20.5, 40)}), "--iterations 4"
    )
    monkeypatch.setattr(canvas, "_installed_fonts", lambda: [])
    assert "no font here has \u2ad0" in cli("net-effects log --out boxes.png").err
    assert "no font" not in cli("net-effects log --out text.svg").err
    monkeypatch.setattr(canvas, "_installed_fonts", lambda: [font_manager.findfont("STIXGeneral")])
    assert "no font" not in cli("net-effects log --out drawn.png").err
    assert Path("drawn.png").read_bytes() != Path("boxes.png").read_bytes()

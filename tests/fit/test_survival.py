"""Censored times, against closed forms."""

import itertools
import json
from pathlib import Path

import numpy as np
import pytest

import fbmpy
from fbmpy.predict.scores import concordance
from fbmpy.report.page.survival import outlook_groups
from tests.support.pages import Page
from tests.support.tables import parse_csv, write_table

FIT = "net-fit t.csv log --target days --chains 1 --jobs 1"
QUICK = "--hidden 2 --iterations 4"


def surviving(days, x):
    """Weibull's, with a shape that depends on x, so that the hazards are not proportional."""
    return np.exp(-((days / (600 * np.exp(x / 2))) ** np.exp(0.3 + x / 3)))


def patients(path, rows, seed):
    generator = np.random.default_rng(seed)
    x, followed = generator.uniform(-1, 1, rows), generator.uniform(0, 2000, rows)
    days = 600 * np.exp(x / 2) * generator.weibull(np.exp(0.3 + x / 3))
    write_table(path, {"x": x, "days": np.minimum(days, followed), "died": 1 * (days < followed)})
    return x, np.where(days < followed, days, -followed)


def test_chances_of_surviving_match_the_closed_form(cli):
    patients("t.csv", 2000, 0)
    assert "end in an event ('died' is 1)" in cli(f"{FIT} --event died").out
    x = np.array([-0.6, 0, 0.6])
    write_table("new.csv", {"x": x})
    found = parse_csv(cli("net-apply log new.csv --times 100,365,730").out)
    for days in 100, 365, 730:  # 500 like cases would give a standard error of up to 0.022
        assert found[f"s_{days}"] == pytest.approx(surviving(days, x), abs=0.06)
    assert surviving(np.array(found["q50"]), x) == pytest.approx([0.5] * 3, abs=0.06)
    assert "beyond" in cli("net-apply log new.csv --times 5000").err
    assert "beyond" in cli("net-effects log --time 5000").err
    cli("net-export --model log small")
    with fbmpy.open_log("small") as model:
        chances = model.survival({"x": x}, [100, 730])
        with pytest.warns(UserWarning, match="beyond"):
            model.survival({"x": x}, 5000)
        for times in [], [-1], [np.nan], ["soon"]:
            with pytest.raises(fbmpy.UserError, match="time"):
                model.survival({"x": x}, times)
    assert chances == pytest.approx(np.column_stack([found["s_100"], found["s_730"]]), abs=1e-4)

    x, times = patients("test.csv", 500, 1)
    scores = json.loads(cli("net-apply log test.csv --score").out)
    assert scores["concordance"] == pytest.approx(concordance(times, x, np.ones(500)), abs=0.01)
    left = surviving(np.abs(times), x)
    truth = np.log(np.where(times < 0, left, (left - surviving(np.abs(times) + 1e-3, x)) / 1e-3))
    assert scores["log_prob"] == pytest.approx(truth.mean(), abs=0.04)


@pytest.mark.parametrize("seed", range(5))
def test_concordance_is_that_of_all_the_pairs(seed):
    generator = np.random.default_rng(seed)
    times = generator.integers(1, 12, 60) * generator.choice([-1.0, 1], 60)
    outlooks, weights = np.abs(times) + generator.integers(9, size=60), generator.random(60)
    agreeing = pairs = 0
    for i, j in itertools.permutations(range(60), 2):
        if times[i] > 0 and (abs(times[j]) > times[i] or times[j] == -times[i]):
            pairs += weights[i] * weights[j]
            agreeing += weights[i] * weights[j] * (1 + np.sign(outlooks[j] - outlooks[i])) / 2
    assert concordance(times, outlooks, weights) == pytest.approx(agreeing / pairs)


def test_the_reports_curves_allow_for_censoring(cli):
    x, times = patients("t.csv", 8000, 2)
    medians = 600 * np.exp(x / 2) * np.log(2) ** np.exp(-0.3 - x / 3)
    for group, middle in zip(
        outlook_groups(times, medians), [-0.75, -0.25, 0.25, 0.75], strict=True
    ):
        found = np.interp([300, group.median, 900], group.times, group.surviving)
        truth = surviving(np.array([300, group.median, 900]), middle)
        assert found == pytest.approx(truth, abs=0.04)  # 3 standard errors
    patients("t.csv", 80, 3)
    for folds in "", "--cv 2":
        cli(f"{FIT} {QUICK} --event died {folds}", "net-report log page.html")
        page = Page("page.html")
        assert "Survival by prediction" in page.figures and "unless “died” is 1" in page.text
        assert "Predicted against actual" not in page.figures


def small_table(censored, event, first="1"):
    days, marks = [first, 5, 2, 9, 4, 7], [event, censored, event, censored, event, event]
    lines = [f"{x},{day},{mark}" for x, (day, mark) in enumerate(zip(days, marks, strict=True))]
    Path("t.csv").write_text("\n".join(["x,days,status", *lines]))


@pytest.mark.parametrize(
    ("censored", "event", "option"),
    [
        ("0", "1", "status"),
        ("0.0", "1.0", "STATUS"),
        ("1", "2", "status"),
        ("FALSE", "TRUE", "status"),
        ("Alive", "Dead", "status"),
        ("censored", "Relapse", "status"),
        ("1", "0", "status=0"),
        ("A", "B", "status=b"),
    ],
)
def test_events_are_understood_as_people_write_them(cli, censored, event, option):
    small_table(censored, event, first="0")
    assert "A time of 0, in 1 row(s), counts as 1." in cli(f"{FIT} {QUICK} --event {option}").err
    encoded = np.loadtxt(cli("net-apply log t.csv --encode").out.splitlines())
    assert encoded[:, 1].tolist() == [1, -5, 2, -9, 4, 7]


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (("0", "1", "-3"), "", "line 2, column 2 (days): the time -3 is negative"),
        (("0", "1", "3,2\n9,3"), "", "'status' has 3 values (0, 1, 2), not two"),
        (("", "1"), "", "line 3, column 3 (status): the cell is empty"),
        (("A", "B"), "", "--event status=VALUE"),
        (("0", "1"), "--weights ''", "need a name"),
        (("0", "0"), "", "no row has an event"),
        (("0", "1"), "--event status=7", "never has the value '7'"),
        (("0", "1"), "--likelihood real", "leave out --likelihood"),
    ],
)
def test_bad_events_are_named(cli, table, options, message):
    small_table(*table)
    event = "" if "--event" in options else "--event status"
    assert message in cli.refused(f"{FIT} {event} {options}")


@pytest.mark.parametrize("name", ["censored", "is_alive"])
def test_a_column_whose_yes_means_no_event_is_refused_with_what_to_write(cli, name):
    write_table("t.csv", {"x": [1, 2, 5, 3], "days": [4, 9, 2, 7], name: ["yes", "no"] * 2})
    assert f"--event {name}=no" in cli.refused(f"{FIT} --event {name}")
    cli(f"{FIT} {QUICK} --event {name}=no")


def test_net_apply_refuses_what_it_cannot_answer_and_scores_without_nan(cli):
    small_table("0", "1")
    cli(f"{FIT} {QUICK} --regression")
    assert "without --event" in cli.refused("net-apply log t.csv --times 3")
    with pytest.raises(fbmpy.UserError, match="--event"):
        fbmpy.open_log("log").survival({"x": [1], "status": [1]}, [3])
    assert "earlier fit had" not in cli(f"{FIT} {QUICK} --event status --start log").err
    forgetful = f"net-fit t.csv other --target days --regression {QUICK} --jobs 1 --start log"
    assert "the earlier fit had --event status" in cli(forgetful).err
    for times in "-1", "soon", "3,,4":
        assert "a time" in cli.refused(f"net-apply log t.csv --times={times}")
    Path("new.csv").write_text("x,days,status\n1,3,0\n2,4,0\n")
    assert json.loads(cli("net-apply log new.csv --score").out)["concordance"] is None
    Path("new.csv").write_text("x,days,status\n1,3,0\n2,4,2\n")
    assert "line 3, column 3" in cli.refused("net-apply log new.csv --score")

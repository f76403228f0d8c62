import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from fbmpy.data.columns.label import Label
from fbmpy.data.columns.number import Number
from fbmpy.log import LogWriter
from fbmpy.run.inspection import assessment
from tests.support.linear_logs import NOISE, add_networks, linear_log
from tests.support.pages import Page
from tests.support.reading import table_spec
from tests.support.tables import write_table
from tests.support.trained import gauss5_log, write_gauss5

GENERATOR = np.random.default_rng(1)
X = GENERATOR.normal(size=(200, 2))
Y = 3 * X[:, 1] + X[:, 0] + NOISE * GENERATOR.normal(size=200)
COUNTS = np.arange(200) % 4
EVERY_SECTION = "answer relevance fit predictions diagnostics traces specification".split()


def report(cli, words="log"):
    cli(f"net-report {words} page.html")
    return Page("page.html")


def test_a_sampled_regression_has_every_section_and_agrees_with_net_pred(cli):
    linear_log(cli, X, Y, [[0, 0, 0]], "real 0.5:2", data="cases@1:100 . cases@101: . / I / +@x@")
    cli("mc-spec log auto 30 20", "net-mc log 80 --chains 2 --jobs 1")
    page = report(cli)
    assert page.sections == EVERY_SECTION
    assert "Predictions of the test cases" in page.text and "on the training cases" not in page.text
    assert "iterations 32 to 80" in page.text and "mc-spec log auto 30 20" in page.text
    assert {"Predicted against actual", "Calibration", "noise", "step size"} <= set(page.figures)
    assert next(name for name in page.figures if "against input" in name).endswith("input 2")
    printed = cli("net-pred rnpa log").out
    log_probability, squares = map(float, re.findall(r"(-?[\d.]+)\+-", printed))
    assert page.score("mean log probability") == pytest.approx(log_probability, abs=2e-3)
    assert page.score("root mean square error") == pytest.approx(squares**0.5, abs=2e-3)
    addresses = [it[key] for _, it in page.tags for key in ("src", "href") if key in it]
    assert all(address.startswith("data:") for address in addresses)


@pytest.mark.parametrize(
    ("model", "outputs", "targets", "figure"),
    [
        ("", 1, Y, "target against input 1"),
        ("real 0.5:::4", 2, np.column_stack([Y, -Y]), "target 2 against input 1"),
        ("binary", 2, np.column_stack([Y > 0, Y > 1]), "Decision boundary of target 1"),
        ("class", 20, np.arange(200) % 20, "Decision boundary of target"),
        ("count", 1, COUNTS - 1, "Calibration"),
        ("survival pw-const-hazard 1 2", 1, Y, "Survival by prediction"),
    ],
)
def test_every_model_has_a_page_that_owns_up_to_training_cases(
    cli, model, outputs, targets, figure
):
    weights = np.random.default_rng(2).normal(size=(3, 3 + ("pw-" in model), outputs))
    linear_log(cli, X, targets, weights, model, outputs)
    page = report(cli)
    assert figure in page.figures
    assert "These figures are on the training cases" in page.text
    assert ("no probabilities to calibrate" in page.text) == (not model)


def test_the_confusion_matrix_counts_actual_by_predicted_under_the_files_labels(cli):
    inputs, labels = np.array([[-1], [-1], [1], [1], [1], [1], [1]]), [1, 1, 1, 1, 1, 2, 3]
    linear_log(cli, inputs, labels, [[[-1, 1, 0], [0, 0, 0]]], "class", 3, "cases . / I / -1")
    page = report(cli)
    assert "actual 1 2 3 1 2 3 0 2 0 1 0 3 0 1 0" in page.text
    assert page.score("accuracy") == pytest.approx(3 / 7, abs=1e-3)


def test_a_trainer_is_judged_by_its_last_network_or_its_members(cli):
    write_gauss5(cli)
    gauss5_log(cli, "log")
    cli("aleco-train log 20")
    page = report(cli)
    assert "1 network iteration 20" in page.text and "Not sampled" in page.text
    assert "training error" in page.figures
    cli("aleco-train log 20 --members 3 --jobs 1")
    accuracy = float(re.search(r'"accuracy": ([\d.]+)', cli("committee log --json").out)[1])
    assert report(cli).score("accuracy") == pytest.approx(accuracy, abs=1e-3)


def test_logs_without_iterations_or_data_say_what_is_lacking(cli):
    printed = cli("net-spec log 1 4 1 / ih=1 bh=1 ho=1", "net-report log page.html")
    assert "no networks yet" in printed.err and "no networks yet" in Page("page.html").text
    cli("net-gen log 5")
    page = report(cli)
    assert "no cases with targets" in page.text and "target against input 1" in page.figures


def test_data_that_are_gone_leave_the_specification(cli):
    linear_log(cli, X, Y, [[1, 3, 0]])
    cli("net-spec other 2 1 / io=1", "data-spec other 2 1 -n / absent .", "net-gen other 2")
    page = report(cli, "other")
    assert "its data cannot be used" in page.text and page.sections[-1] == "specification"


def test_a_run_in_its_warm_up_is_provisional_and_a_diverged_one_still_has_a_page(cli):
    linear_log(cli, X, Y, [[1, 3, 0]])
    add_networks("log", [[np.inf, 1e300, np.nan]] * 9, first=2, warmup=[1] * 9)
    page = report(cli)
    assert "provisional" in page.text and "Not measured" in page.text


def test_ranges_and_chains_choose_the_networks(cli):
    linear_log(cli, X, Y, [[0, 0, 0], [1, 3, 0]])
    add_networks("log", [[0, 0, 0]] * 2, chain=1)
    error = report(cli, "log 2: --chain 0").score("root mean square error")
    assert error == pytest.approx(np.sqrt(np.mean((Y - X @ [1, 3]) ** 2)), rel=1e-3)
    assert "no iterations in the range" in cli.refused("net-report log 9: page.html")
    assert "LOG [RANGE] PAGE.html" in cli.refused("net-report log 2:")


def test_long_logs_and_many_cases_are_sampled_and_the_page_says_so(cli, monkeypatch):
    monkeypatch.setattr(assessment, "MOST_CASES", 50)
    monkeypatch.setattr(assessment, "FEWEST_CASES", 10)
    linear_log(cli, X, Y, np.random.default_rng(3).normal([1, 3, 0], 0.01, (3000, 3)))
    page = report(cli)
    assert "a random 50 of the 200 cases" in page.text
    assert "1,000 of the 3,000 networks" in page.text and "iterations are thinned" in page.text


HOSTILE = [
    "</title><script>document.title='ran'</script>",
    r"$\frac{$ & $x^2$",
    '"><img src=x>\x07',
]


def hostile_log(cli):
    inputs = np.column_stack([X[:, 0], np.eye(3)[np.arange(200) % 3]])
    weights = np.random.default_rng(4).normal(size=(3, 5, 3))
    linear_log(cli, inputs, np.arange(200) % 3, weights, "class", 3)
    columns = Number(HOSTILE[1]), Label(HOSTILE[0], (1 / 3,) * 3, False, ("$a$", "<b>", "東京"))
    with LogWriter("log") as writer:
        writer.set_spec("table", table_spec(columns, HOSTILE[2], tuple(HOSTILE)).to_json())


@pytest.mark.filterwarnings("error")
def test_names_and_labels_stay_text(cli):
    hostile_log(cli)
    page = report(cli)
    assert all(name.replace("\x07", r"\x07") in page.text for name in HOSTILE)
    assert not {"script", "b"} & {tag for tag, _ in page.tags}
    boundary = page.figures[r'Decision boundary of "><img src=x>\x07']
    assert {HOSTILE[1], "$a$", "<b>", "東京"} <= set(boundary)


MEASURE = """<script>addEventListener("load", () => { document.title += "|" + JSON.stringify([
  [...document.images].every(image => image.naturalWidth > 0),
  document.documentElement.scrollWidth <= innerWidth]) + "|" })</script>"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_a_narrow_browser_shows_every_figure_without_overflow(cli):
    hostile_log(cli)
    report(cli)
    # Without its policy the page may run the measuring script, and any other that got in.
    html = re.sub(r"<meta http-equiv[^>]*>", "", Path("page.html").read_text(encoding="utf-8"))
    Path("measured.html").write_text(html + MEASURE, encoding="utf-8")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --user-data-dir=profile --dump-dom"
    flags += " --window-size=500,900" + " --no-sandbox" * (os.geteuid() == 0)
    command = ["chromium", *flags.split(), Path("measured.html").resolve().as_uri()]
    shown = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120).stdout
    assert "<title>log · fbmpy report|[true,true]|</title>" in shown


def test_a_column_named_like_a_numbered_input_keeps_its_name(cli):
    write_table("t.csv", {"a, input 77": X[:, 0], "town": np.array([*"pqrs"])[COUNTS], "y": Y})
    cli("net-fit t.csv log --target y --hidden 2 --iterations 100 --chains 1 --jobs 1")
    assert "sigma ih0, a, input 77" in report(cli).text


def test_the_commands_keep_weights_and_exposures(cli):
    np.savetxt("cases", np.column_stack([X[:, 0], 1 + COUNTS, COUNTS, 1 + COUNTS]))
    cli("net-spec log 1 1 / io=1", "model-spec log count")
    cli(line := "data-spec log 1 1 + / cases . --weights --exposure")
    assert line in report(cli).text

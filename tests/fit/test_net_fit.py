import json
import os
import re
import shlex
import signal
from pathlib import Path

import numpy as np
import openpyxl
import pytest

from fbmpy.log import Log
from tests.support.logs import plain_chains
from tests.support.tables import NOISE, houses, parse_csv, write_table
from tests.support.waiting import PATIENCE, running, wait_until

QUICK = "--hidden 2 --iterations 6 --chains 2 --jobs 1"
FIT = f"net-fit houses.csv log --target price {QUICK}"


@pytest.fixture(autouse=True)
def table(cli):
    write_table("houses.csv", houses(80, 1)[0])


def weights(path):
    with Log(path) as log:
        return np.array([chain.read("weights") for chain in log.chains])


def test_a_fit_stops_when_its_predictions_settle_and_gives_two_verdicts(cli):
    printed = cli("net-fit houses.csv log --target price --jobs 1")
    out = " ".join(printed.out.split())
    assert "approximate" in out and "Stopped at" in out
    assert "The predictions have settled" in out and "The posterior is not explored" in out
    assert "does the predictions little harm" in out
    explained = " ".join(cli("net-diag log").out.split())
    assert "Inputs: 1 is " in explained and "To predict, no more sampling is needed" in explained
    diagnosis = json.loads(cli("net-diag log --json").out)
    assert diagnosis["settled"] and not diagnosis["converged"]

    # Four times the sampling moves the predictions by no more than was said, within its error.
    before = parse_csv(cli("net-apply log houses.csv").out)
    cli(f"net-mc log {4 * diagnosis['iterations'][1]} --jobs 1")
    after = parse_csv(cli("net-apply log houses.csv --draws 10000").out)
    moved = np.sqrt(np.mean((np.subtract(after["mean"], before["mean"]) / after["sd"]) ** 2))
    assert moved < 2 * diagnosis["prediction_movement"]


def test_an_exact_fit_can_pass_the_diagnostics_and_ranks_the_inputs(cli):
    out = cli("net-fit houses.csv log --target PRICE --hidden 0 --chains 2 --jobs 1 --exact").out
    assert out.startswith("Regression of 'price'")
    assert "The diagnostics passed" in out and "approximate" not in out
    assert [line.split()[0] for line in out.splitlines()[-3:]] == ["area", "town", "door"]
    assert json.loads(cli("net-diag log --json").out)["converged"]


def test_the_log_is_ordinary_and_needs_no_table(cli):
    assert "iterations ran out at iteration 6" in cli(FIT).out
    Path("cases").write_text(cli("net-apply log houses.csv --encode").out)
    Path("houses.csv").rename("moved.csv")
    cli("net-mc log 40 --jobs 1", "net-display log", "data-spec log", "net-tbl tl log")
    assert weights("log").shape[:2] == (2, 40)
    cli(
        "net-report log page.html", "net-export log draws.nc", "log-copy log : copy", "net-spec log"
    )
    assert len(cli("net-eval log 40 / cases").out.split("\n")[0].split()) == 3 + 5
    predicted = np.loadtxt(cli("net-pred rbn log / cases .").out.splitlines())[:, 0]
    applied = np.loadtxt(cli("net-apply log moved.csv").out.splitlines()[1:], delimiter=",")
    np.testing.assert_allclose(predicted, applied[:, 0], rtol=1e-4)


@pytest.mark.parametrize("options", ["", "--exact", "--exact --iterations 33"])
def test_the_printed_commands_make_the_same_draws(cli, shell, options):
    columns = houses(30, 2)[0]
    columns["price"] = ["", 1e12, *columns["price"][2:]]
    columns["area"] = [*columns["area"][2:], -9999, "?"]
    name = "it's $(a), b@c.csv"
    write_table(name, columns)
    options = f"{QUICK} {options} --seed 7 --commands"
    script = cli(f"net-fit {shlex.quote(name)} 'my log' --target price {options}")
    shell(script.out)
    np.testing.assert_array_equal(weights("my log-manual.h5"), weights("my log"))


def test_the_seed_alone_decides_the_draws(cli):
    cli(FIT, FIT.replace(" log ", " again "), FIT.replace(" log ", " other ") + " --seed 2")
    np.testing.assert_array_equal(weights("log"), weights("again"))
    assert not np.array_equal(weights("log"), weights("other"))


def test_a_workbook_and_standard_input_give_what_the_file_does(cli):
    columns, book = houses(80, 1)[0], openpyxl.Workbook()
    book.active.append([*columns])
    for row in zip(*(column.tolist() for column in columns.values()), strict=True):
        book.active.append(row)
    book.save("houses.xlsx")
    cli(FIT, FIT.replace("houses.csv log", "houses.xlsx sheet"))
    cli(FIT.replace("houses.csv log", "- piped"), stdin=Path("houses.csv").read_text())
    for other in "sheet", "piped":
        np.testing.assert_array_equal(weights("log"), weights(other))
    assert cli("net-apply log houses.xlsx").out == cli("net-apply log houses.csv").out


@pytest.mark.parametrize("option", ["--hidden 3 2", "--hidden=3 2", "--hidden 3,2"])
def test_hidden_takes_several_sizes(cli, option):
    line = f"net-fit {option} houses.csv log --target price --iterations 1 --jobs 1"
    assert re.search(r"Network \d+-3-2-5;", cli(line).out)


def test_a_fit_cut_short_in_its_warm_up_says_so_and_still_predicts(cli):
    out = cli("net-fit houses.csv log --target price --minutes 1e-9 --jobs 1").out
    assert "The time ran out" in out and "warm-up, so they are rough" in " ".join(out.split())
    printed = cli("net-apply log houses.csv --score")
    assert np.isfinite(json.loads(printed.out)["log_prob"])
    assert "warm-up" in printed.err


@pytest.mark.parametrize("target", ["price", "town"])
def test_many_cases_and_little_time_still_give_a_useful_fit(cli, target):
    write_table("many.csv", houses(5000, 3)[0])
    out = cli(f"net-fit many.csv log --target {target} --hidden 8 --iterations 2 --jobs 1").out
    assert "mini-batches" in out
    scores = json.loads(cli("net-apply log houses.csv --score").out)
    assert scores["rmse"] < 3 * NOISE if target == "price" else scores["accuracy"] > 0.85


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_fit_predicts_and_resumes(cli, number):
    line = "net-fit houses.csv {} --target price --hidden 2 --chains 2 --jobs 1 --iterations {}"
    with running(line.format("log", 10**6)) as process:
        wait_until(lambda: Path("log").exists() and len(plain_chains("log")[0].get("weights", ())))
        os.killpg(process.pid, number)
        assert b"Traceback" not in process.communicate(timeout=PATIENCE)[1]
    assert len(cli("net-apply log houses.csv").out.splitlines()) == 81
    with Log("log") as log:
        last = log.last_iteration + 2
    cli(f"net-mc log {last} --chains 2 --jobs 1")
    with Log("log") as log:
        assert [chain.read("iteration")[-1] for chain in log.chains] == [last, last]


def test_an_earlier_fit_is_backed_up(cli):
    cli(FIT)
    earlier = Path("log").read_bytes()
    assert "moved to log.bak" in cli(FIT).err
    assert Path("log.bak").read_bytes() == earlier


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--target prize", "did you mean 'price'"),
        ("--target price --drop price", "cannot be dropped"),
        ("--target price --drop garden", "no column 'garden'"),
        ("--target town --regression", "holds text"),
        ("--target price --regression --classification", "not both"),
        ("--target price --hidden 0 3", "hidden layer"),
        ("--target price --hidden 100000 100000", "limit"),
        ("--target price --minutes nan", "--minutes"),
        ("--target town --likelihood varying", "holds text"),
        ("--target town --classification --likelihood varying", "for a quantity"),
        ("--target price --likelihood negative-binomial", "does not allow"),
        ("--target price --likelihood gamma", "--likelihood"),
        ("--target price --minutes 0", "--minutes"),
        ("--target price --chains 5000", "--chains"),
        ("--target price --seed 1000000000000000000000", "seed"),
        ("--target price --scheduler nonsense://", "scheduler"),
    ],
)
def test_a_mistake_leaves_what_has_the_logs_name_alone(cli, options, message):
    Path("log").write_text("precious")
    refusal = cli.refused(f"net-fit houses.csv log {options}")
    assert message in refusal
    assert sorted(path.name for path in Path().iterdir()) == ["houses.csv", "log"]
    assert Path("log").read_text() == "precious"


def test_the_table_is_not_taken_for_the_log(cli):
    assert "the table itself" in cli.refused("net-fit houses.csv ./houses.csv --target price")

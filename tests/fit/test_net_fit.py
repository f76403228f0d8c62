import json
import os
import shlex
import signal
from pathlib import Path

import numpy as np
import openpyxl
import pytest

from fbmpy.data.training_set import read_training_set
from fbmpy.log import Log
from fbmpy.run.fitting import job, plan
from tests.support.logs import plain_chains
from tests.support.tables import NOISE, houses, write_table
from tests.support.waiting import PATIENCE, running, wait_until

QUICK = "--hidden 2 --iterations 6 --chains 2 --jobs 1"
FIT = f"net-fit houses.csv log --target price {QUICK}"


@pytest.fixture(autouse=True)
def table(cli):
    write_table("houses.csv", houses(80, 1)[0])


def weights(path):
    with Log(path) as log:
        return np.array([chain.read("weights") for chain in log.chains])


def test_a_fit_stops_when_the_diagnostics_pass_and_ranks_the_inputs(cli):
    out = cli("net-fit houses.csv log --target PRICE --hidden 0 --chains 2 --jobs 1").out
    assert out.startswith("Regression of 'price'")
    assert "The diagnostics passed" in out
    assert [line.split()[0] for line in out.splitlines()[-3:]] == ["area", "town", "door"]
    assert json.loads(cli("net-diag log --json").out)["converged"]


def test_the_log_is_ordinary_and_needs_no_table(cli):
    assert "iterations ran out at iteration 6" in cli(FIT).out
    Path("cases").write_text(cli("net-apply log houses.csv --encode").out)
    Path("houses.csv").rename("moved.csv")
    cli("net-mc log 40 --jobs 1", "net-display log", "data-spec log", "net-tbl tl log")
    assert weights("log").shape[:2] == (2, 40)
    predicted = np.loadtxt(cli("net-pred rbn log / cases .").out.splitlines())[:, 0]
    applied = np.loadtxt(cli("net-apply log moved.csv").out.splitlines()[1:], delimiter=",")
    np.testing.assert_allclose(predicted, applied[:, 0], rtol=1e-4)


def test_the_printed_commands_make_the_same_draws(cli, shell):
    columns = houses(30, 2)[0]
    columns["price"], columns["area"] = ["", *columns["price"][1:]], [*columns["area"][1:], "?"]
    name = "it's $(a), b@c.csv"
    write_table(name, columns)
    script = cli(f"net-fit {shlex.quote(name)} 'my log' --target price {QUICK} --seed 7 --commands")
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
    assert "Network 5-3-2-1;" in cli(line).out


def test_a_fit_cut_short_in_its_warm_up_says_so_and_still_predicts(cli):
    out = cli("net-fit houses.csv log --target price --minutes 1e-9 --jobs 1").out
    assert "The time ran out" in out and "warm-up, so they are rough" in " ".join(out.split())
    printed = cli("net-apply log houses.csv --score")
    assert np.isfinite(json.loads(printed.out)["log_prob"])
    assert "warm-up" in printed.err


@pytest.mark.parametrize("target", ["price", "town"])
def test_many_cases_and_little_time_still_give_a_useful_fit(cli, target):
    write_table("many.csv", houses(plan.MANY_CASES, 3)[0])
    out = cli(f"net-fit many.csv log --target {target} --hidden 8 --minutes 1e-9 --jobs 1").out
    assert "mini-batch updates" in out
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
    assert weights("log").shape[:2] == (2, last)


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


def test_the_plan_spends_more_time_on_longer_trajectories_then_on_more_warm_up():
    training = read_training_set("houses.csv", "price")
    short, usual, long = (plan.plan_fit(training, None, each, 2) for each in (0.02, 0.2, 60))
    assert short.steps < usual.steps <= long.steps == plan.MOST_STEPS
    assert short.warmup <= usual.warmup < long.warmup == plan.LONGEST_WARMUP
    assert (short.chains, long.chains) == (2, 4)
    assert short.warmup / short.affordable == pytest.approx(0.4, abs=0.01)


@pytest.mark.parametrize("last", [1, 1001, 123_457, 10**7 + 1])
def test_rounds_end_at_the_budget_and_keep_the_log_small(last):
    reached = rows = 0
    for sampling in job._rounds(min(1000, last // 3), last):
        rows, reached = rows + sampling.rows_after(reached), sampling.iteration
        assert reached % sampling.save_every == 0
    assert reached == last
    assert rows < 30_000

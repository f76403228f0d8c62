"""Every command that writes a log, stopped at a bad moment and then run again."""

import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

from fbmpy.log import Log
from tests.support.logs import assert_same_rows, intercept, plain_chains, specify_problem
from tests.support.waiting import PATIENCE, running, wait_until


@pytest.fixture(autouse=True)
def problem(cli):
    specify_problem(cli)
    shutil.copyfile("start", "log")


def rows_in(path):
    return sum(map(len, Log(path).chains))


@pytest.mark.parametrize(
    ("line", "endless", "column"),
    [
        ("net-mc {log} {size} --chains 3", 100_000, "iteration"),
        ("net-mc {log} {size}", 100_000, "auto_iterations"),
        ("net-gen {log} {size}", 500_000, "iteration"),
        ("net-gd {log} {size} / 0.01 batch", 500_000, "iteration"),
        ("aleco-train {log} {size} --batch 8", 200_000, "iteration"),
        ("aleco-train {log} 30 --members {size}", 50_000, "iteration"),
        ("ebl-train {log} --cycles 4 --restarts {size}", 1000, "restart"),
    ],
)
def test_a_long_run_survives_signals_and_readers(cli, line, endless, column):
    if column == "auto_iterations":
        cli("mc-spec log auto 20 50", "mc-spec start auto 20 50")
    seen = []
    for number in (signal.SIGKILL, signal.SIGINT, signal.SIGTERM):
        before = rows_in("log")
        with running(line.format(log="log", size=endless)) as process:
            wait_until(lambda: process.poll() is not None or rows_in("log") > before + 1)  # noqa: B023
            seen.append(plain_chains("log"))
            assert "another command is writing" in cli.refused("rand-seed log 2")
            cli("net-display log")
            os.killpg(process.pid, number)
            errors = process.communicate(timeout=PATIENCE)[1].decode()
        assert process.returncode == -number and "Traceback" not in errors, errors
        assert number == signal.SIGKILL or sorted(os.listdir()) == ["cases", "log", "start"]
    size = max(max(chain[column], default=0) for chain in plain_chains("log")) + 3
    cli(line.format(log="log", size=size), line.format(log="start", size=size))
    assert_same_rows("log", "start")
    for snapshot in seen:
        for chain, final in zip(snapshot, plain_chains("log"), strict=True):
            np.testing.assert_equal(
                chain, {name: final[name][: len(chain[name])] for name in chain}
            )


def test_ctrl_c_ends_a_trajectory_that_would_take_hours(cli):
    cli("net-mc log 3", "mc-spec log repeat 100 heatbath hybrid 1000000 0.01")
    with running("net-mc log 4") as process:
        wait_until(lambda: len(os.listdir(f"/proc/{process.pid}/task")) > 1)
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=PATIENCE) == (b"", b"")
    assert process.returncode == -signal.SIGINT and Log("log").last_iteration == 3


def test_a_signal_that_arrives_in_a_finaliser_still_stops_the_program_quietly():
    script = f"""
import sys, time, weakref
from fbmpy.interrupts import Stopped, raise_on_stop_signals
raise_on_stop_signals()
try:
    weakref.finalize(set(), signal.raise_signal, signal.SIGINT)
    time.sleep({PATIENCE / 10})
except Stopped as stop:
    sys.exit(stop.number)
"""
    with running("", script) as process:
        assert process.communicate(timeout=PATIENCE) == (b"", b"")
    assert process.returncode == signal.SIGINT


def test_a_run_notices_that_its_log_is_gone():
    with running("net-mc log 200000") as process:
        wait_until(lambda: rows_in("log"))
        os.remove("log")
        errors = process.communicate(timeout=PATIENCE)[1].decode()
    assert errors == "net-mc: log was deleted or moved while this command was writing it\n"
    assert process.returncode == 1 and sorted(os.listdir()) == ["cases", "start"]


def state(path):
    with Log(path) as log:
        stored = {name: each.whole().tolist() for name, each in log.stored_specs.items()}
        stored |= {name: log.array(name).tolist() for name in log.stored_arrays}
        return stored, [chain.read("weights").tolist() for chain in log.chains]


@pytest.mark.parametrize(
    "line",
    [
        "model-spec empty class",
        "data-spec log 2 1 2 / cases . cases@1:6 .",
        "rand-seed log 5",
        "mc-spec log heatbath hybrid 3",
        "mc-temp-sched log 0.1:4",
        "log-append log 1:2 log",
        "log-append log 0:0 log -",
        "log-copy log 1:2 empty",
    ],
)
def test_a_short_command_killed_at_any_call_did_all_or_nothing(cli, tmp_path, monkeypatch, line):
    cli("net-gen log 3", "net-spec empty 2 2 / io=1")
    name, found = "empty" if "empty" in line else "log", []
    before = state(name)
    with monkeypatch.context() as patch:
        intercept(patch, lambda *_: found.append(Path(name).read_bytes()))
        cli(line)
    after = state(name)
    states = []
    for image in dict.fromkeys(found):
        Path("crashed").write_bytes(image)
        states.append(state("crashed"))
    assert before != after and (states[0], states[-1]) == (before, after)
    assert all(each in (before, after) for each in states)


@pytest.mark.parametrize("line", ["net-mc log 1000000000000", "net-gen log 1000000000000"])
def test_a_run_beyond_the_size_limit_is_refused(cli, line):
    assert "the limit for a log is 1 TB" in cli.refused(line)
    assert Path("log").read_bytes() == Path("start").read_bytes()


def test_a_file_size_limit_loses_nothing(cli, shell):
    cli("net-mc log 5")
    done = shell("ulimit -f 200; net-mc log 2000", check=False)
    assert (done.returncode, done.stderr) == (1, "net-mc: cannot write log: File too large\n")
    cli("net-mc log 20", "net-mc start 20")
    assert_same_rows("log", "start")


def test_a_closed_pipe_is_silent(cli, shell):
    cli("net-gen log 5000")
    done = shell("net-tbl tw1@ log | head -1; gen-gauss5 100000 | head -1; log-last log | true")
    assert (len(done.stdout.splitlines()), done.stderr) == (2, "")
    assert shell("net-tbl tw1@ log | head -0; echo ${PIPESTATUS[0]}").stdout == "141\n"

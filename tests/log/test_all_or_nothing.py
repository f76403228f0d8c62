"""log-append, stopped at each write, sync and rename, leaves all of its work or none."""

import errno
import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

from fbmpy.cli.main import run
from fbmpy.errors import UserError
from fbmpy.log import Chain, Log, LogWriter, writer
from tests.support.logs import intercept, plain_chains

LINES = ["a 1:5 b", "a 1:5 b -", "a 1:5 b --chain 1"]


@pytest.fixture(autouse=True, params=["in one commit", "in several"])
def logs(request, cli, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    for name, last in ("a", 5), ("b", 1):
        cli(f"net-spec {name} 1 2 1 / ih=1:2 ho=1", f"net-gen {name} {last}")
        with LogWriter(name) as log:
            for block in log.log.chains[0].blocks():
                log.extend(1, block | {"weights": -block["weights"]})
    if request.param == "in several":
        monkeypatch.setattr("fbmpy.log.chain.BLOCK_BYTES", 150)
        monkeypatch.setattr(writer, "BLOCK_BYTES", 20)


def rows(path):
    return [chain["weights"].tolist() for chain in plain_chains(path)]


@pytest.mark.parametrize("line", LINES)
def test_a_kill_at_any_call(cli, monkeypatch, line):
    before, images = rows("b"), []

    def keep(name, real, *arguments):
        images.append(Path("b").read_bytes())
        if name == "pwrite" and len(arguments[1]) > 8:  # and a power cut in the middle of it
            real(arguments[0], arguments[1][: len(arguments[1]) // 16 * 8], arguments[2])
            images.append(Path("b").read_bytes())

    with monkeypatch.context() as patch:
        intercept(patch, keep)
        cli(f"log-append {line}")
    after = rows("b")
    assert after[0][-5:] == rows("a")["--chain" in line][1:]
    for image in set(images):
        Path("crashed").write_bytes(image)
        assert rows("crashed") in (before, after)


@pytest.fixture
def ctrl_c():
    """Python's usual answer to it, which a test run in the background does not have."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


@pytest.mark.parametrize("fault", ["full disk", "signal"])
@pytest.mark.parametrize("line", LINES)
def test_a_full_disk_or_a_signal_at_any_call(monkeypatch, ctrl_c, line, fault):
    shutil.copyfile("b", "start")
    outcomes, calls = [], []

    def fail_once(*_):
        calls.append(None)
        if len(calls) == 3 * len(outcomes) + 1:
            if fault == "full disk":
                raise OSError(errno.ENOSPC, "No space")
            signal.raise_signal(signal.SIGINT)

    intercept(monkeypatch, fail_once)
    while run(["log-append", *line.split()]) != 0:
        assert sorted(os.listdir()) == ["a", "b", "start"]
        outcomes.append(rows("b"))
        shutil.copyfile("start", "b")
        calls.clear()
    assert outcomes and rows("start") != rows("b")
    assert all(each in (rows("start"), rows("b")) for each in outcomes)


def test_a_source_that_fails_late_changes_nothing(cli, monkeypatch):
    blocks, before = Chain.blocks, Path("b").read_bytes()

    def failing(chain, *positions):
        yield from blocks(chain, *positions)
        if chain.index == 1 and len(chain) == 6:
            raise OSError(errno.EIO, "Input/output error")

    monkeypatch.setattr(Chain, "blocks", failing)
    assert "Input/output error" in cli.refused("log-append a 1: b")
    assert Path("b").read_bytes() == before and sorted(os.listdir()) == ["a", "b"]


def test_specifications_and_rows_go_in_together_and_the_writer_goes_on():
    with LogWriter("b") as log:
        last = log.log.chains[0].row(-1)
        with log.all_or_nothing():
            log.set_spec("mc", {})
            log.append(0, last | {"iteration": 2})
            log.commit()
            assert Log("b").spec("mc") is None and Log("b").last_iteration == 1
        assert Log("b").spec("mc") == {} and Log("b").last_iteration == 2
        log.append(0, last | {"iteration": 3})
    np.testing.assert_equal(plain_chains("b")[0]["iteration"], range(4))


def test_a_log_replaced_meanwhile_is_left_alone():
    refusal = pytest.raises(UserError, match="b was replaced")
    with refusal, LogWriter("b") as log, log.all_or_nothing():
        log.set_spec("mc", {})
        shutil.copyfile("a", "b")
    assert rows("b") == rows("a") and sorted(os.listdir()) == ["a", "b"]


def test_a_killed_writers_draft_is_cleared_away(cli):
    shutil.copyfile("a", ".b.draft")
    cli("rand-seed b 2")
    assert sorted(os.listdir()) == ["a", "b"]

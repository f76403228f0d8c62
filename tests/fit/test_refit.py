"""A refit never spoils the model in use, and killed work leaves no rows behind."""

import os
import signal
from pathlib import Path

import pytest

from fbmpy.errors import UserError
from fbmpy.log import Log
from fbmpy.scratch import scratch_folder
from tests.support.tables import houses, write_table
from tests.support.waiting import running, wait_until

FIT = "net-fit t.csv log --target price --hidden 3 --chains 2 --jobs 1"
ENDLESS = f"{FIT} --iterations 100000"


@pytest.fixture
def model(cli):
    write_table("t.csv", houses(60, 1)[0])
    cli(f"{FIT} --iterations 5")
    return Path("log").read_bytes()


def has_rows(path):
    try:
        with Log(path) as log:
            return log.last_iteration > 0
    except UserError:
        return False


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_refit_leaves_the_model_and_can_be_continued(cli, shell, model, number):
    os.chmod("log", 0o600)
    with running(ENDLESS) as process:
        wait_until(lambda: has_rows("log.unfinished"))
        assert "another command is writing log" in cli.refused("net-mc log 9")
        process.send_signal(number)
        out, err = (each.decode() for each in process.communicate())
    assert Path("log").read_bytes() == model and not [*Path().glob("log.bak*")]
    assert "log.unfinished" in out and os.stat("log.unfinished").st_mode & 0o777 == 0o600
    if number != signal.SIGKILL:
        shell(err.split("To go on with the new fit: ")[1])
        assert Path("log").read_bytes() != model and "mean" in cli("net-apply log t.csv").out


@pytest.mark.parametrize("failure", [MemoryError(), UserError("the disk is full")])
def test_a_failed_refit_leaves_the_model(cli, model, monkeypatch, failure):
    def fail(*_, **__):
        raise failure

    monkeypatch.setattr("fbmpy.run.fitting.job.diagnose", fail)
    cli.refused(f"{FIT} --iterations 6")
    assert Path("log").read_bytes() == model


def test_the_first_backup_is_the_model_that_was_last_in_use(cli, model):
    cli(f"{FIT} --iterations 6")
    second = Path("log").read_bytes()
    cli(f"{FIT} --iterations 7")
    assert [Path(name).read_bytes() for name in ("log.bak", "log.bak2")] == [second, model]
    assert sorted(os.listdir()) == ["log", "log.bak", "log.bak2", "t.csv"]


def test_the_next_command_clears_killed_folds_and_spares_living_work(cli, model, monkeypatch):
    (temporary := Path("temporary").absolute()).mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    with running(f"{ENDLESS} --cv 2") as process:
        wait_until(lambda: [*temporary.rglob("fold.h5")])
        cli("net-spec log")
        assert [*temporary.rglob("fold.h5")]
        process.kill()
    with scratch_folder(".") as living:
        cli("net-spec log")
        assert os.path.isdir(living)
    assert not os.listdir(temporary)

"""Logs and other output where system calls fail as Lustre's, NFS's, a container's or macOS's do."""

import errno
import fcntl
import os
import shutil
import stat
import threading
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from fbmpy.errors import UserError
from fbmpy.log import Log, LogWriter, create_log, disk, lock
from tests.support.logs import plain_chains, row
from tests.support.waiting import running, wait_until

SCRIPT = ("net-spec log 1 2 1 / ih=1 ho=1", "net-gen log 2", "rand-seed log 3", "net-gen log 4")
NO_LOCKS = [errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP, 524]
HOLD_WITHOUT_LOCKS = """
import fcntl, sys, time
from fbmpy.log import LogWriter
def flock(*_):
    raise OSError(524, "Unknown error 524")
fcntl.flock = flock
writer = LogWriter("log")
open("ready", "w").close()
time.sleep(600)
"""


@pytest.fixture(autouse=True)
def nothing_noted(monkeypatch):
    monkeypatch.setattr(disk, "_noted", set())
    monkeypatch.setattr(lock, "WATCH_SECONDS", 0.3)
    monkeypatch.setattr(lock, "GLANCE_SECONDS", 0.02)


def failing(number):
    def call(*_):
        raise OSError(number, os.strerror(number))

    return call


def run_script(cli):
    """Return all that the commands said, after checking what they left."""
    notes = "".join(cli(line).err for line in SCRIPT)
    assert plain_chains("log")[0]["iteration"].tolist() == [0, 1, 2, 3, 4]
    assert os.listdir() == ["log"]
    return notes


@pytest.mark.parametrize("number", NO_LOCKS)
def test_without_locks_commands_run_and_say_so_once(cli, monkeypatch, number):
    monkeypatch.setattr(fcntl, "flock", failing(number))
    (said,) = run_script(cli).splitlines()
    assert "log has no locks, so a second writer" in said
    with LogWriter("log"):
        assert "another command is writing" in cli.refused("rand-seed log 2")
    assert os.listdir() == ["log"]


@pytest.mark.parametrize("we_have_locks", [False, True])
def test_without_locks_a_live_writer_is_respected_and_a_killed_one_is_not(
    cli, monkeypatch, we_have_locks
):
    cli(SCRIPT[0])
    if not we_have_locks:
        monkeypatch.setattr(fcntl, "flock", failing(errno.ENOLCK))
    with running("", HOLD_WITHOUT_LOCKS) as other:
        wait_until(lambda: Path("ready").exists() or other.poll() is not None)
        assert f"if process {other.pid} is no such command" in cli.refused("net-gen log 2")
    cli("net-gen log 2")
    assert sorted(os.listdir()) == ["log", "ready"]


@pytest.fixture(params=["no locks", "locks for one machine"])
def far_writer(request, cli, monkeypatch):
    cli(*SCRIPT[:2])
    no_locks = request.param == "no locks"
    monkeypatch.setattr(fcntl, "flock", failing(errno.ENOSYS) if no_locks else lambda *_: None)
    with monkeypatch.context() as patch:
        patch.setattr(os, "uname", lambda: SimpleNamespace(nodename="node 17"))
        writer = LogWriter("log")
    with writer:
        yield writer


def test_a_busy_writer_on_another_machine_is_respected(cli, far_writer, monkeypatch):
    monkeypatch.setattr(lock, "WATCH_SECONDS", 20)
    done = threading.Event()

    def keep_committing():
        while not done.wait(0.02):
            far_writer.commit()

    thread = threading.Thread(target=keep_committing)
    thread.start()
    try:
        assert "another command is writing log on node 17" in cli.refused("net-gen log 9")
    finally:
        done.set()
        thread.join()
    far_writer.set_spec("mc", {})


def test_a_silent_writer_on_another_machine_gives_way_and_then_does_no_harm(far_writer):
    last = far_writer.log.chains[0].row(-1)
    with LogWriter("log") as writer:
        far_writer.append(0, last | {"iteration": 7})
        with pytest.raises(UserError, match="log was unlocked"):
            far_writer.commit()
        far_writer.close()
        writer.append(0, last | {"iteration": 3})
    assert plain_chains("log")[0]["iteration"].tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("module", "call", "number"),
    [
        *[
            (os, "posix_fallocate", it)
            for it in (errno.EOPNOTSUPP, errno.EINVAL, errno.ENOSYS, 524)
        ],
        (os, "fchown", errno.EINVAL),
        (os, "fchown", errno.ENOSYS),
        (os, "fchmod", errno.EOPNOTSUPP),
        (shutil, "disk_usage", errno.ENOSYS),
    ],
)
def test_a_call_that_is_not_on_offer_is_no_reason_to_stop(cli, monkeypatch, module, call, number):
    monkeypatch.setattr(module, call, failing(number), raising=False)
    assert run_script(cli) == ""


def test_permissions_are_kept_where_the_owner_cannot_be(cli, monkeypatch):
    cli(SCRIPT[0])
    os.chmod("log", 0o640)
    monkeypatch.setattr(os, "fchown", failing(errno.EINVAL))
    cli("rand-seed log 2")
    assert os.stat("log").st_mode & 0o777 == 0o640


def test_a_disk_that_gives_no_size_is_not_taken_for_full(cli, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(total=0, free=0))
    assert run_script(cli) == ""


@pytest.mark.parametrize(("what", "notes"), [(stat.S_ISDIR, 0), (stat.S_ISREG, 1)])
def test_folders_or_files_that_cannot_be_synced(cli, monkeypatch, what, notes):
    def fsync(descriptor):
        if what(os.fstat(descriptor).st_mode):
            failing(errno.EINVAL)()

    monkeypatch.setattr(os, "fsync", fsync)
    assert run_script(cli).count("cannot sync files, so a power cut") == notes


@pytest.mark.parametrize("call", ["fsync", "posix_fallocate"])
def test_a_real_failure_of_those_calls_still_stops_the_command(cli, monkeypatch, call):
    monkeypatch.setattr(os, call, failing(errno.EIO), raising=False)
    assert "cannot write log: Input/output error" in cli.refused(SCRIPT[0])


@pytest.mark.parametrize("drive_obeys", [True, False])
def test_macos(cli, monkeypatch, drive_obeys):
    calls = []

    def full_sync(descriptor, command):
        calls.append(command if drive_obeys else failing(errno.ENOTSUP)())

    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", full_sync)
    monkeypatch.setattr(os, "fsync", lambda _: calls.append("fsync"))
    for absent in "posix_fallocate", "preadv":
        monkeypatch.delattr(os, absent, raising=False)
    assert run_script(cli) == ""
    assert len(calls) > len(SCRIPT) and set(calls) == {51 if drive_obeys else "fsync"}


def test_no_call_moves_more_than_macos_allows(cli, monkeypatch):
    monkeypatch.setattr(disk, "MOST_BYTES_A_CALL", 1000)
    pwrite, sizes = os.pwrite, []
    monkeypatch.setattr(os, "pwrite", lambda *given: sizes.append(len(given[1])) or pwrite(*given))
    create_log("log", {}, {"train/inputs": np.eye(30)})
    assert max(sizes) == 1000
    np.testing.assert_equal(Log("log").array("train/inputs"), np.eye(30))


def test_an_export_takes_no_lock_and_is_synced_before_it_is_named(cli, monkeypatch):
    h5netcdf = pytest.importorskip("h5netcdf")
    cli(*SCRIPT)
    create, synced = h5netcdf.File, []

    def create_where_locking_fails(path, *given, **options):
        with open(path, "w") as other:
            fcntl.flock(other, fcntl.LOCK_SH)
            return create(path, *given, **options)

    monkeypatch.setattr(h5netcdf, "File", create_where_locking_fails)
    monkeypatch.delattr(fcntl, "F_FULLFSYNC", raising=False)
    monkeypatch.setattr(os, "fsync", lambda _: synced.append(Path("draws.nc").exists()))
    cli("net-export log draws.nc")
    assert synced == [False, True]  # the file, and then its folder


@pytest.fixture
def nfs(cli, monkeypatch):
    """A file that has lost its last name cannot be read, as when another machine replaced it."""
    create_log("log", {"net": {}}, {"train/inputs": np.eye(3)})
    with LogWriter("log") as writer:
        for iteration in 1, 2, 3:
            writer.append(0, row(iteration, classes=np.ones(1)))
            writer.append(1, row(iteration, 1))

    def stale_if_nameless(real):
        def call(descriptor, *given):
            if os.fstat(descriptor).st_nlink == 0:
                failing(errno.ESTALE)()
            return real(descriptor, *given)

        return call

    for name in filter(lambda name: hasattr(os, name), ("pread", "preadv")):
        monkeypatch.setattr(os, name, stale_if_nameless(getattr(os, name)))


def grow():
    with LogWriter("log") as writer:
        writer.reserve(2, 5 * writer.log.room, row(0))
        writer.append(1, row(writer.log.last_iteration + 1, 1, energy=2.0))
        writer.set_spec("net", {"later": True}, {"test/inputs": None})


def test_a_reader_follows_a_log_that_grows_and_keeps_its_snapshot(nfs, monkeypatch, tmp_path):
    log = Log("log")
    for read, expected in [
        (lambda: log.chains[1].read("weights"), [row(n, 1)["weights"] for n in (1, 2, 3)]),
        (lambda: log.chains[1].read("iteration", [2, 0]), [3, 1]),
        (lambda: log.array("train/inputs"), np.eye(3)),
        (lambda: log.spec_history("net"), [(-1, {})]),
    ]:
        grow()
        with monkeypatch.context() as patch:
            patch.chdir(tmp_path.parent)
            np.testing.assert_equal(read(), expected)


def test_a_log_that_is_replaced_as_it_is_opened(nfs, monkeypatch):
    read_chains = Log.read_chains

    def after_growth(log):
        monkeypatch.setattr(Log, "read_chains", read_chains)
        grow()
        return read_chains(log)

    monkeypatch.setattr(Log, "read_chains", after_growth)
    assert [len(chain) for chain in Log("log").chains] == [3, 4, 0]


@pytest.mark.parametrize(
    "change",
    [
        lambda writer: writer.replace_last(0, row(3, 9)),
        lambda writer: writer.set_spec("data", {}, {"train/inputs": np.ones((3, 3))}),
        lambda writer: writer.append(0, row(4, classes=np.ones(2))),
        lambda writer: os.remove("log"),
    ],
)
def test_a_reader_does_not_mix_two_different_logs(nfs, change):
    log = Log("log")
    with LogWriter("log") as writer:
        change(writer)
    with pytest.raises(UserError, match="log was replaced while this command was reading it"):
        log.chains[0].row(0)

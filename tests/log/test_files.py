"""Logs among other files and programs: locks, backups, damage, links and full disks."""

import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import h5py
import numpy as np
import pytest

from fbmpy.errors import UserError
from fbmpy.log import Log, LogWriter, create_log
from tests.support.logs import assert_same_rows, plain_chains, row

NET_SPEC = "net-spec log 1 1 / io=1"


def append(path, *iterations):
    with LogWriter(path) as writer:
        for iteration in iterations:
            writer.append(0, row(iteration))


@pytest.fixture
def log(cli):
    create_log("log", {"net": {}}, {"train/inputs": np.eye(3)})
    append("log", 1, 2, 3)
    return Path("log")


def iterations(path):
    return plain_chains(path)[0]["iteration"].tolist()


def test_a_second_writer_is_refused_under_any_name(cli, log):
    os.symlink("log", "alias")
    with LogWriter(log):
        for line in ("rand-seed log 2", "rand-seed alias 2", NET_SPEC, "log-append log ./log"):
            assert "another command is writing" in cli.refused(line)
        assert cli("log-last log").out == "log: Index of last record is 3\n"
    cli("rand-seed log 2")
    assert sorted(os.listdir()) == ["alias", "log"]


def test_an_open_h5py_reader_does_not_stop_a_writer(log):
    with h5py.File(log, "r") as file:
        append(log, 4)
        with LogWriter(log) as writer:
            writer.set_spec("mc", {})
        assert file["iterations/iteration"][0, :3].tolist() == [1, 2, 3]
    assert iterations(log) == [1, 2, 3, 4]


@pytest.mark.parametrize("structural", [False, True])
@pytest.mark.parametrize(
    ("meddle", "fate"),
    [
        (lambda: os.remove("log"), "deleted"),
        (lambda: os.rename("log", "moved"), "moved"),
        (lambda: os.replace("other", "log"), "replaced"),
        (lambda: shutil.copyfile("other", "log"), "replaced"),
        (lambda: shutil.copyfile("earlier", "log"), "replaced"),
        (lambda: os.truncate("log", 100), "replaced"),
        (lambda: os.remove(".log.lock"), "unlocked"),
    ],
)
def test_a_log_changed_under_its_writer_is_noticed_and_left_alone(log, meddle, fate, structural):
    create_log("other", {"net": {}}, {"train/inputs": np.eye(3)})
    append("other", 1, 2, 3, 4)  # of the same size, and with the same count
    shutil.copyfile("log", "earlier")
    with pytest.raises(UserError, match=f"log was .*{fate}"), LogWriter(log) as writer:
        writer.append(0, row(4))
        writer.commit()
        meddle()
        files = {each: each.read_bytes() for each in Path().glob("[a-z]*")}
        writer.append(0, row(5))
        writer.set_spec("mc", {}) if structural else writer.commit()
    assert {each: each.read_bytes() for each in Path().iterdir()} == files


@pytest.mark.parametrize("moment", ["after a rename", "before an open"])
@pytest.mark.parametrize("fate", ["deleted", "replaced"])
def test_a_log_changed_in_the_middle_of_a_commit_is_noticed(log, monkeypatch, moment, fate):
    create_log("other", {"net": {}})
    other, rename, open_file = Path("other").read_bytes(), os.replace, os.open

    def meddle():
        monkeypatch.setattr(os, "replace", rename)
        monkeypatch.setattr(os, "open", open_file)
        os.remove("log") if fate == "deleted" else rename("other", "log")

    with pytest.raises(UserError, match=f"log was {fate}"), LogWriter(log) as writer:
        if moment == "after a rename":
            monkeypatch.setattr(os, "replace", lambda *paths: (rename(*paths), meddle()))
            writer.set_spec("mc", {})
        else:
            monkeypatch.setattr(os, "open", lambda *given: meddle() or open_file(*given))
        writer.append(0, row(4))
        writer.commit()
    assert not log.exists() if fate == "deleted" else log.read_bytes() == other


def test_net_spec_backs_up_what_has_value(cli, log):
    held = log.read_bytes()
    assert cli(NET_SPEC).err == "log held an earlier run, so it was moved to log.bak\n"
    assert cli(NET_SPEC).err == ""
    log.write_text("1 2 3\n")
    assert "moved to log.bak2" in cli(NET_SPEC).err
    assert Path("log.bak").read_bytes() == held and Path("log.bak2").read_text() == "1 2 3\n"
    assert sorted(os.listdir()) == ["log", "log.bak", "log.bak2"]


def edit(change):
    def apply(path):
        with h5py.File(path, "r+") as file:
            change(file)

    return apply


def put(name, **options):
    def change(file):
        del file[name]
        file.create_dataset(name, **options)

    return edit(change)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        *[(lambda path, size=size: os.truncate(path, size), "truncated") for size in (4, 50, 3000)],
        (lambda path: os.truncate(path, os.path.getsize(path) - 1), "truncated"),
        (lambda path: path.write_text("x,y\n1,2\n"), "not an fbmpy log, nor any HDF5"),
        (lambda path: path.write_bytes(b"\x1a\xf4A\0" + b"\xff" * 4 + bytes(99)), "FBM's own"),
        (lambda path: h5py.File(path, "w").close(), "HDF5 file of another kind"),
        (lambda path: path.write_bytes(path.read_bytes()[:8] + b"\xff" * 5000), "damaged"),
        (edit(lambda file: file.attrs.modify("version", 3)), "newer log format 3"),
        (edit(lambda file: file.pop("iterations/weights")), "lacks iterations/weights"),
        (put("counts", data=[10**9]), "counts rows that it does not hold"),
        (put("counts", data=[1, 1]), "not numbers by chain and position"),
        (put("specs/net", data="text of any length"), "neither numbers nor text"),
        (put("counts", shape=(1,), dtype="i8", external=[("data", 0, 8)]), "another file"),
    ],
)
def test_a_file_that_is_no_sound_log_is_named_for_what_it_is(cli, log, spoil, message):
    spoil(log)
    spoiled = log.read_bytes()
    assert message in cli.refused("log-last log")
    assert message in cli.refused("rand-seed log 2")
    assert os.listdir() == ["log"]
    cli(NET_SPEC)
    assert Path("log.bak").read_bytes() == spoiled


def test_what_is_not_a_file_is_refused(cli):
    assert "there is no log log" in cli.refused("rand-seed log 1")
    assert "folder of none/log" in cli.refused(NET_SPEC.replace("log", "none/log"))
    Path("log").touch()
    assert "empty file" in cli.refused("rand-seed log 1")
    assert cli("log-last log").out == "log: Log file is empty\n"
    os.remove("log")
    for make, remove in ((os.mkdir, os.rmdir), (os.mkfifo, os.remove)):
        make("log")
        assert "not an ordinary file" in cli.refused("log-last log")
        assert "not an ordinary file" in cli.refused(NET_SPEC)
        remove("log")
    assert os.listdir() == []


@pytest.mark.parametrize(
    ("file_options", "storage"),
    [
        ({}, lambda data: {}),
        ({"libver": "latest"}, lambda data: {}),
        ({"userblock_size": 512}, lambda data: {}),
        ({}, lambda data: {"chunks": True} if data.ndim > 1 else {}),
        ({}, lambda data: {"compression": "gzip"} if data.ndim else {}),
        ({}, lambda data: {"dtype": data.dtype.newbyteorder(">")}),
    ],
)
def test_a_repacked_log_is_read_and_continued(log, file_options, storage):
    with h5py.File(log) as old, h5py.File("packed", "w", **file_options) as new:
        new.attrs.update(old.attrs)

        def copy(name, member):
            if isinstance(member, h5py.Dataset):
                new.create_dataset(name, data=member[()], **storage(member))

        old.visititems(copy)
    with Log("packed") as packed:
        np.testing.assert_equal(packed.chains[0].row(1), row(2))
    for path in (log, "packed"):
        append(path, 4)
        append(path, 5)
    assert_same_rows("packed", log)
    assert Log("packed").spec("net") == {}
    np.testing.assert_equal(Log("packed").array("train/inputs"), np.eye(3))


def test_a_symbolic_link_stays_a_link(cli, log):
    os.mkdir("store")
    log.rename("store/real")
    log.symlink_to("store/real")
    cli("rand-seed log 2")
    append(log, 4)
    assert log.is_symlink() and iterations("store/real") == [1, 2, 3, 4]
    cli(NET_SPEC)
    assert log.is_symlink() and sorted(os.listdir("store")) == ["real", "real.bak"]


def test_a_hard_linked_snapshot_is_not_written(log):
    os.link(log, "snapshot")
    append(log, 4)
    assert (iterations("snapshot"), iterations(log)) == ([1, 2, 3], [1, 2, 3, 4])


def test_permissions_are_kept_and_obeyed(cli, log):
    log.chmod(0o600)
    cli("rand-seed log 2")
    assert log.stat().st_mode & 0o777 == 0o600
    log.chmod(0o444)
    for line in ("rand-seed log 3", NET_SPEC):
        assert "log is read-only" in cli.refused(line)
    assert "seed was set to 2" in cli("rand-seed log").err
    assert os.listdir() == ["log"]


def test_a_run_that_cannot_fit_is_refused_before_it_starts(log, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**6))
    before = log.read_bytes()
    with LogWriter(log) as writer:
        writer.reserve(0, 15_000, row(0))
        with pytest.raises(UserError, match=r"need 1\.8 MB, and its disk has only 1 MB free"):
            writer.reserve(1, 15_000, row(0))
        with pytest.raises(UserError, match="the limit for a log is 1 TB"):
            writer.reserve(0, 10**17, row(0))
    assert log.read_bytes() == before


def test_room_does_not_double_on_a_disk_that_is_nearly_full(log, monkeypatch):
    room = Log(log).room
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1.5 * 48 * room))
    append(log, *range(4, room + 2))
    assert iterations(log) == list(range(1, room + 2))

"""A fault at each write, sync and rename of commits, growths and new specifications."""

import errno
import os
import shutil

import numpy as np
import pytest

from fbmpy.errors import UserError
from fbmpy.log import Log, LogWriter, create_log, disk, writer
from fbmpy.log.build import RowPlaces
from tests.support.logs import CALLS, assert_same_rows, intercept, plain_chains, row

LENGTH, SPEC_AFTER = 4, 2
DATA = np.arange(6.0).reshape(3, 2)


@pytest.fixture(autouse=True)
def small_and_quick(monkeypatch):
    monkeypatch.setattr(writer, "LEAST_ROOM_BYTES", 0)  # so that a few rows make the log grow
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)


def run(path, committed):
    """Continue two chains, each row depending on the last, and note what has been committed."""
    with LogWriter(path) as log:
        for iteration in range(1, LENGTH + 1):
            if iteration > SPEC_AFTER and log.log.spec("data") is None:
                log.set_spec("data", {"cases": 3}, {"train/inputs": DATA})
            for chain in range(2):
                present = log.log.chains[chain] if chain < len(log.log.chains) else ()
                if len(present) < iteration:
                    new = row(iteration, chain)
                    new["weights"] += present.row(-1)["weights"] if present else 0
                    log.append(chain, new)
            log.commit()
            committed[0] = iteration


def start(folder):
    folder.mkdir()
    create_log(folder / "log", {"net": {"sizes": [1, 1]}})
    return folder / "log"


@pytest.fixture
def whole(tmp_path):
    path = start(tmp_path / "whole")
    run(path, [0])
    return path


def check_and_resume(path, committed, whole):
    chains, wanted = plain_chains(path), plain_chains(whole)
    assert committed == 0 or len(chains) == 2
    for chain, expected in zip(chains, wanted, strict=False):
        count = len(chain.get("iteration", ()))
        assert count >= committed
        np.testing.assert_equal(chain, {name: expected[name][:count] for name in chain})
    with Log(path) as log:
        assert log.spec("net") == {"sizes": [1, 1]}
        np.testing.assert_equal(log.array("train/inputs"), DATA if log.spec("data") else None)
    run(path, [0])
    assert_same_rows(path, whole)
    assert os.listdir(path.parent) == ["log"]


def crashes(tmp_path, fault):
    """What the folder would hold after a crash at each call, with the rows committed by then."""
    path, committed, found, calls = start(tmp_path / "live"), [0], [], []
    durable = {}  # by inode: the bytes at the last sync

    def keep(rows):
        copy = shutil.copytree(path.parent, tmp_path / f"crash{len(found)}")
        found.append((copy / "log", rows))
        return copy / "log"

    def before(name, real, *arguments):
        calls.append(name)
        if fault == "kill":
            keep(committed[0])
        elif fault == "torn" and name == "pwrite":
            descriptor, data, offset = arguments
            real(descriptor, data[: len(data) // 2], offset)
            keep(committed[0])
        elif fault == "power":
            # Of the writes since the last sync, the disk may have stored only the newest.
            if name == "fsync":
                for each in path.parent.iterdir():
                    if each.stat().st_ino == os.fstat(arguments[0]).st_ino:
                        durable[each.stat().st_ino] = each.read_bytes()
            elif name == "replace":
                keep(committed[0]).write_bytes(durable.get(os.stat(arguments[0]).st_ino, b""))
            elif name == "posix_fallocate":
                durable.pop(os.fstat(arguments[0]).st_ino, None)
            elif (inode := path.stat().st_ino) == os.fstat(arguments[0]).st_ino:
                _, data, offset = arguments
                image = bytearray(durable[inode])
                image[offset : offset + len(data)] = data.tobytes()
                keep(committed[0] - 1).write_bytes(image)

    with pytest.MonkeyPatch.context() as patch:
        intercept(patch, before)
        run(path, committed)
    assert set(calls) == set(CALLS)
    assert calls.count("replace") >= 3  # the first rows, growths and a specification
    return found


@pytest.mark.parametrize("fault", ["kill", "torn", "power"])
def test_crash_at_each_call(tmp_path, whole, fault):
    found = crashes(tmp_path, fault)
    assert len(found) > 10
    for path, committed in found:
        check_and_resume(path, committed, whole)


def test_the_crash_test_catches_counting_before_writing(tmp_path, whole):
    write = RowPlaces.write

    def count_first(self, descriptor, chain, position, blocks):
        if position:
            self.write_counts(descriptor, [position + 1] * 2)
        return write(self, descriptor, chain, position, blocks)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(RowPlaces, "write", count_first)
        found = crashes(tmp_path, "kill")
    with pytest.raises(AssertionError):
        for path, committed in reversed(found):
            check_and_resume(path, committed, whole)


def test_the_crash_test_catches_a_missing_sync(tmp_path, whole):
    sync = disk.sync

    def sync_only_new_files(descriptor):
        log = tmp_path / "live" / "log"
        if not log.exists() or log.stat().st_ino != os.fstat(descriptor).st_ino:
            sync(descriptor)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(disk, "sync", sync_only_new_files)
        found = crashes(tmp_path, "power")
    with pytest.raises(AssertionError):
        for path, committed in found:
            check_and_resume(path, committed, whole)


def test_full_disk_at_each_call(tmp_path, whole):
    for allowed in range(1000):
        path, committed, calls = start(tmp_path / f"full{allowed}"), [0], []

        def before(name, real, *arguments, calls=calls, allowed=allowed):
            calls.append(name)
            if len(calls) > allowed:
                if name == "pwrite":
                    real(arguments[0], arguments[1][: len(arguments[1]) // 2], arguments[2])
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

        with pytest.MonkeyPatch.context() as patch:
            intercept(patch, before)
            try:
                run(path, committed)
                break
            except UserError as error:
                assert str(error) == f"cannot write {path}: No space left on device"
        assert os.listdir(path.parent) == ["log"]
        check_and_resume(path, committed[0], whole)
    assert 50 < allowed == len(calls)


def test_kill_at_each_call_of_replacing_a_log_keeps_its_iterations(tmp_path, whole):
    folder, found = shutil.copytree(whole.parent, tmp_path / "live"), []

    def before(*_):
        found.append(shutil.copytree(folder, tmp_path / f"crash{len(found)}"))

    with pytest.MonkeyPatch.context() as patch:
        intercept(patch, before)
        create_log(folder / "log", {"net": {}})
    assert len(found) > 5
    for crashed in found:
        create_log(crashed / "log", {"net": {}})
        assert sorted(os.listdir(crashed)) == ["log", "log.bak"]
        assert (crashed / "log.bak").read_bytes() == whole.read_bytes()


def test_short_writes_are_continued(tmp_path, whole, monkeypatch):
    pwrite = os.pwrite
    monkeypatch.setattr(os, "pwrite", lambda fd, data, offset: pwrite(fd, data[:16], offset))
    path = start(tmp_path / "short")
    run(path, [0])
    assert_same_rows(path, whole)

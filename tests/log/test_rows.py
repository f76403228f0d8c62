"""What is written is what is read, and what that costs in copies and memory."""

import os
import re
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fbmpy.errors import UserError
from fbmpy.log import Log, LogWriter, create_log, disk
from fbmpy.log.format import MAX_CHAINS
from tests.support.logs import plain_chains, row


@pytest.fixture
def path(tmp_path):
    create_log(tmp_path / "log", {"net": {"sizes": [1, 1]}})
    return tmp_path / "log"


@pytest.fixture
def rebuilds(path, monkeypatch):
    renames, rename = [], disk.rename
    monkeypatch.setattr(disk, "rename", lambda *names: renames.append(rename(*names)))
    return renames


def block(rows, size=3):
    weights = np.arange(rows * size, dtype=float).reshape(rows, size)
    return {"iteration": 2 * np.arange(rows), "weights": weights, "sigmas": np.ones((rows, 2))}


def test_a_new_log_has_one_empty_chain(path):
    with Log(path) as log:
        (chain,) = log.chains
        assert (len(chain), chain.names, chain.find(0), log.last_iteration) == (0, [], None, -1)
        assert chain.read("iteration").tolist() == []
        assert log.spec("model") is None and log.array("train/inputs") is None


def test_columns_appear_widen_and_become_floats(path):
    with LogWriter(path) as writer:
        writer.append(0, row(0, count=3, flag=True, classes=np.array([1.0])))
        writer.commit()
        writer.append(0, row(1, count=0.5, late=np.float32(2), classes=np.array([2.0, 3.0])))
        writer.append(0, row(2, classes=[4.0], members=np.array([7, 8], np.int32)))
        writer.append(2, row(5))
    first, second, third = plain_chains(path)
    np.testing.assert_equal(first["count"], [3, 0.5, np.nan])
    np.testing.assert_equal(first["late"], [np.nan, 2, np.nan])
    np.testing.assert_equal(first["classes"], [[1, np.nan], [2, 3], [4, np.nan]])
    assert first["flag"].tolist() == [1, 0, 0]
    assert first["members"].tolist() == [[0, 0], [0, 0], [7, 8]]
    assert len(second["iteration"]) == 0 and third["iteration"].tolist() == [5]
    last = Log(path).chains[2].row(-1)
    assert type(last["iteration"]) is int and np.isnan(last["count"])
    np.testing.assert_equal(last["weights"], row(5)["weights"])


def test_append_copies_arrays(path):
    reused = row(0)
    with LogWriter(path) as writer:
        for iteration in range(3):
            reused["iteration"] = reused["weights"][:] = iteration
            writer.append(0, reused)
    assert Log(path).chains[0].read("weights")[:, 0].tolist() == [0, 1, 2]


@pytest.fixture(scope="module")
def long_chain(tmp_path_factory):
    path = tmp_path_factory.mktemp("long") / "log"
    create_log(path, {})
    with LogWriter(path) as writer:
        writer.append(0, row(0))
        writer.extend(1, block(200))
    return Log(path).chains[1]


@given(st.slices(200) | st.lists(st.integers(-200, 199)))
def test_reading_agrees_with_numpy_indexing(long_chain, rows):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("fbmpy.log.chain.GAP_BYTES", 100)
        patch.setattr("fbmpy.log.chain.BLOCK_BYTES", 500)
        wanted = block(200)["weights"][rows]
        np.testing.assert_equal(long_chain.read("weights", rows), wanted)
        pieces = [each["weights"] for each in long_chain.blocks(rows)]
        np.testing.assert_equal(np.concatenate([wanted[:0], *pieces]), wanted)


def test_nothing_is_read_beyond_the_count(long_chain):
    assert [long_chain.find(it) for it in (-1, 0, 7, 398, 400)] == [None, 0, None, 199, None]
    for rows in ([200], [-201], range(199, 201)):
        with pytest.raises(IndexError):
            long_chain.read("weights", rows)
    with pytest.raises(IndexError):
        long_chain.row(200)


def test_specifications_keep_their_history_and_arrays_are_replaced(path):
    with LogWriter(path) as writer:
        arrays = {
            "train/inputs": np.eye(2, 3).T,
            "test/inputs": np.ones(2),
            "none": np.ones((0, 2)),
        }
        writer.set_spec("data", {"name": "é"}, arrays)
        writer.append(0, row(4))
        writer.set_spec("data", {"name": "b"}, {"test/inputs": None})
    with Log(path) as log:
        assert log.spec_history("data") == [(-1, {"name": "é"}), (4, {"name": "b"})]
        np.testing.assert_equal(log.array("train/inputs"), np.eye(3, 2))
        assert log.array("test/inputs") is None and log.array("none").shape == (0, 2)
        assert len(log.chains[0]) == 1


def test_a_reader_keeps_its_snapshot(path):
    with LogWriter(path) as writer:
        writer.append(0, row(1))
        assert len(Log(path).chains[0]) == 0
        writer.commit()
        early = Log(path)
        writer.append(0, row(2))
        writer.commit()
        assert len(Log(path).chains[0]) == len(writer.log.chains[0]) == 2
        writer.replace_last(0, row(2, chain=9))
        writer.set_spec("mc", {})
    assert early.spec("mc") is None and early.chains[0].read("iteration").tolist() == [1]
    weights = Log(path).chains[0].read("weights")
    np.testing.assert_equal(weights, [row(1)["weights"], row(2, chain=9)["weights"]])


@pytest.mark.parametrize(
    ("chain", "bad", "message"),
    [
        (0, row(1), "iteration 1 cannot follow iteration 1"),
        (0, row(2, size=4), "have 3 weights, so one with 4"),
        (0, row(2**63), "beyond the limit"),
        (MAX_CHAINS, row(2), "at most 1024 chains"),
    ],
)
def test_a_bad_row_is_refused_and_the_earlier_ones_are_kept(path, chain, bad, message):
    with pytest.raises(UserError, match=message), LogWriter(path) as writer:
        writer.append(0, row(1))
        writer.append(chain, bad)
    assert [each["iteration"].tolist() for each in plain_chains(path)] == [[1]]


def test_reserved_chains_need_one_rebuild(path, rebuilds):
    with LogWriter(path) as writer:
        for chain in range(8):
            writer.reserve(chain, 5000, row(0))
        for iteration in range(5):
            for chain in range(8):
                writer.append(chain, row(iteration, energy=1.0, momentum=np.ones(3)))
                writer.commit()
    assert len(rebuilds) == 1


def test_room_doubles(path, rebuilds):
    with LogWriter(path) as writer:
        for iteration in range(64):
            writer.reserve(0, 1, row(0, size=10_000))
            writer.append(0, row(iteration, size=10_000))
            writer.commit()
    assert len(rebuilds) == 7


def test_a_run_that_stops_early_gives_its_room_back(path):
    with LogWriter(path) as writer:
        writer.reserve(0, 2_000_000, row(0))
        writer.append(0, row(1))
        writer.commit()
        assert os.path.getsize(path) > 90e6
    assert os.path.getsize(path) < 1e5 and len(Log(path).chains[0]) == 1


def test_a_large_log_is_copied_in_bounded_memory(path):
    with LogWriter(path) as writer:
        writer.set_spec("data", {}, {"train/inputs": np.arange(5e6).reshape(-1, 10)})
        writer.extend(0, block(5000, size=1000))
        writer.commit()
        tracemalloc.start()
        writer.set_spec("mc", {})
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 30e6 < os.path.getsize(path) / 2
    np.testing.assert_equal(Log(path).chains[0].read("weights").ravel(), np.arange(5e6))
    np.testing.assert_equal(Log(path).array("train/inputs").ravel(), np.arange(5e6))


def test_the_manuals_snippet_reads_a_log(path, monkeypatch):
    with LogWriter(path) as writer:
        writer.set_spec("data", {}, {"train/inputs": np.eye(2)})
        writer.extend(0, block(5))
    monkeypatch.chdir(path.parent)
    path.rename("log.h5")
    page = (Path(__file__).parents[2] / "docs" / "log-format.md").read_text()
    names = {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    assert names["network"] == {"sizes": [1, 1]}
    np.testing.assert_equal(names["weights"], block(5)["weights"])
    np.testing.assert_equal(names["inputs"], np.eye(2))

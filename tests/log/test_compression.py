"""A large table of indicators is stored compressed, and stays so through every copy."""

import os

import h5py
import numpy as np
import pytest

from fbmpy.errors import UserError
from fbmpy.log import Log, LogWriter, create_log, skeleton
from tests.support.logs import row

INDICATORS = np.eye(100)[np.random.default_rng(1).integers(100, size=6000)]


@pytest.fixture
def log(cli):
    create_log("log", {"net": {}, "data": {}}, {"train/inputs": INDICATORS}, compress=True)


def test_plain_h5py_reads_it_after_growth_and_copying(cli, log):
    with LogWriter("log") as writer:
        writer.append(0, row(1))
        writer.set_spec("mc", {})
    cli("log-copy log 1 copy")
    for path in "log", "copy":
        assert os.path.getsize(path) < INDICATORS.nbytes / 20
        np.testing.assert_equal(Log(path).array("train/inputs"), INDICATORS)
        with h5py.File(path) as file:
            assert file["data/train/inputs"].compression == "gzip"
            np.testing.assert_equal(file["data/train/inputs"][()], INDICATORS)


def test_damage_within_a_chunk_is_named(cli, log):
    with h5py.File("log") as file:
        offset = file["data/train/inputs"].id.get_chunk_info(2).byte_offset
    with open("log", "r+b") as file:
        os.pwrite(file.fileno(), b"\xff\xfe\xfd", offset + 500)
    with pytest.raises(UserError, match="its copy of train/inputs fails its checksum"):
        Log("log").array("train/inputs")
    assert "its copy of train/inputs fails" in cli.refused("log-copy log - copy")


def test_noise_is_not_worth_the_time(cli):
    noise = np.random.default_rng(1).normal(size=INDICATORS.shape)
    create_log("log", {}, {"train/inputs": noise}, compress=True)
    with h5py.File("log") as file:
        assert file["data/train/inputs"].compression is None


def test_net_fit_asks_for_it(cli, monkeypatch):
    monkeypatch.setattr(skeleton, "LEAST_COMPRESSED_BYTES", 2**18)
    with open("table.csv", "w") as file:
        file.write(",".join(f"x{n}" for n in range(50)) + ",y\n")
        np.savetxt(file, np.c_[np.tile(np.eye(50), (20, 1)), np.arange(1000) / 7], "%g", ",")
    cli("net-fit table.csv log --target y --iterations 2 --hidden 2 --chains 1")
    with h5py.File("log") as file:
        assert file["data/train/inputs"].compression == "gzip"
        assert file["data/train/inputs"][()].sum(axis=0).tolist() == [20] * 50

"""A flipped bit anywhere in a log is harmless or is named, with a command that saves the rest."""

import os
import shutil
import zlib
from pathlib import Path
from types import SimpleNamespace

import h5py
import numpy as np
import pytest

from fbmpy.errors import UserError
from fbmpy.log import Log, LogWriter, copy_log, create_log
from tests.support.logs import plain_chains, row

PLAIN = Path(__file__).with_name("version1.h5")


@pytest.fixture(autouse=True)
def log(cli):
    """Two chains, with iterations 0 to 4 and 1 to 4, and training and test cases."""
    cli(f"log-copy {PLAIN} 0: log")


def flip(name, *index, bit=0, path="log"):
    """Change one bit of an element, behind HDF5's back."""
    with h5py.File(path) as file:
        dataset = file[name]
        element = np.ravel_multi_index(index, dataset.shape) if index else 0
        offset = dataset.id.get_offset() + element * dataset.dtype.itemsize
    flip_byte(offset + bit // 8, bit % 8, path)


def flip_byte(offset, bit, path="log"):
    with open(path, "r+b") as file:
        os.pwrite(file.fileno(), bytes([os.pread(file.fileno(), 1, offset)[0] ^ 1 << bit]), offset)


def follow(cli, message):
    """Run the command that a message names, and return its notes."""
    return cli(message.partition("run: ")[2]).err


def everything(path):
    with Log(path) as log:
        specs = {name: log.spec_history(name) for name in log.stored_specs}
        arrays = {name: log.array(name) for name in log.stored_arrays}
        return specs, arrays, [list(chain.blocks()) for chain in log.chains]


def iterations(path):
    return [chain["iteration"].tolist() for chain in plain_chains(path)]


def test_no_flipped_bit_changes_what_is_read():
    create_log("small", {"net": {"sizes": [1, 1]}}, {"train/inputs": np.eye(2)})
    with LogWriter("small") as writer:
        writer.append(0, row(1, warmup=1))
        writer.append(0, row(2, warmup=0))
    with Log("small") as small:
        rows = list(small.chains[0].blocks())
        copy_log(small, "small", {"data": [(-1, {})]}, small.columns, 3, [rows])
    truth, refusals = everything("small"), 0
    image = np.fromfile("small", np.uint8)
    rng = np.random.default_rng(1)
    offsets = [*rng.choice(np.flatnonzero(image), 250), *rng.choice(len(image), 100)]
    for offset, bit in zip(offsets, rng.integers(8, size=len(offsets)), strict=True):
        flip_byte(offset, bit, "small")
        try:
            np.testing.assert_equal(everything("small"), truth)
        except UserError:
            refusals += 1
        flip_byte(offset, bit, "small")
    assert refusals > 200


def test_every_bit_of_a_row_counts_and_so_do_pairs_of_signs():
    from fbmpy.log.checksums import row_checksums

    words = np.random.default_rng(1).normal(size=50).view("u8")
    singles = np.kron(np.eye(50, dtype="u8"), np.uint64(1) << np.arange(64, dtype="u8")[:, None])
    signs = singles[63::64]
    pairs = (signs[:, None] ^ signs)[np.triu_indices(50, 1)]
    variants = np.vstack([words, 0 * words, words[::-1], words ^ singles, words ^ pairs])
    checksums = row_checksums(variants.view("f8"))
    assert checksums[0] not in checksums[1:] and checksums[1] != 0


def test_the_checksums_are_what_the_manual_says():
    factor = 0x9E3779B97F4A7C15
    with h5py.File("log") as file:
        for name, column in file["iterations"].items():
            words = np.atleast_1d(column[1, 2]).view("<u8").tolist()
            total = factor + sum(factor**j * (w ^ w >> 32) for j, w in enumerate(words, 1))
            assert file[f"checksums/iterations/{name}"][1, 2] == total % 2**64 >> 32
        for name in "specs/net", "data/train/inputs":
            assert file[f"checksums/{name}"][()] == zlib.crc32(file[name][...].tobytes())


@pytest.mark.parametrize(
    "line",
    [
        "net-pred n log 1:",
        "net-pred n log %3",
        "net-tbl tw1@ log",
        "net-display log 3 --chain 1",
        "net-eval log 3 / 0 1 1 / 0 1 1",
        "net-export log draws.nc",
        "log-copy log 2: new",
        "log-append log 3 log",
    ],
)
def test_a_damaged_weight_is_named_and_the_rest_is_saved(cli, line):
    flip("iterations/weights", 1, 2, 5)
    before = Path("log").read_bytes()
    message = cli.refused(line)
    assert "iteration 3 of chain 1 fails its checksum, in 'weights'" in message
    assert Path("log").read_bytes() == before and os.listdir() == ["log"]
    assert "leaves out 1 of the 4 iterations (3)" in follow(cli, message)
    assert iterations("log-saved") == [[0, 1, 2, 3, 4], [1, 2, 4]]


def test_what_is_sound_can_still_be_read_and_the_saved_log_goes_on_as_the_other_would(cli):
    shutil.copyfile("log", "whole")
    flip("iterations/weights", 0, 3, 0, bit=63)
    for words in "n {} 4", "n {} %2":
        assert cli(f"net-pred {words.format('log')}") == cli(f"net-pred {words.format('whole')}")
    follow(cli, cli.refused("net-pred n log 1:"))
    cli("net-mc whole 6 --jobs 1", "net-mc log-saved 6 --jobs 1", "log-equal whole 6 log-saved 6")


def test_damage_stays_known_as_a_run_goes_on_and_is_not_widened_away(cli):
    flip("iterations/weights", 0, 1, 0)
    flip("iterations/sampler", 0, 2)
    cli("mc-spec log heatbath hybrid 2", "net-gen log 500")
    assert "iteration 1 of chain 0" in cli.refused("net-display log 1")
    with pytest.raises(UserError, match="iteration 2 of chain 0"), LogWriter("log") as writer:
        writer.append(0, writer.log.chains[0].row(-1) | {"iteration": 501, "sampler": 0.5})


def test_the_command_survives_the_shell(cli, shell):
    flip("iterations/sigmas", 0, 1, 0)
    os.rename("log", "-my $log.h5")
    shell(cli.refused("net-display './-my $log.h5' 1").partition("run: ")[2])
    assert iterations("-my $log-saved.h5")[0] == [0, 2, 3, 4]


@pytest.mark.parametrize(
    ("name", "index", "bit", "words", "left"),
    [
        ("iterations/iteration", (0, 2), 0, "the iteration after 1 of chain 0", [0, 1, 3, 4]),
        ("iterations/iteration", (0, 0), 9, "the first iteration of chain 0", [1, 2, 3, 4]),
        ("checksums/iterations/weights", (0, 4), 31, "iteration 4 of chain 0", [0, 1, 2, 3]),
        ("counts", (0,), 0, "lost count", [0, 1, 2, 3, 4]),
        ("counts", (0,), 59, "rows that it does not hold", [0, 1, 2, 3, 4]),
        ("checksums/counts", (0,), 20, "lost count", [0, 1, 2, 3, 4]),
    ],
)
def test_damaged_numbers_and_counts(cli, name, index, bit, words, left):
    flip(name, *index, bit=bit)
    message = cli.refused("net-pred n log 0:")
    assert words in message
    follow(cli, message)
    assert iterations("log-saved") == [left, [1, 2, 3, 4]]


def test_a_count_is_guarded_after_rows_are_written_in_place(cli):
    cli("net-gen log 5", "net-gen log 6")
    flip("counts", 0, bit=0)
    assert "lost count" in cli.refused("log-last log")


def test_rows_that_were_never_written_are_not_taken_for_zeros(cli):
    cli("net-gen log 5")
    flip("counts", 0, bit=0)
    follow(cli, cli.refused("net-pred n log 0:"))
    assert iterations("log-saved")[0] == [0, 1, 2, 3, 4, 5]


@pytest.mark.parametrize("part", ["train", "test"])
def test_damaged_cases_stay_known_until_data_spec_restores_them(cli, part):
    Path("cases").write_text("1 2 3\n4 5 6\n")
    specify = "data-spec own 2 1 / cases . cases ."
    cli("net-spec own 2 1 / io=1", "model-spec own real 1", specify, "net-gen own 2")
    line = {"train": "net-tbl tl own", "test": "net-tbl tL own"}[part]
    right = cli(line).out
    flip(f"data/{part}/inputs", 1, 1, path="own")
    cli("rand-seed own 2")  # which copies them
    assert f"its copy of {part}/inputs fails" in cli.refused("log-copy own 0: new")
    message = cli.refused(line)
    assert "the same data-spec restores it" in message and "cases" in follow(cli, message)
    assert iterations("own-saved") == [[0, 1, 2]]
    assert (Log("own-saved").array("train/inputs") is None) == (part == "train")
    if part == "train":
        Path("other").write_text("1 2 3\n4 7 6\n")
        assert "only its test data" in cli.refused(specify.replace("cases", "other"))
    cli(specify)
    assert cli(line).out == right


def test_a_fit_that_is_saved_without_its_cases_predicts_as_it_did(cli):
    cases = np.random.default_rng(1).normal(100, 10, (30, 2))
    np.savetxt("cases.csv", cases, delimiter=",", header="x,y", comments="")
    cli("net-fit cases.csv fit --target y --hidden 2 --iterations 6 --chains 1")
    right = cli("net-apply fit cases.csv").out
    flip("data/train/targets", 1, 0, path="fit")
    assert "training cases are left out" in follow(cli, cli.refused("net-mc fit 7"))
    assert cli("net-apply fit-saved cases.csv").out == right
    assert "lost its training cases" in cli.refused("net-mc fit-saved 7")


def test_a_writer_that_meets_damage_as_it_opens_leaves_no_lock(cli):
    flip("iterations/iteration", 0, 4)
    for _ in range(2):
        assert "the iteration after 3 of chain 0" in cli.refused("rand-seed log 2")
    assert os.listdir() == ["log"]


@pytest.mark.parametrize("name", ["mc", "seed", "data"])
def test_a_damaged_specification_is_left_out(cli, name):
    flip(f"specs/{name}", bit=8 * 20)
    message = cli.refused("net-mc log 5 --jobs 1")
    assert f"its '{name}' specification fails" in message
    assert f"'{name}' specification is damaged" in follow(cli, message)
    assert everything("log-saved")[0].keys() >= {"net", "model", "mc", "seed"} - {name}
    assert Log("log-saved").spec(name) is None and iterations("log-saved") == iterations("log")


def test_the_iterations_of_a_damaged_network_go_to_a_new_log(cli):
    flip("specs/net", bit=8 * 40)
    flip("iterations/weights", 0, 1, 0)
    message = cli.refused("net-display log")
    assert message.partition(": ")[2] in cli.refused("log-copy --salvage log 0: new")
    cli(
        "net-spec log-saved 2 3 1 / ih=1:2:3 bh=1:2 ho=x1:2 bo=1", "model-spec log-saved real 0.2:3"
    )
    follow(cli, message)
    saved, old = plain_chains("log-saved"), plain_chains("log")
    np.testing.assert_equal(saved[0]["weights"], old[0]["weights"][[0, 2, 3, 4]])


def test_a_log_without_checksums_gains_them_when_it_is_written(cli, monkeypatch):
    cli("net-gen log 5")  # for spare room
    with h5py.File("log", "r+") as file:
        counts = file["counts"][()].astype("<i8")
        del file["checksums"], file["counts"]
        file["iterations/weights"][0, 1] = 7  # as a user may, once they are gone
        file["counts"] = counts
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
        cli("net-gen log 6")  # in place, with no space for a copy
    cli("net-gen log 7")
    assert (Log("log").chains[0].read("weights")[1] == 7).all()
    flip("iterations/weights", 0, 1, 0)
    assert "iteration 1 of chain 0" in cli.refused("net-display log 1")


def test_a_release_that_knows_no_checksums_would_refuse_the_log():
    with h5py.File("log") as file:
        assert file.attrs["version"] > 1 and file["counts"].dtype == np.dtype("<i8")

"""The EBL Makefile, on small invented files that are laid out as the UCI repository's are."""

from pathlib import Path

import numpy as np
import pytest

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "ebl"


@pytest.fixture
def repository(tmp_path):
    generator = np.random.default_rng(0)
    vowel = tmp_path / "uci/undocumented/connectionist-bench/vowel/vowel-context.data"
    thyroid = tmp_path / "uci/thyroid-disease"
    for folder in (vowel.parent, thyroid):
        folder.mkdir(parents=True)
    sounds = np.column_stack([generator.normal(size=(33, 10)).round(3), np.arange(33) % 11])
    speakers = np.column_stack([np.arange(33) >= 22, np.arange(33) // 11, np.ones(33)])
    np.savetxt(vowel, np.column_stack([speakers, sounds]), "%7g")
    patients = np.column_stack([generator.random((30, 21)).round(5), np.arange(30) % 3])
    from_one = patients + (np.arange(22) == 21)
    np.savetxt(thyroid / "ann-train.data", from_one[:20], "%g", newline="  \n")
    np.savetxt(thyroid / "ann-test.data", from_one[20:], "%g", newline="  \n")
    return {"vowel": (sounds[:22], sounds[22:]), "thyroid": (patients[:20], patients[20:])}


def make(folder, words):
    return f"make -s -C {EXAMPLE} OUT={folder}/out UCI={folder.as_uri()}/uci {words}"


@pytest.mark.parametrize("name", ["vowel", "thyroid"])
def test_conversion(shell, tmp_path, repository, name):
    folder = tmp_path / "out/data" / name
    shell(make(tmp_path, folder / "train.txt"))
    for part, expected in zip(("train", "test"), repository[name], strict=True):
        np.testing.assert_array_equal(np.loadtxt(folder / f"{part}.txt"), expected)


def test_a_failed_download_says_what_to_do(shell, tmp_path):
    done = shell(make(tmp_path, ""), check=False)
    assert done.returncode and "make DATA=" in done.stderr and "Traceback" not in done.stderr


def test_results_page(shell, tmp_path, repository):
    small = "PROBLEMS=thyroid METHODS=ebl SEEDS=2 COMMITTEE=2 ITERATIONS=2"
    page = shell(make(tmp_path, f"{small} EBL_OPTIONS='--cycles 2 --jobs 1'")).stdout
    assert "| 0 of 2 |" in page and "`net-mc`" in page and "alpha_g" in page
    shell(make(tmp_path, f"-q {small} {tmp_path}/out/results.md"))

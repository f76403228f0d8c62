import os
from pathlib import Path

import numpy as np
import pytest

from fbmpy.data.fbm import fingerprint
from fbmpy.errors import UserError
from fbmpy.log import Log, LogWriter
from fbmpy.run.editing.data_spec import store_data
from fbmpy.run.stored.cases import load_cases, load_data_spec, read_cases
from fbmpy.spec.data import DataSpec

DATA = "1 2 0 5\n3 7 1.0 6\n5 9.5 2 ?\n8 1 1 7\n"


@pytest.fixture(autouse=True)
def network(cli):
    Path("d").write_text(DATA)
    cli("net-spec log 2 3 1 / ih=1 ho=1")


def stored(part, path="log"):
    with Log(path) as log:
        return load_cases(log, part)


def test_ranges_columns_and_missing_targets(cli):
    printed = cli("data-spec log 2 1 / d@-2:2,2,0 ,4 d@2:2")
    assert printed.err == "Number of training cases: 3\nNumber of test cases: 1\n"
    assert stored("train").inputs.tolist() == [[2, 0], [9.5, 0], [1, 0]]
    np.testing.assert_equal(stored("train").targets, [[5], [np.nan], [7]])
    assert stored("test").inputs.tolist() == [[3, 7]]
    assert stored("test").targets is None
    cli("data-spec log 2 1 / d .")
    assert stored("test") is None


def test_the_copy_is_raw_and_other_cases_get_the_training_transformations(cli):
    cli("data-spec log 2 1 / d@1:2 . d@4: . / +@x@ L")
    with Log("log") as log:
        assert log.array("train/inputs").tolist() == [[1, 2], [3, 7]]
        for cases in load_cases(log, "test"), read_cases(log, ["d@4:", "."]):
            assert cases.inputs.tolist() == [[6, 0]]


def test_display_and_echo_keep_fbms_layout(cli):
    cli("net-spec log 2 3 / io=1")
    assert cli("data-spec log 2 1 3 -e / d@1:3 . d@4: / +@x@ L-1.5x2").out == (
        "Training inputs:\n\n    1:           1           2\n    2:           3           7\n"
        "    3:           5         9.5\n\n\n"
        "Training targets:\n\n    1:           0\n    2:           1\n    3:           2\n\n\n"
        "Test inputs:\n\n    1:           8           1\n"
    )
    assert cli("data-spec log").out == (
        "\nData specifications:\n\n  Number of inputs:  2\n  Number of targets: 1\n\n"
        "  Targets are integers in the range [0,3)\n\n"
        "  Transformations for input variables:\n\n"
        "     1: -3.000000@x0.612372@\n     2: L-1.500000x2.000000\n\n"
        "  Training inputs:  d@1:3\n  Training targets: .\n\n  Test inputs:  d@4:\n\n"
    )


@pytest.mark.parametrize(
    ("model", "words", "message"),
    [
        ("binary", "2 1 2 / d .", "d, line 3, column 3: 2 is not a class from 0 to 1"),
        ("binary", "2 1 2 / d@1:2 . d@3: .", "d, line 3, column 3: 2 is not a class"),
        ("binary", "2 1 2 / d@2:3 .", "transformation '/ / -1'"),
        ("count", "2 1 + / d ,2", "d, line 3, column 2: 9.5 is not a count"),
        ("count", "2 1 + / d . / / -1", "line 1, column 3: 0, transformed to -1, is not a count"),
        ("count", "2 1 - / d ,2", "line 3, column 2: 9.5 is not an integer"),
        ("survival const-hazard", "2 1 / d .", "line 1, column 3: 0 is no survival time"),
        ("real 1", "2 1 / d . / / L+@", "d, line 1, column 3: 0 is not positive"),
        ("real 1", "2 1 / d . / x1e40", "line 1, column 1: 1, transformed to 1e+40, is beyond"),
        ("real 1", "2 1 / d,3 ,1", "d, line 3, column 4: '?' is missing"),
        ("real 1", "2 1 / d@1:3 d@1:2", "3 rows of inputs, but d gives 2"),
        ("real 1", "2 1 / d@2:9 .", "d has 4 lines"),
        ("real 1", "2 1 / absent .", "absent: No such file"),
        ("real 1", "2 1 / '%exit 3' .", "status 3"),
        ("real 1", "3 1 / d .", "3 inputs"),
        ("real 1", "2 2 / d .", "2 targets"),
        ("binary", "2 1 / d .", "2 1 2"),
        ("real 1", "2 1 -n -e / d .", "-n"),
    ],
)
def test_bad_data_is_named_and_leaves_the_log_alone(cli, model, words, message):
    cli(f"model-spec log {model}")
    before = Path("log").read_bytes()
    assert message in cli.refused(f"data-spec log {words}")
    assert Path("log").read_bytes() == before


def test_classes_are_checked_after_their_transformation(cli):
    cli("model-spec log binary", "data-spec log 2 1 2 / d@2:3 . / / -1")
    assert stored("train").targets.tolist() == [[0], [1]]


def test_data_may_come_before_the_model(cli):
    cli("net-spec log 2 3 / io=1", "data-spec log 2 1 3 / d .", "model-spec log class")
    cli("net-spec log 3 1 / io=1", "data-spec log 2 1 / d ,4")
    assert len(stored("train")) == 4


def test_dev_null_gives_no_cases_but_an_empty_file_is_refused(cli):
    cli("data-spec log 2 1 / /dev/null .")
    assert stored("train").inputs.shape == (0, 2)
    Path("empty").touch()
    assert "empty has no rows" in cli.refused("data-spec log 2 1 / empty .")


def test_a_skipped_heading_is_reported(cli):
    Path("d").write_text("A title\nx y class z\n" + DATA)
    assert "d: skipped the heading on lines 1 to 2" in cli("data-spec log 2 1 / d .").err


def test_with_n_the_files_are_read_when_needed(cli):
    cli("data-spec log 2 1 -n / later . / x2")
    Path("later").write_text("1 2 3\n")
    assert stored("train").inputs.tolist() == [[2, 2]]
    assert stored("test") is None


@pytest.mark.parametrize("option", ["", "-n"])
def test_a_command_runs_once_when_typed(cli, option):
    cli(f"data-spec log 2 1 {option} / '%echo >> runs; cat d@2:' .", "data-spec log")
    assert len(stored("train")) == 3
    assert Path("runs").read_text() == "\n"


def test_a_stored_command_never_runs():
    with LogWriter("log") as writer:
        store_data(
            writer, DataSpec(2, 1, train_words=("%touch ran", "."), copied=False), None, None
        )
    with pytest.raises(UserError, match="never run"):
        stored("train")
    assert not Path("ran").exists()


@pytest.mark.parametrize("checksum_bytes", [0, 1000])
def test_a_changed_file_is_noted_once_and_the_copy_used(cli, capsys, monkeypatch, checksum_bytes):
    monkeypatch.setattr(fingerprint, "_MAX_CHECKSUM_BYTES", checksum_bytes)
    cli("data-spec log 2 1 / d . d .")
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    stored("train", "../log")
    assert capsys.readouterr().err == ""
    Path("../d").write_text(DATA.replace("1", "4"))
    os.utime("../d", (0, 0))
    with Log("../log") as log:
        assert load_cases(log, "train").inputs[0, 0] == load_cases(log, "test").inputs[0, 0] == 1
    assert capsys.readouterr().err.count("../d has changed") == 1
    Path("../d").unlink()
    assert len(stored("train", "../log")) == 4


def test_once_there_are_iterations_only_the_test_data_can_change(cli):
    cli("data-spec log 2 1 / d ,4 / x@", "net-gen log", "data-spec log 2 1 / d ,4 d@4: ,4 / x@")
    with Log("log") as log:
        assert load_data_spec(log).test_words == ("d@4:", ",4")
    for words in "d . / x@", "d ,4":
        assert "already has iterations" in cli.refused(f"data-spec log 2 1 / {words}")


def test_a_clean_file_needs_no_heavy_import(shell):
    imports = shell("PYTHONPROFILEIMPORTTIME=1 data-spec log 2 1 / d .").stderr
    assert "fbmpy.data.files.table" in imports
    for name in "charset_normalizer", "openpyxl", "pyarrow", "pandas", "scipy", "numba":
        assert name not in imports


def test_the_documented_differences_from_fbm(cli):
    Path("ragged").write_text("1 2 3.1234567\n4 5 ? 7 8\n")
    printed = cli("net-spec other 2 1 / io=1", "data-spec other 2 1 -e / ragged .")
    assert printed.out.endswith("\n    1:     3.12346\n    2:         nan\n")
    assert "line 2: 5 fields, where the first row has 3" in printed.err
    assert "gives 0 targets, but the network has 1" in cli.refused("data-spec other 2 0 / ragged .")
    assert "-n leaves unread" in cli.refused("data-spec other 2 1 -e -n / ragged .")

"""rand-seed, log-last, log-copy, log-append and log-equal."""

import os
import string

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fbmpy.cli.main import run
from fbmpy.errors import UserError
from fbmpy.log import Log, LogWriter
from fbmpy.spec.record_types import IgnoredTypes
from tests.support.logs import assert_same_rows, plain_chains

NETWORK = "1 2 1 / ih=1:2 ho=1"


@pytest.fixture(autouse=True)
def logs(cli):
    cli(f"net-spec a {NETWORK}", "net-gen a 10", f"net-spec new {NETWORK}")


def column(path, name="iteration", chain=0):
    return plain_chains(path)[chain][name].tolist()


def equal(words):
    return run(["log-equal", *words.split()])


def add_chain(path):
    with LogWriter(path) as writer:
        for position in range(4):
            row = writer.log.chains[0].row(position)
            writer.append(1, row | {"weights": -row["weights"]})


def test_rand_seed(cli):
    assert (
        cli("rand-seed new").out == "\nNo random number seed stored in log file with index -1\n\n"
    )
    cli("rand-seed new 5", "rand-seed new 1", "net-gen new 5", "rand-seed new 7", "net-gen new 10")
    printed = cli("rand-seed new")
    assert printed.out == "\nRandom number seed: 1\n\n"
    assert printed.err == "after iteration 5 the seed was set to 7\n"
    assert (equal("a 5 new 5"), equal("a 6 new 6")) == (0, 1)


def test_log_last(cli):
    printed = cli("log-last a new").out
    assert printed == "a: Index of last record is 10\nnew: Index of last record is -1\n"


@pytest.mark.parametrize(
    ("words", "sources", "numbers"),
    [
        ("2:8%2 b", [2, 4, 6, 8], [2, 4, 6, 8]),
        ("2:8%2 b 0", [2, 4, 6, 8], [0, 2, 4, 6]),
        ("1:%3 b 1", [3, 6, 9], [1, 4, 7]),
        ("3:%3 b 1%1", [3, 6, 9], [1, 2, 3]),
        ("%5 b", [5, 10], [5, 10]),
        ("7 b 0", [7], [0]),
    ],
)
def test_log_copy(cli, words, sources, numbers):
    cli(f"log-copy a {words}")
    assert column("b") == numbers
    assert column("b", "weights") == [column("a", "weights")[source] for source in sources]


def test_a_copy_continues_as_the_original_did(cli):
    cli("rand-seed a 4", "net-gen a 20", "log-copy a 0:12 b", "net-gen b 20")
    assert_same_rows("a", "b")


def test_copies_keep_the_specifications_then_in_force(cli):
    with open("cases", "w") as file:
        file.write("1 2\n3 4\n")
    cli("rand-seed a 4", "data-spec a 1 1 / cases .", "net-gen a 12")
    cli("log-copy a - b", "log-copy a 8:%2 c 0%1", "log-copy -rD a 11 d")
    assert Log("b").last_iteration == -1 and Log("b").spec("seed") is None
    assert Log("b").array("train/inputs").tolist() == [[1], [3]]
    assert Log("c").spec_history("seed") == [(1, {"seed": 4})]
    assert sorted(Log("d").stored_specs) == ["dropped_data", "net"]
    assert Log("d").array("train/inputs") is None
    assert "no iterations in that range" in cli("log-copy a 99 e").err


def test_copying_a_log_onto_itself_keeps_a_backup(cli):
    assert "moved to a.bak" in cli("log-copy a %5 a").err
    assert (column("a"), column("a.bak")) == ([5, 10], list(range(11)))


def test_log_append(cli):
    weights = column("a", "weights")
    cli("log-append a new", "log-append a 3:4 new", "log-append a 5:6 new -")
    cli("log-append a 1 new 20", "log-append a new 20")
    assert column("new") == [0, 1, 2, 3, 20]
    assert column("new", "weights") == [weights[source] for source in (10, 3, 5, 6, 10)]


def test_appending_to_a_log_with_another_model(cli):
    cli(f"net-spec b {NETWORK}", "model-spec b real 0.1")
    assert "-S leaves the sigmas out" in cli.refused("log-append a b")
    cli("net-gen b", "log-append -S a 2:3 b")
    assert column("b", "weights")[1:] == column("a", "weights")[2:4]
    assert column("b", "sigmas") == column("b", "sigmas")[:1] * 3
    cli("net-spec c 1 3 1 / ih=1:2 ho=1")
    assert "has 4 weights, but the one in c has 6" in cli.refused("log-append a c")


def test_a_draw_from_another_posterior_gets_a_new_warm_up(cli):
    cli("mc-spec a auto 2", "net-mc a 15", "net-spec b 1 2 1 / ih=9:2 ho=1", "mc-spec b auto 2")
    cli("log-append a b", "net-mc b 3")
    assert column("b", "warmup") == [0, 1, 1, 0]


def test_chains_are_copied_together_or_picked(cli):
    add_chain("a")
    cli("log-copy a 2: b", "log-copy a 2: c --chain 1", "log-append a new")
    assert (column("b"), column("b", chain=1)) == (list(range(2, 11)), [2, 3])
    assert len(plain_chains("c")) == 1 and column("c", "weights") == column("b", "weights", 1)
    assert column("new", "weights", 1) == column("a", "weights", 1)[-1:]
    assert (equal("a 3 b 3"), equal("a 10 new 0"), equal("a 10 new 0 --chain 0")) == (0, 1, 0)


def test_log_equal(cli):
    with LogWriter("new") as writer:
        row = Log("a").chains[0].row(3)
        writer.append(0, row | {"iteration": 0, "cpu_seconds": 9.0})
        writer.append(0, row | {"iteration": 1, "momentum": np.ones(4), "rejection_rate": 0.5})
        writer.append(0, row | {"iteration": 2, "weights": np.nextafter(row["weights"], 9)})
    assert [equal(f"a 3 new {index}") for index in range(4)] == [0, 1, 1, 255]
    assert [equal(f"{types} a 3 new 1") for types in ("-i", "-p", "-rip")] == [1, 1, 0]
    assert (equal("-W a 3 new 2"), equal("a -1 new -1"), equal("a 1 none 1")) == (0, 0, 255)
    cli(f"net-spec b {NETWORK}", "rand-seed b 3")
    assert (equal("a -1 b -1"), equal("-r a -1 b -1")) == (1, 0)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("rand-seed a -3", "not '-3'"),
        ("rand-seed a 1 2", "expected LOG [SEED]"),
        ("log-copy a 5:2 b", "ends before it starts"),
        ("log-copy a 1: b 1%0", "not '0'"),
        ("log-copy a 1: b 1%999999999999999999", "limit"),
        ("log-copy -W a 1: b", "without type W"),
        ("log-copy -A a - b", "needs its network"),
        ("log-copy -z a 1: b", "unknown record type 'z'"),
        ("log-copy a 1: b --chain 1", "no chain 1"),
        ("log-append a 3 a 9", "before iteration 10"),
        ("log-append a b", "there is no log b"),
        ("log-append -W a new", "-W needs weights"),
        ("log-equal a 1 a", "expected [-TYPES] LOG INDEX OTHER-LOG OTHER-INDEX"),
    ],
)
def test_bad_words_change_nothing(cli, tmp_path, line, message):
    before = {name: (tmp_path / name).read_bytes() for name in os.listdir()}
    assert message in cli.refused(line)
    assert {name: (tmp_path / name).read_bytes() for name in os.listdir()} == before


@given(st.text(string.ascii_letters + "-é", max_size=4))
def test_record_types_give_a_value_or_a_clean_error(letters):
    try:
        ignored, rest = IgnoredTypes.split([f"-{letters}", "log"])
    except UserError as error:
        assert f"'-{letters}'" in str(error)
    else:
        assert (ignored.letters, rest) == (set(letters), ["log"])
        assert ignored.keeps_column("iteration")

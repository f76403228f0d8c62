"""Chains commit at their own pace, so a reader may find the first one empty, or behind."""

import shutil

import numpy as np
import pytest

import fbmpy
from fbmpy.log import Log, LogWriter
from tests.support.logs import plain_chains, specify_problem
from tests.support.pages import Page

READERS = [
    "net-display {log}",
    "net-display {log} 30",
    "net-stepsizes {log} 30",
    "net-grad-test {log} 30",
    "net-pred np {log}",
    "net-pred np {log} 20:",
    "net-eval {log} 30 / -1 1 2 / -1 1 2",
    "net-tbl tl {log}",
    "net-plt t l {log}",
    "net-hist w1@ -3 3 5 {log}",
    "net-dvar {log} 1: / 0 3 1",
    "net-diag {log} --json",
    "committee {log} --size 3",
]


def keep_rows(source, path, counts):
    """Give the log at `path` the first so many rows of each chain of another."""
    with Log(source) as log, LogWriter(path) as writer:
        for chain, count in zip(log.chains, counts, strict=True):
            for position in range(count):
                writer.append(chain.index, chain.row(position))


@pytest.fixture
def logs(cli):
    """`whole` has two chains of 30 iterations, and `log` only the second of them."""
    specify_problem(cli)
    for name in ("whole", "log"):
        shutil.copyfile("start", name)
    cli("net-mc whole 30 --chains 2 --jobs 1")
    keep_rows("whole", "log", [0, 30])


def test_readers_use_the_chain_that_has_rows(cli, logs):
    for line in READERS:
        expected = cli(line.format(log="whole") + " --chain 1").out.replace("whole", "log")
        assert cli(line.format(log="log")).out == expected != "", line
    assert cli("log-last log").out.split()[-1] == "30"
    np.testing.assert_equal(fbmpy.open_log("log").draws, fbmpy.open_log("whole", chain=1).draws)


def test_a_chosen_chain_that_is_empty_is_named(cli, logs):
    for line in [*READERS, "net-export {log} draws.nc"]:
        line = line.format(log="log") + " --chain 0"
        only_notes = line.startswith(("net-tbl", "net-plt", "net-hist"))
        assert "chain 0 of log has no" in (cli(line).err if only_notes else cli.refused(line)), line
    assert "chain 0 has no networks" in cli("net-report log page.html --chain 0").err


def test_an_iteration_comes_from_the_first_chain_that_has_it(cli, logs):
    keep_rows("whole", "start", [5, 30])
    for iteration, chain in [(5, 0), (6, 1)]:
        printed = cli(f"net-display -P start {iteration}")
        assert printed.out == cli(f"net-display -P whole {iteration} --chain {chain}").out
        assert ("Using chain 1" in printed.err) == (chain == 1)
    assert "chain 0 of start has no iteration 6" in cli.refused("net-display start 6 --chain 0")
    assert ": start has no iteration 31" in cli.refused("net-display start 31")


def test_pages_and_exports_use_the_chain_that_has_rows(cli, logs):
    arviz = pytest.importorskip("arviz")
    cli("net-report log page.html", "net-export log draws.nc")
    shutil.copyfile("whole", "log")
    cli("net-report log expected.html --chain 1")
    assert Page("page.html").text == Page("expected.html").text
    assert dict(arviz.from_netcdf("draws.nc").sample_stats.sizes) == {"chain": 1, "draw": 30}


def test_copies_and_starts_use_the_chain_that_has_rows(cli, logs):
    cli("log-copy log 1: copy", "log-equal log 30 copy 30", "log-copy log - longer")
    cli("log-append log 1: longer 1", "log-equal log 30 longer 30")
    cli("log-copy whole 30 one --chain 1", "log-copy log - other")
    cli("aleco-train start 3 --start log", "aleco-train other 3 --start one")
    np.testing.assert_equal(*(plain_chains(path)[0]["weights"] for path in ("start", "other")))


def test_a_fitted_model_predicts_from_the_chain_that_has_rows(cli):
    cases = np.random.default_rng(1).normal(size=(20, 2))
    np.savetxt("table.csv", cases, delimiter=",", header="x,y", comments="")
    cli("net-fit table.csv whole --target y --hidden 2 --chains 2 --iterations 10 --jobs 1")
    cli("log-copy whole - log", "log-copy whole 0: one --chain 1")
    keep_rows("whole", "log", [0, len(plain_chains("whole")[1]["iteration"])])
    assert cli("net-apply log table.csv").out == cli("net-apply one table.csv").out != ""


def test_a_run_goes_on_from_an_empty_first_chain(cli, logs):
    cli("net-mc log 30 --jobs 1", "log-equal log 30 whole 30")

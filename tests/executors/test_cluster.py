"""Work on a real Dask scheduler with two worker processes."""

import asyncio
import os
import socket
import sys

import pytest

import fbmpy
from fbmpy.errors import UserError
from fbmpy.executors import cluster as executor
from fbmpy.executors import cluster_client
from fbmpy.executors import tasks as task_queue
from fbmpy.log import Log, LogWriter, create_log
from fbmpy.run import jobs
from tests.support.cluster import Cluster
from tests.support.logs import assert_same_rows, specify_problem
from tests.support.tables import houses, write_table
from tests.support.toy_work import Walk, column, expected_weights, walk
from tests.support.waiting import running, wait_until

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    try:
        cluster.workers = cluster.add_workers(2)
        yield cluster
    finally:
        cluster.close()


@pytest.fixture(autouse=True)
def short_segments(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(task_queue, "SEGMENT_SECONDS", 0.05)


def run_and_then(action, work, address):
    """Run two chains, acting once when the first has some rows."""
    create_log("log", {})
    with LogWriter("log") as writer:

        def on_row(task, row):
            writer.append(task, row)
            if (task, row["iteration"]) == (0, 10):
                action()

        jobs.run_tasks(work, {0: None, 1: None}, on_row, writer, scheduler=address)


def test_both_workers_make_the_same_rows_and_get_the_work_once(cluster, monkeypatch):
    sent, send = [], executor.ClusterExecutor._send

    def note_sending(self, assignment, worker, with_work):
        sent.append(with_work)
        send(self, assignment, worker, with_work)

    monkeypatch.setattr(executor.ClusterExecutor, "_send", note_sending)
    assert walk("log", Walk(30, 0.01), 3, scheduler=cluster.address)
    assert column("log", "weights") == expected_weights(30, 3)
    used = {process for chain in column("log", "process") for process in chain}
    assert used == {worker.pid for worker in cluster.workers}
    assert sum(sent) == 2 and len(sent) > 6


def test_short_tasks_go_in_batches_and_arrive_in_order(cluster, monkeypatch):
    batches, submit, tasks = [], executor.ClusterExecutor.submit, []
    monkeypatch.setattr(
        executor.ClusterExecutor, "submit", lambda *given: batches.append(submit(*given))
    )
    create_log("log", {})
    with LogWriter("log") as writer:
        starts, options = dict.fromkeys(range(300)), {"scheduler": cluster.address, "ordered": True}
        jobs.run_tasks(Walk(1), starts, lambda task, _: tasks.append(task), writer, **options)
    assert tasks == list(range(300)) and len(batches) < 100


def test_a_failure_in_a_worker_keeps_its_finished_rows(cluster):
    with pytest.raises(UserError, match=r"^a worker failed with KeyError: 'x'$"):
        walk("log", Walk(9, fail_at=(0, 6), failure=KeyError("x")), 1, scheduler=cluster.address)
    assert column("log", "iteration") == [[1, 2, 3, 4, 5]]


def test_another_version_is_refused(cluster, monkeypatch):
    version = fbmpy.__version__
    monkeypatch.setattr(fbmpy, "__version__", "99.0")
    with pytest.raises(UserError, match=f"scheduler has fbmpy {version}, but this .* 99.0"):
        walk("log", Walk(1), 1, scheduler=cluster.address)


def test_a_worker_without_fbmpy_is_named(cluster):
    (worker,) = cluster.add_workers(1, "sys.modules['fbmpy'] = None")
    try:
        with pytest.raises(UserError, match=r"worker tcp://127\.0\.0\.1:\d+ has no fbmpy"):
            walk("log", Walk(1), 1, scheduler=cluster.address)
    finally:
        worker.kill()
        worker.wait()


def test_a_scheduler_that_does_not_answer(monkeypatch):
    monkeypatch.setattr(cluster_client, "CONNECT_SECONDS", 0.3)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(UserError, match=f"^no Dask scheduler answers at {address}$"):
            walk("log", Walk(1), 1, scheduler=address)
    with pytest.raises(UserError, match=r"cannot use .*:port' as"):
        walk("log", Walk(1), 1, scheduler="tcp://127.0.0.1:port")
    assert os.listdir() == ["log"]


def test_a_scheduler_that_is_slow_to_answer_is_given_longer(cluster, monkeypatch):
    connect = distributed.Client

    def slow(address, timeout, **options):
        if timeout < 20:
            raise asyncio.TimeoutError
        return connect(address, timeout=timeout, **options)

    monkeypatch.setattr(distributed, "Client", slow)
    assert walk("log", Walk(2), 1, scheduler=cluster.address)


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(UserError, match=r"pip install distributed dask-jobqueue.*the dask extra"):
        walk("log", Walk(1), 1, scheduler="unused")


@pytest.mark.parametrize(
    "line",
    [
        "net-mc {} 300 --chains 3",
        "aleco-train {} 20 --members 12 --subset 0.8",
        "aleco-train {} 300",
        "ebl-train {} --restarts 3 --cycles 5",
    ],
)
def test_commands_give_the_draws_of_a_local_run(cli, cluster, line):
    specify_problem(cli)
    cli("log-copy start - here", "log-copy start - there")
    cli(line.format("here") + " --jobs 1", line.format("there") + f" --scheduler {cluster.address}")
    assert Log("there").last_iteration >= 12
    assert_same_rows("here", "there")


def test_killing_the_submitter_leaves_a_log_that_resumes(cli, cluster):
    specify_problem(cli)
    cli("mc-spec start auto 20 50", "log-copy start - here")
    remotely = f"--chains 2 --scheduler {cluster.address}"
    with running(f"net-mc start 200000 {remotely}") as submitter:
        wait_until(lambda: submitter.poll() is not None or Log("start").last_iteration > 0)
    assert submitter.returncode == -9
    end = Log("start").last_iteration + 20
    cli(f"net-mc start {end} {remotely}", f"net-mc here {end} --chains 2 --jobs 1")
    assert_same_rows("here", "start")


def test_net_fit_makes_the_same_draws_as_it_does_locally(cluster, cli):
    write_table("houses.csv", houses(40, 1)[0])
    line = "net-fit houses.csv {} --target price --hidden 2 --iterations 6 --chains 2"
    cli(line.format("local"), line.format("remote") + f" --scheduler {cluster.address}")
    assert_same_rows("local", "remote")


def test_killing_a_worker_loses_nothing(cluster):
    run_and_then(cluster.workers[0].kill, Walk(60, 0.01), cluster.address)
    assert cluster.workers[0].wait() == -9
    assert column("log", "weights") == expected_weights(60, 2)
    assert cluster.workers[0].pid in {chain[0] for chain in column("log", "process")}


def test_losing_the_scheduler_leaves_a_log_that_resumes(cluster, monkeypatch):
    """The last test, since it ends the cluster."""
    monkeypatch.setattr(cluster_client, "CONNECT_SECONDS", 2)
    monkeypatch.setattr(executor, "CLOSE_SECONDS", 2)
    with pytest.raises(UserError, match="lost the Dask scheduler"):
        run_and_then(cluster.scheduler.kill, Walk(10**6, 0.01), cluster.address)
    length = max(map(len, column("log", "iteration"))) + 2
    walk("log", Walk(length), 2, jobs=1)
    assert length > 10 and column("log", "weights") == expected_weights(length, 2)

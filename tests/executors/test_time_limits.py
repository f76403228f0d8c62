"""A batch system ends every Dask worker at once, and others come later."""

import signal
import time
from types import SimpleNamespace

import pytest

from fbmpy.errors import UserError
from fbmpy.executors import cluster as executor
from fbmpy.executors import tasks as task_queue
from fbmpy.executors.cluster import Losses
from fbmpy.executors.interface import Segment, TaskStatus
from fbmpy.log import Log, create_log
from tests.support.cluster import Cluster, signal_group
from tests.support.toy_work import Walk, column, expected_weights, walk
from tests.support.waiting import running, wait_until

pytest.importorskip("distributed")

SUBMITTER = """
import sys
from fbmpy.executors import cluster, tasks
from fbmpy.log import writer
from tests.support.toy_work import Walk, walk
writer.COMMIT_SECONDS = tasks.SEGMENT_SECONDS = 0.05
cluster.SURVEY_SECONDS = 0.2
walk("log", Walk(10**6, 0.01), 3, scheduler=sys.argv[1])
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    yield cluster
    cluster.close()


@pytest.fixture(autouse=True)
def here(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def test_a_run_outlasts_its_workers_time_limits(cluster):
    create_log("log", {})
    ended = set()

    def every_chain_has_moved():
        assert submitter.poll() is None, submitter.stderr.read().decode()
        ends = [chain[-1] for chain in column("log", "process") if chain]
        return len(ends) == 3 and ended.isdisjoint(ends)

    with running(cluster.address, SUBMITTER) as submitter:
        for count, nanny in (2, True), (2, False), (1, False):
            workers = cluster.add_workers(count, nanny=nanny)
            wait_until(every_chain_has_moved)
            for number in signal.SIGTERM, signal.SIGKILL:
                for worker in workers:
                    signal_group(worker, number)
                time.sleep(0.5)
            assert any(b"has lost all its workers; waiting" in line for line in submitter.stderr)
            ended |= {process for chain in column("log", "process") for process in chain}
    weights = column("log", "weights")
    expected = expected_weights(Log("log").last_iteration, 3)
    assert weights == [whole[: len(made)] for made, whole in zip(weights, expected, strict=True)]


def test_work_that_kills_each_new_worker_ends_the_job(cluster, monkeypatch):
    monkeypatch.setattr(executor, "SURVEY_SECONDS", 0.1)
    monkeypatch.setattr(task_queue, "SEGMENT_SECONDS", 0.0)
    cluster.add_workers(1, nanny=True)
    with pytest.raises(UserError, match="the same work killed several Dask workers"):
        walk("log", Walk(9, fail_at=(0, 4)), 1, scheduler=cluster.address)
    assert column("log", "iteration") == [[1, 2, 3]]


def test_workers_that_end_one_after_another_are_one_loss():
    losses, first_job = Losses(), set("abcdefgh")
    assert not any(losses.are_too_many([0], worker, first_job) for worker in first_job)
    seen = [first_job | set("xyz"[: count + 1]) for count in range(3)]
    verdicts = [losses.are_too_many([0], *each) for each in zip("xyz", seen, strict=True)]
    assert verdicts == [False, False, True]
    losses.forgive([0])
    assert not losses.are_too_many([0], None, first_job)


@pytest.mark.parametrize(
    ("slots", "spent", "left", "seconds"),
    [(2, 2, 99, 1), (2, 15, 99, 3), (2, 900, 99, 5), (2, 900, 10, 2), (1, 900, 99, 1)],
)
def test_a_long_task_with_its_own_worker_pauses_less_often(slots, spent, left, seconds):
    tasks = task_queue.TaskQueue({0: None, 1: None}, ordered=True)
    workers = SimpleNamespace(streams=False, slots=slots)
    tasks.assign(workers)
    tasks.accept([Segment(0, [], TaskStatus.PAUSED, spent)])
    assert tasks.assign(workers, left).seconds == pytest.approx(seconds)

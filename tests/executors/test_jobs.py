"""run_tasks in a thread and in worker processes."""

import errno
import io
import os
import pickle
import signal
import sys
import time

import numpy as np
import pytest

from fbmpy import machine
from fbmpy.errors import UserError
from fbmpy.executors import cores, processes, thread
from fbmpy.executors import tasks as task_queue
from fbmpy.executors.interface import Assignment, Segment
from fbmpy.log import Log, LogWriter, create_log
from fbmpy.run import jobs
from tests.support.toy_work import Walk, column, expected_weights, walk
from tests.support.waiting import PATIENCE, has_ended, running, wait_until


@pytest.fixture(autouse=True)
def five_cores(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(jobs, "usable_cores", lambda most: most or 5)


def delivered(work, tasks, **options):
    rows = []
    create_log("log", {})
    with LogWriter("log") as writer:
        starts = dict.fromkeys(tasks)
        jobs.run_tasks(work, starts, lambda *pair: rows.append(pair), writer, **options)
    return rows


@pytest.mark.parametrize("count", [1, 2])
def test_rows_do_not_depend_on_workers_turns_or_resuming(monkeypatch, count):
    monkeypatch.setattr(task_queue, "TURN_SECONDS", 0)  # cuts each task after every row
    for length in (10, 30):
        assert walk("log", Walk(length), 3, jobs=count)
    assert column("log", "weights") == expected_weights(30, 3)
    workers = {process for chain in column("log", "process") for process in chain}
    assert (workers == {os.getpid()}) if count == 1 else (os.getpid() not in workers)
    assert all(map(has_ended, workers - {os.getpid()}))


def test_workers_start_afresh_where_forking_is_unsafe(monkeypatch):
    monkeypatch.setattr(processes, "_fork_is_safe", lambda: False)
    walk("log", Walk(5), 2, jobs=2)
    assert column("log", "weights") == expected_weights(5, 2)


def test_chains_take_turns(monkeypatch):
    monkeypatch.setattr(task_queue, "TURN_SECONDS", 0)
    assert [task for task, _ in delivered(Walk(4), range(3), jobs=1)] == [0, 1, 2] * 4


@pytest.mark.parametrize("held", [0, task_queue.HELD_BYTES])
def test_many_short_tasks_arrive_in_order(monkeypatch, held):
    monkeypatch.setattr(task_queue, "HELD_BYTES", held)
    tasks = range(200, 0, -1)
    rows = delivered(Walk(2), tasks, jobs=3, ordered=True)
    assert [(task, row["iteration"]) for task, row in rows] == [
        (task, iteration) for task in tasks for iteration in (1, 2)
    ]


def test_a_fast_task_waits_for_its_rows_to_be_taken(monkeypatch):
    monkeypatch.setattr(thread, "SEGMENT_BYTES", 10_000)
    executor = thread.ThreadExecutor(Walk(10**9), 1)
    executor.submit(Assignment({0: None}, np.inf))
    time.sleep(0.2)
    (segment,) = executor.collect(PATIENCE)
    executor.close(patient=True)
    assert len(segment.rows) < 12


@pytest.mark.parametrize(("tasks", "threads"), [(1, [5]), (2, [2, 3]), (5, [1] * 5)])
def test_tasks_and_threads_use_each_core_once(tasks, threads):
    assert sorted(row["threads"] for _, row in delivered(Walk(1, 0.05), range(tasks))) == threads


@pytest.fixture
def limit(monkeypatch, tmp_path):
    """Writes a control group's file. This process is in the group batch/job."""
    (tmp_path / "own").write_text("3:cpu,cpuacct:/batch/job\n2:memory:/batch\n0::/batch/job\n")
    monkeypatch.setattr(machine, "OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(machine, "ALL_GROUPS", tmp_path)

    def write(name, text):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)

    return write


def test_cores_are_limited_by_affinity_request_and_each_groups_quota(monkeypatch, limit):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    assert [cores.usable_cores(most) for most in (None, 3, 99)] == [8, 3, 8]
    for group, text, count in [
        (".", "max 100000", 8),
        ("other", "100000 100000", 8),
        (".", "600000 100000", 6),
        ("batch/job", "350000 100000", 4),
        ("batch", "250000 100000", 3),
    ]:
        limit(f"{group}/cpu.max", text)
        assert cores.usable_cores() == count


@pytest.mark.parametrize("file", ["batch/job/memory.max", "memory/batch/memory.limit_in_bytes"])
def test_a_table_beyond_the_groups_memory_is_refused_before_a_log_is_made(cli, limit, file):
    limit(file, "1000000")
    np.savetxt("t.csv", np.arange(10_000).reshape(-1, 2) % 97, "%d", ",", header="x,y", comments="")
    said = cli.refused("net-fit t.csv log --target y")
    assert "5,000 rows" in said and "may use 0.001 GB" in said and not os.path.exists("log")


@pytest.mark.parametrize("count", [1, 2])
def test_a_deadline_leaves_a_log_that_resumes(count):
    assert not walk("log", Walk(10**9, 0.01), 2, jobs=count, deadline=time.monotonic() + 0.3)
    length = Log("log").last_iteration + 3
    assert walk("log", Walk(length), 2, jobs=count)
    assert column("log", "weights") == expected_weights(length, 2)


@pytest.mark.parametrize(
    ("count", "failure", "message"),
    [
        (1, UserError("no good"), "^no good$"),
        (2, UserError("no good"), "^no good$"),
        (2, ZeroDivisionError("oops"), "a worker failed with ZeroDivisionError: oops"),
        (2, MemoryError(), "ran out of memory"),
        (2, None, "killed by signal 9"),
    ],
)
def test_a_failure_is_one_line_and_keeps_the_finished_rows(count, failure, message):
    with pytest.raises(UserError, match=message):
        walk("log", Walk(9, fail_at=(0, 6), failure=failure), 2, jobs=count)
    assert failure is None or column("log", "iteration")[0] == [1, 2, 3, 4, 5]
    walk("log", Walk(9), 2, jobs=1)
    assert column("log", "weights") == expected_weights(9, 2)


def test_segments_keep_types_and_shapes_between_processes():
    def make(size):
        values = {
            "a": np.ones(size, np.float32),
            "b": np.int32(size),
            "c": size,
            "d": np.array(1.0),
        }
        return values | {"e": np.float64(1) if size == 2 else 1, "f": np.ones((2, 0))}

    rows = [make(2), make(2), {"other": 1.5}, make(2), make(3)]
    copies = pickle.loads(pickle.dumps(Segment(0, rows))).rows
    assert repr(copies) == repr(rows)


# Three rows, and then a call that no signal interrupts, as in a long trajectory.
STUCK = """
import hashlib, sys
from fbmpy.run import jobs
from tests.support.toy_work import Walk, walk
class Stuck(Walk):
    def rows(self, *arguments):
        yield from super().rows(*arguments)
        print("stuck", flush=True)
        hashlib.pbkdf2_hmac("sha512", b"", b"", 2**31 - 1)
import click, fbmpy.cli.main as main
count = int(sys.argv.pop())
jobs.usable_cores = lambda most: most
main.toolkit = click.command()(lambda: walk("log", Stuck(3), count, jobs=count))
main.main()
"""


@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_ends_everything_even_inside_compiled_code(count, number):
    with running(str(count), STUCK) as process:
        for _ in range(count):
            assert process.stdout.readline()
        if number == signal.SIGKILL:  # only the parent, once it has committed of its own accord
            wait_until(lambda: column("log", "iteration") == [[1, 2, 3]] * count)
            process.kill()
        else:
            os.killpg(process.pid, number)
        assert process.communicate(timeout=PATIENCE)[1] == b""
    assert process.returncode == -number
    assert column("log", "weights") == expected_weights(3, count)
    wait_until(lambda: all(has_ended(chain[0]) for chain in column("log", "process")))
    walk("log", Walk(4), count, jobs=1)
    assert os.listdir() == ["log"]


def test_progress_shows_only_on_a_terminal(monkeypatch, capsys):
    work, progress = Walk(4, 0.2), ("steps", 4)
    walk("quiet", work, 1, progress=progress)
    assert capsys.readouterr().err == ""
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    walk("log", work, 1, progress=progress)
    assert "steps: " in terminal.getvalue() and "/4" in terminal.getvalue()


def test_cores_where_affinity_is_forbidden_and_the_quota_is_the_older_kind(monkeypatch, limit):
    def forbidden(_):
        raise PermissionError

    monkeypatch.setattr(os, "sched_getaffinity", forbidden, raising=False)
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    limit("cpu/batch/job/cpu.cfs_period_us", "100000\n")
    for text, count in (("-1\n", 64), ("400000\n", 4)):
        limit("cpu/batch/job/cpu.cfs_quota_us", text)
        assert cores.usable_cores() == count


def test_tasks_take_turns_where_no_process_can_be_started(monkeypatch, capsys):
    def refused(*_, **__):
        raise BlockingIOError(errno.EAGAIN, "Resource temporarily unavailable")

    monkeypatch.setattr(jobs, "usable_cores", lambda _: 2)
    monkeypatch.setattr(os, "fork", refused)
    monkeypatch.setattr(os, "posix_spawn", refused)
    assert walk("log", Walk(5), 2)
    assert column("log", "weights") == expected_weights(5, 2)
    assert "so tasks take turns" in capsys.readouterr().err


def test_workers_end_cleanly_where_the_launcher_ignores_their_ends(monkeypatch):
    monkeypatch.setattr(jobs, "usable_cores", lambda _: 2)
    previous = signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    try:
        assert walk("log", Walk(5), 2)
    finally:
        signal.signal(signal.SIGCHLD, previous)
    assert column("log", "weights") == expected_weights(5, 2)

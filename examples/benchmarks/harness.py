"""What the benchmarks share: the two sets of programs, and timing scripts that call them."""

import io
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

FBMPY_BIN = Path(__file__).resolve().parents[2] / "bin"


@dataclass(frozen=True)
class Run:
    output: str
    seconds: float
    megabytes: float  # the largest resident size of any one process
    cpu_seconds: float


def fbm_bin():
    if "FBM_BIN" not in os.environ:
        sys.exit("Set FBM_BIN to the folder that holds FBM's programs (its float build).")
    return Path(os.environ["FBM_BIN"])


def one_core():
    """Confine this process and those that it starts to one core."""
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def describe_machine():
    information = Path("/proc/cpuinfo").read_text()
    name = re.search(r"model name\s*: (.*)", information)
    vectors = "AVX-512" if "avx512f" in information else "AVX2" if "avx2" in information else ""
    return f"{name[1] if name else platform.machine()} {vectors}".strip()


def run_script(script, programs, folder):
    """Run shell lines in a folder, with these programs first on PATH."""
    environment = {"FBMPY_PYTHON": sys.executable, **os.environ}
    environment["PATH"] = f"{programs}{os.pathsep}{environment['PATH']}"
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        began = time.perf_counter()
        process = subprocess.Popen(
            ["sh", "-ec", script], cwd=folder, env=environment, stdout=output, stderr=errors
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0), errors.seek(0)
        if process.returncode:
            sys.exit(f"{script}\nfailed: {errors.read()}")
        return Run(output.read(), seconds, usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime)


def best(script, programs, folder, before="rm -f log", repeats=3):
    """The quickest of a few runs of a script, each after an untimed one of `before`."""
    runs = []
    for _ in range(repeats):
        run_script(before, programs, folder)
        runs.append(run_script(script, programs, folder))
    return min(runs, key=lambda run: run.seconds)


@contextmanager
def fitted(table, options):
    """The open log of a data frame's fit, made in this process and on one core."""
    import fbmpy
    from fbmpy.cli.main import run

    with tempfile.TemporaryDirectory() as folder, redirect_stdout(io.StringIO()):
        table.to_csv(path := f"{folder}/table.csv", index=False)
        with redirect_stderr(io.StringIO()) as errors:
            status = run(["net-fit", path, f"{folder}/log", "--jobs", "1", *options.split()])
        if status:
            sys.exit(errors.getvalue())
        with fbmpy.open_log(f"{folder}/log") as log:
            yield log

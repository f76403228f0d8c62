import os

# Tests run side by side, so BLAS's own threads would only compete with them.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# A kernel that does not compile must fail its tests, not pass them slowly.
os.environ.setdefault("FBMPY_ENGINE", "compiled")

import gc
import io
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from fbmpy.cli.main import run

ROOT = Path(__file__).resolve().parent.parent

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """What is imported lives to the end, so spare the garbage collector from searching it."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


@dataclass
class Printed:
    out: str
    err: str


class Commands:
    """Runs command lines in this process, in a temporary folder."""

    def __init__(self, capsys, monkeypatch):
        self.capsys, self.monkeypatch = capsys, monkeypatch

    def _run(self, line, stdin):
        self.monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        self.capsys.readouterr()
        status = run(shlex.split(line))
        return status, Printed(*self.capsys.readouterr())

    def __call__(self, *lines, stdin=""):
        """Run lines that must succeed, and return what the last one printed."""
        for line in lines:
            status, printed = self._run(line, stdin)
            assert status == 0, f"{line}: {printed.err}"
        return printed

    def refused(self, line, stdin=""):
        """Run a line that must fail with a one-line message, and return the message."""
        status, printed = self._run(line, stdin)
        assert status != 0, f"{line} succeeded"
        assert len(printed.err.splitlines()) == 1, printed.err
        return printed.err


@pytest.fixture
def cli(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Commands(capsys, monkeypatch)


@pytest.fixture(scope="session")
def bin_environment():
    """An environment in which a shell finds this checkout's commands."""
    path = f"{ROOT / 'bin'}{os.pathsep}{os.environ['PATH']}"
    return {**os.environ, "PATH": path, "FBMPY_PYTHON": sys.executable}


@pytest.fixture
def shell(tmp_path, bin_environment):
    """Runs a shell script with real processes, in the same folder as `cli`."""

    def run_script(script, check=True):
        done = subprocess.run(
            ["bash", "-ec", script],
            cwd=tmp_path,
            env=bin_environment,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0 or not check, done.stderr
        return done

    return run_script


@pytest.fixture
def jax_back_end(monkeypatch):
    """Sends `--device gpu` to JAX's CPU back end, unless JAX_PLATFORMS names another."""
    monkeypatch.setenv("JAX_PLATFORMS", os.environ.get("JAX_PLATFORMS") or "cpu")
    # Most of these tests' time goes on compiling.
    monkeypatch.setenv("XLA_FLAGS", "--xla_backend_optimization_level=0")
    return pytest.importorskip("jax")

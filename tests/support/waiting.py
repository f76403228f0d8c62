"""Run a command in the background, and wait for it to get somewhere."""

import os
import shlex
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

PATIENCE = 120  # seconds; only a hang takes this long
ROOT = Path(__file__).resolve().parents[2]

# A background job inherits an ignored SIGINT. A preexec_fn would fork, which JAX cannot survive.
HEEDS_CTRL_C = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"

# The real program, but committing so often that a test has little to wait for.
HURRIED = """
import fbmpy.cli.main, fbmpy.executors.tasks, fbmpy.log.writer
fbmpy.log.writer.COMMIT_SECONDS = fbmpy.executors.tasks.SEGMENT_SECONDS = 0.05
fbmpy.cli.main.main()
"""


@contextmanager
def running(line, script=HURRIED):
    """A process that leads its own group, as in a terminal. It is killed when the block ends."""
    with subprocess.Popen(
        [sys.executable, "-c", HEEDS_CTRL_C + script, *shlex.split(line)],
        env={**os.environ, "PYTHONPATH": str(ROOT)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition):
    end = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < end, "waited in vain"
        time.sleep(0.05)
    return value


def has_ended(process_id):
    try:
        return Path(f"/proc/{process_id}/stat").read_text().rpartition(") ")[2][0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True

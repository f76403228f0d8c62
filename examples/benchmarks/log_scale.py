"""Appending to a log and reading it, with a thousand iterations and with a million."""

import argparse
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from harness import FBMPY_BIN, describe_machine, one_core, run_script

sys.path.insert(0, str(FBMPY_BIN.parent))

NETWORK = "5 5 5 / ih=0.2:0.5 bh=0.05:0.5 ho=x0.05:0.5 bo=0.05:0.5"
READERS = {
    "net-display": "net-display log",
    "log-last": "log-last log",
    "net-tbl of a sigma": "net-tbl th1 log > /dev/null",
}


def append_rows(path, count):
    """Microseconds a row, with commits and with growth, since no room is reserved."""
    import numpy as np

    from fbmpy.log import LogWriter

    began = time.perf_counter()
    with LogWriter(path) as writer:
        row = writer.log.chains[0].row(0) | {"rejection_rate": 0.1, "cpu_seconds": 0.0}
        for iteration, sigma in enumerate(np.random.default_rng(1).random(count), 1):
            row["iteration"], row["sigmas"][0] = iteration, sigma
            writer.append(0, row)
            writer.commit_if_due()
    return (time.perf_counter() - began) / count * 1e6


def measure(count):
    with tempfile.TemporaryDirectory() as folder:
        run_script(f"net-spec log {NETWORK}; net-gen log", FBMPY_BIN, folder)
        path = Path(folder, "log")
        with ProcessPoolExecutor(1) as other:  # or the readers would inherit its peak memory
            figures = {"append": f"{other.submit(append_rows, path, count).result():.1f} µs a row"}
        for name, script in READERS.items():
            runs = [run_script(script, FBMPY_BIN, folder) for _ in range(3)]
            best = min(runs, key=lambda run: run.seconds)
            figures[name] = f"{best.seconds:.2f} s, {best.megabytes:.0f} MB"
        return figures | {"file": f"{path.stat().st_size / 1e6:.1f} MB"}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--iterations", type=int, default=1_000_000)
    count = parser.parse_args().iterations
    one_core()
    small, large = measure(1000), measure(count)
    print(f"A 5-5-5 network, on one core of {describe_machine()}\n")
    print(f"| | 1,000 iterations | {count:,} iterations |\n| --- | --- | --- |")
    for name in small:
        print(f"| {name} | {small[name]} | {large[name]} |")


if __name__ == "__main__":
    main()

"""Time and memory of the table commands and the estimators, as a table grows tenfold in each way.

Needs Linux, and: pip install onnx pandas scikit-learn

Fits have 30 iterations, so that no time limit hides their growth. Memory is the peak of all of a
command's processes together, with shared pages counted once.
"""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from harness import FBMPY_BIN, describe_machine

USUAL = {"rows": 20_000, "columns": 10, "labels": 500, "classes": 3}
ESTIMATOR = """
import pandas; from fbmpy.sklearn import BayesianMLPClassifier
table = pandas.read_csv("t.csv"); y = table.pop("y")
BayesianMLPClassifier(iterations=30, n_jobs=-1).fit(table, y).predict_proba(table)
"""
JOBS = {
    "`net-fit`": "net-fit t.csv log --target y --iterations 30",
    "`net-apply`": "net-apply log t.csv",
    "`--total`": "net-apply log t.csv --total",
    "`net-explain`": "net-explain log first.csv",
    "`net-suggest`": "net-suggest log --maximize y=c0 --batch 8",
    "`net-effects`": "net-effects log",
    "`net-report`": "net-report log page.html",
    "`net-export --model`": "net-export --model log small",
    "ONNX": "net-export --model log small.onnx",
    "Estimator": shlex.join([sys.executable, "-c", ESTIMATOR]),
}


def table(rows, columns, labels, classes):
    generator = np.random.default_rng(0)
    x, label = generator.normal(size=(rows, columns)), generator.integers(labels, size=rows)
    score = x[:, 0] + x[:, 1] * x[:, 2] + generator.normal(size=labels)[label]
    y = pd.qcut(score + generator.normal(size=rows), classes, [f"c{n}" for n in range(classes)])
    return pd.DataFrame(x.round(4)).add_prefix("x").assign(label=[f"L{n}" for n in label], y=y)


def megabytes(process):
    """With its descendants."""
    with suppress(OSError, IndexError):  # it has just ended
        own = Path(f"/proc/{process}/smaps_rollup").read_text().split("Pss:")[1].split()[0]
        children = Path(f"/proc/{process}/task/{process}/children").read_text().split()
        return int(own) / 1024 + sum(map(megabytes, children))
    return 0


def measured(line, folder):
    environment = {
        "FBMPY_PYTHON": sys.executable,
        "PYTHONPATH": str(FBMPY_BIN.parent),
        **os.environ,
    }
    environment["PATH"] = f"{FBMPY_BIN}{os.pathsep}{environment['PATH']}"
    quiet = dict.fromkeys(["stdout", "stderr"], subprocess.DEVNULL)
    began, peak = time.perf_counter(), 0
    with subprocess.Popen(shlex.split(line), cwd=folder, env=environment, **quiet) as process:
        while process.poll() is None:
            peak = max(peak, megabytes(process.pid))
            time.sleep(0.05)
    if process.returncode:
        sys.exit(f"{line} failed")
    return f"{time.perf_counter() - began:.1f} s, {peak:.0f} MB"


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    print(f"{describe_machine()}; the usual table has {USUAL}\n")
    print(f"| Table | {' | '.join(JOBS)} |\n| --- {'| ---: ' * len(JOBS)}|")
    sizes = {f"10 × {name}": USUAL | {name: 10 * size} for name, size in USUAL.items()}
    for name, size in ({"warming": USUAL | {"rows": 2000}, "usual": USUAL} | sizes).items():
        with tempfile.TemporaryDirectory() as folder:
            (rows := table(**size)).to_csv(Path(folder, "t.csv"), index=False)
            rows[:1000].to_csv(Path(folder, "first.csv"), index=False)
            cells = [measured(line, folder) for line in JOBS.values()]
        if name != "warming":  # which compiled the kernels
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()

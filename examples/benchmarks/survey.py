"""Every command of FBM's that does real work, beside FBM's own, on a small job and a large one.

Usage: FBM_BIN=DIR python survey.py

Times are seconds on one core, start-up included. growth.py has the commands for tables.
"""

import tempfile
from pathlib import Path

import numpy as np
from harness import FBMPY_BIN, describe_machine, fbm_bin, one_core, run_script

# Cases, inputs, hidden units, iterations, and lines for the helpers.
JOBS = {"small": (200, 3, 7, 100, 1000), "large": (12_000, 24, 36, 600, 100_000)}
SETUP = """net-spec log {inputs} {hidden} 1 / ih=0.1:1:2 bh=0.1:1 ho=x0.1:1 bo=1
model-spec log real 0.1:1"""
MC = "cp short copy; mc-spec copy {}; net-mc copy {}"
SHARED = {
    "data-spec": "data-spec log {inputs} 1 / cases . cases . / +@x@ ...",
    "net-gen": "cp log bare; net-gen log {iterations}; log-copy log 0 short",
    "net-mc, hybrid": MC.format("sample-sigmas heatbath hybrid 50 0.2", 10),
    "net-mc, metropolis": MC.format("repeat 50 metropolis 0.01", 10),
    "net-mc, slice": MC.format("repeat 5 slice 0.01", 10),
    "net-gd, batch": "cp short copy; net-gd copy 300 100 / 0.001 batch",
    "net-gd, on-line": "cp short copy; net-gd copy 100 100 / 0.001 online",
    "net-pred": "net-pred np log 1:",
    "net-pred, quantiles": "net-pred dq log 1:%10",
    "net-avepred": "net-avepred p log 50 50 50 {iterations}",
    "net-tbl": "net-tbl tlLbh1@ log",
    "net-plt": "net-plt t w1@ log",
    "net-hist": "net-hist w1@ -3 3 20 log",
    "net-display": "net-display log",
    "net-eval": "net-eval log 1:%10 {grid}",
    "net-stepsizes": "net-stepsizes log 1",
    "net-dvar": "net-dvar log 1: / 0 100 0.001 1",
    "net-grad-test": "net-grad-test log 1 0.001 0",
    "net-genp": f"{MC.format('heatbath hybrid 1 0.1', 1)}; net-genp copy",
    "net-rej": "cp short copy; net-rej copy 10 {iterations}0",
    "annealing": "cp bare copy; mc-temp-sched copy 0.001:100 0.5; "
    "mc-spec copy AIS heatbath hybrid 2 0.1; net-mc copy 204; mc-ais IMW copy",
    "log-copy": "rm -f other; log-copy log 0: other",
    "log-append": "cp short copy; log-append log 1: copy",
    "log-equal": "log-equal log 1 other 1",
    "log-records": "log-records log",
    "grid": "grid 1:{lines}%1",
    "mean": "mean 20 < series",
    "series": "series msac 20 < series",
    "combine": "combine series 1 pairs",
    "find-min": "find-min < pairs",
    "extract": "extract 0.2 series chosen rest",
}
OWN = {
    "log-import": "cp bare copy; log-import ../fbm/log copy",
    "net-diag": "net-diag log 1:",
    "net-report": "net-report log 1: page.html",
    "net-export": "net-export log 1: draws.nc",
    "committee": "committee log 1:",
    "aleco-train": "cp short copy; aleco-train copy 200",
    "ebl-train": "cp short copy; ebl-train copy --cycles 2",
}


def seconds(programs, lines, folder, cases, inputs, hidden, iterations, length):
    generator = np.random.default_rng(0)
    grid = " ".join(f"/ -1 1 {iterations * (n == 0)}" for n in range(inputs))
    sizes = {"inputs": inputs, "hidden": hidden, "iterations": iterations, "lines": length}
    folder.mkdir()
    for name, shape in (("cases", (cases, inputs + 1)), ("series", length), ("pairs", (length, 2))):
        np.savetxt(folder / name, generator.normal(size=shape), "%.4f")
    run_script(SETUP.format(**sizes), programs, folder)
    return {
        name: run_script(line.format(grid=grid, **sizes), programs, folder).seconds
        for name, line in lines.items()
    }


def both_sides(job):
    """FBM goes first, to leave a log to import."""
    with tempfile.TemporaryDirectory() as folder:
        theirs = seconds(fbm_bin(), SHARED, Path(folder, "fbm"), *job)
        return seconds(FBMPY_BIN, SHARED | OWN, Path(folder, "ours"), *job), theirs


def main():
    one_core()
    print(f"{describe_machine()}; fbmpy's seconds, and in brackets FBM's\n")
    both_sides(JOBS["small"])  # which compiles whatever is needed
    pairs = [both_sides(job) for job in JOBS.values()]
    for name in SHARED | OWN:
        cells = (
            f"{own[name]:.2f}" + (f" ({it[name]:.2f})" if name in it else "") for own, it in pairs
        )
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()

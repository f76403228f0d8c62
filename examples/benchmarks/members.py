"""Time aleco-train on committees of 100, start-up included, and net-gd beside FBM's.

Usage: [FBM_BIN=DIR] python members.py
"""

import os
import tempfile
from dataclasses import dataclass

import numpy as np
from harness import FBMPY_BIN, best, describe_machine, fbm_bin, one_core, run_script

DATA = "gen-gauss5 300 >train; gen-gauss5 30 --seed 2 >valid"
PREPARE = """
rm -f log
net-spec log 5 5 logistic 5 / ih=1 bh=1 ho=1
model-spec log class
data-spec log 5 1 5 / train .
"""
COMMITTEES = {"early-stopped": "--validation valid", "overtrained for 1000 epochs": ""}
DENSE = "ih=1 bh=1 ho=1 bo=1"
# Two filters of width 3, along 21 inputs.
FILTERS = [(x + dx + 1, 2 * x + k + 1, 2 * dx + k + 1) for x, dx, k in np.ndindex(19, 3, 2)]


@dataclass(frozen=True)
class Descent:
    net: str
    model: str
    passes: int  # through 300 cases
    method: str = "online"


DESCENTS = [
    Descent("5 5 5 / ih=1 bh=1 ho=1", "class", 50_000, "batch"),
    Descent("5 5 5 / ih=1 bh=1 ho=1", "class", 50_000),
    Descent("2 15 1 / ih=+ bh=+ ho=+ bo=+", "binary", 50_000),  # that of FBM's example
    Descent(f"1 8 1 / {DENSE}", "real 1", 50_000),
    Descent(f"21 20 3 / {DENSE}", "class", 20_000),
    Descent(f"64 64 64 10 / {DENSE} hh=1 bh1=1", "class", 2000),
    Descent("21 38 3 / ih=1 config:filters bh=1 ho=1 bo=1", "class", 20_000),
    Descent(f"10 16 softmax 3 / {DENSE}", "class", 20_000),
    Descent(f"10 16 normalize 3 / {DENSE}", "class", 20_000),
    Descent("10 8 8 identity product:0 3 / ih0=1 bh0=1 ih1=1 bh1=1 ho=1 bo=1", "class", 20_000),
]


def time_descent(descent, folder):
    """FBM's seconds, and ours."""
    inputs, *_, outputs = map(int, filter(str.isdigit, descent.net.partition("/")[0].split()))
    generator = np.random.default_rng(1)
    columns = generator.normal(size=(300, inputs)), generator.integers(max(outputs, 2), size=300)
    np.savetxt(f"{folder}/cases", np.column_stack(columns), "%.4g")
    np.savetxt(f"{folder}/filters", FILTERS, "%d")
    classes = {"class": outputs, "binary": 2}.get(descent.model, "")
    prepare = f"""rm -f log; net-spec log {descent.net}; model-spec log {descent.model}
        data-spec log {inputs} 1 {classes} / cases ."""
    command = f"net-gd log {descent.passes} 1000 / 0.1 {descent.method}"
    return [best(command, bin, folder, prepare).seconds for bin in (fbm_bin(), FBMPY_BIN)]


def main():
    print(describe_machine())
    with tempfile.TemporaryDirectory() as folder:
        run_script(DATA, FBMPY_BIN, folder)
        for name, options in COMMITTEES.items():
            for cores, jobs in ("one core", "--jobs 1"), ("all cores", ""):
                command = f"aleco-train log --members 100 {options} {jobs}"
                run = best(command, FBMPY_BIN, folder, PREPARE)
                print(f"100 members, {name}, {cores}: {run.seconds:.2f} s, {run.megabytes:.0f} MB")
        if "FBM_BIN" in os.environ:
            one_core()
            for descent in DESCENTS:
                fbm, ours = time_descent(descent, folder)
                print(f"{descent}: fbmpy {ours:.2f} s, FBM {fbm:.2f} s: {fbm / ours:.1f}×")


if __name__ == "__main__":
    main()

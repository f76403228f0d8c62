"""Time aleco-train on committees of 100, start-up included, and net-gd beside FBM's.

Usage: [FBM_BIN=DIR] python members.py
"""

import os
import tempfile

from harness import FBMPY_BIN, best, describe_machine, fbm_bin, one_core, run_script

DATA = "gen-gauss5 300 >train; gen-gauss5 30 --seed 2 >valid"
PREPARE = """
rm -f log
net-spec log 5 5 {} 5 / ih=1 bh=1 ho=1
model-spec log class
data-spec log 5 1 5 / train .
"""
COMMITTEES = {"early-stopped": "--validation valid", "overtrained for 1000 epochs": ""}
DESCENTS = ["net-gd log 50000 1000 / 0.1 batch", "net-gd log 50000 1000 / 0.1 online"]


def main():
    print(describe_machine())
    with tempfile.TemporaryDirectory() as folder:
        run_script(DATA, FBMPY_BIN, folder)
        for name, options in COMMITTEES.items():
            for cores, jobs in ("one core", "--jobs 1"), ("all cores", ""):
                command = f"aleco-train log --members 100 {options} {jobs}"
                run = best(command, FBMPY_BIN, folder, PREPARE.format("logistic"))
                print(f"100 members, {name}, {cores}: {run.seconds:.2f} s, {run.megabytes:.0f} MB")
        if "FBM_BIN" in os.environ:
            one_core()
            for command in DESCENTS:
                fbm, ours = (
                    best(command, bin, folder, PREPARE.format("")).seconds
                    for bin in (fbm_bin(), FBMPY_BIN)
                )
                print(f"{command}: fbmpy {ours:.2f} s, FBM {fbm:.2f} s: {fbm / ours:.1f}×")


if __name__ == "__main__":
    main()

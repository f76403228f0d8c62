"""Time whole commands beside FBM on one core: Experiment 1, short trajectories and start-up.

Usage: FBM_BIN=DIR python scripts.py
"""

import os
import sys
import tempfile

from harness import FBMPY_BIN, best, describe_machine, fbm_bin, one_core, run_script

EXPERIMENT = f"sh -e '{FBMPY_BIN.parent / 'examples' / 'experiment1.sh'}'"
SHORT = "repeat 10 sample-sigmas heatbath 0.95 hybrid 10:2 0.45 negate"
SHORT_ITERATIONS = 3000
QUICK_COMMANDS = [
    "net-spec other 5 5 5 / ih=1 ho=1",
    "model-spec other class",
    "data-spec other 5 1 5 / train . test .",
    "net-gen other",
    "mc-spec log negate",
    "net-display log",
    "net-tbl th1 log",
    "log-last log",
]


def short_iteration_seconds(programs, folder):
    prepare = f"cp start log; mc-spec log {SHORT}"
    run_script(f"rm -f log; {EXPERIMENT}; cp log start", programs, folder)
    few, many = (
        best(f"net-mc log {201 + n}", programs, folder, prepare).seconds
        for n in (0, SHORT_ITERATIONS)
    )
    return (many - few) / SHORT_ITERATIONS


def main():
    one_core()
    print(describe_machine())
    with tempfile.TemporaryDirectory() as folder:
        os.environ["FBMPY_CACHE"] = f"{folder}/cache"
        run_script("gen-gauss5 300 >train; gen-gauss5 10000 --seed 2 >test", FBMPY_BIN, folder)
        first = run_script(EXPERIMENT, FBMPY_BIN, folder)
        fbm, ours = (best(EXPERIMENT, programs, folder) for programs in (fbm_bin(), FBMPY_BIN))
        print(f"First compilation: {first.seconds - ours.seconds:.0f} s, {first.megabytes:.0f} MB")
        print(
            f"Experiment 1: fbmpy {ours.seconds:.2f} s and {ours.megabytes:.0f} MB, "
            f"FBM {fbm.seconds:.2f} s: {fbm.seconds / ours.seconds:.1f}×"
        )
        fbm, ours = (short_iteration_seconds(bin, folder) for bin in (fbm_bin(), FBMPY_BIN))
        print(f"{SHORT}: fbmpy {ours * 1e3:.2f} ms, FBM {fbm * 1e3:.2f} ms: {fbm / ours:.1f}×")

        imports = f"'{sys.executable}' -c 'import numpy, h5py, click'"
        floor = best(imports, FBMPY_BIN, folder, ":", 9).seconds
        print(f"Importing numpy, h5py and click: {floor:.3f} s")
        for command in QUICK_COMMANDS:
            before = "net-spec other 5 5 5 / ih=1 ho=1" if command.startswith("net-gen") else ":"
            seconds = best(command, FBMPY_BIN, folder, before, 9).seconds
            print(f"  {command.split()[0]}: {seconds / floor:.2f}× that")


if __name__ == "__main__":
    main()

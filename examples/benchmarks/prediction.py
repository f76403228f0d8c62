"""Time net-pred and the test-set quantities beside FBM, on one core, start-up included.

    FBM_BIN=... python examples/benchmarks/prediction.py [--networks 5000] [--cases 10000]

Each program predicts from networks that its own net-gen drew from the same prior. A second table
shows that fbmpy's memory does not grow with the number of networks.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from harness import FBMPY_BIN, describe_machine, fbm_bin, one_core, run_script

# The layers, the model, the values that a target can take, and the commands to time.
ROWS = {
    "5-5-5 class": ("5 5 5", "class", 5, ["net-pred mpna", "net-pred ma", "net-tbl LABC"]),
    "1-8-1 real": ("1 8 1", "real 0.5:4", None, ["net-pred npa", "net-pred na", "net-tbl LAB"]),
    "3-10-1 binary": ("3 10 1", "binary", 2, ["net-pred mpna", "net-tbl LAB"]),
    "21-20-3 class": ("21 20 3", "class", 3, ["net-pred mpna", "net-tbl L", "net-tbl V"]),
}
QUANTILE_SHARE = 25  # FBM keeps 101 draws for each network and case, so it gets fewer networks


def prepare(name, networks, cases, programs, folder):
    layers, model, values, _ = ROWS[name]
    inputs, generator = int(layers.split()[0]), np.random.default_rng(0)
    targets = generator.integers(values, size=cases) if values else generator.normal(size=cases)
    table = np.column_stack([generator.normal(size=(cases, inputs)), targets])
    np.savetxt(Path(folder, "cases"), table, "%.4g")
    script = f"""net-spec log {layers} / ih=x1:4 bh=0.5:4 ho=x1:4 bo=1
        model-spec log {model}
        data-spec log {inputs} 1 {values or ""} / cases@1:10 . cases .
        net-gen log {networks}
        net-pred npa log 1"""  # compiles the kernels if they are not cached
    run_script(script, programs, folder)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--networks", type=int, default=5000)
    parser.add_argument("--cases", type=int, default=10_000)
    arguments = parser.parse_args()
    networks, cases = arguments.networks, arguments.cases
    one_core()
    print(f"{describe_machine()}; {networks:,} networks by {cases:,} cases; seconds\n")
    print("| Network | Command | fbmpy | FBM | Against FBM |\n| --- | --- | ---: | ---: | ---: |")
    for name, (_, _, values, commands) in ROWS.items():
        lines = [f"{command} log 1:" for command in commands]
        if values is None:
            lines.append(f"net-pred dq log 1:%{QUANTILE_SHARE}")
        with tempfile.TemporaryDirectory() as ours, tempfile.TemporaryDirectory() as theirs:
            places = (FBMPY_BIN, ours), (fbm_bin(), theirs)
            for place in places:
                prepare(name, networks, cases, *place)
            for line in lines:
                fbmpy, fbm = (run_script(line, *place).seconds for place in places)
                cells = f"{fbmpy:.2f} | {fbm:.2f} | {fbm / fbmpy:.1f}×"
                print(f"| {name} | `{line}` | {cells} |", flush=True)

    print("\n| `net-pred pndq`, 1,000 cases: networks | Seconds | MB |\n| ---: | ---: | ---: |")
    with tempfile.TemporaryDirectory() as folder:
        prepare("1-8-1 real", 4 * networks, 1000, FBMPY_BIN, folder)
        for count in (networks // 25, networks, 4 * networks):
            run = run_script(f"net-pred pndq log 1:{count}", FBMPY_BIN, folder)
            print(f"| {count:,} | {run.seconds:.2f} | {run.megabytes:.0f} |", flush=True)


if __name__ == "__main__":
    main()

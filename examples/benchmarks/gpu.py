"""Time a leapfrog step on a GPU: in fbmpy, in FBM's net-mc-gpu and in a bare jitted JAX loop.

Usage: FBM_BIN=DIR python gpu.py [--cases N] [--chains K] [--seconds S] [ROW ...]

Steps are timed as in leapfrog.py. The bare loop multiplies at full single precision, as fbmpy does.
fbmpy on all the processor's cores is timed too, to show from what size the GPU pays.
"""

import argparse
import os
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import leapfrog
import numpy as np
from harness import FBMPY_BIN, describe_machine, fbm_bin
from leapfrog import DEEP, Row, command_step, jax_step, make_cases

ROWS = {
    "64-64-64-10": Row((64, 64, 64, 10), 5000, "class", DEEP),
    "256-256-128-10": Row((256, 256, 128, 10), 10_000, "class", DEEP),
    "784-256-128-10": Row((784, 256, 128, 10), 60_000, "class", DEEP),
}
HEADINGS = (
    *("Network", "Cases", "fbmpy", "A chain of a batch", "FBM", "Bare JAX", "fbmpy on the CPU"),
    *("Against FBM", "Against JAX", "Against the CPU"),
)


def measure(row, chains, folder):
    """Seconds a step, in the order of the table's columns."""
    np.savetxt(Path(folder, "cases"), np.column_stack(make_cases(row)), "%.4g")
    ours = command_step(row, FBMPY_BIN, folder, "--device gpu")
    batched = command_step(row, FBMPY_BIN, folder, f"--device gpu --chains {chains}") / chains
    fbm = None
    if (fbm_bin() / "net-mc-gpu").exists():
        Path(folder, "net-mc").symlink_to(fbm_bin().resolve() / "net-mc-gpu")
        fbm = command_step(row, f"{folder}{os.pathsep}{fbm_bin()}", folder)
    return ours, batched, fbm, jax_step(row), command_step(row, FBMPY_BIN, folder)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("rows", nargs="*", metavar="ROW", help=", ".join(ROWS))
    parser.add_argument("--cases", type=int, help="in place of each row's own number")
    parser.add_argument("--chains", type=int, default=4, help="in the batch (default 4)")
    parser.add_argument("--seconds", type=float, default=10, help="of a long run (default 10)")
    arguments = parser.parse_args()
    leapfrog.SECONDS = arguments.seconds  # it must dwarf the variation in the time to compile

    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # leave memory for the commands
    import jax

    device = jax.devices()[0]
    if device.platform == "cpu" and os.environ.get("JAX_PLATFORMS") != "cpu":
        sys.exit("JAX finds no GPU. JAX_PLATFORMS=cpu tries this script out without one.")
    if not (fbm_bin() / "net-mc-gpu").exists():
        print("FBM_BIN has no net-mc-gpu, so FBM's columns stay empty.", file=sys.stderr)
    print(f"Device: {device.device_kind}; processor: {describe_machine()}; microseconds a step\n")
    print(f"| {' | '.join(HEADINGS)} |\n| --- {'| ---: ' * (len(HEADINGS) - 1)}|")
    for name in arguments.rows or ROWS:
        row = replace(ROWS[name], cases=arguments.cases or ROWS[name].cases)
        with tempfile.TemporaryDirectory() as folder, jax.default_matmul_precision("highest"):
            times = measure(row, arguments.chains, folder)
        cells = [f"{float(f'{t * 1e6:.3g}'):,g}" if t else "" for t in times]
        cells += [f"{t / times[0]:.2f}×" if t else "" for t in times[2:]]
        print(f"| {name} | {row.cases:,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()

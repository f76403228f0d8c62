"""Time and memory of one ebl-train run on the thyroid data, on one core.

Usage: ebl_thyroid.py DATA, a folder that holds thyroid/train.txt (see examples/ebl/Makefile).
"""

import shlex
import sys
import tempfile
from pathlib import Path

from harness import FBMPY_BIN, describe_machine, one_core, run_script


def main(data):
    train = shlex.quote(str(Path(data, "thyroid", "train.txt").resolve()))
    specify = f"""
        net-spec log 21 5 3 / ih=1 bh=1 ho=1 bo=1
        model-spec log class
        data-spec log 21 1 3 / {train} . / +@x@ ...
        ebl-train log --cycles 1  # compiles the kernels, if need be
    """
    one_core()
    with tempfile.TemporaryDirectory() as folder:
        run_script(specify, FBMPY_BIN, folder)
        run = run_script("ebl-train log", FBMPY_BIN, folder)
    print(describe_machine())
    print(run.output.splitlines()[0])
    print(f"{run.seconds:.1f} s, {run.megabytes:.0f} MB")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])

"""Time data-spec on large tables and at start-up, and measure its memory.

    [FBM_BIN=...] python examples/benchmarks/table_scale.py [--rows 1000000]

Each form of table is read at a tenth of the size too, to show that time is linear. The peers are
numpy.loadtxt on the plain table and, if FBM_BIN is set, FBM's data-spec, which stores nothing.
"""

import argparse
import io
import os
import shlex
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import FBMPY_BIN, describe_machine, fbm_bin, one_core, run_script

COLUMNS = 20
BLOCK_ROWS = 1000
NET_SPEC = f"net-spec log {COLUMNS - 1} 5 1 / ih=1 ho=1"
DATA_SPEC = f"data-spec log {COLUMNS - 1} 1 / table ."
PYTHON = shlex.quote(sys.executable)
FORMS = {
    "spaces": lambda text: text,
    "commas, CRLF": lambda text: text.replace(" ", ",").replace("\n", "\r\n"),
    "commas, a quoted text column": lambda text: text.replace(" ", ",").replace("\n", ',"a b"\n'),
}
FORMS |= {
    "header, commas": FORMS["commas, CRLF"],
    "header, commas, a quoted text column": FORMS["commas, a quoted text column"],
    "header, semicolons, decimal commas": lambda text: text.replace(" ", ";").replace(".", ","),
}


def write_table(folder, rows, form):
    block = io.StringIO()
    np.savetxt(block, np.random.default_rng(0).normal(size=(BLOCK_ROWS, COLUMNS)), "%.6f")
    with Path(folder, "table").open("w", newline="") as file:
        if form.startswith("header"):
            file.write(FORMS[form](" ".join(f"x{n}" for n in range(COLUMNS)) + "\n"))
        file.writelines([FORMS[form](block.getvalue())] * max(1, rows // BLOCK_ROWS))


def data_spec(folder, programs=FBMPY_BIN):
    Path(folder, "log").unlink(missing_ok=True)
    run_script(NET_SPEC, programs, folder)
    return run_script(DATA_SPEC, programs, folder)


def python(code, folder):
    return run_script(f"OPENBLAS_NUM_THREADS=1 {PYTHON} -c '{code}'", FBMPY_BIN, folder)


def report(reader, form, rows, run):
    print(f"| {reader} | {form} | {rows:,} | {run.seconds:.2f} | {run.megabytes:.0f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=1_000_000)
    most = parser.parse_args().rows
    one_core()
    print(f"{describe_machine()}; {COLUMNS} columns\n")
    print("| Reader | Table | Rows | Seconds | MB |\n| --- | --- | ---: | ---: | ---: |")
    with tempfile.TemporaryDirectory() as folder:
        for form in FORMS:
            for rows in most // 10, most:
                write_table(folder, rows, form)
                report("data-spec", form, rows, data_spec(folder))
        write_table(folder, most, "spaces")
        loaded = python('import numpy; numpy.loadtxt("table")', folder)
        report("numpy.loadtxt", "spaces", most, loaded)
        if "FBM_BIN" in os.environ:
            report("FBM's data-spec", "spaces", most, data_spec(folder, fbm_bin()))

        write_table(folder, BLOCK_ROWS, "spaces")
        pairs = [(data_spec(folder), python("import numpy, h5py, click", folder)) for _ in range(7)]
        ours, imports = (min(run.seconds for run in runs) for runs in zip(*pairs, strict=True))
        print(
            f"\n{BLOCK_ROWS:,} rows take {ours / imports:.2f}× the import of numpy, h5py and click"
        )


if __name__ == "__main__":
    main()

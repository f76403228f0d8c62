"""Time and memory of net-mc up to a million cases, and rejection rates in both precisions.

Usage: python many_cases.py
"""

import tempfile
from pathlib import Path

import numpy as np
from harness import FBMPY_BIN, describe_machine, run_script

INPUTS = 20
STEPS = 200


def write_cases(path, cases, block=10_000):
    """In blocks, since a child's peak memory is never less than this process's."""
    generator = np.random.default_rng(1)
    with open(path, "w") as file:
        for _ in range(cases // block):
            inputs = generator.normal(size=(block, INPUTS))
            targets = np.tanh(inputs[:, 0] + inputs[:, 1]) + generator.normal(0, 0.3, block)
            np.savetxt(file, np.column_stack([inputs, targets]), "%.4f")


def main():
    print(describe_machine())
    with tempfile.TemporaryDirectory() as folder:

        def run(script):
            return run_script(script, FBMPY_BIN, folder)

        def specify(cases):
            run(f"""rm -f log; net-spec log {INPUTS} 8 1 / ih=0.2:2 bh=0.2:2 ho=x1:2 bo=1
                model-spec log real 0.3:2; data-spec log {INPUTS} 1 / cases@1:{cases} .
                net-gen log fix 0.2 rand""")

        write_cases(Path(folder, "cases"), 1_000_000)
        for cases in (10_000, 100_000, 1_000_000):
            specify(cases)
            run(f"mc-spec log sample-sigmas heatbath hybrid {STEPS} 0.1")
            sampled = run("net-mc log 3 --jobs 1")
            minutes = np.array(run("net-tbl k log 1:3").output.split(), float)
            nanoseconds = np.diff(minutes).min() * 60e9 / STEPS / cases
            data = cases * (INPUTS + 1) * 8 / 2**20
            print(
                f"{cases:>9,} cases: {nanoseconds:.1f} ns a case and step; "
                f"{sampled.megabytes:.0f} MB for {data:.0f} MB of data"
            )

        specify(100_000)
        run("""mc-spec log sample-sigmas heatbath hybrid 30 0.3; net-mc log 100
            mc-spec log heatbath hybrid 10 0.7""")
        for precision in ("single", "double"):
            run(f"cp log {precision}; net-mc {precision} 500 --precision {precision}")
            rejected = np.array(run(f"net-tbl r {precision} 101:").output.split(), float)
            error = rejected.std() / len(rejected) ** 0.5
            print(
                f"Rejection rate at 100,000 cases, {precision}: {rejected.mean():.3f} ± {error:.3f}"
            )


if __name__ == "__main__":
    main()

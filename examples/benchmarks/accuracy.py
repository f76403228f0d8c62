"""Test scores of net-fit's defaults, and the coverage of its 90% intervals.

The data folder holds plain text, with the target last and no header:

    uci/NAME/data.txt        yacht, energy and concrete, from the UCI repository
    uci/NAME/test-rows.txt   a line for each split, listing its test rows from 0
    NAME/train.txt, test.txt vowel and thyroid

The five-Gaussian sets are generated.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import FBMPY_BIN, describe_machine, run_script

REGRESSIONS = ("yacht", "energy", "concrete")
PROBLEMS = (*REGRESSIONS, "vowel", "thyroid", "gauss5")
MEASURES = {"log_prob": "{:.3f}", "rmse": "{:.3f}", "coverage": "{:.1%}", "accuracy": "{:.2%}"}


def splits(name, data, count, folder):
    """Pairs of training and test rows."""
    if name == "gauss5":
        for number in range(1, count + 1):
            lines = [f"gen-gauss5 300 --seed {number}1", f"gen-gauss5 10000 --seed {number}2"]
            texts = [run_script(line, FBMPY_BIN, folder).output for line in lines]
            yield [np.loadtxt(text.splitlines()) for text in texts]
    elif name in REGRESSIONS:
        rows = np.loadtxt(data / "uci" / name / "data.txt")
        for test in np.loadtxt(data / "uci" / name / "test-rows.txt", int, ndmin=2)[:count]:
            yield np.delete(rows, test, axis=0), rows[test]
    else:
        yield [np.loadtxt(data / name / f"{part}.txt") for part in ("train", "test")]


def fit_and_score(train, test, fit_options, folder):
    header = ",".join([*(f"x{column}" for column in range(1, train.shape[1])), "y"])
    for name, rows in ("train.csv", train), ("test.csv", test):
        np.savetxt(folder / name, rows, "%.15g", ",", header=header, comments="")
    (folder / "model.h5").unlink(missing_ok=True)
    fit = run_script(f"net-fit train.csv model.h5 --target y {fit_options}", FBMPY_BIN, folder)
    scores = json.loads(run_script("net-apply model.h5 test.csv --score", FBMPY_BIN, folder).output)
    settled = "have settled" in fit.output
    return scores | {"seconds": fit.seconds, "megabytes": fit.megabytes, "settled": settled}


def table_row(name, results):
    cells = [name, str(len(results))]
    for measure, style in MEASURES.items():
        values = [result[measure] for result in results if measure in result]
        cell = style.format(np.mean(values)) if values else ""
        if len(values) > 1:
            cell += " ± " + style.format(np.std(values, ddof=1) / len(values) ** 0.5)
        cells.append(cell)
    cells.append(str(sum(result["settled"] for result in results)))
    cells += [f"{max(result[cost] for result in results):.0f}" for cost in ("seconds", "megabytes")]
    return f"| {' | '.join(cells)} |"


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("problems", nargs="*", help=f"any of {', '.join(PROBLEMS)}; by default all")
    parser.add_argument("--data", type=Path, help="the data folder")
    parser.add_argument("--splits", type=int, default=20, help="or five-Gaussian sets (20)")
    parser.add_argument("--minutes", type=float, default=1, help="the most for a fit (1)")
    parser.add_argument("--jobs", type=int, default=2, help="cores for a fit (2)")
    options = parser.parse_args()
    problems = options.problems or PROBLEMS
    if unknown := set(problems) - set(PROBLEMS):
        parser.error(f"unknown problem: {unknown.pop()}")
    if options.data is None and set(problems) != {"gauss5"}:
        parser.error("give the data folder with --data")

    fit_options = f"--minutes {options.minutes} --jobs {options.jobs}"
    print(f"net-fit {fit_options} on {describe_machine()}; means ± standard errors\n")
    headings = ["Data", "Fits", "Log probability", "RMSE", "90% coverage", "Accuracy"]
    headings += ["Settled", "Most seconds", "Most MB"]
    print(f"| {' | '.join(headings)} |\n{'| --- ' * len(headings)}|", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name in problems:
            results = []
            for train, test in splits(name, options.data, options.splits, folder):
                results.append(fit_and_score(train, test, fit_options, folder))
                print(name, len(results), json.dumps(results[-1]), file=sys.stderr, flush=True)
            print(table_row(name, results), flush=True)


if __name__ == "__main__":
    main()

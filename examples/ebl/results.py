"""Set the Makefile's results beside Gutjahr and Nautze's, as Markdown.

Usage: results.py OUT "PROBLEM ..." "METHOD ..."
"""

import json
import re
import sys
from pathlib import Path
from statistics import mean

TITLES = {
    "vowel": "Vowel, 10-13-3-11, raw inputs",
    "vowel_small": "Vowel, 10-3-11, raw inputs",
    "thyroid": "Thyroid, 21-5-3, standardised inputs",
}
# Hit rates quoted from section 5 of the paper. Its classical Bayesian learning has zero means.
PAPER = {
    "vowel": {"grouped": "52.3", "paper": "58.5"},
    "thyroid": {
        "none": "98.1 (training 100.0)",
        "grouped": "98.9 (training 99.9)",
        "paper": "99.2 (training 100.0)",
    },
}
HEADINGS = [
    "Method",
    "Training",
    "Test: mean ± sd",
    "Best",
    "Top-ranked",
    "Ranked committee",
    "All averaged",
    "Log evidence",
    "Classes",
    "Converged",
    "The paper",
]


def table_row(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"


def scores(folder: Path, method: str, kind: str) -> dict:
    return json.loads((folder / f"{method}.{kind}.json").read_text())


def method_row(folder: Path, method: str) -> str:
    test = scores(folder, method, "test")
    accuracies = [100 * member["accuracy"] for member in test["members"]]  # in order of rank
    printed = (folder / f"{method}.txt").read_text()
    endings = re.findall(r"classes (\d+), log evidence (\S+)", printed)
    classes = [int(count) for count, _ in endings]
    return table_row(
        [
            "`ebl --error likelihood`" if method == "likelihood" else f"`{method}`",
            f"{100 * scores(folder, method, 'train')['member_mean']:.1f}",
            f"{mean(accuracies):.2f} ± {100 * (test['member_sd'] or 0):.2f}",
            f"{max(accuracies):.2f}",
            f"{accuracies[0]:.2f}",
            f"{100 * scores(folder, method, 'committee')['accuracy']:.2f}",
            f"{100 * test['accuracy']:.2f}",
            f"{mean(float(evidence) for _, evidence in endings):.0f}" if endings else "",
            "–".join(map(str, sorted({min(classes), max(classes)}))) if classes else "",
            f"{printed.count('converged in')} of {len(accuracies)}",
            PAPER[folder.name.split("_")[0]].get(method, ""),
        ]
    )


def problem_lines(folder: Path, methods: list[str]) -> list[str]:
    sampled = f"{100 * scores(folder, 'net-mc', 'committee')['accuracy']:.2f}"
    lines = ["", f"## {TITLES[folder.name]}", "", table_row(HEADINGS)]
    lines += [table_row(["---"] * len(HEADINGS))]
    lines += [method_row(folder, method) for method in methods]
    lines += [table_row(["`net-mc`, relevance priors", *[""] * 5, sampled, *[""] * 4])]
    for method in [method for method in methods if method in ("paper", "ebl")]:
        printed = (folder / f"{method}.txt").read_text()
        table = printed[printed.index("Weight classes") :].splitlines()
        lines += ["", f"The `{method}` network of highest evidence:", "", "```", *table, "```"]
    return lines


def main(out: str, problems: str, methods: str) -> None:
    lines = [
        "# Extended Bayesian Learning",
        "",
        "Hit rates in %, over restarts from random weights. *Best* is picked by its test score,",
        "so it is optimistic. *Top-ranked* and the committee's members are picked by the evidence",
        "(by the training error for `none`). Only `ebl` pays for its classes in the log evidence.",
    ]
    for problem in problems.split():
        lines += problem_lines(Path(out, problem), methods.split())
    sys.stdout.buffer.write("\n".join([*lines, ""]).encode())


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])

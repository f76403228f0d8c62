"""A committee's results, as text and as JSON."""

import math
from typing import Any

import numpy as np

from fbmpy.nulls import with_nulls
from fbmpy.report.undefined import or_dash
from fbmpy.run.prediction.committee import Committee

ORDERS = {
    "none": "in the order given",
    "validation": "ranked by validation error",
    "train": "ranked on the training cases",
    "evidence": "ranked by evidence",
    "test": "ranked by test score",
}
LEAK = "This ranking leaks the test set: the results are optimistic, most of all for small sizes."


def committee_json(committee: Committee) -> dict[str, Any]:
    """Values that are undefined, such as the sd of one member, are null."""
    scores = committee.scores
    mean, sd = _mean_and_sd(scores.members)
    summary: dict[str, Any] = {
        scores.measure: scores.whole,
        "size": len(committee.members),
        "cases": committee.cases,
        "rank": committee.rank,
        "leaks_test_set": committee.rank == "test",
        "member_mean": mean,
        "member_sd": sd,
    }
    for key, values in ("class_accuracy", scores.classes), ("curve", scores.curve):
        if values:
            summary[key] = values
    summary["members"] = [
        member._asdict() | {scores.measure: score}
        for member, score in zip(committee.members, scores.members, strict=True)
    ]
    return with_nulls(summary)


def committee_lines(committee: Committee) -> list[str]:
    scores, size = committee.scores, len(committee.members)
    name = "accuracy" if scores.measure == "accuracy" else "RMS error"

    def shown(value: float) -> str:
        return or_dash(value, ".2%" if name == "accuracy" else ".5g")

    mean, sd = _mean_and_sd(scores.members)
    lines = [
        f"Committee of {size} of {committee.candidates} networks, {ORDERS[committee.rank]}, "
        f"on {committee.cases} test cases",
        *[LEAK] * (committee.rank == "test"),
        "",
        f"Committee {name}: {shown(scores.whole)}",
        f"Members' {name}:  mean {shown(mean)}, sd {shown(sd)}",
    ]
    if scores.classes:
        lines += ["", "Class  Accuracy"]
        lines += [f"{label:5}  {shown(value):>8}" for label, value in enumerate(scores.classes)]
    if scores.curve:
        lines += ["", f"{'Size':>5} {'Committee':>10} {'Newcomer':>10}  Iteration"]
        rows = zip(scores.curve, scores.members, committee.members, strict=True)
        for count, (together, alone, member) in enumerate(rows, 1):
            place = f"{member.log}:{member.iteration}"
            if member.chain:
                place += f" (chain {member.chain})"
            lines.append(f"{count:5} {shown(together):>10} {shown(alone):>10}  {place}")
    return lines


def _mean_and_sd(values: list[float]) -> tuple[float, float]:
    sd = float(np.std(values, ddof=1)) if len(values) > 1 else math.nan
    return float(np.mean(values)), sd

"""Scores in words, each beside its baseline."""

import math
import textwrap
from typing import Any, NamedTuple

from fbmpy.predict.scores import Scores
from fbmpy.report.diagnosis import WIDTH
from fbmpy.report.printable import printable
from fbmpy.run.fitting.validation import Validation

NAMES = {
    "concordance": "concordance",
    "accuracy": "accuracy",
    "auc": "AUC",
    "brier": "Brier score",
    "rmse": "root mean square error",
    "mae": "mean absolute error",
    "crps": "CRPS",
    "coverage": "within their 90% intervals",
    "total_ratio": "predicted total over actual",
    "log_prob": "mean log probability",
}
SHARES = "accuracy", "coverage"
UNITLESS = "concordance", "auc", "brier", "total_ratio", "log_prob"


class ScoreText(NamedTuple):
    name: str
    value: str
    baseline: str = ""
    key: str = ""


def score_texts(scores: Scores) -> list[ScoreText]:
    return [
        ScoreText(name, figure(scores[key], key), figure(scores[f"baseline_{key}"], key), key)
        for key, name in NAMES.items()
        if key in scores
    ]


def figure(value: float | None, key: str = "") -> str:
    if value is None or math.isnan(value):
        return "-"
    if key in SHARES:
        return f"{value:.1%}"
    if key in UNITLESS and abs(value) < 1000:
        return f"{value:.3f}"
    return format(value, ",.0f" if 1000 <= abs(value) < 1e9 else ".4g")


def folds_text(result: Validation) -> str:
    ways = {
        "groups": f" that keep each '{result.by}' together",
        "copies": " that keep copies and near copies of a row together",
        "forward": f" that predict later values of '{result.by}' from earlier ones",
        "tally": " that share out each row's count",
    }
    return f"{len(result.folds)} folds{ways.get(result.way, '')}"


def validation_json(results: dict[str, Validation]) -> dict[str, Any]:
    """With several targets, the scores are under their names."""
    if not (result := next(iter(results.values()), None)):
        return dict.fromkeys(["cv", "cv_folds", "cv_by", "cv_forward"])
    by, forward = (result.by if result.way == way else None for way in ("groups", "forward"))
    scores = {
        key: {name: getattr(it, own) for name, it in results.items()}
        if len(results) > 1
        else getattr(result, own)
        for key, own in (("cv", "scores"), ("cv_folds", "folds"))
    }
    return scores | {"cv_by": by, "cv_forward": forward}


def all_validation_lines(results: dict[str, Validation]) -> list[str]:
    names = [[printable(f"'{name}':")] * (len(results) > 1) for name in results]
    pairs = zip(names, results.values(), strict=True)
    return [line for name, result in pairs for line in name + validation_lines(result)]


def validation_caveats(result: Validation) -> list[str]:
    caveats = []
    if count := result.scores["impossible"]:
        caveats.append(
            f"{count:,} held-out row(s) had a target that their fold's model rules out, such as a "
            "class or a zero that no other fold has. The log probability leaves them out."
        )
    if result.unsettled:
        caveats.append(
            f"The predictions had not settled in {result.unsettled} of the {len(result.folds)} "
            "folds, so longer fits may score better."
        )
    return caveats


def validation_lines(result: Validation) -> list[str]:
    rows = [("", "model", "no inputs", "range over folds")]
    for text in score_texts(result.scores):
        own = [fold[text.key] for fold in result.folds]
        known = sorted(each for each in own if each is not None and not math.isnan(each))
        ends = " to ".join(figure(each, text.key) for each in known[:1] + known[-1:])
        rows.append((text.name, text.value, text.baseline, ends))
    width = max(len(row[0]) for row in rows)
    heading = f"Scores of {result.scores['cases']:,} held-out rows, in {folds_text(result)}:"
    return [
        *textwrap.wrap(printable(heading), WIDTH),
        *(f"  {name:{width}} {a:>10} {b:>10}   {ends}".rstrip() for name, a, b, ends in rows),
        *(line for text in validation_caveats(result) for line in textwrap.wrap(text, WIDTH)),
        "",
    ]

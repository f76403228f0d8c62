"""What a reader wants first, in sentences: how good the predictions are, and what drives them."""

from collections.abc import Sequence

import numpy as np

from fbmpy.data.table_spec import TableSpec
from fbmpy.predict.scores import Scores
from fbmpy.report.scores import figure
from fbmpy.report.undefined import or_dash
from fbmpy.run.inspection.relevance import ColumnShare

MOST_NAMED, WORTH_NAMING = 3, 0.05  # columns, and the least share of one
UNEVEN, FEW_CLASSES = 0.6, 5  # the rarest over the commonest; among more, one matters less
HINTS = {
    "concordance": "How often, of two cases, the one expected to last longer did.",
    "accuracy": "How often the likeliest class is right.",
    "auc": "How often a case of a class is ranked above one outside it.",
    "brier": "Squared error of the probabilities; lower is better.",
    "rmse": "Of the predicted mean; large errors count most.",
    "mae": "Of the predicted median.",
    "crps": "Like the absolute error, but for the whole predicted range.",
    "coverage": "Near 90% if the stated uncertainty is honest.",
    "total_ratio": "Near 1 if the predicted means can be added up.",
    "log_prob": "Of the true values; higher is better.",
}


def quality(scores: Scores, target: str, rows: str) -> str:
    """`rows` says which were scored, as in "rows that it had not seen"."""
    if (scarce := scarce_class(scores)) is not None:
        counts, label = np.array(scores["confusion"]), scores["labels"][scarce]
        found, actual, named = counts[scarce, scarce], counts[scarce].sum(), counts[:, scarce].sum()
        trust = f"When it says “{label}”, it is right {found / (named or 1):.0%} of the time. "
        return (
            f"“{target}” is “{label}” in {actual / counts.sum():.1%} of the rows. On {rows}, the "
            f"model's likeliest class finds {found / actual:.0%} of those and misses "
            f"{1 - found / actual:.0%}. {trust * bool(named)}Its probabilities rank the rows "
            f"with an AUC of {figure(scores['auc'], 'auc')}, where chance gives 0.5."
        )
    if "accuracy" in scores:
        own, plain = or_dash(scores["accuracy"], ".1%"), or_dash(scores["baseline_accuracy"], ".1%")
        return (
            f"On {rows}, the model names the right “{target}” {own} of the time. "
            f"Always naming the commonest is right {plain} of the time."
        )
    if "concordance" in scores:
        own = or_dash(scores["concordance"], ".1%")
        plain = or_dash(scores["baseline_concordance"], ".1%")
        return (
            f"On {rows}, the model tells which has the longer “{target}” in {own} of pairs. "
            f"A coin would be right in {plain}."
        )
    # Where most rows are zero, so is every median, and only the means tell rows apart.
    is_heaped = np.isclose(scores["mae"] or 0, scores["baseline_mae"] or 0, rtol=0.01, atol=0)
    key, how = ("rmse", "as a root mean square") if is_heaped else ("mae", "on average")
    own, plain = figure(scores[key]), figure(scores[f"baseline_{key}"])
    covered = or_dash(scores["coverage"], ".1%")
    return (
        f"On {rows}, the model misses “{target}” by {own} {how}; with no inputs, the "
        f"miss would be {plain}. Its 90% intervals hold {covered} of the values."
    )


def scarce_class(scores: Scores) -> int | None:
    """The rarest that occurs, if it is so rare that accuracy would hide its misses."""
    if "confusion" not in scores:
        return None
    counts = np.sum(scores["confusion"], axis=1)
    rarest = int(np.where(counts > 0, counts, np.inf).argmin())
    return rarest if counts[rarest] < UNEVEN * counts.max() and len(counts) <= FEW_CLASSES else None


def role_facts(table: TableSpec) -> list[str]:
    """What else the target was read with."""
    weighting = [f"weighted by “{table.weights}”"] if table.weights else []
    return weighting + [fact for target in table.targets for fact in target.facts()]


def is_no_better(scores: Scores) -> bool:
    own, plain = scores["log_prob"], scores["baseline_log_prob"]
    return own is not None and plain is not None and own <= plain


def leading_columns(ranked: Sequence[ColumnShare]) -> str:
    """The greatest share comes first. Empty if there is nothing to choose among."""
    if len(ranked) < 2 or not ranked[0].share:
        return ""
    named = [ranked[0], *(each for each in ranked[1:MOST_NAMED] if each.share >= WORTH_NAMING)]
    *others, last = (f"“{each.name}”" for each in named)
    listed = f"{', '.join(others)} and {last}" if others else last
    share = sum(each.share for each in named)
    return f"The predictions depend most on {listed}, with {share:.0%} of all the columns' effects."

"""What net-fit says: its choices, how sampling ended, relevance, and the equivalent commands."""

import os
import shlex
import textwrap
from collections.abc import Sequence

from fbmpy.convergence.verdicts import MIXING_FAULTS
from fbmpy.data.training_set import TrainingSet
from fbmpy.report.diagnosis import WIDTH
from fbmpy.report.printable import printable
from fbmpy.run.fitting.job import Fit
from fbmpy.run.fitting.plan import FitPlan

SHOWN_LABELS, SHOWN_COLUMNS, NAME_WIDTH, BAR_WIDTH = 12, 40, 40, 30


def plan_lines(training: TrainingSet, plan: FitPlan) -> list[str]:
    table, labels = training.table, training.table.labels
    task, other = ("Classification", "regression") if labels else ("Regression", "classification")
    line = f"{task} of '{table.target}'"
    if training.reason:
        line += f", as {training.reason}"
        line += "" if "text" in training.reason else f" (--{other} overrides this)"
    lines = [line + "."]
    if labels:
        more = ", ..." * (len(labels) > SHOWN_LABELS)
        lines.append(f"{len(labels)} classes: {', '.join(labels[:SHOWN_LABELS])}{more}")
    categorical = sum(bool(column.categories) for column in table.columns)
    gappy = sum(column.marks_gaps for column in table.columns)
    lines.append(
        f"{len(training.cases):,} cases; input columns: {len(table.columns) - categorical} "
        f"numeric, {categorical} categorical" + f", {gappy} with missing values" * bool(gappy) + "."
    )
    lines.append(
        f"Network {'-'.join(map(str, plan.net.sizes))}; {plan.chains} chain(s), "
        f"each with {plan.warmup} iterations of warm-up"
        + f" after {plan.updates:,} mini-batch updates" * bool(plan.updates)
        + "."
    )
    return [*map(printable, lines)]


def ending_lines(fit: Fit, path: str, from_warmup: bool) -> list[str]:
    diagnosis, place = fit.diagnosis, f"at iteration {fit.iteration}"
    measures = ""
    if diagnosis.moving:
        measures = f" (greatest R-hat {diagnosis.max_rhat:.3f}, least ESS {diagnosis.min_ess:.0f})"
    stop = f"The {'time' if fit.ending == 'time' else 'iterations'} ran out {place}"
    more = f"net-mc {_quoted_path(path)} {max(4 * fit.iteration, 100)}"
    if fit.ending == "passed":
        return [f"The diagnostics passed {place}{measures}."]
    if fit.ending == "collapsed":
        text = (
            f"Stopped {place}: the chains mix well, but the network predicts nearly a constant. "
            "The inputs seem to say little about the target."
        )
        return textwrap.wrap(text, WIDTH, break_on_hyphens=False)
    if from_warmup:
        text = (
            f"{stop}, too early for diagnostics. Predictions will draw on the warm-up, so they are "
            "rough and their intervals may be too narrow. Give more --minutes, or go on with:"
        )
    elif faults := [each.finding for each in diagnosis.verdicts if each.kind not in MIXING_FAULTS]:
        text = f"{stop}, before the diagnostics passed. {' '.join(faults)} See net-diag. To go on:"
    else:
        text = (
            f"{stop}, before the diagnostics passed{measures}. Predictions average the chains and "
            "are usually sound all the same; net-diag has the details. To go on:"
        )
    return [*textwrap.wrap(text, WIDTH, break_on_hyphens=False), f"  {more}"]


def relevance_lines(shares: Sequence[tuple[str, float]]) -> list[str]:
    ranked = sorted(shares, key=lambda pair: -pair[1])
    shown = [(printable(name)[:NAME_WIDTH], share) for name, share in ranked[:SHOWN_COLUMNS]]
    if not shown:
        return []
    width, top = max(len(name) for name, _ in shown), shown[0][1] or 1
    lines = ["", "Relevance (each column's share of the effect on predictions):"]
    for name, share in shown:
        lines.append(
            f"  {name:{width}} {share:6.1%} {'#' * round(BAR_WIDTH * share / top)}".rstrip()
        )
    if rest := ranked[SHOWN_COLUMNS:]:
        lines.append(f"  and {len(rest)} more, with {sum(share for _, share in rest):.1%} in all")
    return lines


def command_lines(
    table: str, path: str, training: TrainingSet, plan: FitPlan, seed: int, sampling: Sequence[str]
) -> list[str]:
    """A script that makes the same chains in a second log. `sampling` is for net-mc."""
    copy = _quoted_path(f"{os.path.splitext(path)[0]}-manual.h5")
    data_words = training.data.words()
    data_words[data_words.index("/") + 1] = "encoded.txt"
    encode = f"net-apply {_quoted_path(path)} {_quoted_path(table)} --encode"
    if training.skipped_rows:
        encode += " | grep -v '?$'"
    return [
        *["# These chains start at random, not from trained networks."] * bool(plan.updates),
        f"{encode} > encoded.txt",
        f"net-spec {copy} {shlex.join(plan.net.words())}",
        f"model-spec {copy} {shlex.join(plan.model.words())}",
        f"data-spec {copy} {shlex.join(data_words)}",
        f"rand-seed {copy} {seed}",
        f"mc-spec {copy} {shlex.join(plan.operations.words())}",
        f"net-mc {copy} {shlex.join(sampling)}",
    ]


def _quoted_path(path: str) -> str:
    return shlex.quote(f"./{path}" if path.startswith("-") and path != "-" else path)

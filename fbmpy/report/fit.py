"""What net-fit says: its choices, how sampling ended, and which columns matter."""

import math
import textwrap
from collections import Counter
from collections.abc import Sequence

from fbmpy.convergence.verdicts import MIXING_FAULTS
from fbmpy.data.columns.label import Label
from fbmpy.data.columns.number import Number
from fbmpy.data.table_spec import TableSpec
from fbmpy.data.training.training_set import TrainingSet
from fbmpy.defaults.plan import FitPlan
from fbmpy.errors import listing
from fbmpy.report.diagnosis import WIDTH, settling_verdict
from fbmpy.report.fit_script import quoted_path
from fbmpy.report.printable import printable
from fbmpy.run.fitting.job import Fit
from fbmpy.run.inspection.diagnosis import Diagnosis
from fbmpy.run.inspection.relevance import ColumnShare

SHOWN_LABELS, SHOWN_COLUMNS, NAME_WIDTH, BAR_WIDTH = 12, 40, 40, 30


def plan_lines(training: TrainingSet, plan: FitPlan) -> list[str]:
    table, cases, lines = training.table, training.cases, []
    for place, (target, why) in enumerate(zip(table.targets, training.reasons, strict=True)):
        reason = f", as {why}" * bool(why)
        name = f"'{target.name}'" + f" in {target.unit}" * bool(target.unit)
        lines += [
            f"{target.task.capitalize()} of {name}{reason}.",
            *target.summary(cases.of_target(place)),
        ]
    lines.append(f"{len(cases):,} cases; input columns: {_column_counts(table)}.")
    if table.weights:
        meaning = f"they count as {cases.total_weight:,.10g}"
        if table.weight_unit != 1:
            meaning = "which is taken as relative (--weights-are overrides this)"
        lines.append(f"Weighted by '{table.weights}', {meaning}.")
    lines += [
        f"From '{each.name}': {text}." for each in table.columns if (text := each.description())
    ]
    if 0 < len(curved := plan.inputs.curved) < len(table.columns):
        names = listing([table.columns[place].name for place in curved], SHOWN_LABELS)
        lines.append(
            f"With so many columns, only {names} feed hidden units; the rest act linearly."
        )
    elif plan.inputs.promise is not None and not curved:
        lines.append("Among so many columns none stands out from chance, so all act only linearly.")
    for target, choice in zip(table.targets, plan.choices, strict=True):
        if choice.description:
            reason = f", as {choice.reason} (--likelihood overrides this)" * bool(choice.reason)
            whose = f" of '{target.name}'" * (len(table.targets) > 1)
            lines.append(
                f"Likelihood '{choice.likelihood.word}'{whose}: {choice.description}{reason}."
            )
    if table.treatment:
        lines.append(
            f"The effect of '{table.treatment}' is not shrunk. It is a causal one only if the "
            "other columns hold all that decided both it and the target, and nothing it changed."
        )
    return [*map(printable, [*lines, _network_line(plan)])]


def _column_counts(table: TableSpec) -> str:
    nouns = Counter({Number.noun: 0, Label.noun: 0})
    nouns.update(column.noun for column in table.columns)
    counts = [f"{count} {noun}" for noun, count in nouns.items()]
    if gappy := sum(column.marks_gaps for column in table.columns):
        counts.append(f"{gappy} with missing values")
    return ", ".join(counts)


def _network_line(plan: FitPlan) -> str:
    budget = plan.budget
    sampler = "exact" if budget.is_exact else "approximate, on mini-batches; see --exact"
    return f"Network {'-'.join(map(str, plan.net.sizes))}; {budget.chains} chain(s) ({sampler})."


def ending_lines(fit: Fit, path: str, from_warmup: bool) -> list[str]:
    """How it stopped, then two verdicts: on the predictions, and on the posterior."""
    diagnosis, place = fit.diagnosis, f"at iteration {fit.iteration}"
    stop = "Stopped" if fit.ending == "settled" else f"The {fit.ending} ran out"
    if from_warmup or diagnosis.iterations is None:
        source = "will draw on the warm-up" if from_warmup else "rest on few networks"
        paragraphs = [
            f"{stop} {place}, too early for diagnostics. Predictions {source}, so they are "
            "rough and their intervals may be too narrow. Give more --minutes, or go on with:"
        ]
    else:
        paragraphs = [f"{stop} {place}."]
        if not math.isnan(diagnosis.movement):
            paragraphs.append(settling_verdict(diagnosis))
        paragraphs.append(_exploration_verdict(diagnosis, place))
        if not diagnosis.settled:
            paragraphs.append("To go on:")
    if fit.has_neighbours:
        paragraphs.insert(0, "Close rows share their errors, so predictions use the nearest too.")
    lines = [
        line for text in paragraphs for line in textwrap.wrap(text, WIDTH, break_on_hyphens=False)
    ]
    if from_warmup or not diagnosis.settled:
        lines.append(f"  net-mc {quoted_path(path)} {max(4 * fit.iteration, 100)}")
    return lines


def _exploration_verdict(diagnosis: Diagnosis, place: str) -> str:
    measures = ""
    if diagnosis.moving:
        measures = f" (greatest R-hat {diagnosis.max_rhat:.3f}, least ESS {diagnosis.min_ess:.0f})"
    if diagnosis.converged:
        return f"The diagnostics passed {place}{measures}, so the posterior is explored."
    kinds = {verdict.kind for verdict in diagnosis.verdicts}
    sentences = []
    if kinds & {*MIXING_FAULTS}:
        sentences.append(
            f"The posterior is not explored{measures}: do not rely on single weights or sigmas."
        )
        if diagnosis.settled:
            sentences.append("That is usual, and does the predictions little harm.")
        sentences.append("net-diag has the details.")
    if "collapsed" in kinds:
        sentences.append(
            "The network predicts nearly a constant. The inputs seem to say little about the "
            "target."
        )
    others = (each for each in diagnosis.verdicts if each.kind not in (*MIXING_FAULTS, "collapsed"))
    return " ".join([*sentences, *(verdict.finding for verdict in others)])


def relevance_lines(shares: Sequence[ColumnShare]) -> list[str]:
    if not shares:
        return []
    ranked = sorted(shares, key=lambda column: -column.share)
    names = [printable(column.name)[:NAME_WIDTH] for column in ranked[:SHOWN_COLUMNS]]
    width, top = max(map(len, names)), ranked[0].share or 1
    lines = ["", "Relevance (each column's share of the effect on predictions):"]
    for name, column in zip(names, ranked, strict=False):
        bar = "#" * round(BAR_WIDTH * column.share / top)
        lines.append(f"  {name:{width}} {column.share:6.1%} {bar}".rstrip())
    if rest := [column.share for column in ranked[SHOWN_COLUMNS:]]:
        lines.append(f"  and {len(rest)} more, with {sum(rest):.1%} in all")
    return lines

"""Gather whatever a log can show, and fill the page's template with it."""

import math
import os
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from fbmpy import __version__
from fbmpy.convergence.verdicts import MIXING_FAULTS
from fbmpy.errors import UserError, inert, note
from fbmpy.log import Log
from fbmpy.report.canvas import PALETTE, Picture, new_axes, page_style, picture
from fbmpy.report.diagnosis import shown_quantities
from fbmpy.report.effect_figure import draw_effect, legend_of, omission
from fbmpy.report.output_file import replacing
from fbmpy.report.page import answer, specification
from fbmpy.report.page.accuracy import describe_accuracy
from fbmpy.report.page.expected import LEGEND, column_summaries, expected_pictures
from fbmpy.report.page.fit import boundary_pictures, fit_pictures
from fbmpy.report.page.traces import trace_picture
from fbmpy.report.page.trust import judgements
from fbmpy.report.scores import folds_text, score_texts, validation_caveats
from fbmpy.run.fitting.baseline import load_baselines
from fbmpy.run.fitting.fitted import fitted_from
from fbmpy.run.fitting.scoring import score_trials, try_cases
from fbmpy.run.fitting.validation import load_held_out, load_validations
from fbmpy.run.inspection.assessment import Assessment, assess
from fbmpy.run.inspection.diagnosis import diagnose
from fbmpy.run.inspection.effects import Effect, Explainer
from fbmpy.run.inspection.history import trace_history
from fbmpy.run.inspection.relevance import ranked_places, relevance
from fbmpy.run.inspection.slices import Slicer
from fbmpy.run.stored.cases import load_data_spec, load_sample
from fbmpy.run.stored.names import Names, load_names, load_table_spec
from fbmpy.run.stored.network import check_data, load_layout
from fbmpy.run.stored.results import is_warmup, result_pool
from fbmpy.run.stored.selection import NetworkPool, filled_chains, posterior_rows
from fbmpy.spec.ranges import IterationRange

SUFFIXES = (".html", ".htm")
MOST_BARS = 15
MOST_SCORED = 5000  # rows of a table, whose scores take many quantiles

Context = dict[str, Any]

MOST_COLUMNS, MOST_PICTURES = 6, 9


def write_page(
    log: Log,
    path: str,
    span: IterationRange | None = None,
    chain: int | None = None,
    precision: str | None = None,
    title: str | None = None,
) -> None:
    with replacing(path, SUFFIXES, log.path) as scratch:
        with page_style(), np.errstate(all="ignore"):  # a diverged network shows as a gap
            context = _gather(log, span, chain, precision)
        templates = Environment(
            loader=PackageLoader("fbmpy.report"),
            autoescape=True,
            undefined=StrictUndefined,
        )
        templates.filters["number"] = _number
        page = templates.get_template("page.html").render(context, heading=title)
        Path(scratch).write_text(inert(page), encoding="utf-8", errors="replace")
    if context["obstacle"]:
        note(f"{path} shows only the specification: {context['obstacle']}")


def _gather(
    log: Log, span: IterationRange | None, chain: int | None, precision: str | None
) -> Context:
    """The template's variables. With an `obstacle`, they hold only the specification."""
    layout = load_layout(log)
    names = load_names(log, layout)
    context: Context = {
        "title": os.path.basename(log.path),
        "target": names.targets[0] if load_table_spec(log) else "",
        "roles": answer.role_facts(names.table),
        "weighted": False,
        "version": __version__,
        "headline": specification.headline(layout, names.targets),
        "priors": list(specification.prior_rows(layout)),
        "commands": list(specification.commands(log, layout)),
        "obstacle": None,
        "case_counts": {},
    }
    try:
        if spec := load_data_spec(log):
            check_data(layout, spec)
        cases = {"training": load_sample(log, "train"), "test": load_sample(log, "test")}
    except (UserError, OSError) as error:
        return context | {"obstacle": f"its data cannot be used; {error}"}
    context["case_counts"] = {
        part: len(it.outcomes) for part, it in cases.items() if it and it.cases
    }
    context["weighted"] = any(
        each and each.outcomes.case_weights is not None for each in cases.values()
    )
    if not filled_chains(log, chain):
        empty = f"chain {chain}" if filled_chains(log) else "the log"
        return context | {"obstacle": f"{empty} has no networks yet; net-mc samples some"}
    if span is None and log.spec("schedule") and not posterior_rows(log, None, chain):
        return context | {"obstacle": "no iteration is at temperature 1 yet"}
    pool = result_pool(log, span, chain)
    context |= _describe_networks(pool) | _describe_columns(pool, names, precision)
    context |= _describe_scores(pool, names, span is None and chain is None, precision)
    context |= _describe_data(log, context["assessment"], context["ranked"])
    return context | _describe_run(pool, names, span, chain, precision)


def _describe_networks(pool: NetworkPool) -> Context:
    return {
        "networks": len(pool),
        "chains": len(pool.selections),
        "iterations": _iterations(pool),
        "sampled": _is_sampled(pool),
        "in_warmup": is_warmup(pool),
    }


def _describe_scores(
    pool: NetworkPool, names: Names, is_whole: bool, precision: str | None
) -> Context:
    """Of unseen rows if the log has any. A cross-validation says nothing of a part of the log."""
    log, is_table = pool.log, load_table_spec(pool.log) is not None
    validation = load_validations(log).get("") if is_whole else None
    found = load_held_out(log) if validation else None
    found = found or assess(pool, precision, MOST_SCORED if is_table else None)
    context: Context = {
        "assessment": found,
        "validation": validation,
        "quality": "",
        "no_better": False,
    }
    if found is None:
        return context
    accuracy = describe_accuracy(found, names)
    scores = validation.scores if validation else None
    if scores is None and is_table and found.raw and load_sample(log, "train"):
        trial = try_cases(fitted_from(pool), load_baselines(log)[0], found.raw, precision)
        scores = score_trials(names.table.sole_target, [trial])
    if scores:
        rows = "the training rows" if found.part == "train" else "rows that it had not seen"
        context["quality"] = answer.quality(scores, names.targets[0], rows)
        context["no_better"] = answer.is_no_better(scores)
        accuracy.scores = score_texts(scores)
        if answer.scarce_class(scores) is not None:  # accuracy then says least
            accuracy.scores.sort(key=lambda each: each.key == "accuracy")
    if validation:
        context |= {"folds": folds_text(validation), "caveats": validation_caveats(validation)}
    return context | {"accuracy": accuracy, "hints": answer.HINTS}


def _describe_columns(pool: NetworkPool, names: Names, precision: str | None) -> Context:
    shares, columns = relevance(pool, precision), len(names.table.columns)
    ranked = ranked_places(shares, columns)
    bars = [shares[place] for place in ranked[:MOST_BARS]] if shares else []
    slicer, effects = Slicer(pool, precision), []
    if load_table_spec(pool.log) and load_sample(pool.log, "train"):
        effects = leading_effects(Explainer(pool, None, precision), ranked)
    return {
        "likelihood": pool.layout.likelihood,
        "columns": columns,
        "ranked": ranked,
        "shares": bars,
        "leading": answer.leading_columns(bars),
        "measure": effects[0].measure if effects else "",
        "effects": effect_pictures(effects),
        "fit": (boundary_pictures if effects else fit_pictures)(slicer, ranked, names),
    }


def _describe_data(log: Log, found: Assessment | None, ranked: Sequence[int]) -> Context:
    table, sample = load_table_spec(log), load_sample(log, "train")
    return {
        "summaries": column_summaries(table, sample.cases, ranked) if table and sample else [],
        "expected": expected_pictures(found, table, ranked) if table and found else [],
        "expected_legend": LEGEND,
    }


def _describe_run(
    pool: NetworkPool,
    names: Names,
    span: IterationRange | None,
    chain: int | None,
    precision: str | None,
) -> Context:
    named = partial(_with_input_names, names)
    diagnosis = diagnose(pool.log, span, chain, precision)
    slowest = sorted(diagnosis.moving, key=lambda quantity: quantity.ess)[:1]
    worst = sorted(diagnosis.moving, key=lambda quantity: quantity.rhat)[-1:]
    history = trace_history(pool.log, chain, precision, [each.name for each in slowest + worst])
    first = _iterations(pool)[0] if _is_sampled(pool) else 0
    traced = [f"chain {rows.chain_number}" for rows in history.chains]
    return {
        "diagnosis": diagnosis,
        "judgements": judgements(diagnosis),
        "mixing": [each for each in diagnosis.verdicts if each.kind in MIXING_FAULTS],
        "faults": [each for each in diagnosis.verdicts if each.kind not in MIXING_FAULTS],
        "named": named,
        "quantities": shown_quantities(diagnosis),
        "traces": [trace_picture(history, name, named(name), first) for name in history.traces],
        "trace_legend": list(zip(PALETTE, traced, strict=False)),
        "shaded": any(rows[:1].read("iteration")[0] < first for rows in history.chains),
        "thinned": any(len(rows) < len(rows.chain) for rows in history.chains),
    }


def _with_input_names(names: Names, text: str) -> str:
    """net-diag knows inputs only by their numbers. In one pass, as a name may look like one."""

    def name(hit: re.Match[str]) -> str:
        if hit["set"]:
            return names.input_sets[int(hit["set"]) - 1]
        return names.input_units[int(hit["unit"]) - 1]

    return re.sub(r"input set (?P<set>\d+)|(?<=, )input (?P<unit>\d+)", name, text)


def _iterations(pool: NetworkPool) -> tuple[int, int]:
    ends = np.array([rows[np.array([0, -1])].read("iteration") for rows in pool.selections])
    return int(ends.min()), int(ends.max())


def _is_sampled(pool: NetworkPool) -> bool:
    return any(rows.read("sampler", 0).any() for rows in pool.selections)


def _number(value: float, style: str = ",") -> str:
    return "–" if math.isnan(value) else format(value, style)


def leading_effects(explainer: Explainer, ranked: Sequence[int]) -> list[Effect]:
    """`ranked` has the places of the table's columns, the most relevant first."""
    effects = [
        each
        for place in ranked[:MOST_COLUMNS]
        for each in explainer.effects(place, rare_labels=False)
    ]
    return effects[:MOST_PICTURES]


def effect_pictures(effects: list[Effect]) -> list[Picture]:
    pictures = []
    for effect in effects:
        axes, legend = new_axes(effect.name, "", inches=(3.7, 3.0)), legend_of(effects)
        draw_effect(axes, effect, effects)
        title, caption = f"Effect of {effect.name}", omission(effect)
        pictures.append(picture(axes, title, caption, legend if len(legend) > 1 else ()))
    return pictures

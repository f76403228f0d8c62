"""net-fit: from a table with named columns to a sampled posterior."""

import csv
import os
import re
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

import click

from fbmpy.cli.options import (
    device_option,
    precision_option,
    print_lines,
    scheduler_option,
    seed_option,
    version_option,
)
from fbmpy.cli.reading import reading_options
from fbmpy.cli.usage import Command
from fbmpy.data.targets.base import Task
from fbmpy.data.targets.shapes import CHOICES
from fbmpy.data.training.folds import MOST_FOLDS, plan_folds
from fbmpy.data.training.reading import WEIGHT_MEANINGS, Request, read_training_set
from fbmpy.defaults.budget import DEFAULT_MINUTES, EXACT_MINUTES, FIRST_CHECK, Wishes
from fbmpy.defaults.network import USUAL_HIDDEN
from fbmpy.defaults.plan import plan_fit
from fbmpy.engines.precision import resolve_precision
from fbmpy.errors import UserError, note
from fbmpy.interrupts import Stopped
from fbmpy.log import Log, refitting
from fbmpy.log.format import MAX_CHAINS
from fbmpy.log.recognise import may_be_log
from fbmpy.report.fit import ending_lines, plan_lines, relevance_lines
from fbmpy.report.fit_script import command_lines, encoding_line, quoted_path
from fbmpy.report.printable import printable
from fbmpy.report.scores import all_validation_lines
from fbmpy.run.fitting.cross_validation import Recipe, cross_validate
from fbmpy.run.fitting.job import available_cores, create_fit_log, run_fit
from fbmpy.run.fitting.start import load_earlier_fit, start_chains
from fbmpy.run.inspection.relevance import relevance
from fbmpy.run.stored.results import is_warmup, result_pool
from fbmpy.spec.numbers import parse_real, parse_seed, parse_whole
from fbmpy.spec.reading import Reading

ONE_COLUMN = "--treatment", "--weights", "--exposure", "--event", "--cv-by", "--cv-forward"
TABLE_SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".xlsx", ".parquet")


class _TakesSizes(Command):
    """Reads `--hidden 30 20` as `--hidden 30 --hidden 20`; click's options have a set length.

    Click would also keep only the last of a repeated option, and so make a column an input.
    """

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        words: list[str] = []
        for word in args:
            follows_size = words[-2:-1] == ["--hidden"] or "".join(words[-1:])[:9] == "--hidden="
            words += ["--hidden", word] if follows_size and word.isdigit() else [word]
        options = Counter(word.partition("=")[0] for word in words)
        if repeated := [name for name in ONE_COLUMN if options[name] > 1]:
            raise UserError(f"{repeated[0]} is given more than once, and takes only one column")
        return super().parse_args(ctx, words)


@click.command(cls=_TakesSizes)
@click.argument("table")
@click.argument("log")
@click.option(
    "--target",
    metavar="COLUMN",
    required=True,
    multiple=True,
    help="The column to predict; repeatable.",
)
@click.option(
    "--ordered",
    metavar="LOW,...,HIGH",
    multiple=True,
    help="A target's classes, which have this order.  [default: whole numbers, where that suits]",
)
@click.option(
    "--treatment",
    metavar="COLUMN",
    help="An input whose effect is the question, so the prior must neither shrink nor confound it.",
)
@click.option("--drop", multiple=True, metavar="COLUMN", help="Leave out a column; repeatable.")
@click.option(
    "--cv",
    type=click.IntRange(2, MOST_FOLDS),
    metavar="K",
    help="Cross-validate: score each of K parts of the table by a model fitted to the rest.",
)
@click.option(
    "--cv-by", metavar="COLUMN", help="Keep rows that share this value, say a patient, in one part."
)
@click.option(
    "--cv-forward",
    metavar="COLUMN",
    help="Score later rows from earlier ones, as --cv does by itself if a date's trend matters.",
)
@click.option(
    "--minutes",
    metavar="M",
    help=f"The most time for a fit.  [default: {DEFAULT_MINUTES:g}; {EXACT_MINUTES:g} if exact]",
)
@click.option("--regression", is_flag=True, help="Take the target as a quantity.")
@click.option("--classification", is_flag=True, help="Take the target's values as classes.")
@click.option(
    "--categorical",
    multiple=True,
    metavar="COLUMN",
    help="Take a column as categories; repeatable.",
)
@click.option(
    "--numeric", multiple=True, metavar="COLUMN", help="Take codes as numbers; repeatable."
)
@click.option("--match-case", is_flag=True, help="Take Red and red as different categories.")
@click.option(
    "--keep-wild", is_flag=True, help="Believe values far beyond all others, such as -999."
)
@reading_options
@click.option("--weights", metavar="COLUMN", help="How much each row counts.")
@click.option(
    "--weights-are",
    type=click.Choice(WEIGHT_MEANINGS, case_sensitive=False),
    help="Whether a weight of 3 is three rows, or the weights are scaled to a mean of 1.  "
    "[default: counts, if they are whole numbers]",
)
@click.option(
    "--exposure",
    metavar="COLUMN",
    help="The target is a count, in proportion to this column: years insured, say.",
)
@click.option(
    "--event",
    metavar="COLUMN[=VALUE]",
    help="The target is the time to an event, and this column says whether the event has come.",
)
@click.option(
    "--likelihood",
    type=click.Choice(CHOICES, case_sensitive=False),
    help="How a quantity scatters: in a learnt shape, as a count, or with t noise that is alike in "
    "all rows, varies, or stays above zero.  [default: one of the first two]",
)
@click.option(
    "--no-neighbours",
    is_flag=True,
    help="Predict by the networks alone, even where close training rows share their errors. "
    "--hidden and --exact imply it.",
)
@click.option(
    "--hidden",
    multiple=True,
    metavar="N ...",
    help="Sizes of the networks' hidden layers; 0 for a linear model.  "
    f"[default: {' '.join(map(str, USUAL_HIDDEN))}]",
)
@click.option("--start", metavar="OLD-LOG", help="Begin from an earlier fit's networks.")
@click.option("--exact", is_flag=True, help="Use the exact method, which is much slower.")
@click.option(
    "--iterations",
    type=click.IntRange(1, 10**12),
    metavar="N",
    help="Limit the steps of the fit and not its time, so that the result can be repeated.",
)
@seed_option
@click.option(
    "--chains",
    type=click.IntRange(1, MAX_CHAINS),
    metavar="K",
    help="Independent runs to pool.  [default: 4, or fewer if time is short]",
)
@click.option("--commands", is_flag=True, help="Print the same fit as a script of FBM's commands.")
@click.option(
    "--jobs", type=click.IntRange(min=1), metavar="J", help="Cores to use.  [default: all]"
)
@scheduler_option
@precision_option
@device_option
@version_option
def command(
    table: str,
    log: str,
    target: tuple[str, ...],
    ordered: tuple[str, ...],
    treatment: str | None,
    regression: bool,
    classification: bool,
    weights: str | None,
    weights_are: str | None,
    exposure: str | None,
    event: str | None,
    drop: tuple[str, ...],
    categorical: tuple[str, ...],
    numeric: tuple[str, ...],
    match_case: bool,
    keep_wild: bool,
    reading: Reading,
    likelihood: str | None,
    hidden: tuple[str, ...],
    cv: int | None,
    cv_by: str | None,
    cv_forward: str | None,
    start: str | None,
    no_neighbours: bool,
    exact: bool,
    minutes: str | None,
    iterations: int | None,
    seed: int,
    chains: int | None,
    commands: bool,
    **machine: Any,
) -> None:
    """Learn to predict one column of TABLE from the others, and save the model as LOG.

    TABLE has a header, and is CSV or similar text (perhaps gzipped), .xlsx or Parquet; - is
    standard input. Numbers, categories, dates and blanks need no preparing. Only --target is
    needed: the other options override choices that are made for you.

    LOG is a new file, for net-apply, net-effects, net-report and net-export to read. An earlier one
    stays in use until the new one is ready, and is then kept as LOG.bak.

    The model is an average of many neural networks, which are collected until the predictions have
    settled or the time runs out. Settled predictions are what matters: that "the posterior is not
    explored" is usual, and does them little harm. net-diag --help explains the scores.

    \b
    Example:
      net-fit houses.csv houses.h5 --target "sale price" --drop notes --cv 5
    """
    task = _task(regression, classification, likelihood)
    _refuse_table_as_log(table, log)
    if "" in (weights, exposure, event, start):  # as from a shell's variable that is not set
        raise UserError("--weights, --exposure, --event and --start each need a name, not ''")
    if "" in ordered:
        raise UserError("--ordered needs classes, such as low,mid,high")
    if likelihood == "real" and len(target) > 1:
        raise UserError("--likelihood real is for a single target; try varying")
    if weights_are and not weights:
        raise UserError("--weights-are needs --weights")
    if cv_by is not None and cv_forward is not None:
        raise UserError("give --cv-by or --cv-forward, not both")
    parse_seed(str(seed))
    sizes, precision = _layer_sizes(hidden), resolve_precision(machine["precision"])
    exact |= machine["device"] == "gpu"  # which gains nothing from mini-batches
    usual_minutes = EXACT_MINUTES if exact else DEFAULT_MINUTES
    limit = usual_minutes if iterations is None else None
    if minutes is not None:
        limit = parse_real(minutes, "--minutes", positive=True)

    named = {"weights": weights, "exposure": exposure, "event": event}
    roles = {role: name for role, name in named.items() if name}
    request = Request(
        target[0], task, drop, categorical, numeric, roles, cv_by, match_case, keep_wild, reading
    )
    orders = [[*map(str.strip, each)] for each in csv.reader(ordered)]
    request = replace(request, ordered_by=cv_forward, weights_are=weights_are, treatment=treatment)
    request = replace(request, more_targets=target[1:], orders=orders)
    training = read_training_set(table, request)
    folds = None if cv is cv_by is cv_forward is None else plan_folds(training, cv, seed)
    names = [each.name for each in training.table.targets]
    earlier = None if start is None else load_earlier_fit(start, names)
    sizes = earlier.hidden if earlier and sizes is None else sizes
    cores = available_cores(machine["jobs"], machine["scheduler"], machine["device"])
    wishes = Wishes(limit or usual_minutes, cores, chains, iterations, exact, not no_neighbours)
    planner = partial(plan_fit, hidden=sizes, likelihood=likelihood, wishes=wishes)
    plan = planner(training)
    output = sys.stderr if commands else sys.stdout

    def say(*lines: str) -> None:
        print(*lines, sep="\n", file=output, flush=True)

    with refitting(log) as path, _advice_if_cut_short(path, log, plan.budget.chains):
        create_fit_log(path, training, plan, seed, table)
        if log.lower().endswith(TABLE_SUFFIXES):
            note(f"Warning: {log} will hold the model, not a table; net-apply prints predictions.")
        for line in *training.notes, *(earlier.forgotten_roles(training.table) if earlier else ()):
            note(printable(line))
        say(*plan_lines(training, plan))
        if path != log:
            say(printable(f"{log} stays as it is until the new fit, in {path}, is ready."))
        if folds is not None:
            if folds.way == "forward" and not cv_forward:
                why = f"The trend in '{folds.by}' matters"
                say(printable(f"{why}, so later rows are scored from earlier ones."))
            say(f"Cross-validating, in {folds.count} more fits.")
            recipe = Recipe(planner, seed, limit, cores, precision, machine["device"])
            places = machine["jobs"], machine["scheduler"]
            say("", *all_validation_lines(cross_validate(path, training, folds, recipe, *places)))
        encode = encoding_line(table, log, training)
        del training, folds  # the log has the rows, and they may be many
        if earlier:
            share = start_chains(path, earlier, plan.budget.chains)
            say(printable(f"{share:.0%} of the weights start from {start}."))
        fit = run_fit(path, plan, limit, **machine)
    with Log(log) as fitted:
        pool = result_pool(fitted)
        say(*ending_lines(fit, log, is_warmup(pool)), *relevance_lines(relevance(pool, precision)))
    if commands:
        print_lines(command_lines(encode, log, plan, fit, seed, precision, bool(start)))


@contextmanager
def _advice_if_cut_short(path: str, log: str, chains: int) -> Iterator[None]:
    """An error stays one line, so there the advice is added to it."""

    def advice() -> str:
        with suppress(UserError, OSError), Log(path) as unfinished:
            goal = max(unfinished.last_iteration, 0) + FIRST_CHECK
            line = f"net-mc {quoted_path(path)} {goal} --chains {chains}"
            line += f" && mv {quoted_path(path)} {quoted_path(log)}" * (path != log)
            return f"{log} is as it was. " * (path != log) + f"To go on with the new fit: {line}"
        return ""

    try:
        yield
    except (Stopped, KeyboardInterrupt):
        if text := advice():
            note(printable(f"Interrupted. {text}"))
        raise
    except UserError as error:
        raise UserError(f"{error}. {text}" if (text := advice()) else str(error)) from None


def _task(regression: bool, classification: bool, likelihood: str | None) -> Task | None:
    """None leaves it to the target's values."""
    if regression and classification:
        raise UserError("give --regression or --classification, not both")
    if classification:
        return "classification"
    return "regression" if regression or likelihood else None


def _refuse_table_as_log(table: str, log: str) -> None:
    """As from swapped arguments, or from `net-fit train.csv test.csv`."""
    if not os.path.isfile(log):
        return
    if os.path.exists(table) and os.path.samefile(table, log):
        raise UserError(f"{log} is the table itself; give the log another name")
    if log.lower().endswith(TABLE_SUFFIXES) and os.path.getsize(log) and not may_be_log(log):
        raise UserError(
            f"{log} is a table, so the model is not saved over it; give the table to learn from, "
            "then a new name such as model.h5"
        )


def _layer_sizes(words: tuple[str, ...]) -> list[int] | None:
    if not words:
        return None
    sizes = re.split(r"[,\s]+", " ".join(words))
    if sizes == ["0"]:
        return []
    return [parse_whole(size, "the size of a hidden layer", 1) for size in sizes]

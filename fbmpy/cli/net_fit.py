"""net-fit: from a table with named columns to a sampled posterior."""

import os
import re
import sys
from functools import partial
from typing import Any

import click

from fbmpy.cli.options import (
    device_option,
    precision_option,
    scheduler_option,
    seed_option,
    version_option,
)
from fbmpy.cli.reading import reading_options
from fbmpy.data.folds import MOST_FOLDS, plan_folds
from fbmpy.data.task import Task
from fbmpy.data.training_table import read_training_set
from fbmpy.defaults.budget import DEFAULT_MINUTES, EXACT_MINUTES, Wishes
from fbmpy.defaults.likelihood import CHOICES
from fbmpy.defaults.network import USUAL_HIDDEN
from fbmpy.defaults.plan import plan_fit
from fbmpy.engines.precision import resolve_precision
from fbmpy.errors import UserError, note
from fbmpy.log import Log
from fbmpy.log.format import MAX_CHAINS
from fbmpy.report.fit import ending_lines, plan_lines, relevance_lines
from fbmpy.report.fit_script import command_lines
from fbmpy.report.printable import printable
from fbmpy.report.scores import validation_lines
from fbmpy.run.fitting.cross_validation import Recipe, cross_validate
from fbmpy.run.fitting.job import available_cores, create_fit_log, run_fit
from fbmpy.run.fitting.start import load_earlier_fit, start_chains
from fbmpy.run.inspection.relevance import relevance
from fbmpy.run.stored.results import is_warmup, result_pool
from fbmpy.spec.numbers import parse_real, parse_seed, parse_whole
from fbmpy.spec.table import Reading, Roles


class _TakesSizes(click.Command):
    """Reads `--hidden 30 20` as `--hidden 30 --hidden 20`; click's options have a set length."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        words: list[str] = []
        for word in args:
            follows_size = words[-2:-1] == ["--hidden"] or "".join(words[-1:])[:9] == "--hidden="
            words += ["--hidden", word] if follows_size and word.isdigit() else [word]
        return super().parse_args(ctx, words)


@click.command(cls=_TakesSizes)
@click.argument("table")
@click.argument("log")
@click.option("--target", required=True, metavar="COLUMN", help="The column to predict.")
@click.option("--regression", is_flag=True, help="Take the target as a quantity.")
@click.option("--classification", is_flag=True, help="Take the target's values as labels.")
@click.option("--weights", metavar="COLUMN", help="A row of weight 3 counts as three rows.")
@click.option("--exposure", metavar="COLUMN", help="The mean of a count is proportional to it.")
@click.option(
    "--event",
    metavar="COLUMN[=VALUE]",
    help="The target is a time, which is censored unless this column marks an event.",
)
@click.option("--drop", multiple=True, metavar="COLUMN", help="Leave out a column; repeatable.")
@click.option(
    "--categorical", multiple=True, metavar="COLUMN", help="Take a column as labels; repeatable."
)
@click.option(
    "--numeric", multiple=True, metavar="COLUMN", help="Take codes as numbers; repeatable."
)
@click.option("--match-case", is_flag=True, help="Keep categories that differ in case apart.")
@click.option("--keep-wild", is_flag=True, help="Take values far beyond all others as they are.")
@reading_options
@click.option(
    "--likelihood",
    type=click.Choice(CHOICES, case_sensitive=False),
    help="How a quantity scatters; see model-spec.  [default: chosen to suit the target]",
)
@click.option(
    "--hidden",
    multiple=True,
    metavar="N ...",
    help="Sizes of the hidden layers; 0 for a linear model.  "
    f"[default: {' '.join(map(str, USUAL_HIDDEN))}]",
)
@click.option(
    "--cv",
    type=click.IntRange(2, MOST_FOLDS),
    metavar="K",
    help="First score K held-out folds, each by a fit of its own.",
)
@click.option("--cv-by", metavar="COLUMN", help="Keep rows that share this value in one fold.")
@click.option("--start", metavar="OLD-LOG", help="Begin from an earlier fit's networks.")
@click.option("--exact", is_flag=True, help="Sample exactly, not on mini-batches; much slower.")
@click.option(
    "--minutes",
    metavar="M",
    help=f"The most time to take.  [default: {DEFAULT_MINUTES:g}; {EXACT_MINUTES:g} if exact]",
)
@click.option(
    "--iterations",
    type=click.IntRange(1, 10**12),
    metavar="N",
    help="Stop by this iteration instead, so that the result can be repeated.",
)
@seed_option
@click.option(
    "--chains",
    type=click.IntRange(1, MAX_CHAINS),
    metavar="K",
    help="Chains to run.  [default: 4, or fewer if time is short]",
)
@click.option("--commands", is_flag=True, help="Print the equivalent commands, as a script.")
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
    target: str,
    regression: bool,
    classification: bool,
    weights: str | None,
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
    start: str | None,
    exact: bool,
    minutes: str | None,
    iterations: int | None,
    seed: int,
    chains: int | None,
    commands: bool,
    **machine: Any,
) -> None:
    """Fit a Bayesian neural network to TABLE, and store it in LOG for net-apply.

    TABLE is CSV or similar text, perhaps gzipped, an .xlsx workbook or Parquet, with a header;
    - is standard input. Every column but the target is an input: numbers, categories, dates and
    missing values are all encoded. Sampling stops when the predictions have settled or the time
    runs out. LOG is an ordinary log, which net-mc can continue.

    \b
    Example:
      net-fit houses.csv model.h5 --target price --drop id
    """
    if regression and classification:
        raise UserError("give --regression or --classification, not both")
    if all(map(os.path.exists, (table, log))) and os.path.samefile(table, log):
        raise UserError(f"{log} is the table itself; give the log another name")
    if "" in (weights, exposure, event, start):  # as from a shell's variable that is not set
        raise UserError("--weights, --exposure, --event and --start each need a name, not ''")
    parse_seed(str(seed))
    sizes, precision = _layer_sizes(hidden), resolve_precision(machine["precision"])
    exact |= machine["device"] == "gpu"  # which gains nothing from mini-batches
    usual_minutes = EXACT_MINUTES if exact else DEFAULT_MINUTES
    limit = usual_minutes if iterations is None else None
    limit = limit if minutes is None else parse_real(minutes, "--minutes", positive=True)
    regression |= bool(likelihood) and not classification
    task: Task | None = "regression" if regression else "classification" if classification else None

    roles = Roles(weights or "", exposure or "", event or "")
    training = read_training_set(
        table,
        target,
        task,
        drop,
        categorical,
        match_case,
        numeric,
        reading,
        keep_wild,
        roles,
        cv_by,
    )
    folds = None if cv is None and cv_by is None else plan_folds(training, cv, seed)
    earlier = None if start is None else load_earlier_fit(start, training.table.target)
    sizes = earlier.hidden if earlier and sizes is None else sizes
    cores = available_cores(machine["jobs"], machine["scheduler"], machine["device"])
    wishes = Wishes(limit or usual_minutes, cores, chains, iterations, exact)
    planner = partial(plan_fit, hidden=sizes, likelihood=likelihood, wishes=wishes)
    plan = planner(training)
    create_fit_log(log, training, plan, seed)

    output = sys.stderr if commands else sys.stdout
    for line in *training.notes, *(earlier.forgotten_roles(training.table) if earlier else ()):
        note(printable(line))
    print(*plan_lines(training, plan), sep="\n", file=output, flush=True)
    if folds is not None:
        print(f"Cross-validating, in {folds.count} more fits.", file=output, flush=True)
        recipe = Recipe(planner, seed, limit, cores, precision, machine["device"])
        result = cross_validate(log, training, folds, recipe, machine["jobs"], machine["scheduler"])
        print("", *validation_lines(result), sep="\n", file=output, flush=True)
    if earlier:
        share = start_chains(log, earlier, plan.budget.chains)
        print(printable(f"{share:.0%} of the weights start from {start}."), file=output, flush=True)
    fit = run_fit(log, plan.budget, limit, **machine)
    with Log(log) as fitted:
        pool = result_pool(fitted)
        lines = ending_lines(fit, log, is_warmup(pool)) + relevance_lines(
            relevance(pool, precision)
        )
    print(*lines, sep="\n", file=output)
    if commands:
        print(
            *command_lines(table, log, training, plan, fit, seed, precision, bool(start)), sep="\n"
        )


def _layer_sizes(words: tuple[str, ...]) -> list[int] | None:
    sizes = re.split(r"[,\s]+", " ".join(words)) if words else None
    if sizes is None or sizes == ["0"]:
        return sizes and []
    return [parse_whole(size, "the size of a hidden layer", 1) for size in sizes]

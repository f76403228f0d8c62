"""ebl-train: Extended Bayesian Learning and its baselines."""

from typing import Any

import click

from fbmpy.cli.options import (
    ERROR_HELP,
    jobs_option,
    precision_option,
    scheduler_option,
    subcommand,
)
from fbmpy.spec.ebl import COUNTS, MAX_CYCLES, MAX_RESTARTS, METHODS, EblSpec
from fbmpy.train.objective import ERRORS


@subcommand
@click.argument("log")
@click.option(
    "--method",
    type=click.Choice(METHODS, case_sensitive=False),
    help=f"How the weights' prior is chosen; see above.  [default: {EblSpec.method}]",
)
@click.option(
    "--error",
    type=click.Choice(ERRORS, case_sensitive=False),
    help=f"{ERROR_HELP}  [default: {EblSpec.error}]",
)
@click.option(
    "--count",
    type=click.Choice(COUNTS, case_sensitive=False),
    help="What N counts when the weight of a sum of squares is estimated: cases, or cases times "
    f"outputs, which regularises less.  [default: {EblSpec.count}]",
)
@click.option(
    "--restarts",
    type=click.IntRange(1, MAX_RESTARTS),
    metavar="R",
    help="Networks to train from random starts, in parallel.  [default: 1]",
)
@click.option(
    "--cycles",
    type=click.IntRange(1, MAX_CYCLES),
    metavar="C",
    help=f"Most cycles in a restart.  [default: {EblSpec.cycles}]",
)
@click.option(
    "--epochs",
    type=click.IntRange(min=2),
    metavar="E",
    help=f"Epochs of RPROP in a cycle.  [default: {EblSpec.epochs}]",
)
@jobs_option
@scheduler_option
@precision_option
def command(
    log: str,
    restarts: int | None,
    jobs: int | None,
    scheduler: str | None,
    precision: str | None,
    **settings: Any,
) -> None:
    """Train LOG's network by Extended Bayesian Learning, which needs no validation data.

    Weights fall into classes, each with a Gaussian prior. A cycle trains the network, re-estimates
    the priors and the noise by the evidence, and becomes an iteration of the log. The last
    iteration is the finished network of highest evidence. net-spec's priors play no part.

    \b
    ebl      classes merge, split, trade weights and take means where the evidence gains
    paper    Gutjahr and Nautze's rule: each weight joins its most probable class
    grouped  fixed classes with zero means: one for each input, one for each other group
    single   one class with zero mean: weight decay
    none     no prior, and so no evidence

    For class and binary targets, --error likelihood predicts better than the paper's squares.

    Run it again to resume an interrupted run, or with a larger R to add restarts. Other settings
    append a new run.

    \b
    Example:
      ebl-train log --error likelihood --restarts 10
      committee log --rank evidence --size 5
    """
    from fbmpy.report.ebl_table import ebl_table, restart_lines
    from fbmpy.run.training.ebl import train_ebl

    given = {name: value for name, value in settings.items() if value is not None}
    outcome = train_ebl(log, given, restarts, precision=precision, jobs=jobs, scheduler=scheduler)
    lines = restart_lines(outcome.finished)
    lines += ["", f"Iteration {outcome.best['iteration']}, the last, holds the best network.", ""]
    click.echo("\n".join(lines + ebl_table(outcome.best)))

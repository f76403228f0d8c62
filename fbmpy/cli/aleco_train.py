"""aleco-train: train a network, or a committee's members, with ALECO-2."""

from typing import Any

import click

from fbmpy.cli.options import (
    ERROR_HELP,
    jobs_option,
    precision_option,
    scheduler_option,
    subcommand,
)
from fbmpy.spec.aleco import MAX_MEMBERS, AlecoSpec
from fbmpy.train.objective import ERRORS

COUNT = click.IntRange(min=1)


@subcommand
@click.argument("log")
@click.argument("epochs", type=COUNT, default=AlecoSpec.epochs, metavar="[EPOCHS]")
@click.option(
    "--step", default=AlecoSpec.step, show_default=True, metavar="DP", help="Length of each step."
)
@click.option(
    "--xi",
    default=AlecoSpec.xi,
    show_default=True,
    metavar="XI",
    help="How steeply a step descends: 1 is straight down, less keeps more of the last direction.",
)
@click.option(
    "--error",
    type=click.Choice(ERRORS, case_sensitive=False),
    default=AlecoSpec.error,
    show_default=True,
    help=ERROR_HELP,
)
@click.option(
    "--validation",
    metavar="DATA",
    help="Stop early, at the lowest error on these cases: a file, written as for data-spec.",
)
@click.option(
    "--validation-targets", metavar="DATA", help="Their targets, if these do not follow the inputs."
)
@click.option(
    "--patience",
    type=COUNT,
    default=AlecoSpec.patience,
    show_default=True,
    metavar="EPOCHS",
    help="How long to wait for a lower validation error.",
)
@click.option(
    "--until-accuracy",
    type=float,
    metavar="A",
    help="Stop once this fraction of the training cases is classified correctly.",
)
@click.option(
    "--members",
    type=click.IntRange(1, MAX_MEMBERS),
    metavar="M",
    help="Train M networks, and append each finished one as an iteration.",
)
@click.option(
    "--start", metavar="LOG:INDEX", help="Start from this network; without :INDEX, the log's last."
)
@click.option(
    "--subset", type=float, metavar="FRACTION", help="Give each network its own share of the cases."
)
@click.option(
    "--batch",
    type=COUNT,
    metavar="N",
    help="Draw N cases afresh for each step; 1 is on-line training. Small N wants a small --step.",
)
@click.option("--stratified", is_flag=True, help="Keep class proportions in subsets and batches.")
@jobs_option
@scheduler_option
@precision_option
def command(
    log: str,
    validation: str | None,
    validation_targets: str | None,
    members: int | None,
    start: str | None,
    jobs: int | None,
    scheduler: str | None,
    precision: str | None,
    **settings: Any,
) -> None:
    """Train one network, or a committee of them, by ALECO-2: descent in steps of a fixed length.

    It runs for at most EPOCHS (default 1000). Priors play no part.

    One network continues from the log's last iteration, or from random weights, and appends its
    epochs as iterations. The last is the trained network, from which net-mc can go on.
    With --members, each network starts from its own random weights.

    An interrupted run resumes when the same command is given again, and a larger M, or for one
    network a larger EPOCHS, takes a finished run further.

    \b
    Example:
      aleco-train log --members 100 --validation valid
      committee log
    """
    from fbmpy.run.training.aleco import train_aleco

    spec = AlecoSpec(**settings)
    if "" in (validation, validation_targets, start):  # as an unset variable in a script gives
        raise click.UsageError("--validation, --validation-targets and --start need a file's name")
    if validation_targets and not validation:
        raise click.UsageError("--validation-targets needs --validation")
    source = [validation, validation_targets or "."] if validation else None
    train_aleco(log, spec, source, members, start, precision, jobs=jobs, scheduler=scheduler)

"""net-effects: how the prediction changes with each column."""

import sys

import click

from fbmpy.cli.options import (
    figure_option,
    precision_option,
    subcommand,
    target_option,
    time_option,
)
from fbmpy.log import Log
from fbmpy.report import effect_table
from fbmpy.run.fitting.target_log import target_names
from fbmpy.run.inspection.explanation import explain

MOST_PRINTED, MOST_DRAWN = 50, 12  # columns, unless they are named


@subcommand
@click.argument("path", metavar="LOG")
@click.argument("columns", metavar="[COLUMN ...]", nargs=-1)
@figure_option
@click.option(
    "--contrast",
    is_flag=True,
    help="Give each value's difference from the first, with the band of that.",
)
@target_option
@time_option
@precision_option
def command(
    path: str,
    columns: tuple[str, ...],
    out: str | None,
    contrast: bool,
    target: str | None,
    time: float | None,
    precision: str | None,
) -> None:
    """Show how the prediction changes with each COLUMN, as CSV or as a figure.

    LOG is from net-fit or net-export --model. With no COLUMN, it takes those that matter most.

    Each value of the column is tried in the training rows, with the other columns left as they are.
    `mean` is the average prediction, in the target's units or as a probability, and the model is
    90% sure that it lies between `low` and `high`. `share` is the fraction of rows at or near that
    value. A date has a trend, and perhaps a season, a weekday and an hour.

    \b
    Example:
      net-effects houses.h5 area town --out effects.png
      net-effects houses.h5 > effects.csv
    """
    with Log(path) as log:
        most = MOST_PRINTED if out is None else MOST_DRAWN
        if out is not None:  # a figure has one target
            target = target or target_names(log)[0]
        effects = explain(log, columns, most, time, precision, target, contrast)
        if out is None:
            sys.stdout.writelines(effect_table.lines(effects))
        else:
            from fbmpy.report.effect_figure import save_effects

            save_effects(effects, out)

"""net-effects: how the prediction changes with each column."""

import sys

import click

from fbmpy.cli.options import precision_option, subcommand
from fbmpy.log import Log
from fbmpy.report import effect_table
from fbmpy.run.inspection.explanation import explain
from fbmpy.spec.numbers import parse_real

MOST_PRINTED, MOST_DRAWN = 50, 12  # columns, unless they are named


@subcommand
@click.argument("path", metavar="LOG")
@click.argument("columns", metavar="[COLUMN ...]", nargs=-1)
@click.option("--out", metavar="FIGURE", help="Draw a .png, .svg or .pdf file instead.")
@click.option(
    "--time",
    metavar="T",
    help="After net-fit --event: the time to survive.  [default: a typical event's]",
)
@precision_option
def command(
    path: str, columns: tuple[str, ...], out: str | None, time: str | None, precision: str | None
) -> None:
    """Show how the prediction changes with each COLUMN, by default the most relevant, as CSV.

    The column is set to each value in turn, in training rows that are otherwise left as they are.
    `mean` is the average prediction, in the target's units or as a probability; `low` and `high`
    bound its 90% credible band. A date has a trend, and perhaps a season, a weekday and an hour.

    \b
    Example:
      net-effects model.h5 area town > effects.csv
      net-effects model.h5 --out effects.png
    """
    horizon = None if time is None else parse_real(time, "--time", positive=True)
    with Log(path) as log:
        most = MOST_PRINTED if out is None else MOST_DRAWN
        effects = explain(log, columns, most, horizon, precision)
        if out is None:
            sys.stdout.writelines(effect_table.lines(effects))
        else:
            from fbmpy.report.effect_figure import save_effects

            save_effects(effects, out)

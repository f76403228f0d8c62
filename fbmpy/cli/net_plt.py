"""net-plt: quantities against each other, as numbers or as a figure."""

import sys

import click

from fbmpy.cli.options import chain_option, fbm_command, figure_option, precision_option
from fbmpy.cli.sources import SOURCES, leading, parse_sources
from fbmpy.report.traces import curve_text, curves
from fbmpy.run.inspection.quantities import Request, traces
from fbmpy.spec.quantities import parse_quantities


@fbm_command(f"X Y {SOURCES}")
@figure_option
@click.option("--log-y", is_flag=True, help="Give the figure a logarithmic y axis.")
@click.option("--points", is_flag=True, help="Draw points, not lines.")
@chain_option
@precision_option
def command(
    words: list[str],
    out: str | None,
    log_y: bool,
    points: bool,
    chain: int | None,
    precision: str | None,
) -> None:
    """Plot how a run went: the quantities Y against X, with one trace for each chain.

    Prints pairs of numbers, with a blank line between traces. X and Y have equally many values,
    or one of them has a single value. See net-tbl --help for quantities and ranges.

    \b
    Example: training and test loss by iteration; then each input's sigma, as a figure.
      net-plt t lL log
      net-plt t h1@ log --out relevance.png --log-y
    """
    x_axis, y_axis = map(parse_quantities, leading(words, 2))
    sources = parse_sources(words[2:], open_ended=True)
    found = curves(traces(Request(x_axis + y_axis, *sources, chain, precision)), len(x_axis))
    if out is not None:
        from fbmpy.report.trace_figure import save_curves

        save_curves(found, out, x_axis, y_axis, log_y=log_y, points=points)
    elif log_y or points:
        raise click.UsageError("--log-y and --points need --out")
    else:
        sys.stdout.writelines(curve_text(found))

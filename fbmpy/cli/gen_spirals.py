"""gen-spirals: two interlocked spirals."""

import click
import numpy as np

from fbmpy.cli.options import seed_option, subcommand
from fbmpy.data import generators
from fbmpy.errors import UserError
from fbmpy.report.data import MAX_GENERATED_CASES, print_labelled_cases


@subcommand
@click.option(
    "--points",
    type=click.IntRange(1, MAX_GENERATED_CASES // 2),
    default=generators.POINTS,
    show_default=True,
    metavar="N",
    help="Points on each spiral; more lie closer along the same curve.",
)
@click.option(
    "--noise", default=0.0, metavar="SD", help="Add Gaussian noise to x and y.  [default: none]"
)
@seed_option
def command(points: int, noise: float, seed: int) -> None:
    """Make data to try things on: print Wieland's two spirals, as rows of x, y and a class.

    \b
    Example:
      gen-spirals > train
      gen-spirals --points 500 --noise 0.1 > test
    """
    if not 0 <= noise < 1e6:
        raise UserError(f"--noise must be a standard deviation from 0 to a million, not {noise:g}")
    print_labelled_cases(generators.spirals(points, noise, np.random.default_rng(seed)))

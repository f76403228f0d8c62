"""gen-gauss5: five overlapping Gaussian classes."""

import click
import numpy as np

from fbmpy.cli.options import seed_option, subcommand
from fbmpy.data import generators
from fbmpy.errors import UserError
from fbmpy.report.data import MAX_GENERATED_CASES, print_labelled_cases


@subcommand
@click.argument("count", metavar="N", type=click.IntRange(1, MAX_GENERATED_CASES), required=False)
@seed_option
@click.option("--bayes-rate", is_flag=True, help="Print the best possible accuracy, as a fraction.")
def command(count: int | None, seed: int, bayes_rate: bool) -> None:
    """Make data to try things on: print N rows of five inputs and a class from 0 to 4.

    The classes are balanced, and each is Gaussian with a standard deviation of 0.7. The means lie
    at the origin and at +1 and -1 on each of the first two inputs; the other three inputs are
    noise. N is at most ten million.

    \b
    Example:
      gen-gauss5 300 --seed 1 > train
      gen-gauss5 10000 --seed 2 > test
    """
    if bayes_rate == (count is not None):
        raise UserError("give either the number of cases or --bayes-rate")
    if count is None:
        print(f"{generators.bayes_rate():.5f}")
    else:
        print_labelled_cases(generators.gauss5(count, np.random.default_rng(seed)))

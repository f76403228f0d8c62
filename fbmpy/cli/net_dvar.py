"""net-dvar: the variance of differences in networks' outputs."""

import numpy as np

from fbmpy.cli.options import chain_option, fbm_command, print_lines
from fbmpy.cli.usage import usage_error
from fbmpy.predict.differences import MAX_PAIRS, difference_variances
from fbmpy.run.stored.selection import open_networks
from fbmpy.spec.numbers import parse_real, parse_whole
from fbmpy.spec.ranges import IterationRange, LogRange


@fbm_command("LOG RANGE / CENTRE PAIRS [LOW] HIGH [hidden]")
@chain_option
def command(words: list[str], chain: int | None) -> None:
    """Measure how rough the networks' functions are, usually to see what a prior implies.

    Each of the PAIRS + 1 lines has a separation of two points, and the variance over networks of
    the first output's difference between them. That grows as the separation squared if functions
    are smooth, and in proportion to it if they are Brownian.

    The points lie either side of CENTRE in the first input; other inputs are zero. Separations go
    evenly from 0 to HIGH, or geometrically from LOW to HIGH. With `hidden`, the last hidden layer's
    units stand in for the output.

    \b
    Example:
      net-dvar log 0: / 0 10 0.001 1
    """
    hidden = words[-1:] == ["hidden"]
    if len(words) - hidden not in (6, 7) or words[2] != "/":
        raise usage_error()
    path, span, _, centre_word, pairs, *bounds = words[: len(words) - hidden]
    centre = parse_real(centre_word, "the centre")
    count = parse_whole(pairs, "the number of pairs", 1, MAX_PAIRS) + 1
    *low, high = (parse_real(word, "a separation", positive=True) for word in bounds)
    separations = np.geomspace(low[0], high, count) if low else np.linspace(0, high, count)
    source = LogRange(path, IterationRange.parse(span, open_ended=True))
    with open_networks([source], chain) as pool:
        variances = difference_variances(pool.layout, pool, centre, separations, hidden)
    print_lines(f"{d:20.6e} {v:20.6e}" for d, v in zip(separations, variances, strict=True))

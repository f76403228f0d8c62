"""net-hist: a histogram of quantities over iterations."""

import sys

from fbmpy.cli.options import chain_option, fbm_command, precision_option
from fbmpy.cli.sources import SOURCES, leading, parse_sources
from fbmpy.errors import UserError
from fbmpy.report.traces import histogram_text
from fbmpy.run.inspection.quantities import Request, traces
from fbmpy.spec.numbers import parse_real, parse_whole
from fbmpy.spec.quantities import parse_quantities

MAX_BINS = 1_000_000


@fbm_command(f"QUANTITIES LOW HIGH [-]BINS {SOURCES}")
@chain_option
@precision_option
def command(words: list[str], chain: int | None, precision: str | None) -> None:
    """Print one histogram of all the values of some quantities, pooling the chains.

    Each line has a bin's centre and its count or, with a minus sign before BINS, its fraction of
    all values, those outside LOW to HIGH included. See net-tbl --help for quantities and ranges.

    \b
    Example: the first group's weights, in 20 bins from -3 to 3.
      net-hist w1@ -3 3 20 log 101:
    """
    quantities, low_word, high_word, bins_word = leading(words, 4)
    low, high = parse_real(low_word, "LOW"), parse_real(high_word, "HIGH")
    if not 0 < high - low < float("inf"):
        raise UserError(f"HIGH, {high_word}, must be above LOW, {low_word}, by a finite amount")
    bins = parse_whole(bins_word.removeprefix("-"), "the number of bins", 1, MAX_BINS)
    sources = parse_sources(words[4:], open_ended=True)
    found = traces(Request(parse_quantities(quantities), *sources, chain, precision))
    sys.stdout.writelines(histogram_text(found, low, high, bins, bins_word.startswith("-")))

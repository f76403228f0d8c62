"""net-tbl: a table of quantities, one line for each iteration."""

import sys

from fbmpy.cli.options import chain_option, fbm_command, precision_option
from fbmpy.cli.sources import SOURCES, leading, parse_sources
from fbmpy.report.traces import table_text
from fbmpy.run.inspection.quantities import Request, traces
from fbmpy.spec.quantities import parse_quantities


@fbm_command(f"[-h] [-f] QUANTITIES {SOURCES}")
@chain_option
@precision_option
def command(words: list[str], chain: int | None, precision: str | None) -> None:
    """Show how a run went: print chosen quantities, one line for each iteration.

    One chain follows another. -h adds a line of headings, and -f follows the last log as it grows.
    A RANGE is [LOW][:[HIGH]][%MODULUS]; by default it starts at 1 and runs to the end.

    QUANTITIES is one word. Each is a letter, perhaps a number, and for an array @, @N or
    @LOW:HIGH. Capitals marked * are the same for the test cases.

    \b
      t k r        iteration; CPU minutes; rejection rate
      E K H P      potential, kinetic and total energy; log prior
      hN hN@       group N's common sigma; its sigma for each source unit
      wN@ WN MN@   its weights; their root mean square; sorted weights to output N
      n N          noise sigma and variance; for classes, entropy*
      l a b c      minus log probability*; absolute*, squared*, expected* error
      xN@ zN@      inputs*, targets*
      oN@ yN@ gN@  outputs*, means*, random guesses*
      uN vN        size* and spread* of hidden layer N
      qN pN sN     weight N, its momentum, its step size
      D m mN f d e s ^ T C0 C1      the state of the sampler
      i I j J Q F1 F2               the state of annealing and tempering
      {NAME}       any column that the log stores, or {chain}

    \b
    Example: rejections, training and test loss, and the inputs' sigmas, at every tenth iteration.
      net-tbl -h 'trlLh1@' log 100:%10
    """
    flags = []
    while words and words[0] in ("-h", "-f"):
        flags.append(words.pop(0))
    quantities = parse_quantities(*leading(words, 1))
    request = Request(quantities, *parse_sources(words[1:], open_ended=True), chain, precision)
    for text in table_text(traces(request, follow="-f" in flags), headed="-h" in flags):
        sys.stdout.write(text)
        sys.stdout.flush()

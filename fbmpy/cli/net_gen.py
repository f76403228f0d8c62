"""net-gen: generate networks."""

import sys

from fbmpy.cli.options import fbm_command
from fbmpy.cli.usage import split_log
from fbmpy.log import LogWriter
from fbmpy.run.editing.generation import generate_networks
from fbmpy.spec.generation import GenerationSpec


@fbm_command("LOG [MAX-INDEX] [fix [VALUE [OUT-VALUE]]] [SOURCE [OUT-SOURCE]]")
def command(words: list[str]) -> None:
    """Add untrained networks to LOG: one to start from, or many to see what the prior allows.

    They are numbered up to MAX-INDEX (default 0), and drawn from the prior. With `fix`, sigmas are
    set to their priors' widths or, where a prior lets them vary, to VALUE (OUT-VALUE for the groups
    into the outputs). The noise is set to its width.

    SOURCE gives the weights: `rand` draws them, `zero` clears them, and `-` reads them from
    standard input in the order of net-display -P. The default is rand, or zero after `fix`.
    OUT-SOURCE does the same for the groups into the outputs.

    \b
    Example:
      net-gen log fix 0.5
    """
    path, rest = split_log(words)
    spec = GenerationSpec.parse(rest)
    lines = (line.decode("utf-8-sig", errors="replace") for line in sys.stdin.buffer)
    with LogWriter(path) as writer:
        generate_networks(writer, spec, lines)

"""net-config-check: check and expand a configuration."""

from itertools import takewhile

from fbmpy.cli.options import fbm_command, print_lines
from fbmpy.cli.usage import usage_error
from fbmpy.errors import note
from fbmpy.report.config_text import connection_lines, connection_summary
from fbmpy.spec.config import expand_config
from fbmpy.spec.config_sources import read_config
from fbmpy.spec.network import MAX_UNITS
from fbmpy.spec.numbers import parse_whole


@fbm_command("[-p] [-i|-I] CONFIG [SOURCES] UNITS")
def command(words: list[str]) -> None:
    """Check a list of which units connect and share weights, before net-spec uses it.

    CONFIG is what follows `config:` in net-spec: files, literals and %commands, joined by commas.
    For weights from SOURCES units to UNITS, it lists triplets of source, destination and weight,
    counted from 1. For the biases of UNITS, it lists pairs.

    \b
      -p   print the connections
      -i   summarise them on standard error; -I also counts those of each unit and weight

    \b
    Example: a filter of width 3 over 10 inputs.
      net-config-check -p '8( + + 1 2{ + = + } )' 10 8
    """
    flags = list(takewhile(lambda word: word in ("-p", "-i", "-I"), words))
    rest = words[len(flags) :]
    if len(rest) not in (2, 3):
        raise usage_error()
    sizes = [parse_whole(word, "a number of units", 1, MAX_UNITS) for word in rest[1:]]
    sources, units = sizes[0] if len(sizes) == 2 else None, sizes[-1]
    connections = expand_config(read_config(rest[0]), sources, units)
    if "-i" in flags or "-I" in flags:
        note("\n".join(connection_summary(connections, sources, units, each="-I" in flags)))
    if "-p" in flags:
        print_lines(connection_lines(connections, biases=sources is None))

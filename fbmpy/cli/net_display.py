"""net-display: print one network."""

import os
from dataclasses import replace

from fbmpy.cli.options import chain_option, fbm_command, print_lines
from fbmpy.cli.usage import usage_error
from fbmpy.errors import UserError
from fbmpy.log import Log
from fbmpy.report.ebl_table import ebl_table
from fbmpy.report.network_text import Display, group_lines, heading_lines, plain_lines
from fbmpy.run.stored.network import load_layout, load_row
from fbmpy.spec.numbers import is_whole, parse_whole

_WEIGHTS_ONLY, _SIGMAS_ONLY, _PLAIN = ("-p", "-w", "-P"), ("-h", "-s", "-H"), ("-P", "-H")


@fbm_command("[-p|-h|-P|-H] [-lN] [-sN] [GROUP] LOG [INDEX]")
@chain_option
def command(words: list[str], chain: int | None) -> None:
    """Print one network's weights, and their sigmas: the typical sizes of groups of them.

    It is that of iteration INDEX, by default the last, in the first chain that has one. GROUP picks
    one group, by the number in brackets. An iteration of ebl-train also shows its classes of
    weights.

    \b
      -p, -w   weights only           -P    weights only, one a line, in full precision
      -h, -s   sigmas only            -H    sigmas only, likewise
      -lN      N weights a line       -sN   a blank line after every N weights

    \b
    Example:
      net-display -h log 100
    """
    mode, display, rest = _parse_flags(words)
    if len(rest) == 3 or (len(rest) == 2 and is_whole(rest[0]) and not os.path.isfile(rest[0])):
        display = replace(display, group=parse_whole(rest.pop(0), "the group", 1))
    if len(rest) not in (1, 2):
        raise usage_error()
    with Log(rest[0]) as log:
        layout = load_layout(log)
        row = load_row(log, parse_whole(rest[1], "the index") if rest[1:] else None, chain)
    display.check_group(layout)
    if mode in _PLAIN:
        print_lines(plain_lines(layout, row["weights"], row["sigmas"], display))
        return
    print_lines(heading_lines(rest[0], row["iteration"], display))
    print_lines(group_lines(layout, row["weights"], row["sigmas"], display))
    if display.sigmas and display.group is None:
        print_lines(ebl_table(row))


def _parse_flags(words: list[str]) -> tuple[str, Display, list[str]]:
    """The flag that chose what to show, the layout, and the words after the flags."""
    mode, display, rest = "", Display(), list(words)
    while rest and rest[0].startswith("-"):
        flag = rest.pop(0)
        if flag in _WEIGHTS_ONLY + _SIGMAS_ONLY:
            if mode:
                raise UserError(f"'{mode}' and '{flag}' cannot be used together")
            mode = flag
            display = replace(display, weights=flag in _WEIGHTS_ONLY, sigmas=flag in _SIGMAS_ONLY)
        elif flag.startswith("-l"):
            display = replace(display, per_line=parse_whole(flag[2:], "the N of -lN", 1))
        elif flag.startswith("-s"):
            display = replace(display, per_section=parse_whole(flag[2:], "the N of -sN", 1))
        else:
            raise UserError(f"unknown option '{flag}'")
    return mode, display, rest

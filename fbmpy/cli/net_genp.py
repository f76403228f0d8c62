"""net-genp: draw momenta for the last iteration."""

import click

from fbmpy.cli.options import subcommand
from fbmpy.log import LogWriter
from fbmpy.run.editing.generation import draw_momenta


@subcommand
@click.argument("path", metavar="LOG")
def command(path: str) -> None:
    """Give each chain's last iteration new random momenta: the speeds at which its weights move.

    It does so if the mc-spec's operations use any. This is seldom needed, since net-mc draws
    momenta where it finds none.

    \b
    Example:
      net-genp log
    """
    with LogWriter(path) as writer:
        draw_momenta(writer)

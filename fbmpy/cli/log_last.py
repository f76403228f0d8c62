"""log-last: print the last iteration of each log."""

import os

import click

from fbmpy.cli.options import subcommand
from fbmpy.log import Log


@subcommand
@click.argument("paths", metavar="LOG ...", nargs=-1, required=True)
def command(paths: tuple[str, ...]) -> None:
    """Print the number of the last iteration in each log, or -1 if it has none.

    With several chains, this is the highest in any. A log may be read while it is written.

    \b
    Example:
      log-last first.h5 second.h5
    """
    for path in paths:
        if os.path.isfile(path) and os.path.getsize(path) == 0:
            click.echo(f"{path}: Log file is empty")
            continue
        with Log(path) as log:
            click.echo(f"{path}: Index of last record is {log.last_iteration}")

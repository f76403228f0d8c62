"""using: run a command or script in a given precision, or on the GPU."""

import os
import signal
import sys

import click

from fbmpy.cli.options import version_option
from fbmpy.cli.usage import Command
from fbmpy.errors import UserError

SINGLE, DOUBLE = {"FBMPY_PRECISION": "single"}, {"FBMPY_PRECISION": "double"}
CPU, GPU = {"FBMPY_DEVICE": "cpu"}, {"FBMPY_DEVICE": "gpu"}
# The variables that stand for each of FBM's builds.
BUILDS = {
    "flt": SINGLE | CPU,
    "dbl": DOUBLE | CPU,
    "flt-gpu": SINGLE | GPU,
    "dbl-gpu": DOUBLE | GPU,
    "gpu": GPU,
    "fbm": {},
}


@click.command(cls=Command, context_settings={"allow_interspersed_args": False})
@click.argument("build", type=click.Choice(list(BUILDS)), metavar="BUILD")
@click.argument("words", nargs=-1, required=True, metavar="COMMAND...")
@version_option
def command(build: str, words: tuple[str, ...]) -> None:
    """Run a command or a script as FBM would with one of its builds.

    BUILD is flt or dbl, for single or double precision; gpu, flt-gpu or dbl-gpu, to sample on the
    GPU; or fbm, for the defaults. It sets FBMPY_PRECISION and FBMPY_DEVICE. As in FBM, PRECISION
    is set to BUILD, and a variable GPU picks the card.

    \b
    Example:
      using dbl net-mc log 100
    """
    environment = {**os.environ, **BUILDS[build], "PRECISION": build}
    if card := os.environ.get("GPU"):
        environment["CUDA_VISIBLE_DEVICES"] = card
    for ignored_by_python in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(ignored_by_python, signal.SIG_DFL)
    sys.stdout.flush()
    # Only a shell runs a script that has no #! line, as most of FBM's do not.
    try:
        os.execve("/bin/sh", ["using", "-c", 'exec "$@"', "using", *words], environment)
    except OSError as error:
        raise UserError(f"cannot run {words[0]}: {error.strerror}") from None

"""Find a command, run it, and turn whatever stops it into one line and an exit status."""

import gc
import importlib
import io
import os
import resource
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

import click

from fbmpy.cli.commands import COMMANDS, TASKS, TERMS
from fbmpy.cli.left_out import refuse_if_left_out
from fbmpy.cli.options import version_option
from fbmpy.errors import UserError, note, suggestion
from fbmpy.interrupts import STOP_SIGNALS, Stopped, raise_on_stop_signals
from fbmpy.scratch import clear_abandoned

# It comes last, since that is all of a long help that stays on the screen.
FIRST_STEPS = """\b
With a table, start here:
  net-fit houses.csv houses.h5 --target price --cv 5
  net-apply houses.h5 new.csv > predictions.csv
  net-report houses.h5 report.html"""


def load_command(name: str) -> click.Command:
    return importlib.import_module(f"fbmpy.cli.{name.replace('-', '_')}").command


class Toolkit(click.Group):
    """Imports a command only when it is asked for, and lists the commands by task."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name in COMMANDS:
            return load_command(name)
        if ctx.resilient_parsing:
            return None
        refuse_if_left_out(name)
        raise UserError(f"unknown command '{name}'{suggestion(name, COMMANDS)} (see fbmpy --help)")

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for heading, entries in {**TASKS, "Terms": TERMS}.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(width), text) for name, text in entries.items()])


@click.group(cls=Toolkit, invoke_without_command=True, epilog=FIRST_STEPS)
@version_option
@click.pass_context
def toolkit(context: click.Context) -> None:
    """Predictions with honest uncertainty, from Bayesian neural networks.

    Each command has its own --help, and all but the helpers run without the word fbmpy too.
    """
    if context.invoked_subcommand is None:
        click.echo(context.get_help())


def run(arguments: Sequence[str]) -> int:
    """Run `fbmpy ARGUMENTS...` in this process and return its exit status."""
    name = arguments[0] if arguments and arguments[0] in COMMANDS else "fbmpy"
    stdout = sys.stdout
    clear_abandoned()
    try:
        command, words = (
            (toolkit, arguments) if name == "fbmpy" else (load_command(name), arguments[1:])
        )
        if list(words) == ["-h"]:  # among other words it may be one of FBM's flags
            words = ["--help"]
        status = command.main(list(words), prog_name=name, standalone_mode=False)
        sys.stdout.flush()
    except UserError as error:
        return _fail(name, str(error))
    except click.NoSuchOption as error:
        hint = suggestion(error.option_name, error.possibilities or ())
        return _fail(name, f"unknown option '{error.option_name}'{hint} (see {name} --help)", 2)
    except click.ClickException as error:
        message = error.format_message().replace("\n\t", " ")  # click lists choices one a line
        return _fail(name, f"{message.rstrip('.')} (see {name} --help)", 2)
    except Stopped as stop:
        return 128 + stop.number
    except (click.Abort, KeyboardInterrupt):
        return 128 + signal.SIGINT
    except BrokenPipeError:
        return 128 + signal.SIGPIPE
    except MemoryError:
        from fbmpy.machine import shortage

        return _fail(name, f"out of memory: {shortage()}")
    except SystemExit:
        if sys.stdout is not stdout:  # click answers a closed pipe by wrapping it and exiting
            return 128 + signal.SIGPIPE
        raise
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        return _fail(name, f"{place}{error.strerror or error}")
    return status if isinstance(status, int) else 0


def _fail(name: str, message: str, status: int = 1) -> int:
    note(f"{name}: {' '.join(message.splitlines())}")
    return status


def main() -> NoReturn:
    """The console scripts: act as the command that this program is named for, or as fbmpy."""
    # Cores go to chains and to our own threads; starting BLAS's pool would only cost time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY:
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # its own reserves 1 GB
    program = os.path.basename(sys.argv[0])
    arguments = [program, *sys.argv[1:]] if program in COMMANDS else sys.argv[1:]
    raise_on_stop_signals()
    for name, mode in ("stdin", "r"), ("stdout", "w"), ("stderr", "w"):
        if getattr(sys, name) is None:  # closed by the shell; a log must not take its descriptor
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):  # users' names may not fit the locale
        sys.stdout.reconfigure(encoding="utf-8")
    gc.set_threshold(100_000)  # imports make that many objects, and no garbage
    _exit(run(arguments))


def _exit(status: int) -> NoReturn:
    """End the process; for a status of 128 plus a stop signal, by that signal."""
    if status - 128 in (*STOP_SIGNALS, signal.SIGPIPE):
        # Only death by the signal itself tells a shell's loop, or make, to stop as well.
        signal.signal(status - 128, signal.SIG_DFL)
        signal.raise_signal(status - 128)
    if status != 0:
        with suppress(OSError):
            sys.stdout.flush()
        os._exit(status)  # a thread may be in compiled code, on arrays that exiting would free
    gc.freeze()  # searching everything for cycles would only delay the next command
    sys.exit(status)

"""What commands share: FBM's positional syntax, and options that mean the same everywhere."""

import sys
from collections.abc import Callable, Iterable
from typing import Any

import click

from fbmpy import __version__
from fbmpy.cli.usage import Command
from fbmpy.errors import UserError, suggestion
from fbmpy.spec.numbers import parse_real

Decorator = Callable[[Callable[..., Any]], Any]


def subcommand(function: Callable[..., Any]) -> click.Command:
    """Declare a command with ordinary arguments."""
    return version_option(click.command(cls=Command)(function))


def fbm_command(usage: str) -> Callable[[Callable[..., Any]], click.Command]:
    """Declare a command that gets FBM's words, `/` and `-0.5` among them, untouched as `words`."""

    def declare(function: Callable[..., Any]) -> click.Command:
        words = click.argument(
            "words", nargs=-1, type=click.UNPROCESSED, metavar=usage, callback=_refuse_options
        )
        settings = {"ignore_unknown_options": True}
        return version_option(click.command(context_settings=settings)(words(function)))

    return declare


def print_lines(lines: Iterable[str]) -> None:
    sys.stdout.writelines(f"{line}\n" for line in lines)


def _refuse_options(context: click.Context, _: click.Parameter, words: tuple[str]) -> list[str]:
    for word in words:
        if word.startswith("--") and word[2:3].isalpha():
            known = [name for option in context.command.get_params(context) for name in option.opts]
            raise UserError(f"unknown option '{word}'{suggestion(word, known)}")
    return list(words)


version_option: Decorator = click.version_option(__version__, message="fbmpy %(version)s")

precision_option: Decorator = click.option(
    "--precision",
    type=click.Choice(["single", "double"], case_sensitive=False),
    help="Precision of the arithmetic.  [default: $FBMPY_PRECISION, or single]",
)
jobs_option: Decorator = click.option(
    "--jobs",
    type=click.IntRange(min=1),
    metavar="J",
    help="Cores to use; results do not depend on it.  [default: all]",
)
scheduler_option: Decorator = click.option(
    "--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at this address."
)
device_option: Decorator = click.option(
    "--device",
    type=click.Choice(["cpu", "gpu"], case_sensitive=False),
    default="cpu",
    envvar="FBMPY_DEVICE",
    help="Where to sample.  [default: $FBMPY_DEVICE, or cpu]",
)
chain_option: Decorator = click.option(
    "--chain",
    type=click.IntRange(min=0),
    metavar="C",
    help="Use only this chain (one independent run), counted from 0.",
)
figure_option: Decorator = click.option(
    "--out", metavar="FIGURE", help="Draw a .png, .svg or .pdf file instead."
)
keep_option: Decorator = click.option(
    "--keep", multiple=True, metavar="COLUMN", help="Copy a column to the output; repeatable."
)
target_option: Decorator = click.option(
    "--target", metavar="COLUMN", help="One of a fit's several targets."
)
time_option: Decorator = click.option(
    "--time",
    metavar="T",
    callback=lambda *given: (
        None if given[2] is None else parse_real(given[2], "--time", positive=True)
    ),
    help="After net-fit --event: show the chance of no event by this time.  "
    "[default: a typical event's]",
)
salvage_option: Decorator = click.option(
    "--salvage", is_flag=True, help="Leave out whatever fails its checksum, and say what."
)
json_option: Decorator = click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON object."
)
seed_option: Decorator = click.option(
    "--seed", type=click.IntRange(min=0), default=1, metavar="S", help="Random seed.  [default: 1]"
)
ERROR_HELP = "Minimise squared error (for classes, of logistics) or minus the log likelihood."

"""The options that settle what a table leaves in doubt."""

import codecs
import functools
from collections.abc import Callable
from typing import Any

import click

from fbmpy.errors import UserError
from fbmpy.spec.reading import Reading

MARKS = {"point": ".", "comma": ",", ".": ".", ",": ","}


def reading_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds four options, which reach the command as its one argument `reading`."""

    @click.option("--encoding", metavar="NAME", help="The text's encoding, such as cp1251.")
    @click.option(
        "--decimal",
        type=click.Choice([*MARKS], case_sensitive=False),
        metavar="point|comma",
        help="The decimal mark, where 1.050 or 1,050 leaves it in doubt.",
    )
    @click.option(
        "--date-order",
        type=click.Choice(["dmy", "mdy", "ymd"], case_sensitive=False),
        help="The order of day, month and year in 01/02/03.",
    )
    @click.option(
        "--missing", multiple=True, metavar="TEXT", help="A cell that means a gap; repeatable."
    )
    @functools.wraps(command)
    def with_reading(
        encoding: str | None,
        decimal: str | None,
        date_order: str | None,
        missing: tuple[str, ...],
        **others: Any,
    ) -> Any:
        name = _encoding(encoding) if encoding else ""
        mark, gaps = MARKS.get(decimal or "", ""), tuple(map(str.strip, missing))
        return command(reading=Reading(name, mark, date_order or "", missing=gaps), **others)

    return with_reading


def _encoding(name: str) -> str:
    try:
        "a".encode(name)  # refuses codecs such as zlib, which are not for text
    except (LookupError, ValueError):
        raise UserError(f"unknown encoding '{name}'; try utf-8, cp1251 or shift_jis") from None
    return codecs.lookup(name).name

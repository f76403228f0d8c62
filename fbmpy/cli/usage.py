"""One message for words that do not fit a command, taken from the usage in its --help."""

import click

from fbmpy.errors import UserError


def usage_error() -> UserError:
    context = click.get_current_context()
    usage = next(param.metavar for param in context.command.params if param.name == "words")
    return UserError(f"expected {usage} (see {context.info_name} --help)")


def split_log(words: list[str]) -> tuple[str, list[str]]:
    """The log that a command's words start with, and the rest."""
    if not words:
        raise UserError(f"name a log (see {click.get_current_context().info_name} --help)")
    return words[0], words[1:]

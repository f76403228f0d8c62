"""Errors for words that do not fit a command, which quote the usage and example of its --help."""

import click

from fbmpy.errors import UserError


class Command(click.Command):
    """Answers too few or too many arguments with an example."""

    allow_extra_args = True  # so that click leaves them to us

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            extra = super().parse_args(ctx, args)
        except click.MissingParameter as error:
            ctx.fail(f"{error.format_message().rstrip('.')}. For example: {_example(ctx)}")
        if extra and not ctx.resilient_parsing:
            ctx.fail(
                f"'{extra[0]}' is a word too many; an option takes one name, in quotes if it has "
                f"spaces. For example: {_example(ctx)}"
            )
        return extra


def usage_error() -> UserError:
    """For a command that takes FBM's words."""
    context = click.get_current_context()
    usage = next(param.metavar for param in context.command.params if param.name == "words")
    return UserError(
        f"expected {usage}. For example: {_example(context)} (see {context.info_name} --help)"
    )


def split_log(words: list[str]) -> tuple[str, list[str]]:
    """The log that a command's words start with, and the rest."""
    if not words:
        raise usage_error()
    return words[0], words[1:]


def _example(context: click.Context) -> str:
    """The line under the heading "Example", which every command's help has."""
    section = (context.command.help or "").rpartition("Example")[2]
    return "".join(section.splitlines()[1:2]).strip()

"""Print docs/commands.md from the commands' own help."""

import copy

import click

from fbmpy.cli.commands import TASKS, TERMS
from fbmpy.cli.main import load_command

INTRODUCTION = """# Commands

Each entry is the command's `--help`. Every command also takes `--version`, and runs as
`fbmpy NAME`. pip installs the helpers for scripts only in that form, since their names would clash
with other programs; a checkout's `bin/` has them all. Results go to standard output, and the rest
to standard error.

| Variable | Meaning |
| --- | --- |
| `FBMPY_PRECISION` | `single` (the default) or `double`, for network arithmetic |
| `FBMPY_DEVICE` | `cpu` (the default) or `gpu`, for `--device` |
| `FBMPY_CACHE` | the folder for compiled kernels |
| `FBMPY_ENGINE` | `compiled` to stop if kernels do not compile; `reference` to do without them |
| `FBMPY_CONFIG_PATH` | folders in which to look for configuration files |
| `FBMPY_PYTHON` | the Python that `bin/` runs, in place of `.venv`'s |

For completion of commands and options, put this in your shell's start-up file, with `zsh_source`
or `fish_source` for those shells. For a command of its own, change both names, as in
`_NET_MC_COMPLETE=bash_source net-mc`.

    eval "$(_FBMPY_COMPLETE=bash_source fbmpy)"
"""


def help_of(name):
    """Without --version and --help, which every command has."""
    command = copy.copy(load_command(name))
    command.params = [each for each in command.params if each.name != "version"]
    context = click.Context(command, info_name=name, terminal_width=96, help_option_names=[])
    return command.get_help(context)


def reference():
    terms = "".join(f"| {term} | {meaning} |\n" for term, meaning in TERMS.items())
    parts = [INTRODUCTION, f"| Term | Meaning |\n| --- | --- |\n{terms}"]
    for task, commands in TASKS.items():
        parts.append(f"## {task}\n")
        parts += [f"### {name}\n\n```text\n{help_of(name)}\n```\n" for name in commands]
    return "\n".join(parts)


if __name__ == "__main__":
    print(reference(), end="")

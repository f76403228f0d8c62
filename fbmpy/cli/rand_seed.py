"""rand-seed: set or show the random seed."""

import click

from fbmpy.cli.options import fbm_command
from fbmpy.cli.usage import usage_error
from fbmpy.errors import note
from fbmpy.log import Log, LogWriter
from fbmpy.spec.numbers import parse_seed


@fbm_command("LOG [SEED]")
def command(words: list[str]) -> None:
    """Set the seed of all later random numbers or, without SEED, show the one set at the start.

    A log without a seed uses 1. An iteration's draws depend only on the seed, the chain and the
    iteration's number, so stopping, resuming and the number of cores do not change them.

    \b
    Example:
      rand-seed log 42
    """
    match words:
        case [path, word]:
            seed = parse_seed(word)
            with LogWriter(path) as writer:
                writer.set_spec("seed", {"seed": seed})
        case [path]:
            with Log(path) as log:
                _show({iteration: spec["seed"] for iteration, spec in log.spec_history("seed")})
        case _:
            raise usage_error()


def _show(seeds: dict[int, int]) -> None:
    if -1 in seeds:
        click.echo(f"\nRandom number seed: {seeds.pop(-1)}\n")
    else:
        click.echo("\nNo random number seed stored in log file with index -1\n")
    for iteration, seed in seeds.items():
        note(f"after iteration {iteration} the seed was set to {seed}")

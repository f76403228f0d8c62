"""extract: pick lines of a file at random."""

from fbmpy.cli.options import fbm_command
from fbmpy.cli.usage import usage_error
from fbmpy.errors import UserError, note
from fbmpy.spec.numbers import parse_real, parse_seed
from fbmpy.utilities.extract import extract_lines


@fbm_command("FRACTION FILE CHOSEN REMAINDER [SEED]")
def command(words: list[str]) -> None:
    """Write a random FRACTION of the lines of FILE to CHOSEN, and the others to REMAINDER.

    Lines keep their order. SEED is 1 by default.

    \b
    Example:
      extract 0.2 cases test train
    """
    if len(words) not in (4, 5):
        raise usage_error()
    fraction = parse_real(words[0], "the fraction", positive=True)
    if fraction > 1:
        raise UserError(f"the fraction must be at most 1, not '{words[0]}'")
    source, chosen, remainder = words[1:4]
    seed = parse_seed(words[4]) if words[4:] else 1
    count, total = extract_lines(fraction, source, chosen, remainder, seed)
    note(
        f"{chosen}: {count} items out of {total}, "
        f"fraction {count / total:.3f} aiming at {fraction:.3f}"
    )

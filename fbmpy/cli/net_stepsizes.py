"""net-stepsizes: print the default step sizes at a stored network."""

from fbmpy.cli.options import chain_option, fbm_command, precision_option, print_lines
from fbmpy.cli.usage import usage_error
from fbmpy.report.energy_checks import bare_stepsize_lines, stepsize_lines
from fbmpy.run.inspection.energy_checks import StoredPoint
from fbmpy.spec.numbers import parse_real, parse_whole


@fbm_command("[-b] LOG INDEX [DELTA]")
@chain_option
@precision_option
def command(words: list[str], chain: int | None, precision: str | None) -> None:
    """Print each weight's default step size, which mc-spec's STEPSIZE multiplies.

    They are for the sigmas of iteration INDEX. With DELTA, also print the step size that the
    energy's second derivative suggests, from gradients DELTA apart. -b leaves out the headings and
    prints all digits.

    \b
    Example:
      net-stepsizes log 100 0.001 --precision double
    """
    bare = words[:1] == ["-b"]
    if not 2 <= len(words) - bare <= 3:
        raise usage_error()
    path, index, *rest = words[bare:]
    iteration = parse_whole(index, "the index")
    delta = parse_real(rest[0], "delta", positive=True) if rest else None
    point = StoredPoint(path, iteration, chain, precision)
    if bare:
        print_lines(bare_stepsize_lines(point, delta))
    else:
        print_lines(stepsize_lines(point, f"Log file: {path}  Index: {iteration}", delta))

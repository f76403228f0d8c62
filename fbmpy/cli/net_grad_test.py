"""net-grad-test: compare the gradient at a stored network with finite differences."""

from fbmpy.cli.options import chain_option, fbm_command, precision_option, print_lines
from fbmpy.cli.usage import usage_error
from fbmpy.report.energy_checks import energy_lines, gradient_lines
from fbmpy.run.inspection.energy_checks import StoredPoint
from fbmpy.spec.numbers import parse_real, parse_whole


@fbm_command("LOG INDEX [DELTA [COORDINATE] | -]")
@chain_option
@precision_option
def command(words: list[str], chain: int | None, precision: str | None) -> None:
    """Check the gradient that training follows, at the network of iteration INDEX.

    It prints the energy, which is minus the log posterior, and its gradient; with - only the
    energy. With DELTA, compare the gradient, or its COORDINATE (counted from 0), with the slope
    between energies DELTA apart. A small DELTA needs double precision.

    \b
    Example:
      net-grad-test log 100 0.0001 --precision double
    """
    if not 2 <= len(words) <= 4:
        raise usage_error()
    path, index, *rest = words
    iteration = parse_whole(index, "the index")
    point = StoredPoint(path, iteration, chain, precision)
    place = f"Log file: {path}  Index: {iteration}"
    if rest == ["-"]:
        print_lines(energy_lines(point, place))
        return
    delta = parse_real(rest[0], "delta", positive=True) if rest else None
    only = parse_whole(rest[1], "the coordinate", 0, len(point.weights) - 1) if rest[1:] else None
    print_lines(gradient_lines(point, place, delta, only))

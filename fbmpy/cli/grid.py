"""grid: print the points of a grid."""

from fbmpy.cli.options import fbm_command, print_lines
from fbmpy.cli.usage import usage_error
from fbmpy.spec.grid import Axis, grid_lines


@fbm_command("LOW:HIGH%STEP...")
def command(words: list[str]) -> None:
    """Print the points of a grid, one to a line, with the last axis changing fastest.

    Each axis has the multiples of STEP from LOW to HIGH.

    \b
    Example:
      net-pred in log 101: / "%grid -2:2%0.1 0:1%0.5"
    """
    if not words:
        raise usage_error()
    print_lines(grid_lines([*map(Axis.parse, words)]))

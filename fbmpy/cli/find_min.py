"""find-min: the first number of the pair whose second is least."""

import math

from fbmpy.cli.options import subcommand
from fbmpy.data.fbm.piped import piped_rows
from fbmpy.errors import UserError


@subcommand
def command() -> None:
    """Read pairs of numbers, and print the first of the pair whose second is least.

    It is rounded to a whole number, since it is usually an iteration. The earliest pair wins a
    tie, and nan never wins.

    \b
    Example:
      net-pred pa log $(net-plt t L log / validation . | find-min)
    """
    numbers = [value for _, values in piped_rows() for value in values]
    if len(numbers) % 2:
        raise UserError(f"standard input has {len(numbers)} numbers, which do not make pairs")
    pairs = zip(numbers[::2], numbers[1::2], strict=True)
    usable = [pair for pair in pairs if math.isfinite(pair[0]) and not math.isnan(pair[1])]
    if not usable:
        raise UserError("standard input has no pairs of numbers")
    print(math.floor(min(usable, key=lambda pair: pair[1])[0] + 0.5))

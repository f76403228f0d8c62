"""Bayesian neural networks from the shell. docs/python-api.md describes the public names."""

import os
from typing import TYPE_CHECKING

from fbmpy.errors import UserError

if TYPE_CHECKING:
    from fbmpy.api import OpenLog

__version__ = "0.1.0"
__all__ = ["UserError", "open_log"]


def open_log(
    path: str | os.PathLike[str], iterations: str | None = None, chain: int | None = None
) -> "OpenLog":
    """Read a log's draws, and predict from them.

    `iterations` is a range such as "101:" or "%10", and `chain` counts from 0. By default all
    chains give their draws after the warm-up, and a trainer the networks that it finished with.
    """
    from fbmpy.api import OpenLog  # every command imports this file, so it has to stay light

    return OpenLog(path, iterations, chain)

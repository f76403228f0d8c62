"""The choice between single and double precision for network arithmetic."""

import os

import numpy as np

from fbmpy.errors import UserError

REAL_TYPES: dict[str, type[np.floating]] = {"single": np.float32, "double": np.float64}


def resolve_precision(precision: str | None) -> str:
    """The precision asked for, or else that of FBMPY_PRECISION, or else single."""
    chosen = precision or os.environ.get("FBMPY_PRECISION") or "single"
    if chosen.lower() not in REAL_TYPES:
        origin = "the precision" if precision else "FBMPY_PRECISION"
        raise UserError(f"{origin} must be single or double, not '{chosen}'")
    return chosen.lower()

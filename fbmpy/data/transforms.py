"""Transformations of arrays whose last axis has one variable for each `Transform`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.cases import Cases
from fbmpy.errors import UserError
from fbmpy.spec.data import DataSpec
from fbmpy.spec.transform import IDENTITY, Transform

# A spread this small beside the values themselves is rounding error in their mean.
_CONSTANT = 4 * np.finfo(float).eps


def apply(transforms: Sequence[Transform], raw: Floats) -> Floats:
    """Transformed values; `raw` itself where nothing changes."""
    if all(transform == IDENTITY for transform in transforms):
        return raw
    logs, shifts, scales = _parts(transforms)
    values = np.array(raw, dtype=float)
    with np.errstate(all="ignore"):  # readers check the result, and can name the line
        np.log(values, out=values, where=logs)
        values += shifts
        values *= scales
    return values


def transformed(raw: Cases, spec: DataSpec) -> Cases:
    """Raw cases as a model sees them."""
    cases = replace(raw, inputs=apply(spec.input_transforms, raw.inputs))
    if raw.targets is None:
        return cases
    targets = apply(spec.target_transforms, raw.targets)
    return replace(cases, targets=targets if spec.int_target is None else targets.round())


def invert(transforms: Sequence[Transform], values: Floats) -> Floats:
    """Values in the data's own units."""
    logs, shifts, scales = _parts(transforms)
    with np.errstate(all="ignore"):
        raw = values / scales - shifts
        return np.exp(raw, out=raw, where=logs)


def log_jacobian(transforms: Sequence[Transform], values: Floats) -> Floats:
    """log |d transformed / d raw| at each *transformed* value; 0 where one is missing.

    Added to a log density of transformed values, it gives that of the raw ones.
    """
    logs, shifts, scales = _parts(transforms)
    terms = np.log(np.abs(scales)) - np.where(logs, values / scales - shifts, 0)
    return np.where(np.isnan(values), 0, terms)


def resolve(transforms: Sequence[Transform], raw: Floats) -> tuple[Transform, ...]:
    """Fill in each `@` from training values. A constant variable keeps a scale of 1."""
    return tuple(
        _resolved(transform, raw[:, index]) if transform.from_data else transform
        for index, transform in enumerate(transforms)
    )


def _resolved(transform: Transform, raw: Floats) -> Transform:
    values = raw[~np.isnan(raw)]
    if not len(values):
        raise UserError(f"'{transform.word()}' has no training values to go by")
    values = np.log(values) if transform.log else values
    size = np.abs(values).max() or 1.0  # dividing by it keeps squares within range
    mean, spread = size * np.mean(values / size), size * np.std(values / size)
    constant = spread <= max(_CONSTANT * size, np.finfo(float).tiny)
    return replace(
        transform,
        shift=-float(mean) if transform.centred else transform.shift,
        scale=float(1 / spread) if transform.standardised and not constant else transform.scale,
    )


def _parts(transforms: Sequence[Transform]) -> tuple[np.ndarray, Floats, Floats]:
    return (
        np.array([transform.log for transform in transforms], dtype=bool),
        np.array([transform.shift for transform in transforms]),
        np.array([transform.scale for transform in transforms]),
    )

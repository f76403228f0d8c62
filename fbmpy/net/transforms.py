"""Transformations of arrays whose last axis has one variable for each `Transform`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.cases import Cases, StandIns
from fbmpy.errors import UserError
from fbmpy.net import curves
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
        for index, transform in enumerate(transforms):
            if transform.curve:
                values[..., index] = curves.bend(transform.curve, values[..., index])
        values += shifts
        values *= scales
        if (curved := _curved(transforms)).any():
            values[..., curved] = curves.rein_in(values[..., curved])
    return values


def transformed(raw: Cases, spec: DataSpec) -> Cases:
    """Raw cases as a model sees them."""
    cases = replace(raw, inputs=network_inputs(spec.input_transforms, raw.inputs))
    if raw.stand_ins:
        cases = replace(cases, stand_ins=_transformed_stand_ins(raw.stand_ins, spec))
    if spec.exposed:  # cases that come without are predicted for an exposure of 1
        exposures = np.ones(len(raw)) if raw.exposures is None else raw.exposures
        cases = replace(cases, exposures=exposures * spec.base_rate)
    if raw.targets is None:
        return cases
    targets = apply(spec.target_transforms, raw.targets)
    return replace(cases, targets=targets if spec.int_target is None else targets.round())


def _transformed_stand_ins(raw: StandIns, spec: DataSpec) -> StandIns:
    values = [
        network_inputs(spec.input_transforms[own.start : own.stop], each)
        for own, each in zip(raw.inputs, raw.values, strict=True)
    ]
    starts = [spec.input_places[own.start] for own in raw.inputs]
    units = [range(n, n + each.shape[1]) for n, each in zip(starts, values, strict=True)]
    return replace(raw, inputs=units, values=values)


def base_rate(raw: Cases) -> float:
    """Counts over exposures. An output of zero then fits, whatever the exposures' unit."""
    if raw.exposures is None or raw.targets is None:
        return 1.0
    exposure = raw.column_sums(raw.exposures[:, None] * ~np.isnan(raw.targets)).sum()
    return float((raw.column_sums(np.abs(raw.targets)).sum() or 1) / (exposure or 1))


def with_details(transforms: Sequence[Transform], values: Floats) -> Floats:
    """Transformed cases, with each input followed by its details; `values` if there are none."""
    if not (extra := sum(transform.details for transform in transforms)):
        return values
    expanded, place = np.empty((len(values), len(transforms) + extra), order="F"), 0
    for transform, own in zip(transforms, values.T, strict=True):
        expanded[:, place] = own
        place += 1 + transform.details
        if transform.curve and transform.details:
            expanded[:, place - transform.details : place] = curves.details(transform.curve, own)
    return expanded


def network_inputs(transforms: Sequence[Transform], raw: Floats) -> Floats:
    return with_details(transforms, apply(transforms, raw))


def invert(transforms: Sequence[Transform], values: Floats) -> Floats:
    """Values in the data's own units."""
    logs, shifts, scales = _parts(transforms)
    with np.errstate(all="ignore"):
        if (curved := _curved(transforms)).any():
            values = np.where(curved, curves.let_out(values), values)
        raw = values / scales - shifts
        for index, transform in enumerate(transforms):
            if transform.curve:
                raw[..., index] = curves.unbend(transform.curve, raw[..., index])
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
    if transform.curve is None:
        return _centred_and_scaled(transform, np.log(values) if transform.log else values)
    curve = curves.choose_bend(transform.curve, values)
    bent = curves.bend(curve, values)
    transform = _centred_and_scaled(transform, bent)
    curve = curves.choose_details(curve, curves.rein_in((bent + transform.shift) * transform.scale))
    return replace(transform, curve=curve)


def _centred_and_scaled(transform: Transform, values: Floats) -> Transform:
    size = np.abs(values).max() or 1.0  # dividing by it keeps squares within range
    mean, spread = size * np.mean(values / size), size * np.std(values / size)
    constant = spread <= max(_CONSTANT * size, np.finfo(float).tiny)
    return replace(
        transform,
        shift=-float(mean) if transform.centred else transform.shift,
        scale=float(1 / spread) if transform.standardised and not constant else transform.scale,
    )


def _curved(transforms: Sequence[Transform]) -> np.ndarray:
    return np.array([transform.curve is not None for transform in transforms], dtype=bool)


def _parts(transforms: Sequence[Transform]) -> tuple[np.ndarray, Floats, Floats]:
    return (
        np.array([transform.log for transform in transforms], dtype=bool),
        np.array([transform.shift for transform in transforms]),
        np.array([transform.scale for transform in transforms]),
    )


def without_inputs(raw: Cases, spec: DataSpec) -> Cases:
    """Transformed."""
    bare = replace(spec, inputs=0, input_transforms=())
    return transformed(replace(raw, inputs=raw.inputs[:, :0], stand_ins=None), bare)

"""Transformations of arrays whose last axis has one variable for each `Transform`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.cases import Cases, Expansion, StandIns
from fbmpy.errors import UserError
from fbmpy.net import curves, propensity
from fbmpy.net.propensity import with_propensities
from fbmpy.spec.data import DataSpec
from fbmpy.spec.transform import IDENTITY, Labels, Transform

CACHED_VALUES = 1 << 21
PIECE = 1 << 18  # values at a time, so that temporary arrays stay small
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
        for places in np.array_split(np.flatnonzero(_curved(transforms)), 1 + values.size // PIECE):
            values[..., places] = curves.rein_in(values[..., places])
    return values


def transformed(raw: Cases, spec: DataSpec, compactly: bool = False) -> Cases:
    """Raw cases as a model sees them. Kept `compactly`, they have a number for each raw input."""
    own = spec.input_transforms
    if compactly:
        positions = _to_positions(own, apply(own, raw.inputs))
        cases = replace(raw, inputs=positions, expansion=_expansion(own))
    else:
        cases = replace(raw, inputs=with_propensities(own, network_inputs(own, raw.inputs)))
    if raw.stand_ins:
        cases = replace(cases, stand_ins=_transformed_stand_ins(raw.stand_ins, spec))
    if spec.exposed:  # cases that come without are predicted for an exposure of 1
        exposures = np.ones(len(raw)) if raw.exposures is None else raw.exposures
        cases = replace(cases, exposures=exposures * spec.base_rate)
    if raw.targets is None:
        return cases
    targets = apply(spec.target_transforms, raw.targets)
    return replace(cases, targets=targets if spec.int_target is None else targets.round())


def suits_compact(spec: DataSpec, cases: int) -> bool:
    """Making inputs as they are needed takes as long as fetching them from beyond the caches."""
    if any(each.treated for each in spec.input_transforms):  # whose propensity needs all the others
        return False
    return spec.network_inputs >= 2 * spec.inputs and cases * spec.network_inputs > CACHED_VALUES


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


def widened(transforms: Sequence[Transform], values: Floats) -> Floats:
    """Transformed cases as the network's inputs; `values` itself if each makes just one."""
    if not any(map(_is_tabled, transforms)):
        return values
    return _expansion(transforms).inputs(_to_positions(transforms, np.array(values, order="F")))


def narrowed(transforms: Sequence[Transform], inputs: Floats) -> Floats:
    """The inverse of `widened`."""
    places = np.cumsum([0, *(each.width for each in transforms)])
    values = inputs[:, places[:-1]]
    for own, transform, first in zip(values.T, transforms, places, strict=False):
        if (labels := transform.labels) and not labels.embedding:
            block = inputs[:, first : first + labels.count]
            own[:] = np.where(block.any(axis=1), (block + labels.shares).argmax(axis=1), -1)
    return values


def network_inputs(transforms: Sequence[Transform], raw: Floats) -> Floats:
    return widened(transforms, apply(transforms, raw))


def _is_tabled(transform: Transform) -> bool:
    return bool(transform.details or transform.labels or transform.treated)


def _expansion(transforms: Sequence[Transform]) -> Expansion:
    return Expansion(tuple(map(_table, transforms)))


def _table(transform: Transform) -> Floats:
    if transform.treated:
        own = _table(replace(transform, propensity=None))
        return np.hstack([own, own, 0 * own])
    if labels := transform.labels:
        if labels.embedding:
            return Expansion.PLAIN.repeat(labels.embedding, axis=1)
        return np.vstack([np.zeros(labels.count), np.eye(labels.count) - labels.shares])
    return (
        curves.points(transform.curve) if transform.curve and transform.details else Expansion.PLAIN
    )


def _to_positions(transforms: Sequence[Transform], values: Floats) -> Floats:
    """In place: from transformed values, to positions in their tables."""
    for transform, own in zip(transforms, values.T, strict=True):
        if transform.details:
            points = _table(transform)[:, 0]
            own[:] = np.interp(own, points, np.arange(len(points)))
        elif transform.labels and not transform.labels.embedding:
            own += 1  # the first row is for an unknown label
    return values


def not_labels(transforms: Sequence[Transform], raw: Floats) -> np.ndarray:
    """Whether each value should be a label's number, and is not."""
    counts = np.array([each.labels.count if each.labels else 0 for each in transforms])
    faults, own = np.zeros(raw.shape, bool), raw[:, counts > 0]
    faults[:, counts > 0] = (own % 1 != 0) | (own < -1) | (own >= counts[counts > 0])
    return faults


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
    own = tuple(
        _resolved(transform, raw[:, index]) if transform.from_data else transform
        for index, transform in enumerate(transforms)
    )
    if not any(each.treated for each in own):
        return own
    return propensity.learnt(own, network_inputs(own, raw[:: 1 + len(raw) // propensity.MOST_ROWS]))


def _resolved(transform: Transform, raw: Floats) -> Transform:
    values = raw[~np.isnan(raw)]
    if not len(values):
        raise UserError(f"'{transform.word()}' has no training values to go by")
    if labels := transform.labels:
        shares = np.bincount(values.astype(np.int64) + 1, minlength=labels.count + 1)[1:] / len(
            values
        )
        return replace(transform, labels=Labels(labels.count, shares=tuple(shares.tolist())))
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

"""Transformations of arrays whose last axis has one variable for each `Transform`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.cases import PIECE, Cases, Expansion, StandIns
from fbmpy.errors import UserError
from fbmpy.net import curves, propensity
from fbmpy.net.propensity import with_propensities
from fbmpy.spec.data import DataSpec
from fbmpy.spec.transform import IDENTITY, Labels, Transform

CACHED_VALUES = 1 << 21
# A spread this small beside the values themselves is rounding error in their mean.
_CONSTANT = 4 * np.finfo(float).eps


class _Arrays:
    """Of some transformations. Making them takes far longer than transforming a row."""

    def __init__(self, transforms: Sequence[Transform]) -> None:
        self._transforms = transforms
        self.change_nothing = all(each == IDENTITY for each in transforms)
        self.logs = np.array([each.log for each in transforms], dtype=bool)
        self.shifts = np.array([each.shift for each in transforms])
        self.scales = np.array([each.scale for each in transforms])
        self.curved = np.flatnonzero([each.curve is not None for each in transforms])
        bends = {n: it.curve for n, it in enumerate(transforms) if it.curve and it.curve.width}
        self.bent, self.has_logs = np.array([*bends], int), bool(self.logs.any())
        self.anchors = np.array([each.anchor for each in bends.values()])
        self.widths = np.array([each.width for each in bends.values()])
        self.are_tabled = any(it.details or it.labels or it.treated for it in transforms)

    @cached_property
    def expansion(self) -> Expansion:
        return Expansion(tuple(map(input_table, self._transforms)))

    @cached_property
    def _points(self) -> dict[int, Floats]:
        """Values, above their positions in the tables. A label's follows an unknown one's."""
        found = {}
        for place, (each, table) in enumerate(
            zip(self._transforms, self.expansion.tables, strict=True)
        ):
            if each.details or (each.labels and not each.labels.embedding):
                positions = np.arange(len(table), dtype=float)
                found[place] = np.array([table[:, 0] if each.details else positions - 1, positions])
        return found

    def to_positions(self, values: Floats) -> Floats:
        """In place, from transformed values."""
        for place, (points, positions) in self._points.items():
            values[:, place] = np.interp(values[:, place], points, positions)
        return values


_arrays_of = lru_cache(maxsize=16)(_Arrays)


def _arrays(transforms: Sequence[Transform]) -> _Arrays:
    return _arrays_of(tuple(transforms))


@np.errstate(all="ignore")  # readers check the result, and can name the line
def apply(transforms: Sequence[Transform], raw: Floats) -> Floats:
    """Transformed values; `raw` itself where nothing changes."""
    if (own := _arrays(transforms)).change_nothing:
        return raw
    values = np.array(raw, dtype=float, order="C")
    rows, size = values.reshape(-1, len(transforms)), 1 + PIECE // len(transforms)
    for some in (rows[start : start + size] for start in range(0, len(rows), size)):
        if own.has_logs:
            np.log(some, out=some, where=own.logs)
        if len(own.bent):
            some[:, own.bent] = curves.bend(some[:, own.bent], own.anchors, own.widths)
        some += own.shifts
        some *= own.scales
        if not np.abs(some[:, own.curved]).max(initial=0) <= curves.REACH:
            some[:, own.curved] = curves.rein_in(some[:, own.curved])
    return values


def transformed(raw: Cases, spec: DataSpec, compactly: bool = False) -> Cases:
    """Raw cases as a model sees them. Kept `compactly`, they have a number for each raw input."""
    own = spec.input_transforms
    if compactly:
        positions = _arrays(own).to_positions(apply(own, raw.inputs))
        cases = replace(raw, inputs=positions, expansion=_arrays(own).expansion)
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
    if not (own := _arrays(transforms)).are_tabled:
        return values
    return own.expansion.inputs(own.to_positions(np.array(values, order="F")))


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


def input_table(transform: Transform) -> Floats:
    """Rows of the network's inputs; see `Expansion`."""
    if transform.treated:
        own = input_table(replace(transform, propensity=None))
        return np.hstack([own, own, 0 * own])
    if labels := transform.labels:
        if labels.embedding:
            return Expansion.PLAIN.repeat(labels.embedding, axis=1)
        return np.vstack([np.zeros(labels.count), np.eye(labels.count) - labels.shares])
    return (
        curves.points(transform.curve) if transform.curve and transform.details else Expansion.PLAIN
    )


def not_labels(transforms: Sequence[Transform], raw: Floats) -> np.ndarray:
    """Whether each value should be a label's number, and is not."""
    counts = np.array([each.labels.count if each.labels else 0 for each in transforms])
    faults, own = np.zeros(raw.shape, bool), raw[:, counts > 0]
    faults[:, counts > 0] = (own % 1 != 0) | (own < -1) | (own >= counts[counts > 0])
    return faults


@np.errstate(all="ignore")
def invert(transforms: Sequence[Transform], values: Floats) -> Floats:
    """Values in the data's own units."""
    own, raw = _arrays(transforms), np.array(values, dtype=float)
    if len(own.curved):
        raw[..., own.curved] = curves.let_out(raw[..., own.curved])
    raw = raw / own.scales - own.shifts
    if len(own.bent):
        raw[..., own.bent] = curves.unbend(raw[..., own.bent], own.anchors, own.widths)
    return np.exp(raw, out=raw, where=own.logs) if own.has_logs else raw


def log_jacobian(transforms: Sequence[Transform], values: Floats) -> Floats:
    """log |d transformed / d raw| at each *transformed* value; 0 where one is missing.

    Added to a log density of transformed values, it gives that of the raw ones.
    """
    own = _arrays(transforms)
    terms = np.log(np.abs(own.scales)) - np.where(own.logs, values / own.scales - own.shifts, 0)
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
        counts = np.bincount(values.astype(np.int64) + 1, minlength=labels.count + 1)[1:]
        shares = tuple((counts / len(values)).tolist())
        return replace(transform, labels=Labels(labels.count, shares=shares))
    if transform.curve is None:
        return _centred_and_scaled(transform, np.log(values) if transform.log else values)
    curve = curves.choose_bend(transform.curve, values)
    bent = curves.bend(values, curve.anchor, curve.width) if curve.width else values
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


def without_inputs(raw: Cases, spec: DataSpec) -> Cases:
    """Transformed."""
    bare = replace(spec, inputs=0, input_transforms=())
    return transformed(replace(raw, inputs=raw.inputs[:, :0], stand_ins=None), bare)

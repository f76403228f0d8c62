"""net-fit's network and its priors.

Every layer also feeds the outputs, so that a line or a shallow function costs the deeper units
nothing. Scales have heavy upper tails: each starts small, and grows as far as the data ask.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fbmpy.defaults.inputs import MANY_CASES, InputPlan
from fbmpy.net.likelihoods import Likelihood
from fbmpy.spec.network import GroupSpec, NetSpec
from fbmpy.spec.prior import Prior
from fbmpy.spec.transform import tables_for

USUAL_HIDDEN = (24, 24)
WIDE_HIDDEN = (64, 64)
NARROW_HIDDEN, MANY_INPUTS = (16, 16), 600  # keeps the steps quick and the log small

# Of what a layer receives from another, a priori. A weight's width is this over the root of the
# number of sources.
FROM_INPUTS, FROM_HIDDEN, TO_OUTPUTS, LINEAR = 1.0, 1.0, 0.7, 0.3
TO_CLASSES = 2.5  # in place of TO_OUTPUTS: log odds range more widely than a standardised target
UNSHRUNK = 5.0  # times TO_OUTPUTS, for a treatment: wide even if useless columns lower the rest
CODE_WIDTH = 0.5
WANDER = 8.0  # times LINEAR. From a small start, hidden units would take wandering for a pattern
# Among very many columns the scales have Cauchy's tail, which a few such columns' worth reach.
USEFUL, LEAST_USEFUL, BY_WIDE_COLUMN = 3.0, 0.01, (3.0, 1.0)
BY_COLUMN, BY_UNIT = (3.0, 1.5), (3.0, 3.0)  # the alphas of a group's sigma and of each source's
BY_CLASS_COLUMN = 3.0, 3.0  # a label says too little to single columns out as boldly
BY_OUTPUT = (
    6.0  # with a heavier tail, a Gaussian that no case needs strays far enough to sway means
)


def default_hidden(inputs: InputPlan, cases: int) -> tuple[int, ...]:
    count = np.isin(inputs.unit_owners, inputs.curved).sum()
    if not count:
        return ()
    if count > MANY_INPUTS:
        return NARROW_HIDDEN
    return WIDE_HIDDEN if cases > MANY_CASES else USUAL_HIDDEN


def design_network(
    inputs: InputPlan, hidden: Sequence[int], likelihood: Likelihood, outputs: int
) -> NetSpec:
    columns, is_direct = len(np.unique(inputs.owners)), inputs.is_wander | inputs.is_unshrunk
    to_outputs = TO_CLASSES if likelihood.classifies else TO_OUTPUTS
    by_column = BY_CLASS_COLUMN if likelihood.classifies else BY_COLUMN
    output, groups = len(hidden) + 1, []
    if tables := tables_for(inputs.transforms):
        groups.append(GroupSpec("embeddings", 0, _prior(CODE_WIDTH), tables=tables))
    if hidden:
        omitted = _places(~np.isin(inputs.unit_owners, inputs.curved) | is_direct)
        prior = _shared(FROM_INPUTS, len(inputs.curved), by_column)
        groups.append(GroupSpec("weights", 1, prior, 0, omitted))
    for layer, size in enumerate(hidden, 1):
        if layer > 1:
            prior = _shared(FROM_HIDDEN, hidden[layer - 2], BY_UNIT)
            groups.append(GroupSpec("weights", layer, prior, layer - 1))
        groups.append(GroupSpec("biases", layer, _prior(0.7, BY_UNIT[0])))
        groups.append(GroupSpec("weights", output, _shared(to_outputs, size, BY_UNIT), layer))
    prior = _shared(LINEAR, columns, by_column)
    if inputs.promise is not None:
        total = USEFUL * inputs.promise**2 * to_outputs / TO_OUTPUTS
        prior = _prior(float(f"{max(total, LEAST_USEFUL) / columns:.3g}"), *BY_WIDE_COLUMN)
    groups.append(GroupSpec("weights", output, prior, 0, _places(inputs.is_detail & ~is_direct)))
    if inputs.is_detail.any():
        _, firsts = np.unique(inputs.by_unit(inputs.parts)[inputs.is_detail], return_index=True)
        unshrunk = float(f"{UNSHRUNK * to_outputs / prior.width:.3g}")
        by_unit = np.select([inputs.is_wander, inputs.is_unshrunk], [WANDER, unshrunk], 1)
        widths = tuple(by_unit[inputs.is_detail][firsts].tolist()) * bool(is_direct.any())
        groups.append(GroupSpec("adjustments", 0, _prior(1, 2), widths=widths))
    if widths := likelihood.widths(outputs):
        for own in (each.outputs for each in likelihood.parts if each.likelihood.classifies):
            wider = (round(width * TO_CLASSES / TO_OUTPUTS, 2) for width in widths[own])
            widths = (*widths[: own.start], *wider, *widths[own.stop :])
        groups.append(GroupSpec("adjustments", output, _prior(1, BY_OUTPUT), widths=widths))
    groups.append(GroupSpec("biases", output, _prior(10 if widths else 3)))
    sizes = len(inputs.is_detail), *hidden, outputs
    net = NetSpec(sizes, ("tanh",) * len(hidden), tuple(groups), inputs.sets)
    return replace(net, groups=tuple(net.ordered_groups()))


def _prior(width: float, first: float = math.inf, second: float = math.inf) -> Prior:
    return Prior(float(width), (float(first), float(second), math.inf))


def _shared(total: float, sources: int, alphas: tuple[float, float]) -> Prior:
    """Rounded, so that its words are short."""
    return _prior(float(f"{total / math.sqrt(sources):.3g}"), *alphas)


def _places(is_chosen: np.ndarray) -> tuple[int, ...]:
    return tuple(np.flatnonzero(is_chosen).tolist())

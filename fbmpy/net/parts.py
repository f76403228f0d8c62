"""One of several targets, as a model of its own: the network with only that target's outputs."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fbmpy.arrays import Integers
from fbmpy.net.layout import Layout
from fbmpy.spec.data import DataSpec, IntTarget


class Alone(NamedTuple):
    layout: Layout
    data: DataSpec
    weights: Integers  # the places of its own among the whole network's
    sigmas: Integers


def alone(layout: Layout, data: DataSpec, target: int) -> Alone:
    """The outputs' groups must have no configuration."""
    part, net = layout.likelihood.parts[target], layout.net
    is_kept, sigma_is_kept = np.ones(layout.weight_count, bool), np.ones(layout.sigma_count, bool)
    groups, is_own = [], np.isin(range(net.sizes[-1]), range(part.outputs.start, part.outputs.stop))
    for group in layout.groups:
        spec = group.spec
        if spec.layer == net.output_layer and spec.kind == "adjustments":
            sigma_is_kept[group.sigmas], spec = (
                is_own,
                replace(spec, widths=spec.widths[part.outputs]),
            )
        elif spec.layer == net.output_layer:
            is_kept[group.weights] = is_own[group.connections()[1]]
        groups.append(spec)
    own = Layout(
        replace(net, sizes=(*net.sizes[:-1], part.size), groups=tuple(groups)), part.likelihood
    )
    scale = data.target_transforms[target : target + 1]
    data = replace(data, targets=1, int_target=whole_range(own), target_transforms=scale)
    return Alone(own, data, np.flatnonzero(is_kept), np.flatnonzero(sigma_is_kept))


def whole_range(layout: Layout) -> IntTarget:
    """What data-spec must say of its targets."""
    likelihood = layout.likelihood
    return likelihood.class_count(layout.net.sizes[-1]) or ("+" if likelihood.discrete else None)

"""Default step sizes: one over the root of an estimate of the energy's curvature along a weight.

The estimate is Neal's ("Bayesian Learning for Neural Networks", appendix A.4) as FBM has extended
it. It depends on the sigmas and the data but not on the weights, so trajectories stay reversible.
"""

from collections.abc import Iterator

import numpy as np

from fbmpy.arrays import Floats, Integers
from fbmpy.cases import Cases, Observations
from fbmpy.engines.interfaces import AnyEngine
from fbmpy.engines.native.loader import load_kernels
from fbmpy.engines.native.structs import address
from fbmpy.engines.structs.step_scales import Graph, NormalisedSet
from fbmpy.net.activations import ACTIVATIONS, Bounds
from fbmpy.net.embeddings import label_counts, with_embedded_sizes
from fbmpy.net.layout import NONE, Group, Layout
from fbmpy.net.normalisers import NORMALISERS
from fbmpy.spec.network import NetSpec, split_activation


class StepScales:
    """`as_fbm` keeps the places where FBM's programs depart from the rule in its manual.

    Scripts' step size factors were tuned with those, which docs/coming-from-fbm.md lists.
    """

    def __init__(self, layout: Layout, observations: Cases, as_fbm: bool = True) -> None:
        self._kernels = load_kernels("step_scales")
        self._sigmas = np.empty(layout.sigma_count)
        self._result = np.zeros(layout.weight_count)
        self._graph = _describe(layout, Observations(**vars(observations)), as_fbm)
        self._graph.assign(result=self._result)
        self._arguments = self._graph.address, address(self._sigmas)

    @classmethod
    def for_engine(cls, engine: AnyEngine, as_fbm: bool = True) -> "StepScales":
        return cls(engine.layout, engine.rows, as_fbm)

    def compute(self, sigmas: Floats, beta: float = 1.0) -> Floats:
        """Each weight's step size, with the likelihood raised to the power beta; 0 if pinned."""
        self._sigmas[:] = sigmas
        self._kernels.find_step_scales(*self._arguments, beta)
        return self._result.copy()

    def curvatures(self, sigmas: Floats) -> Floats:
        """The likelihood's part of each weight's curvature."""
        self._sigmas[:] = sigmas
        self._kernels.find_curvatures(*self._arguments)
        return self._result.copy()


def _describe(layout: Layout, rows: Observations, as_fbm: bool) -> Graph:
    """The network as a graph of units and links, with the data's typical squares."""
    net = layout.net
    first_unit = np.cumsum([1, *net.sizes])
    offset = np.full(first_unit[-1], NONE)
    links = [np.zeros((5, 0), dtype=np.int64)]
    link_counts = np.zeros(len(net.sizes) + 1, dtype=np.int64)
    for group in layout.groups:  # in the order of their layers
        layer = group.spec.layer
        if group.spec.kind == "offsets":
            offset[first_unit[layer] : first_unit[layer + 1]] = group.connections()[2]
        elif group.spec.kind != "adjustments":
            links.append(_links(layout, group, first_unit, as_fbm))
            if group.spec.tables:  # sources of their own, whose squares are their labels' shares
                links[-1][0] = first_unit[-1] + np.arange(group.size)
            link_counts[layer + 1] += links[-1].shape[1]
    source, unit, weight, sigma, offset_unit = np.concatenate(links, axis=1)

    squares = np.concatenate([np.ones(first_unit[-1]), *_label_shares(layout, rows)])
    squares[1 : first_unit[1]] = _input_squares(layout, rows, as_fbm)
    layers = range(len(net.sizes))
    sets = [_normalised_sets(net, layer, first_unit, as_fbm) for layer in layers]
    bounds = [_bounds(net, layer) for layer in layers]
    return Graph(
        layer_count=len(net.sizes),
        first_unit=first_unit,
        first_link=np.cumsum(link_counts),
        squares_at_zero=np.array([each.at_zero for each in bounds], dtype=float),
        squared_slopes=np.array([each.squared_slope for each in bounds], dtype=float),
        floors=np.array([each.floor for each in bounds], dtype=float),
        ceilings=np.array([each.ceiling for each in bounds], dtype=float),
        offset=offset,
        gate=_gates(net, first_unit),
        shares_late=np.array([as_fbm and _joins_units(net, n) for n in layers], dtype=np.int64),
        sets=np.array([row for rows in sets for row in rows], dtype=np.int64),
        first_set=np.cumsum([0, *map(len, sets)]),
        link_source=source,
        link_unit=unit,
        link_weight=weight,
        link_sigma=sigma,
        link_offset=offset_unit,
        weight_count=layout.weight_count,
        weight_sigma=layout.weight_sigma,
        weight_adjustment=layout.weight_adjustment,
        variance_factors=1 / (1 - 2 / np.maximum(layout.weight_alpha, 3)),  # 3 at most
        peak_factors=np.where(layout.is_pinned, np.inf, 1 + 1 / layout.weight_alpha),
        output_curvatures=layout.likelihood.curvatures(rows),
        first_noise=layout.output_noise.start if layout.has_noise else NONE,
        squares=squares,
        offset_variances=np.zeros_like(squares),
        own_squares=np.zeros_like(squares),
        set_squares=np.zeros(sum(map(len, sets))),
        unit_curvatures=np.zeros_like(squares),
        link_variances=np.zeros(len(source)),
    )


def _bounds(net: NetSpec, layer: int) -> Bounds:
    name = net.activation_name(layer)
    if name in ACTIVATIONS:
        return ACTIVATIONS[name].bounds
    return NORMALISERS[name].bounds(net.unit_sets(layer).shape[1])


def _joins_units(net: NetSpec, layer: int) -> bool:
    return net.activation_name(layer) in NORMALISERS or net.product(layer) is not None


def _gates(net: NetSpec, first_unit: Integers) -> Integers:
    gates = np.full(first_unit[-1], NONE)
    for product in net.products:
        units = np.arange(first_unit[product.gate], first_unit[product.gate + 1])
        gates[first_unit[product.layer] : first_unit[product.layer + 1]] = units[product.gate_units]
    return gates


def _normalised_sets(
    net: NetSpec, layer: int, first_unit: Integers, as_fbm: bool
) -> list[list[int]]:
    if net.activation_name(layer) != "normalize":
        return []
    sets = first_unit[layer] + net.unit_sets(layer)
    consecutive = split_activation(net.activations[layer - 1]).sign == "/"
    firsts, stops = sets[:, 0], sets[:, -1] + 1
    scaled_stops = stops
    if as_fbm and consecutive:  # FBM scales as many units as there are sets, not as a set has
        scaled_stops = np.minimum(firsts + len(sets), first_unit[layer + 1])
    step = 1 if consecutive else len(sets)
    return [
        NormalisedSet.row(first=first, step=step, stop=stop, scaled_stop=scaled_stop)
        for first, stop, scaled_stop in zip(firsts, stops, scaled_stops, strict=True)
    ]


def _links(layout: Layout, group: Group, first_unit: Integers, as_fbm: bool) -> Integers:
    """Five rows, for the graph's five fields of each link."""
    spec, (source, unit, weight) = group.spec, group.connections()
    if as_fbm and spec.kind == "biases" and spec.layer == layout.net.output_layer:
        # FBM takes output bias k to be unit k's, whatever the configuration says.
        own = np.arange(min(group.size, group.units))
        beyond = weight >= group.weights.start + len(own)
        unit = np.concatenate([own, unit[beyond]])
        weight = np.concatenate([own + group.weights.start, weight[beyond]])
    sigma = layout.weight_sigma[weight]
    if as_fbm and spec.omitted and not layout.net.input_sets:
        # FBM looks up an input's sigma as if no input before it were omitted.
        shifted = group.sigmas.start + 1 + source
        sigma = np.where(shifted < layout.sigma_count, shifted, sigma)
    source = np.zeros_like(unit) if spec.source is None else source + first_unit[spec.source]
    # Where connections skip a hidden layer, FBM counts the source's offsets only if the units
    # that they lead to have offsets too.
    skips = 0 < (spec.source or 0) < spec.layer - 1
    overlooked = as_fbm and skips and not layout.find("offsets", spec.layer)
    offset_unit = np.zeros_like(source) if overlooked else source
    return np.stack([source, unit + first_unit[spec.layer], weight, sigma, offset_unit])


def _label_shares(layout: Layout, rows: Observations) -> Iterator[Floats]:
    """For each table's parameters."""
    for table in layout.net.tables:
        counts = label_counts(table, rows.inputs[:, table.first], rows.multiplicities)
        yield (counts / (rows.multiplicities.sum() or 1)).repeat(table.width)


def _input_squares(layout: Layout, rows: Observations, as_fbm: bool) -> Floats:
    """Each input's mean square over the cases."""
    likelihood = layout.likelihood
    if likelihood.time_points:  # every case has one row for the first piece
        rows = rows.take(np.flatnonzero(rows.inputs[:, 0] == likelihood.time_inputs[0]))
    weighted = (
        rows.inputs if rows.case_weights is None else rows.inputs * rows.case_weights[:, None]
    )
    squares = np.einsum("ci,ci->i", weighted, rows.inputs) / (rows.total_weight or 1)
    squares = with_embedded_sizes(layout, squares, power=2)
    if as_fbm and layout.find("offsets", 0):  # FBM then counts the offsets alone
        squares[:] = 0
    if likelihood.time_points:
        squares[0] = likelihood.time_square
    return squares

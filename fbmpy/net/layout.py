"""Where each parameter and hyperparameter lies in the flat `weights` and `sigmas` vectors.

Both are in FBM's order, that of `net-display -P` and `net-display -H`. The sigmas form a
forest: each one's precision has a Gamma prior whose mean is its parent's precision, or
1/width² at a root. Samplers need only that forest and each weight's place in it.
"""

from dataclasses import dataclass, replace
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from fbmpy.arrays import Floats, Integers
from fbmpy.cases import Cases, Observations
from fbmpy.net.likelihoods import Likelihood
from fbmpy.net.likelihoods.absent import NoModel
from fbmpy.spec.network import GroupSpec, NetSpec, Table
from fbmpy.spec.prior import PIN_SIGNS

NONE = -1  # in arrays of indexes


@dataclass(frozen=True, eq=False)
class Group:
    """A group's place. Unconfigured weights form a row-major matrix of sources by units."""

    spec: GroupSpec
    weights: slice
    sigmas: slice  # the common sigma, then one for each set; adjustments have one a unit
    sources: Integers  # the source units that have weights; [0] unless the group is of weights
    sets: Integers  # of the sources, in order; a set is one unit unless `sets:` joins inputs
    place_in_sets: Integers  # of each source's set
    units: int  # in the group's layer; for `ai`, the sets with details
    configured: Integers | None  # rows of (source unit, unit, parameter within the group)

    @property
    def size(self) -> int:
        return self.weights.stop - self.weights.start

    def connections(self) -> tuple[Integers, Integers, Integers]:
        """Each connection's source unit, its unit, and its index in the weights vector."""
        if self.configured is not None:
            source, unit, parameter = self.configured.T
            return source, unit, parameter + self.weights.start
        within = np.arange(self.size)
        if tables := self.spec.tables:  # each parameter is a bias of its unit, for one label
            unit = np.concatenate([np.tile(np.array(each.units), each.labels) for each in tables])
            return np.zeros_like(unit), unit, within + self.weights.start
        return self.sources[within // self.units], within % self.units, within + self.weights.start


class _Sigma(NamedTuple):
    parent: int  # always earlier, or NONE
    alpha: float  # infinite where it is tied to its parent or its width
    width: float  # of its root


class Layout:
    """The parameters of a network with its data model, if it has one."""

    def __init__(self, net: NetSpec, model: Likelihood | None = None) -> None:
        self.net = net
        self.model = model
        self.likelihood = model or NoModel()
        self.columns = self.likelihood.columns(net.sizes[-1])  # of coded targets, and of means
        self.groups: list[Group] = []  # FBM's group n is groups[n - 1]
        self.weight_count = 0
        self._forest: list[_Sigma] = []
        for spec in net.ordered_groups():
            self._add_group(spec)

        first_noise = len(self._forest)
        if model is not None and model.noise is not None:
            self._add_tree(model.noise.width, model.noise.alphas, net.sizes[-1])
        self.sigma_count = len(self._forest)
        self.noise_sigmas = slice(first_noise, self.sigma_count)  # common, then each output's
        self.output_noise = slice(min(first_noise + 1, self.sigma_count), self.sigma_count)

        self.sigma_parent: Integers = np.array([each.parent for each in self._forest], np.int64)
        self.sigma_alpha: Floats = np.array([each.alpha for each in self._forest], float)
        self.sigma_width: Floats = np.array([each.width for each in self._forest], float)

        # A weight's prior has scale sigmas[weight_sigma] * sigmas[weight_adjustment], and is
        # Gaussian where weight_alpha is infinite and otherwise t with that many degrees of freedom.
        self.weight_sigma: Integers = np.empty(self.weight_count, dtype=np.int64)
        self.weight_adjustment: Integers = np.full(self.weight_count, NONE, dtype=np.int64)
        self.weight_alpha: Floats = np.empty(self.weight_count)
        # Under a `!` prior a weight is pinned: a sign takes the place of the Gaussian.
        self.is_pinned = np.zeros(self.weight_count, bool)
        self.pin_sign = np.zeros(self.weight_count, np.int8)  # 0 where either will do
        for group in self.groups:
            self._link_weights(group)

    def find(self, kind: str, layer: int) -> list[Group]:
        """The groups of this kind that belong to a layer."""
        return [g for g in self.groups if g.spec.kind == kind and g.spec.layer == layer]

    def tables(self) -> list[tuple[Table, slice]]:
        """Each embedding with its place among the weights, all of which come first."""
        ends = accumulate(each.size for each in self.net.tables)
        return [
            (it, slice(end - it.size, end)) for it, end in zip(self.net.tables, ends, strict=True)
        ]

    def without_labels(self) -> "Layout":
        """With tables of no rows, and so with all the sigmas and only the other weights."""
        if not self.net.tables:
            return self
        groups = (
            replace(group, tables=tuple(each._replace(labels=0) for each in group.tables))
            for group in self.net.groups
        )
        return Layout(replace(self.net, groups=tuple(groups)), self.model)

    def observe(self, cases: Cases) -> Observations:
        """Code cases, whose targets are as a data file has them, for the loss."""
        return self.likelihood.observe(cases, self.net.sizes[-1])

    def no_observations(self) -> Observations:
        """With these, the posterior is the prior."""
        return Observations(np.empty((0, self.net.sizes[0])), np.empty((0, self.columns)))

    def _add_group(self, spec: GroupSpec) -> None:
        units = self.net.sizes[spec.layer]
        sources = np.zeros(1, dtype=np.int64)
        if spec.source is not None:
            sources = np.delete(np.arange(self.net.sizes[spec.source]), list(spec.omitted))
        owners = self.net.set_of_input[sources] if spec.source == 0 else sources
        sets, place_in_sets = np.unique(owners, return_inverse=True)
        configured = spec.connections
        size = self.net.parameter_count(spec)
        first_sigma = len(self._forest)
        if spec.kind == "adjustments":
            units = units if spec.layer else len(self.net.detailed_sets)
            widths = spec.widths or (1.0,) * units
            self._forest += [_Sigma(NONE, spec.prior.alphas[0], width) for width in widths]
        else:
            children = len(sets) if spec.kind == "weights" and configured is None else 0
            self._add_tree(spec.prior.top_width(len(sets)), spec.prior.alphas, children)
        weights = slice(self.weight_count, self.weight_count + size)
        sigmas = slice(first_sigma, len(self._forest))
        self.groups.append(
            Group(spec, weights, sigmas, sources, sets, place_in_sets, units, configured)
        )
        self.weight_count += size

    def _add_tree(self, width: float, alphas: tuple[float, ...], children: int) -> None:
        root = len(self._forest)
        self._forest.append(_Sigma(NONE, alphas[0], width))
        self._forest += [_Sigma(root, alphas[1], width)] * children

    def _link_weights(self, group: Group) -> None:
        spec, within = group.spec, np.arange(group.size)
        dense = group.configured is None
        by_source = spec.kind == "weights" and dense
        child = 1 + group.place_in_sets[within // group.units] if by_source else 0
        self.weight_sigma[group.weights] = group.sigmas.start + child
        self.weight_alpha[group.weights] = spec.prior.alphas[2 if spec.kind == "weights" else 1]
        if spec.prior.pin:
            self.is_pinned[group.weights] = True
            self.pin_sign[group.weights] = PIN_SIGNS[spec.prior.pin]
        if dense and spec.kind in ("weights", "biases"):
            for adjustments in self.find("adjustments", spec.layer):
                unit = within % group.units
                self.weight_adjustment[group.weights] = adjustments.sigmas.start + unit
        if dense and spec.source == 0:
            for adjustments in self.find("adjustments", 0):
                source, _, weight = group.connections()
                detail = self.net.is_detail[source]
                own = np.searchsorted(self.net.detailed_sets, self.net.set_of_input[source[detail]])
                self.weight_adjustment[weight[detail]] = adjustments.sigmas.start + own

    @property
    def sigma_is_pinned(self) -> np.ndarray:
        """Whether each sigma or adjustment cannot change unless a pinned weight does too."""
        pinned = np.zeros(self.sigma_count + 1, bool)  # the last place takes NONE
        pinned[self.weight_sigma[self.is_pinned]] = True
        pinned[self.weight_adjustment[self.is_pinned]] = True
        pinned[self.sigma_parent[pinned[:-1] & np.isinf(self.sigma_alpha)]] = True
        return pinned[:-1]

    @property
    def noise_alpha(self) -> float:
        """The noise's degrees of freedom, infinite unless it is t noise."""
        return self.likelihood.noise_alpha

    @property
    def has_noise(self) -> bool:
        return self.noise_sigmas.start < self.sigma_count

    @property
    def piece_count(self) -> int:
        """How many times the network is run for a case: once, unless a hazard varies with time."""
        return len(self.likelihood.time_points) + 1

    @property
    def connection_count(self) -> int:
        return sum(map(self.net.connection_count, self.net.groups))

    def wiring(self) -> tuple:
        """Equal for networks that compute the same function from the same weights."""
        groups = [
            (g.spec.kind, g.spec.layer, g.spec.source, [part.tobytes() for part in g.connections()])
            for g in self.groups
            if g.size
        ]
        return self.net.sizes, self.net.activations, self.net.products, groups

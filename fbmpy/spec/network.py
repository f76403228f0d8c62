"""A network's architecture and the priors of its groups of parameters.

Layers are numbered from 0, the inputs, to the outputs; FBM's hidden layer h is layer h + 1.
"""

from dataclasses import dataclass
from typing import Literal

from fbmpy.spec.prior import Prior

Kind = Literal["weights", "biases", "adjustments", "offsets"]


@dataclass(frozen=True)
class GroupSpec:
    """One group. Adjustments have a prior of width 1 whose first alpha is theirs."""

    kind: Kind
    layer: int  # the layer that the weights lead into, or whose units the parameters belong to
    prior: Prior
    source: int | None = None  # the layer that weights come from
    omitted: tuple[int, ...] = ()  # inputs without weights, counted from 0
    # From a configuration: (source unit, unit, parameter), counted from 0; biases have source 0.
    connections: tuple[tuple[int, int, int], ...] | None = None


@dataclass(frozen=True)
class NetSpec:
    sizes: tuple[int, ...]  # of every layer, inputs and outputs included
    activations: tuple[str, ...]  # of the hidden layers
    groups: tuple[GroupSpec, ...]

    @property
    def output_layer(self) -> int:
        return len(self.sizes) - 1

    def ordered_groups(self) -> list[GroupSpec]:
        """The groups in the order in which FBM numbers and stores them."""
        kinds = ["weights", "biases", "adjustments", "offsets"]

        def place(group: GroupSpec) -> tuple[int, int, bool, int]:
            source = group.source or 0
            latest_first = group.layer == self.output_layer
            return group.layer, kinds.index(group.kind), source == 0, source * (-1) ** latest_first

        return sorted(self.groups, key=place)

"""A network's architecture and the priors of its groups of parameters.

Layers are numbered from 0, the inputs, to the outputs; FBM's hidden layer h is layer h + 1.
"""

import re
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from fbmpy.arrays import Integers
from fbmpy.errors import UserError
from fbmpy.spec.numbers import real_word
from fbmpy.spec.prior import Prior

Kind = Literal["embeddings", "weights", "biases", "adjustments", "offsets"]
# Consecutive inputs whose weights share a sigma, such as those that encode one column: so many
# plain inputs, then so many details, and so on by turns. `ai` scales a set's details further.
InputSet = tuple[int, ...]

ACTIVATION_NAMES = ("tanh", "logistic", "softplus", "softplus0", "identity")
NORMALISER_NAMES = ("softmax", "normalize")  # %N or /N may follow; see `NetSpec.unit_sets`
MAX_HIDDEN_LAYERS = 50
MAX_UNITS = 1_000_000  # in all layers together
MAX_CONNECTIONS = 10_000_000  # in all groups together; also the most parameters


class Product(NamedTuple):
    """A hidden layer's values are multiplied by those that an earlier one passes on."""

    layer: int
    gate: int  # the earlier layer
    unit: int | None = None  # its one unit, from 0, that multiplies them all; or unit by unit

    def word(self) -> str:
        return f"product:{self.gate - 1}" + ("" if self.unit is None else f".{self.unit + 1}")

    @property
    def gate_units(self) -> slice:
        """They broadcast against the layer's units."""
        return slice(None) if self.unit is None else slice(self.unit, self.unit + 1)


class Table(NamedTuple):
    """Some inputs whose values are parameters, of which each label has a row.

    A case gives the label, counted from 0, in the first of them. A negative one gives zeros.
    """

    labels: int
    width: int
    first: int  # input, from 0

    def word(self) -> str:
        return f"{self.labels}x{self.width}@{self.first + 1}"

    @property
    def size(self) -> int:
        return self.labels * self.width

    @property
    def units(self) -> range:
        return range(self.first, self.first + self.width)


class ActivationWord(NamedTuple):
    """The parts of `softmax%4`. Only a normaliser has more than a name."""

    name: str
    sign: str = ""  # % or /
    channels: str = ""


def split_activation(word: str) -> ActivationWord:
    return ActivationWord(*re.split("([%/])", word, maxsplit=1))


@dataclass(frozen=True)
class GroupSpec:
    """One group. Adjustments take the first alpha of their prior, and a width of 1 or `widths`."""

    kind: Kind
    layer: int  # the layer that the weights lead into, or whose units the parameters belong to
    prior: Prior
    source: int | None = None  # the layer that weights come from
    omitted: tuple[int, ...] = ()  # inputs without weights, counted from 0
    # Rows of (source unit, unit, parameter), counted from 0; biases have source 0.
    connections: Integers | None = field(default=None, compare=False, repr=False)
    config: str = field(default="", compare=False)  # what followed `config:`; only ever shown
    widths: tuple[float, ...] = ()  # of each unit's adjustment
    tables: tuple[Table, ...] = ()  # of embeddings, in the order of their parameters
    checksum: int | None = field(default=None, init=False)  # stands for connections in ==

    def __post_init__(self) -> None:
        if self.connections is not None:
            rows = np.ascontiguousarray(self.connections, dtype="<i8").reshape(-1, 3)
            object.__setattr__(self, "connections", rows)
            object.__setattr__(self, "checksum", zlib.crc32(rows.data))

    def prior_words(self) -> list[str]:
        """What follows the group's name and `=`, up to any `omit:` or `config:`."""
        prior = real_word(self.prior.alphas[0]) if self.kind == "adjustments" else self.prior.word()
        widths = ",".join(map(real_word, self.widths))
        tables = ",".join(each.word() for each in self.tables)
        return [prior, *[f"widths:{widths}"] * bool(widths), *[f"tables:{tables}"] * bool(tables)]


@dataclass(frozen=True)
class NetSpec:
    sizes: tuple[int, ...]  # of every layer, inputs and outputs included
    activations: tuple[str, ...]  # of the hidden layers
    groups: tuple[GroupSpec, ...]
    input_sets: tuple[InputSet, ...] = ()  # with none, each input stands alone
    products: tuple[Product, ...] = ()

    def __post_init__(self) -> None:
        kinds = {split_activation(word).name for word in self.activations}
        kinds |= {group.kind for group in self.groups}
        if unknown := kinds - {*ACTIVATION_NAMES, *NORMALISER_NAMES, *get_args(Kind)}:
            raise UserError(f"the network has '{min(unknown)}', which needs a newer fbmpy")
        for what, count, limit in [
            ("hidden layers", len(self.activations), MAX_HIDDEN_LAYERS),
            ("units", sum(self.sizes), MAX_UNITS),
            ("parameters", sum(map(self.parameter_count, self.groups)), MAX_CONNECTIONS),
            ("connections", sum(map(self.connection_count, self.groups)), MAX_CONNECTIONS),
        ]:
            if count > limit:
                raise UserError(f"the network would have {count:,} {what}; the limit is {limit:,}")

    @property
    def output_layer(self) -> int:
        return len(self.sizes) - 1

    def activation_name(self, layer: int) -> str:
        """Without any channels. The inputs and the outputs have the identity."""
        is_hidden = 0 < layer < self.output_layer
        return split_activation(self.activations[layer - 1]).name if is_hidden else "identity"

    def unit_sets(self, layer: int) -> Integers:
        """A row of units for each set that a softmax or normalize layer treats together.

        With %N they are the units that leave one remainder on division by N; with /N, one quotient.
        """
        _, sign, channels = split_activation(self.activations[layer - 1])
        places = np.arange(self.sizes[layer]).reshape(-1, int(channels or 1))
        return places if sign == "/" else places.T

    def product(self, layer: int) -> Product | None:
        return next((each for each in self.products if each.layer == layer), None)

    def hidden_words(self, layer: int) -> list[str]:
        """A hidden layer's activation, and any product."""
        product = self.product(layer)
        return [self.activations[layer - 1], *([product.word()] if product else [])]

    @property
    def set_of_input(self) -> Integers:
        if not self.input_sets:
            return np.arange(self.sizes[0])
        return np.repeat(np.arange(len(self.input_sets)), [*map(sum, self.input_sets)])

    @property
    def is_detail(self) -> np.ndarray:
        """For each input."""
        if not self.input_sets:
            return np.zeros(self.sizes[0], bool)
        turns = [turn % 2 == 1 for runs in self.input_sets for turn in range(len(runs))]
        return np.repeat(turns, np.concatenate(self.input_sets))

    @property
    def detailed_sets(self) -> Integers:
        """The sets that have an adjustment in `ai`."""
        return np.unique(self.set_of_input[self.is_detail])

    @property
    def tables(self) -> tuple[Table, ...]:
        return tuple(table for group in self.groups for table in group.tables)

    def sets_word(self) -> str:
        alike = [
            ("+".join(map(str, runs)), len([*same])) for runs, same in groupby(self.input_sets)
        ]
        return "sets:" + ",".join(word + f"x{count}" * (count > 1) for word, count in alike)

    def ordered_groups(self) -> list[GroupSpec]:
        """The groups in the order in which FBM numbers and stores them."""
        kinds = get_args(Kind)

        def place(group: GroupSpec) -> tuple[int, int, bool, int]:
            source = group.source or 0
            # The outputs take the latest hidden layer first, and any layer takes the inputs last.
            turn = -source if group.layer == self.output_layer else source
            return group.layer, kinds.index(group.kind), source == 0, turn

        return sorted(self.groups, key=place)

    def connection_count(self, group: GroupSpec) -> int:
        if group.connections is not None:
            return len(group.connections)
        if group.source is not None:
            return (self.sizes[group.source] - len(group.omitted)) * self.sizes[group.layer]
        if group.kind == "embeddings":  # a case uses one row
            return sum(each.width for each in group.tables)
        return 0 if group.kind == "adjustments" else self.sizes[group.layer]

    def parameter_count(self, group: GroupSpec) -> int:
        if group.connections is not None:
            return int(group.connections[:, 2].max(initial=-1)) + 1
        if group.kind == "embeddings":
            return sum(each.size for each in group.tables)
        return self.connection_count(group)

    def group_name(self, group: GroupSpec) -> str:
        """The name that net-spec knows a group by, such as ih0, h0h1 or bo."""

        def layer_name(layer: int) -> str:
            return "i" if layer == 0 else "o" if layer == self.output_layer else f"h{layer - 1}"

        if group.source is not None:
            return layer_name(group.source) + layer_name(group.layer)
        letter = "t" if group.kind == "offsets" else group.kind[0]
        return letter + layer_name(group.layer)

    def omit_word(self, group: GroupSpec) -> str:
        """A group's `omit:` flag, which lists the inputs kept if they are the fewer."""
        kept = sorted(set(range(self.sizes[0])) - set(group.omitted))
        sign, listed = ("-", kept) if len(kept) < len(group.omitted) else ("", list(group.omitted))
        return f"omit:{sign}{','.join(str(unit + 1) for unit in listed)}"

    @classmethod
    def parse(cls, words: Sequence[str]) -> "NetSpec":
        """Parse typed words. This reads their configurations, and runs any `%command` in them."""
        from fbmpy.spec.network_syntax import parse_network

        return parse_network(words)

    def words(self) -> list[str]:
        words = [str(self.sizes[0]), *([self.sets_word()] if self.input_sets else [])]
        for layer in range(1, self.output_layer):
            words += [str(self.sizes[layer]), *(w for w in self.hidden_words(layer) if w != "tanh")]
        words += [str(self.sizes[-1]), "/"]
        for group in self.ordered_groups():
            prior, *widths = group.prior_words()
            words += [f"{self.group_name(group)}={prior}", *widths]
            if group.omitted:
                words.append(self.omit_word(group))
            if group.connections is not None:
                words.append(f"config:{group.config}")
        return words

    def to_json(self) -> dict[str, Any]:
        """All but the configured connections, which `arrays` gives under the names used here."""
        groups = []
        for group in self.groups:
            value: dict[str, Any] = {"kind": group.kind, "layer": group.layer}
            value |= {"prior": group.prior.word(), "source": group.source}
            if group.widths:
                value["widths"] = list(group.widths)
            if group.tables:
                value["tables"] = [each._asdict() for each in group.tables]
            if group.omitted:
                value["omitted"] = list(group.omitted)
            if group.connections is not None:
                value |= {"config": group.config, "checksum": group.checksum}
                value["connections"] = self._array_name(group)
            groups.append(value)
        value = {"sizes": list(self.sizes), "activations": list(self.activations), "groups": groups}
        if self.input_sets:
            value["input_sets"] = [list(each) for each in self.input_sets]
        if self.products:
            value["products"] = [each._asdict() for each in self.products]
        return value

    def arrays(self) -> dict[str, Any]:
        return {
            self._array_name(group): group.connections.astype(np.int32)
            for group in self.groups
            if group.connections is not None
        }

    def _array_name(self, group: GroupSpec) -> str:
        return f"connections/{self.group_name(group)}"

    @classmethod
    def from_json(
        cls, value: dict[str, Any], read_array: Callable[[str], Any] = lambda name: None
    ) -> "NetSpec":
        """Rebuild a stored network; this opens no file and runs nothing."""
        groups = []
        for stored in value["groups"]:
            group = GroupSpec(
                stored["kind"],
                stored["layer"],
                Prior.parse(stored["prior"]),
                stored["source"],
                tuple(stored.get("omitted", ())),
                read_array(stored["connections"]) if "connections" in stored else None,
                stored.get("config", ""),
                tuple(stored.get("widths", ())),
                tuple(Table(**each) for each in stored.get("tables", ())),
            )
            if group.checksum != stored.get("checksum"):
                raise UserError(f"the log's '{stored['connections']}' is missing or damaged")
            groups.append(group)
        sets = tuple(map(tuple, value.get("input_sets", ())))
        products = tuple(Product(**each) for each in value.get("products", ()))
        sizes, activations = tuple(value["sizes"]), tuple(value["activations"])
        return cls(sizes, activations, tuple(groups), sets, products)

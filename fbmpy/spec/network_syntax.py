"""The words of net-spec: FBM's named groups, and the positional priors of its older releases."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from fbmpy.errors import UserError, note, suggestion
from fbmpy.spec.config import expand_config
from fbmpy.spec.config_sources import read_config
from fbmpy.spec.network import (
    ACTIVATION_NAMES,
    MAX_CONNECTIONS,
    MAX_UNITS,
    NORMALISER_NAMES,
    GroupSpec,
    InputSet,
    Kind,
    NetSpec,
    Product,
    Table,
    split_activation,
)
from fbmpy.spec.numbers import parse_real, parse_whole
from fbmpy.spec.prior import Prior, parse_scale
from fbmpy.spec.slashes import split_at_slash

_ACTIVATIONS = ACTIVATION_NAMES + NORMALISER_NAMES
_GROUP_NAMES = ("ti", "ih", "bh", "th", "ah", "hh", "ho", "io", "bo", "ao", "ai", "ei")
_KINDS: dict[str, Kind] = {"b": "biases", "t": "offsets", "a": "adjustments", "e": "embeddings"}


@dataclass
class _Layer:
    size: int
    activation: str | None = None
    omit: str | None = None  # the older place for this flag
    sets: tuple[InputSet, ...] = ()
    product: str | None = None


class _Place(NamedTuple):
    """Which group a name stands for; see `GroupSpec`."""

    kind: Kind
    layer: int
    source: int | None = None


@dataclass
class _Typed:
    """A group as it was typed."""

    name: str
    prior: str
    flags: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return f"'{self.name}={self.prior}'"


def split_model(words: Sequence[str], models: Sequence[str]) -> tuple[list[str], list[str]]:
    """Separate the data model that FBM's first release took after a last `/`."""
    words = list(words)
    slashes = [place for place, word in enumerate(words[:-1]) if word == "/"]
    if len(slashes) > 1 and words[slashes[-1] + 1] in models:
        return words[: slashes[-1]], words[slashes[-1] + 1 :]
    return words, []


def parse_network(words: Sequence[str]) -> NetSpec:
    if "/" not in words:
        raise UserError("the layer sizes must be followed by '/' and the priors")
    sizes, priors = split_at_slash(words)
    layers = _parse_layers(sizes)
    activations = tuple(layer.activation or "tanh" for layer in layers[1:-1])
    products = tuple(_parse_product(layers, n) for n, layer in enumerate(layers) if layer.product)
    net = NetSpec(tuple(layer.size for layer in layers), activations, (), layers[0].sets, products)
    named = any("=" in word for word in priors)

    groups: dict[_Place, _Typed] = {}
    for typed in _named_groups(priors) if named else _positional_groups(priors, len(activations)):
        place = _locate(typed.name, len(activations))
        if place in groups:
            note(f"{typed} replaces {groups[place]}")
        if typed.prior == "-" and typed.flags:
            raise UserError(f"'{typed.flags[0]}' follows {typed}, which has no parameters")
        groups[place] = typed
    for (kind, layer, source), typed in groups.items():
        if typed.prior == "-":
            continue
        if source == 0 and (omit := layers[layer].omit):
            typed.flags.append(omit)
        group = GroupSpec(kind, layer, _parse_prior(typed, kind), source)
        # Growing the network a group at a time checks its limits before more is expanded.
        net = replace(net, groups=(*net.groups, _apply_flags(group, typed, net)))
    _check_groups(net)
    return replace(net, groups=tuple(net.ordered_groups()))


def _parse_layers(words: list[str]) -> list[_Layer]:
    layers: list[_Layer] = []
    for word in words:
        name = split_activation(word).name
        if not layers or not word[:1].isalpha():
            layers.append(_Layer(parse_whole(word, "a layer's size", 1, MAX_UNITS)))
        elif word == "sin":
            raise UserError("'sin' layers are not supported; FBM dropped them in 2022")
        elif word.partition(":")[0] == "product" and layers[-1].product in (None, word):
            layers[-1].product = word
        elif word.startswith("omit:") and len(layers) > 1 and not layers[-1].omit:
            layers[-1].omit = word
        elif word.startswith("sets:") and len(layers) == 1 and not layers[0].sets:
            layers[0].sets = _parse_sets(word.removeprefix("sets:"), layers[0].size)
        elif name in _ACTIVATIONS and not layers[-1].activation:
            layers[-1].activation = _parse_activation(word, layers[-1].size)
        elif name in _ACTIVATIONS or word.startswith(("omit:", "config:", "sets:", "product:")):
            raise UserError(f"'{word}' is out of place among the layers")
        else:
            raise UserError(f"unknown activation '{word}'{suggestion(name, _ACTIVATIONS)}")
    if len(layers) < 2:
        raise UserError("give the numbers of inputs and of outputs before '/'")
    if activation := layers[0].activation or layers[-1].activation:
        raise UserError(f"only hidden layers have an activation such as '{activation}'")
    return layers


def _parse_activation(word: str, units: int) -> str:
    name, sign, text = split_activation(word)
    if not sign:
        return name
    if name not in NORMALISER_NAMES:
        raise UserError(f"'{word}': only softmax and normalize have channels")
    channels = parse_whole(text, f"the number of channels in '{word}'", 1, units)
    if units % channels:
        raise UserError(f"'{word}': {channels} channels do not divide the layer's {units} units")
    return name if (sign, channels) == ("%", 1) else f"{name}{sign}{channels}"


def _parse_product(layers: list[_Layer], layer: int) -> Product:
    word = layers[layer].product or ""
    if not 1 < layer < len(layers) - 1:
        raise UserError(f"'{word}' is for a hidden layer that comes after another")
    number, dot, unit = word.partition(":")[2].partition(".")
    gate = 1 + parse_whole(number, f"the earlier hidden layer in '{word}'", 0, layer - 2)
    size, gate_size = layers[layer].size, layers[gate].size
    if dot:
        return Product(layer, gate, parse_whole(unit, f"the unit in '{word}'", 1, gate_size) - 1)
    if size != gate_size:
        raise UserError(
            f"'{word}' needs layers of one size, not {gate_size} and {size}; "
            f"'{word}.1' would multiply by one unit"
        )
    return Product(layer, gate)


def _parse_sets(text: str, inputs: int) -> tuple[InputSet, ...]:
    alike = []
    for word in text.split(","):
        sizes, is_repeated, count = word.partition("x")
        runs = tuple(parse_whole(run, "a size in 'sets:'", 1, inputs) for run in sizes.split("+"))
        alike.append(
            (runs, parse_whole(count, "a count in 'sets:'", 1, inputs) if is_repeated else 1)
        )
    if (total := sum(sum(runs) * count for runs, count in alike)) != inputs:
        raise UserError(f"the sizes in 'sets:' add up to {total}, but there are {inputs} inputs")
    return tuple(runs for runs, count in alike for _ in range(count))


def _named_groups(words: list[str]) -> list[_Typed]:
    groups: list[_Typed] = []
    for word in words:
        if word.startswith(("omit:", "config:", "widths:", "tables:")) and groups:
            groups[-1].flags.append(word)
        elif "=" in word and ":" not in word.partition("=")[0]:
            name, _, prior = word.partition("=")
            groups.append(_Typed(name, prior))
        else:
            raise UserError(f"expected GROUP=PRIOR, such as ih=0.05:0.5, not '{word}'")
    return groups


def _positional_groups(words: list[str], hidden: int) -> list[_Typed]:
    """Name the priors of `ti [ih bh th {hh ih bh th}] {ho} io bo [/ {ah} ao]`."""
    priors, alphas = split_at_slash(words)
    names = ["ti"]
    for h in range(hidden):
        names += [f"{name}{h}" for name in ("hh", "ih", "bh", "th") if h > 0 or name != "hh"]
    fewest = len(names) + 2
    if not fewest <= len(priors) <= fewest + hidden:
        usage = " ".join([*names, *(f"[ho{h}]" for h in reversed(range(hidden))), "io bo"])
        raise UserError(f"expected GROUP=PRIOR words, or priors for {usage}; got {len(priors)}")
    names += [f"ho{hidden - 1 - n}" for n in range(len(priors) - fewest)] + ["io", "bo"]
    if "/" in words:
        if len(alphas) != hidden + 1:
            raise UserError(f"expected {hidden + 1} adjustment alphas after the second '/'")
        names += [f"ah{h}" for h in range(hidden)] + ["ao"]
    return [_Typed(name, prior) for name, prior in zip(names, priors + alphas, strict=True)]


def _locate(name: str, hidden: int) -> _Place:
    def layer(number: int) -> int:
        if not 0 <= number < hidden:
            has = f"hidden layers 0 to {hidden - 1}" if hidden else "no hidden layer"
            raise UserError(f"group '{name}' does not fit a network with {has}")
        return number + 1

    output = hidden + 1
    if name in ("ti", "ai", "ei"):
        return _Place(_KINDS[name[0]], 0)
    if name == "io":
        return _Place("weights", output, 0)
    if name in ("bo", "ao"):
        return _Place(_KINDS[name[0]], output)
    if match := re.fullmatch(r"([ibta])h([0-9]{0,9})", name):
        into = layer(int(match[2] or 0))
        return _Place("weights", into, 0) if match[1] == "i" else _Place(_KINDS[match[1]], into)
    if match := re.fullmatch(r"hh([0-9]{0,9})", name):
        number = int(match[1] or 1)
        return _Place("weights", layer(number), layer(number - 1))
    if match := re.fullmatch(r"ho([0-9]{0,9})|h([0-9]{1,9})o", name):
        return _Place("weights", output, layer(int(match[1] or match[2] or hidden - 1)))
    if match := re.fullmatch(r"h([0-9]{1,9})h([0-9]{1,9})", name):
        if int(match[1]) >= int(match[2]):
            raise UserError(f"group '{name}' must lead to a later layer")
        return _Place("weights", layer(int(match[2])), layer(int(match[1])))
    raise UserError(f"unknown group '{name}'; the groups are {', '.join(_GROUP_NAMES)} and h#h#")


def _parse_prior(typed: _Typed, kind: Kind) -> Prior:
    if kind == "adjustments":
        alpha = parse_scale(typed.prior, f"the alpha of '{typed.name}'")
        return Prior(1, (alpha, math.inf, math.inf))
    prior = Prior.parse(typed.prior)
    if kind == "embeddings" and prior != Prior(prior.width):
        raise UserError(f"{typed}: embeddings take only a width; their inputs' weights scale them")
    if kind != "weights" and prior.scaled:
        raise UserError(f"{typed}: {kind} have no source units for 'x' to scale by")
    if kind != "weights" and math.isfinite(prior.alphas[2]):
        raise UserError(f"{typed}: {kind} take at most two alphas")
    return prior


def _apply_flags(group: GroupSpec, typed: _Typed, net: NetSpec) -> GroupSpec:
    if (group.kind == "embeddings") != any(each.startswith("tables:") for each in typed.flags):
        raise UserError(f"{typed}: 'tables:' follows ei, and only ei, as in: ei=1 tables:500x3@2")
    if not typed.flags:
        return group
    if len(typed.flags) > 1:
        raise UserError(f"{typed} cannot have both '{typed.flags[0]}' and '{typed.flags[1]}'")
    flag, _, text = typed.flags[0].partition(":")
    if flag == "omit":
        if group.source != 0:
            raise UserError(f"'omit:{text}' is for weights from the inputs, not for {typed}")
        return replace(group, omitted=_parse_omitted(text, net.sizes[0]))
    if flag == "tables":
        return replace(group, tables=_parse_tables(text, net.sizes[0]))
    if flag == "widths":
        widths = tuple(parse_real(word, "a width", positive=True) for word in text.split(","))
        units = net.sizes[group.layer] if group.layer else len(net.detailed_sets)
        if group.kind != "adjustments" or len(widths) != units:
            raise UserError(
                f"'widths:{text}' must follow ah or ao, with a width for each unit, or ai, "
                "with one for each set that has details"
            )
        return replace(group, widths=widths)
    if group.kind not in ("weights", "biases"):
        raise UserError(f"'config:{text}' is for weights and biases, not for {typed}")
    if group.prior.scaled or (group.kind == "weights" and math.isfinite(group.prior.alphas[1])):
        raise UserError(f"{typed}: configured weights can have neither 'x' nor a second alpha")
    sources = None if group.source is None else net.sizes[group.source]
    room = MAX_CONNECTIONS - sum(map(net.connection_count, net.groups))
    connections = expand_config(read_config(text), sources, net.sizes[group.layer], room)
    if len(connections) == 0:
        raise UserError(f"'config:{text}' makes no connections")
    return replace(group, connections=connections, config=text)


def _parse_tables(text: str, inputs: int) -> tuple[Table, ...]:
    tables: list[Table] = []
    for word in text.split(","):
        if not (match := re.fullmatch("(.*)x(.*)@(.*)", word)):
            raise UserError(f"'{word}' is not a table's LABELSxWIDTH@INPUT, such as 500x3@2")
        labels = parse_whole(match[1], f"the number of labels in '{word}'", 1, MAX_CONNECTIONS)
        free = tables[-1].units.stop if tables else 0
        first = parse_whole(match[3], f"the input in '{word}'", free + 1, inputs) - 1
        width = parse_whole(match[2], f"the width in '{word}'", 1, inputs - first)
        tables.append(Table(labels, width, first))
    return tuple(tables)


def _parse_omitted(text: str, inputs: int) -> tuple[int, ...]:
    listed = text.removeprefix("-")
    omitted = np.full(inputs, text.startswith("-"))
    for word in listed.split(",") if listed else []:
        number = parse_whole(word, f"an input in 'omit:{text}'", 1, inputs)
        omitted[number - 1] = not text.startswith("-")
    return tuple(np.flatnonzero(omitted).tolist())


def _check_groups(net: NetSpec) -> None:
    if not any(map(net.parameter_count, net.groups)):
        raise UserError("the network has no parameters; give priors such as ih=1 bh=1 ho=1 bo=1")
    configured = {group.layer for group in net.groups if group.connections is not None}
    for group in net.groups:
        if group.kind == "adjustments" and group.layer in configured:
            name = net.group_name(group)
            raise UserError(f"'{name}': a layer with a configuration cannot have adjustments")
    has_ai = any(group.kind == "adjustments" and not group.layer for group in net.groups)
    if has_ai and not net.is_detail.any():
        raise UserError("'ai' adjusts detail inputs, and there are none; 'sets:1+4' has four")

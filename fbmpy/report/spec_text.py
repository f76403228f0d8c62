"""Specifications in the layouts that FBM prints them in, which users' scripts pick apart."""

import math
from collections.abc import Iterator

from fbmpy.net.likelihoods import Likelihood
from fbmpy.spec.network import GroupSpec, NetSpec
from fbmpy.spec.prior import Prior


def prior_text(prior: Prior) -> str:
    alphas = [f"{alpha:.2f}" if math.isfinite(alpha) else "" for alpha in prior.alphas]
    numbers = ":".join([f"{prior.width:.3f}", *alphas]).rstrip(":")
    return ("x" if prior.scaled else " ") + numbers + prior.pin


def omit_text(net: NetSpec, group: GroupSpec) -> str:
    return net.omit_word(group).removesuffix(":-")


def model_lines(model: Likelihood | None) -> Iterator[str]:
    if model is None:
        yield from ["", "No model specification found", ""]
        return
    if model.noise is not None:
        description = f"{model.word} {prior_text(model.noise)}"
    else:
        description = " ".join(model.words()[: -len(model.time_points) or None])
    yield from ["", "Data model:", "", f"  {description}", ""]
    if model.time_points:
        yield from ["  Time points for piecewise constant hazard:", ""]
        for number, point in enumerate(model.time_points, 1):
            yield f"{number:4d} {point:9.4f}"
        yield ""


def network_lines(net: NetSpec) -> Iterator[str]:
    sets = f"  {net.sets_word()}" if net.input_sets else ""
    yield from ["", "Network Architecture:", "", f"  Input layer:     size {net.sizes[0]}{sets}"]
    for layer in range(1, net.output_layer):
        words = "  ".join(net.hidden_words(layer))
        yield f"  Hidden layer {layer - 1}:  size {net.sizes[layer]:<4d}  {words}"
    yield from [f"  Output layer:    size {net.sizes[-1]}", "", "", "Prior Specifications:"]
    groups = net.ordered_groups()
    for layer in range(len(net.sizes)):
        if layer > 0:
            title = "Output Layer" if layer == net.output_layer else f"Hidden Layer {layer - 1}"
            yield from ["", f"         {title}", ""]
        elif groups and groups[0].layer == 0:
            yield ""
        for number, group in enumerate(groups, 1):
            if group.layer == layer:
                yield f"{number:4d}. {_prior_label(net, group):<23} {_group_prior(net, group)}"
    yield ""


def _layer_name(net: NetSpec, layer: int) -> str:
    return (
        "Input" if layer == 0 else "Output" if layer == net.output_layer else f"Hidden{layer - 1}"
    )


def _label(group: GroupSpec, source: str, layer: str) -> str:
    return f"{source + '-' if group.source is not None else ''}{layer} {group.kind.title()}:"


def _prior_label(net: NetSpec, group: GroupSpec) -> str:
    """Under a layer's heading, only the numbers that are not obvious are given."""
    source = _layer_name(net, group.source or 0)
    if group.source == group.layer - 1 and group.layer < net.output_layer:
        source = source.rstrip("0123456789")
    return _label(group, source, _layer_name(net, group.layer).rstrip("0123456789"))


def _group_prior(net: NetSpec, group: GroupSpec) -> str:
    if group.kind == "adjustments":
        widths = "  widths:" + ",".join(f"{width:g}" for width in group.widths)
        return f"{group.prior.alphas[0]:8.2f}" + widths * bool(group.widths)
    if group.tables:
        return f"{prior_text(group.prior)}  {group.prior_words()[1]}"
    if group.connections is not None:
        return f"{prior_text(group.prior)}  config:{group.config}"
    return prior_text(group.prior) + (f"  {omit_text(net, group)}" if group.omitted else "")


def size_lines(net: NetSpec) -> Iterator[str]:
    yield from ["", "Numbers of parameters and connections in each group:", ""]
    yield from [f"{'offset':>36}  parameters  connections", ""]
    offset = all_connections = 0
    for group in net.ordered_groups():
        if group.kind != "adjustments":
            source, layer = _layer_name(net, group.source or 0), _layer_name(net, group.layer)
            parameters, connections = _listed_counts(net, group)
            label = _label(group, source, layer)
            yield f"  {label:<26}{offset:8d} {parameters:8d} {connections:12d}"
            offset += parameters
            all_connections += connections
    all_parameters = sum(map(net.parameter_count, net.groups))
    yield from ["", f"  {'Total:':<34} {all_parameters:8d} {all_connections:12d}"]


def _listed_counts(net: NetSpec, group: GroupSpec) -> tuple[int, int]:
    """A group's parameters and connections as FBM lists them, which scripts may compare with.

    FBM miscounts dense weights that skip a hidden layer, as the square of their sources.
    """
    if group.source and group.source + 1 < group.layer < net.output_layer and not group.config:
        return net.sizes[group.source] ** 2, net.sizes[group.source] ** 2
    return net.parameter_count(group), net.connection_count(group)


def size_corrections(net: NetSpec) -> Iterator[str]:
    """What is true where `size_lines` repeats FBM's miscount."""
    offset = 0
    offsets: list[str] = []
    wrong: list[str] = []
    for group in net.ordered_groups():
        name, size = net.group_name(group), net.parameter_count(group)
        if wrong and group.kind != "adjustments":
            offsets.append(f"{name} {offset}")
        if (listed := _listed_counts(net, group)[0]) != size:
            wrong.append(f"{name} has {size} weights, not {listed}")
        offset += size
    if wrong:
        yield f"This table repeats a miscount of FBM's: {'; '.join(wrong)}."
    if offsets:
        yield f"The true offsets of the later groups are: {', '.join(offsets)}."

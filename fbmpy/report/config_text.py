"""Configured connections in FBM's layouts, for net-spec and net-config-check."""

from collections.abc import Iterator

import numpy as np

from fbmpy.arrays import Integers
from fbmpy.spec.network import GroupSpec, NetSpec


def configuration_lines(net: NetSpec) -> Iterator[str]:
    for group in sorted(net.ordered_groups(), key=lambda group: (group.layer, group.source != 0)):
        if group.connections is None:
            continue
        biases = group.source is None
        yield from [f"{_configuration_title(net, group)} configuration", ""]
        yield from [_connection_totals(group.connections, biases), ""]
        yield from connection_lines(group.connections, biases)
        yield ""


def _configuration_title(net: NetSpec, group: GroupSpec) -> str:
    to_output = group.layer == net.output_layer
    layer = "Output layer" if to_output else f"Hidden layer {group.layer - 1}"
    if group.source is None:
        return f"{layer} bias"
    if group.source == 0:
        return f"{layer} input weight"
    if to_output and len(net.activations) > 1:
        return f"{layer} hidden layer {group.source - 1} weight"
    return f"{layer} hidden{'' if group.source == group.layer - 1 else group.source - 1} weight"


def connection_lines(connections: Integers, biases: bool) -> Iterator[str]:
    shown = connections[:, 1:] if biases else connections
    template = " ".join(["%6d"] * shown.shape[1])
    for start in range(0, len(shown), 10_000):
        for row in (shown[start : start + 10_000] + 1).tolist():
            yield template % tuple(row)


def _connection_totals(connections: Integers, biases: bool) -> str:
    parameters = connections[:, 2].max(initial=-1) + 1
    return f"{len(connections)} connections, {parameters} {'biases' if biases else 'weights'}"


def connection_summary(
    connections: Integers, sources: int | None, units: int, each: bool
) -> Iterator[str]:
    """How many connections the units and parameters have: the range, and with `each` the list."""
    yield from ["", _connection_totals(connections, sources is None), ""]
    columns = [
        ("source", sources),
        ("destination", units),
        ("bias" if sources is None else "weight", 0),
    ]
    for column, (name, size) in enumerate(columns):
        if size is None:
            continue
        counts = np.bincount(connections[:, column], minlength=size)
        extremes = sorted({counts.min(), counts.max()}) if len(counts) else [0]
        yield f"Connections per {name}: {' to '.join(map(str, extremes))}"
        if each:
            yield from ["", *(f"{n:6d} {count:6d}" for n, count in enumerate(counts, 1)), ""]
    if not each:
        yield ""

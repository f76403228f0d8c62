"""Inputs that are never stored for all the cases: expansions of columns, and embeddings."""

from fbmpy.engines.native.language import export, inline, row_reader
from fbmpy.engines.native.structs import Doubles, Reals
from fbmpy.engines.native.vectors import LANES, copy_transposed, load_narrow, store
from fbmpy.engines.structs.network import Expander, Lookup, Network

_expander, _lookup = row_reader(Expander), row_reader(Lookup)


@export
def expand(network: Network, values: Reals, first: int, cases: int) -> None:
    """Fill a tile's rows of inputs, as `Expansion.inputs` does.

    A vector's cases are laid out in the room for the slopes, and then turned. Each store may
    overstep, into what is written later.
    """
    buffer, length = values + network.slopes_start, network.case_starts[1]
    for case in range(0, cases, LANES):
        unit = 0
        for column in range(network.input_count):
            own = _expander(network.expanders, column)
            positions = network.inputs + ((1 + column) * network.input_stride + first + case)
            for lane in range(LANES):
                left = max(min(int(positions[lane]), own.last_row), 0)
                along = positions[lane] - left
                row = network.expansion + (own.start + 2 * left * own.width)
                for k in range(0, own.width, LANES):
                    found = load_narrow(row, k) + load_narrow(row, own.width + k) * along
                    store(buffer, lane * length + unit + k, found)
            unit += own.width
        for unit in range(0, network.unit_count, LANES):
            target = values + ((1 + unit) * network.stride + case)
            copy_transposed(buffer + unit, network.case_starts, target, network.stride)


@inline
def label_of(network: Network, table: Lookup, case: int) -> int:
    """Negative if the case has none."""
    label = network.inputs[(1 + table.column) * network.input_stride + case]
    return int(min(label, table.labels - 1)) if label >= 0 else -1


@export
def look_up(network: Network, weights: Doubles) -> None:
    padded = network.padded_cases
    for number in range(network.lookup_count):
        table = _lookup(network.lookups, number)
        codes = network.codes + table.first_code * padded
        for case in range(padded):
            label = label_of(network, table, case)
            first = table.first_weight + label * table.width
            for k in range(table.width):
                codes[k * padded + case] = weights[first + k] if label >= 0 else 0.0


@export
def scatter(network: Network, gradient: Doubles) -> None:
    """Add each case's slopes to its labels' rows."""
    padded = network.padded_cases
    for number in range(network.lookup_count):
        table = _lookup(network.lookups, number)
        slopes = network.code_slopes + table.first_code * padded
        for case in range(padded):
            label = label_of(network, table, case)
            first = table.first_weight + label * table.width
            for k in range(table.width if label >= 0 else 0):
                gradient[first + k] += slopes[k * padded + case]

"""One tile of cases, taken forward and back while it is in cache."""

from fbmpy.engines.kernels.elementary import tanh
from fbmpy.engines.kernels.products import combine, correlate
from fbmpy.engines.native.language import call, export, inline, row_reader
from fbmpy.engines.native.structs import Reals
from fbmpy.engines.native.vectors import WIDE, broadcast, load, store, total
from fbmpy.engines.structs.network import Lookup, Network, TileStage
from fbmpy.engines.structs.wanted import DRAGGED, GRADIENT, LOSS, OUTPUTS, ROW_LOSSES, SLOPE_SIZES

_stage, _lookup = row_reader(TileStage), row_reader(Lookup)


@inline
def _copy_rows(
    target: Reals, target_stride: int, source: Reals, source_stride: int, rows: int, cases: int
) -> None:
    for row in range(rows):
        for case in range(0, cases, WIDE):
            store(target, row * target_stride + case, load(source, row * source_stride + case))


@inline
def _fill_inputs(network: Network, values: Reals, first: int, cases: int) -> None:
    stride, padded, inputs = network.stride, network.padded_cases, network.inputs + first
    if network.expand:
        call(network.expand, (network, values, first, cases))
    else:
        _copy_rows(values, stride, inputs, network.input_stride, network.copied_rows, cases)
    for number in range(network.lookup_count):
        table = _lookup(network.lookups, number)
        own, codes = (1 + table.first_unit) * stride, table.first_code * padded + first
        _copy_rows(values + own, stride, network.codes + codes, padded, table.width, cases)


@inline
def _find_code_slopes(network: Network, slopes: Reals, first: int, cases: int) -> None:
    stride, padded = network.stride, network.padded_cases
    combine(network, network.first_code_block, network.code_blocks_stop, slopes, slopes, cases)
    for number in range(network.lookup_count):
        table = _lookup(network.lookups, number)
        own, codes = (1 + table.first_unit) * stride, table.first_code * padded + first
        _copy_rows(network.code_slopes + codes, padded, slopes + own, stride, table.width, cases)


@inline
def _activate(
    stage: TileStage, is_backward: int, values: Reals, slopes: Reals, stride: int, cases: int
) -> None:
    if stage.activation:
        start = stage.first_row * stride
        call(stage.activation, (stage, is_backward, values + start, slopes + start, stride, cases))


@inline
def _add_rows(
    network: Network, outputs: Reals, added: Reals, stride: int, rows: int, cases: int
) -> None:
    for row in range(rows):
        for case in range(0, cases, WIDE):
            place = row * network.stride + case
            store(outputs, place, load(outputs, place) + load(added, row * stride + case))


@inline
def _weigh(network: Network, values: Reals, rows: int, first: int, cases: int) -> None:
    for row in range(rows):
        for case in range(0, cases, WIDE):
            place = row * network.stride + case
            store(values, place, load(values, place) * load(network.case_weights, first + case))


@inline
def _square_slopes(network: Network, slopes: Reals, first: int, cases: int) -> None:
    for case in range(0, cases, WIDE):
        squares = broadcast(0.0)
        for unit in range(network.output_count):
            slope = load(slopes, unit * network.stride + case)
            squares += slope * slope
        store(network.row_losses, first + case, squares)


@inline
def _drag(network: Network, losses: Reals, first: int, cases: int) -> None:
    """Weigh each case by how its loss has risen since `row_losses` was found."""
    for case in range(0, cases, WIDE):
        rise = load(losses, case) - load(network.row_losses, first + case)
        factor = 1.0 + tanh(load(network.drags, first + case) * rise)
        store(network.case_weights, first + case, load(network.case_weights, first + case) * factor)


@export
def run_tile(
    network: Network, wanted: int, values: Reals, gradient: Reals, first: int, cases: int
) -> float:
    """Do what is wanted for a tile of cases, adding to a packed gradient; return their loss."""
    stride, padded, slopes = network.stride, network.padded_cases, values + network.slopes_start
    inputs = network.inputs + first
    _fill_inputs(network, values, first, cases)
    for number in range(network.stage_count):
        stage = _stage(network.stages, number)
        given = inputs if stage.reads_inputs else values
        combine(network, stage.forward_start, stage.forward_stop, given, values, cases)
        _activate(stage, 0, values, slopes, stride, cases)
    outputs = values + _stage(network.stages, network.stage_count - 1).first_row * stride
    if network.is_exposed:
        _add_rows(network, outputs, network.log_exposures + first, 0, network.target_count, cases)
    if network.is_shifted:
        _add_rows(network, outputs, network.shifts + first, padded, network.output_count, cases)
    if wanted & OUTPUTS:
        _copy_rows(network.outputs + first, padded, outputs, stride, network.output_count, cases)
    if wanted == OUTPUTS:
        return 0.0

    losses = slopes  # the row of ones has no slope
    with_losses = int(wanted & (LOSS | ROW_LOSSES | DRAGGED) != 0)
    call(network.loss, (network, outputs, network.targets + first, losses, with_losses, cases))
    if wanted & ROW_LOSSES:
        _copy_rows(network.row_losses + first, 0, losses, 0, 1, cases)
    if wanted & SLOPE_SIZES:
        _square_slopes(network, outputs + network.slopes_start, first, cases)
    if wanted & DRAGGED:
        _drag(network, losses, first, cases)
    if network.is_weighted:
        _weigh(network, outputs + network.slopes_start, network.output_count, first, cases)
        if wanted & LOSS:
            _weigh(network, losses, 1, first, cases)
    if wanted & GRADIENT:
        for number in range(network.stage_count - 1, -1, -1):
            stage = _stage(network.stages, number)
            combine(network, stage.backward_start, stage.backward_stop, slopes, slopes, cases)
            _activate(stage, 1, values, slopes, stride, cases)
            given, next_given = (inputs, inputs + cases) if stage.reads_inputs else (values, values)
            start, stop = stage.forward_start, stage.forward_stop
            correlate(network, start, stop, gradient, given, slopes, next_given, cases)
        _find_code_slopes(network, slopes, first, cases)
    loss = broadcast(0.0)
    if wanted & LOSS:
        for case in range(0, cases, WIDE):
            loss += load(losses, case)
    return total(loss)

"""A pass of on-line gradient descent: the weights change after every case.

With one case at a time, vectors run along a layer's units instead of along the cases.
"""

from fbmpy.engines.kernels.activations import IDENTITY, activate, chain_rule
from fbmpy.engines.kernels.losses import score
from fbmpy.engines.native.language import export, inline, row_reader
from fbmpy.engines.native.structs import Doubles, Reals
from fbmpy.engines.native.vectors import LANES, WIDE, broadcast, load_narrow, select, store, total
from fbmpy.engines.structs import Pass, PassStage, Run

_stage, _run = row_reader(PassStage), row_reader(Run)


@inline
def _add_multiple(target: Reals, factor: float, source: Reals, length: int) -> None:
    for k in range(length):
        target[k] += factor * source[k]


@inline
def _add_dot(target: Reals, left: Reals, right: Reals, length: int) -> None:
    result = target[0]
    for k in range(length):
        result += left[k] * right[k]
    target[0] = result


# Going forward each step waits for the last, so a masked vector beats a scalar remainder.
@inline
def _fan_out(plan: Pass, units: Reals, source: float, weights: Reals, length: int) -> None:
    """Add one source's share to consecutive units."""
    lanes = load_narrow(plan.lane_numbers, 0)
    for k in range(0, length, LANES):
        added = select(lanes < length - k, load_narrow(weights, k) * source, 0.0)
        store(units, k, load_narrow(units, k) + added)


@inline
def _fan_in(plan: Pass, unit: Reals, sources: Reals, weights: Reals, length: int) -> None:
    """Add consecutive sources' shares to one unit."""
    lanes = load_narrow(plan.lane_numbers, 0)
    sums = lanes * 0.0
    for k in range(0, length, LANES):
        sums += select(lanes < length - k, load_narrow(weights, k) * load_narrow(sources, k), 0.0)
    unit[0] += total(sums)


@inline
def _forward(plan: Pass, row: int) -> None:
    """Find the units' values for one row, and clear their slopes."""
    values, inputs = plan.values, plan.network.input_count
    for unit in range(inputs):
        values[1 + unit] = plan.inputs[row * inputs + unit]
    for number in range(plan.stage_count):
        stage = _stage(plan.stages, number)
        for unit in range(stage.first_unit, stage.first_unit + stage.unit_count, WIDE):
            store(values, unit, broadcast(0.0))
            store(plan.slopes, unit, broadcast(0.0))
        for place in range(stage.runs_start, stage.runs_stop):
            run = _run(plan.runs, place)
            sources, units = values + run.source, values + run.unit
            weights = plan.weights + run.weight
            if stage.fans_in:
                _fan_in(plan, units, sources, weights, run.length)
            else:
                _fan_out(plan, units, sources[0], weights, run.length)
        if stage.activation != IDENTITY:
            activate(stage.activation, values + stage.first_unit, 1, 0, stage.unit_count)


@inline
def _set_output_slopes(plan: Pass, row: int) -> None:
    """The losses take a vector of cases, so the one row fills all its lanes."""
    network, first = plan.network, _stage(plan.stages, plan.stage_count - 1).first_unit
    outputs, count = network.scratch, network.output_count
    for unit in range(count):
        store(outputs, unit * network.stride, broadcast(plan.values[first + unit]))
    for column in range(network.target_count):
        target = plan.targets[row * network.target_count + column]
        store(network.targets, column * WIDE, broadcast(target))
    score(network, outputs, network.targets, network.row_losses, False, WIDE)
    for unit in range(count):
        plan.slopes[first + unit] = outputs[network.slopes_start + unit * network.stride]


@inline
def _backward(plan: Pass) -> None:
    """Carry the slopes back, adding to the gradient on the way."""
    values, slopes, first_computed = plan.values, plan.slopes, _stage(plan.stages, 0).first_unit
    for number in range(plan.stage_count - 1, -1, -1):
        stage = _stage(plan.stages, number)
        if stage.activation != IDENTITY:
            first = stage.first_unit
            chain_rule(stage.activation, values + first, slopes + first, 1, 0, stage.unit_count)
        for place in range(stage.runs_start, stage.runs_stop):
            run = _run(plan.runs, place)
            source, unit, length = run.source, run.unit, run.length
            weights, gradient = plan.weights + run.weight, plan.gradient + run.weight
            if stage.fans_in:
                _add_multiple(gradient, slopes[unit], values + source, length)
                if source + length > first_computed:
                    _add_multiple(slopes + source, slopes[unit], weights, length)
            else:
                _add_multiple(gradient, values[source], slopes + unit, length)
                if source >= first_computed:
                    _add_dot(slopes + source, weights, slopes + unit, length)


@export
def descend(plan: Pass, weights: Doubles, rates: Doubles, shift: Doubles, summed: Doubles) -> None:
    """Step against each case's gradient plus `shift`, and add all those directions to `summed`."""
    count, rounded, gradient = plan.network.weight_count, plan.weights, plan.gradient
    for index in range(count):
        rounded[index] = weights[index]
    for case in range(plan.case_count):
        for row in range(plan.case_starts[case], plan.case_starts[case + 1]):
            _forward(plan, row)
            _set_output_slopes(plan, row)
            _backward(plan)
        for index in range(count):
            slope = gradient[index] + shift[index]
            weight = weights[index] - rates[index] * slope
            weights[index], rounded[index], gradient[index] = weight, weight, 0.0
            summed[index] += slope

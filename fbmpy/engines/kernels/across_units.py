"""A pass of on-line descent with vectors across units, on the tables of unit_program.py.

Adding each small step to a weight would lose it in single precision. Instead a cell keeps the sum
G of its slopes so far, and its weight is found anew for each case as

    w = start - rate G.

A case's slope joins G just before the next case uses the weight, so a cell is visited once a case.
A weight that connections share is stepped on its own, and copied to cells whose rate is zero.
"""

import math
from typing import Any

from fbmpy.engines.kernels.activations import IDENTITY, unit_derivative, unit_value
from fbmpy.engines.kernels.elementary import exp, exp_nonpositive
from fbmpy.engines.kernels.layers import PRODUCT, SOFTMAX
from fbmpy.engines.kernels.losses import (
    bernoulli_term,
    gaussian_term,
    hazard_term,
    poisson_term,
    student_term,
)
from fbmpy.engines.native.language import Real, call, export, inline, kernel, row_reader
from fbmpy.engines.native.structs import Doubles, Reals
from fbmpy.engines.native.vectors import (
    LANES,
    WIDE,
    Vector,
    broadcast,
    broadcast_narrow,
    select,
    store,
    total,
)
from fbmpy.engines.native.vectors import load_narrow as load
from fbmpy.engines.structs.across_units import CELL_VECTORS, Bundle, UnitPass
from fbmpy.engines.structs.network import CONSTANT_ONE
from fbmpy.net.normalisers import FLOOR

SUM, START, SHIFT, RATE = (number * LANES for number in range(CELL_VECTORS))
RENEWAL_CASES = 512  # after so many, G is added to the weight in double precision
SAFE_SUM = 1e12  # of exponentials: within this factor of one, none that matters is lost

_bundle = row_reader(Bundle)


@export
def lane_count() -> int:
    return LANES


@inline
def _updated(plan: UnitPass, number: int, last_vector: Vector, last_scalar: float) -> Vector:
    """A vector of cells' weights, after adding the last case's slopes, which are a product."""
    cell = plan.cells + number * CELL_VECTORS * LANES
    summed = last_vector * last_scalar + (load(cell, SUM) + load(cell, SHIFT))
    store(cell, SUM, summed)
    return load(cell, START) - load(cell, RATE) * summed


@inline
def _combine(plan: UnitPass, bundle: Bundle, given: Reals, last: Reals, last_own: Reals) -> Vector:
    """Σ_s w[s] given[s] for each unit. The last case's slope by w[s] is last[s] last_own[unit]."""
    start, count, own = bundle.sources_start, bundle.source_count, last_own + bundle.first_place
    if not bundle.dot_products:
        last_vector = load(own, 0)
        even = odd = broadcast_narrow(0.0)  # two chains of additions, for half the latency
        for number in range(start, start + count):
            source = plan.sources[number]
            weights = _updated(plan, number, last_vector, last[source])
            even, odd = odd, weights * given[source] + even
        return even + odd
    result = broadcast_narrow(0.0)
    for unit in range(bundle.dot_products):
        sums = broadcast_narrow(0.0)
        for number in range(start + unit * count, start + (unit + 1) * count):
            source = plan.sources[number]
            sums += _updated(plan, number, load(last, source), own[unit]) * load(given, source)
        result = select(load(plan.counting, 0) == unit, total(sums), result)
    return result


@kernel
def _fill_cells(plan: UnitPass, weights: Doubles, rates: Doubles, shift: Doubles) -> None:
    for link in range(plan.link_count):
        weight = plan.link_weights[link]
        for place in plan.forward_cells[link], plan.backward_cells[link]:
            if place < 0:
                continue
            cell = plan.cells + place
            if weight == CONSTANT_ONE:
                cell[START], cell[SUM] = 1.0, 0.0
                continue
            cell[START], cell[SHIFT] = weights[weight], shift[weight]
            cell[RATE] = rates[weight] if link < plan.shared_starts[0] else 0.0
            cell[SUM] = -shift[weight]  # the first case has no last one to add


@kernel
def _empty_cells(
    plan: UnitPass, last: Reals, weights: Doubles, rates: Doubles, summed: Doubles
) -> None:
    last_slopes = last + plan.place_count
    for link in range(plan.shared_starts[0]):
        weight, cell = plan.link_weights[link], plan.cells + plan.forward_cells[link]
        if weight != CONSTANT_ONE:
            newest = last[plan.link_sources[link]] * last_slopes[plan.link_units[link]]
            slope = newest + (cell[SUM] + cell[SHIFT])
            weights[weight] -= rates[weight] * slope
            summed[weight] += slope


@kernel
def _step_shared(
    plan: UnitPass, values: Reals, weights: Doubles, rates: Doubles, shift: Doubles, summed: Doubles
) -> None:
    slopes = values + plan.place_count
    for number in range(plan.shared_count):
        first, stop = plan.shared_starts[number], plan.shared_starts[number + 1]
        even = odd = Real(0)  # LLVM would turn one sum into gathers, which are slower
        for link in range(first, stop):
            even, odd = odd, even + values[plan.link_sources[link]] * slopes[plan.link_units[link]]
        weight = plan.link_weights[first]
        slope = even + odd + shift[weight]
        weights[weight] -= rates[weight] * slope
        summed[weight] += slope
        rounded = Real(weights[weight])
        for link in range(first, stop):
            plan.cells[plan.forward_cells[link] + START] = rounded
            if plan.backward_cells[link] >= 0:
                plan.cells[plan.backward_cells[link] + START] = rounded


@inline
def _own(plan: UnitPass, unit: int, vector: Vector, otherwise: float) -> Vector:
    """Replace the lanes that lie past the last output, in the vector that starts at this one."""
    return select(load(plan.counting, unit) < plan.output_count, vector, otherwise)


@inline
def _power(plan: UnitPass, unit: int, output: Vector, _: Vector) -> Vector:
    return _own(plan, unit, exp(output), 0.0)


@inline
def _normalise(
    plan: UnitPass, powers: Vector, outputs: Reals, targets: Reals, slopes: Reals
) -> None:
    """Turn the exponentials in `slopes`, whose vectors sum to `powers`, into the slopes."""
    normaliser = total(powers)
    # Subtracting the largest output first would delay every case for the sake of a few.
    if not 1 / SAFE_SUM < normaliser < SAFE_SUM:
        largest, powers = outputs[0], broadcast_narrow(0.0)
        for unit in range(1, plan.output_count):
            if outputs[unit] > largest:
                largest = outputs[unit]
        for unit in range(0, plan.output_count, LANES):
            store(slopes, unit, _power(plan, unit, load(outputs, unit) - largest, powers))
            powers += load(slopes, unit)
        normaliser = total(powers)
    for unit in range(0, plan.output_count, LANES):
        wanted = _own(plan, unit, load(targets, unit), math.nan)
        store(slopes, unit, select(wanted == wanted, load(slopes, unit) / normaliser - wanted, 0.0))


@inline
def _is_within(plan: UnitPass, unit: int, count: int) -> Vector:
    return load(plan.counting, 0) < count - unit


@inline
def _activate_sets(plan: UnitPass, bundle: Bundle, values: Reals) -> None:
    """As in layers.py: a set's last place is spare, or has the product."""
    count = bundle.set_size - 1
    for first in range(bundle.first_set, bundle.sets_stop, bundle.set_size):
        own, sums, largest = values + first, broadcast_narrow(0.0), values[first]
        if bundle.set_activation == PRODUCT:
            own[2] = own[0] * own[1]
            continue
        for unit in range(1, count * (bundle.set_activation == SOFTMAX)):
            largest = max(largest, own[unit])
        for unit in range(0, count, LANES):
            value, is_own = load(own, unit), _is_within(plan, unit, count)
            if bundle.set_activation == SOFTMAX:
                power = exp_nonpositive(select(is_own, value - largest, 0.0))
                store(own, unit, select(is_own, power, value))
                sums += select(is_own, power, 0.0)
            else:
                sums += select(is_own, value * value, 0.0)
        size = total(sums)
        factor = Real(1) / (
            size if bundle.set_activation == SOFTMAX else math.sqrt(FLOOR + size / count)
        )
        for unit in range(0, count, LANES):
            value = load(own, unit)
            store(own, unit, select(_is_within(plan, unit, count), value * factor, value))
        plan.factors[first] = factor


@inline
def _chain_sets(plan: UnitPass, bundle: Bundle, values: Reals, slopes: Reals) -> None:
    count = bundle.set_size - 1
    for first in range(bundle.first_set, bundle.sets_stop, bundle.set_size):
        own, back, sums = values + first, slopes + first, broadcast_narrow(0.0)
        if bundle.set_activation == PRODUCT:
            back[0], back[1] = back[2] * own[1], back[2] * own[0]
            continue
        for unit in range(0, count, LANES):
            sums += select(_is_within(plan, unit, count), load(own, unit) * load(back, unit), 0.0)
        along = total(sums)
        for unit in range(0, count, LANES):
            value, slope = load(own, unit), load(back, unit)
            if bundle.set_activation == SOFTMAX:
                found = (slope - along) * value
            else:
                found = (slope - value * (along / count)) * plan.factors[first]
            store(back, unit, select(_is_within(plan, unit, count), found, slope))


@inline
def _ask_twin(plan: UnitPass, case: int, outputs: Reals, slopes: Reals) -> None:
    """It is given the case in every lane of one vector."""
    network = plan.network
    rows = network.scratch + (network.slopes_start - plan.output_count * network.stride)
    for unit in range(plan.output_count):
        shift = plan.log_exposures[case] if unit < plan.target_count else 0.0
        store(rows, unit * network.stride, broadcast(outputs[unit] + shift))
    for column in range(plan.target_count):
        target = plan.targets[case * plan.target_count + column]
        store(network.targets, column * network.input_stride, broadcast(target))
    call(network.loss, (network, rows, network.targets, network.scratch, 0, WIDE))
    for unit in range(plan.output_count):
        slopes[unit] = rows[network.slopes_start + unit * network.stride]


@inline
def _nothing(plan: UnitPass, unit: int, output: Vector, target: Vector) -> Vector:
    return broadcast_narrow(0.0)


def _each_output(term: Any) -> Any:
    """The pass for a loss that is a sum over the outputs."""

    @inline
    def slope_of(plan: UnitPass, unit: int, output: Vector, target: Vector) -> Vector:
        wanted = _own(plan, unit, target, math.nan)
        _, slope = term(output, wanted, load(plan.precisions, unit), plan.loss_parameter)
        return select(wanted == wanted, slope, 0.0)

    return _descent(slope_of)


def _descent(slope_of: Any, is_softmax: bool = False, asks_twin: bool = False) -> Any:
    @inline
    def run_case(plan: UnitPass, case: int, values: Reals, last: Reals) -> None:
        """`values` and `last` each hold the units' values, and then their slopes."""
        slopes, last_slopes = values + plan.place_count, last + plan.place_count
        targets, powers = plan.targets + case * plan.target_count, broadcast_narrow(0.0)
        for unit in range(0, plan.input_count, LANES):
            store(values, unit, load(plan.inputs, case * plan.input_count + unit))
        for number in range(plan.forward_count):
            bundle = _bundle(plan.bundles, number)
            place, unit = bundle.first_place, bundle.first_place - plan.first_output
            value = _combine(plan, bundle, values, last, last_slopes)
            if unit >= 0:
                if plan.is_exposed and not asks_twin:
                    value += plan.log_exposures[case]
                slope = slope_of(plan, unit, value, load(targets, unit))
                store(slopes, place, slope)
                powers += slope
            elif bundle.activation != IDENTITY:
                value = unit_value(bundle.activation, value)
            store(values, place, value)
            if bundle.set_size:
                _activate_sets(plan, bundle, values)

        own = slopes + plan.first_output
        if is_softmax:
            _normalise(plan, powers, values + plan.first_output, targets, own)
        if asks_twin:
            _ask_twin(plan, case, values + plan.first_output, own)
        if plan.is_weighted:
            for unit in range(0, plan.output_count, LANES):
                store(own, unit, load(own, unit) * plan.case_weights[case])

        for number in range(plan.forward_count, plan.bundle_count):
            bundle = _bundle(plan.bundles, number)
            slope = _combine(plan, bundle, slopes, last_slopes, last)
            if bundle.activation != IDENTITY:
                slope *= unit_derivative(bundle.activation, load(values, bundle.first_place))
            store(slopes, bundle.first_place, slope)
            if bundle.set_size:
                _chain_sets(plan, bundle, values, slopes)

    @export
    def descend(
        plan: UnitPass, weights: Doubles, rates: Doubles, shift: Doubles, summed: Doubles
    ) -> None:
        """As `descend` of online.py."""
        for first in range(0, plan.case_count, RENEWAL_CASES):
            _fill_cells(plan, weights, rates, shift)
            values, last = plan.units, plan.units + 2 * plan.place_count
            for place in range(0, 2 * plan.place_count, LANES):
                store(last, place, broadcast_narrow(0.0))
            values[plan.one] = last[plan.one] = 1.0
            for case in range(first, min(first + RENEWAL_CASES, plan.case_count)):
                run_case(plan, case, values, last)
                if plan.shared_count:
                    _step_shared(plan, values, weights, rates, shift, summed)
                values, last = last, values
            _empty_cells(plan, last, weights, rates, summed)

    return descend


# By the names of their twins in losses.py.
gaussian = _each_output(gaussian_term)
student = _each_output(student_term)
bernoulli = _each_output(bernoulli_term)
hazard = _each_output(hazard_term)
poisson = _each_output(poisson_term)
softmax = _descent(_power, is_softmax=True)
any_other = _descent(_nothing, asks_twin=True)

"""Array code in place of the kernels that depend on registers, on bits or on threads."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fbmpy.cases import Expansion
from fbmpy.engines.native.structs import Doubles, Reals
from fbmpy.engines.reference.language import call, export, row_reader
from fbmpy.engines.structs.network import CONSTANT_ONE, Block, Network
from fbmpy.engines.structs.wanted import GRADIENT, LOSS
from fbmpy.engines.structs.whitened import BAND

WIDEST_VECTOR_BYTES = 128  # cases padded to this suit any compiled kernels that are at hand
MOST_PLACES = 2**40

_block = row_reader(Block)


def _rows_at(start: Any, cases: int) -> np.ndarray:
    """Row n is the `cases` numbers that begin n places after the start."""
    size = start.itemsize
    return np.ndarray((MOST_PLACES, cases), start.dtype, start, strides=(size, size))


def _blocks(network: Any, first: int, stop: int) -> Iterator[tuple[Any, Any, slice]]:
    """Each block's rows, its sources, and the place of its packed weights."""
    for number in range(first, stop):
        block = _block(network.blocks, number)
        height, sources, start = block.height, block.source_count, block.packed_start
        rows = (network.rows + block.rows_start).first(height + sources)
        yield rows[:height], rows[height:], slice(start, start + height * sources)


def combine(network: Any, first: int, stop: int, given: Any, scratch: Any, cases: int) -> None:
    given, scratch = _rows_at(given, cases), _rows_at(scratch, cases)
    packed = network.packed.first(network.all_packed)
    for rows, sources, weights in _blocks(network, first, stop):
        scratch[rows] = packed[weights].reshape(-1, len(rows)).T @ given[sources]


def correlate(
    network: Any, first: int, stop: int, gradient: Any, given: Any, slopes: Any, _: Any, cases: int
) -> None:
    given, slopes = _rows_at(given, cases), _rows_at(slopes, cases)
    sums = gradient.first(network.forward_packed)
    for rows, sources, weights in _blocks(network, first, stop):
        sums[weights] += (given[sources] @ slopes[rows].T).ravel()


def multiply(size: int, is_upper: int, bands: Any, vector: Any, product: Any) -> None:
    padded = size + -size % BAND
    product[:padded] = (
        vector.first(padded) @ bands.first(padded**2).reshape(-1, padded, BAND)
    ).ravel()


@export
def evaluate(network: Network, wanted: int, weights: Doubles, gradient: Doubles) -> float:
    return _evaluate(network, wanted, weights, gradient)


def _evaluate(network: Any, wanted: int, weights: Any, gradient: Any) -> float:
    index, count = network.packed_index.first(network.all_packed), network.weight_count
    index = np.where(index == CONSTANT_ONE, count, index)
    network.packed[: len(index)] = np.append(weights.first(count), 1.0)[index]
    if network.lookup_count:
        call(network.look_up, (network, weights))
    sums, loss = network.slab_gradients, 0.0
    sums[: network.slab_gradient_size] = 0
    for start in range(0, network.padded_cases, network.tile):
        cases = min(network.tile, network.padded_cases - start)
        loss += call(network.run_tile, (network, wanted, network.scratch, sums, start, cases))
    if wanted & GRADIENT:
        forward = network.forward_packed
        gradient[:count] = np.bincount(index[:forward], sums.first(forward), count)[:count]
        if network.lookup_count:
            call(network.scatter, (network, gradient))
    if not wanted & LOSS:
        return 0.0
    for unit in range(network.output_count):
        if network.noisy_targets[unit]:
            loss += network.noisy_targets[unit] * np.log(network.noise[unit])
    return loss + network.loss_constant


@export
def expand(network: Network, values: Reals, first: int, cases: int) -> None:
    _expand(network, values, first, cases)


def _expand(network: Any, values: Any, first: int, cases: int) -> None:
    columns, tables = network.input_count, []
    for start, width, last in network.expanders.first(3 * columns).reshape(-1, 3).tolist():
        rows = (network.expansion + start).first(2 * (last + 1) * width).reshape(-1, 2, width)
        tables.append(np.vstack([rows[:, 0], rows[-1].sum(axis=0)]))
    positions = network.inputs.first((1 + columns) * network.input_stride).reshape(1 + columns, -1)
    rows = values.first((1 + network.unit_count) * network.stride).reshape(-1, network.stride)
    rows[1:, :cases] = Expansion(tuple(tables)).inputs(positions[1:, first : first + cases].T).T


def gather(batches: Any) -> None:
    network, width = batches.network, batches.width
    size, stride = network.padded_cases, network.input_stride
    rows = batches.table.first(batches.case_count * width).reshape(-1, width)
    numbers = (network.inputs + stride).first(width * stride).reshape(width, stride)
    numbers[:, :size] = rows[batches.picks.first(size) // width].T


def fill_run(values: Any, run: Any, value: float) -> None:
    values[run.first : run.stop] = value


def sum_run(values: Any, run: Any, _: Any) -> float:
    return values.first(run.stop)[run.first :].sum()


def shortcuts(real: type) -> dict[str, dict[str, Any]]:
    """For some modules of `kernels`, the names whose meaning is replaced."""
    return {
        "elementary": {
            "exp": np.exp,
            "exp_nonpositive": np.exp,
            "expm1_nonpositive": np.expm1,
            "log": np.log,
            "log1p_fraction": np.log1p,
            "tanh": np.tanh,
        },
        "products": {"combine": combine, "correlate": correlate},
        "inputs": {"expand": expand},
        "batches": {"gather": gather},
        "langevin": {"fill_run": fill_run, "sum_run": sum_run},
        "triangles": {"multiply": multiply},
        "network": {
            "vector_width": export(lambda: WIDEST_VECTOR_BYTES // np.dtype(real).itemsize),
            "evaluate": evaluate,
        },
    }

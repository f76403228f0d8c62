"""Stages that join several rows of a tile: softmax, normalize and product.

A stage's rows fall into sets of `set_rows` consecutive ones, as program.py lays them out. The
derivatives are those of net/normalisers.py.
"""

from typing import Any

from fbmpy.engines.kernels.elementary import exp, exp_nonpositive, log, maximum
from fbmpy.engines.native.language import export, inline
from fbmpy.engines.native.structs import Reals
from fbmpy.engines.native.vectors import WIDE, broadcast, load, store
from fbmpy.engines.structs.network import TileStage
from fbmpy.net.normalisers import FLOOR

SOFTMAX, NORMALIZE, PRODUCT = range(3)


@inline
def _activate_set(kind: int, values: Reals, stop: int, stride: int) -> None:
    """One vector of cases in one set, whose spare row is at `stop`."""
    total = broadcast(0.0)
    if kind == NORMALIZE:
        for place in range(0, stop, stride):
            total += load(values, place) * load(values, place)
        factor = exp(-0.5 * log(FLOOR + total / (stop // stride)))
    else:
        largest = load(values, 0)
        for place in range(stride, stop, stride):
            largest = maximum(load(values, place), largest)
        for place in range(0, stop, stride):
            power = exp_nonpositive(load(values, place) - largest)
            store(values, place, power)
            total += power
        factor = 1.0 / total
    for place in range(0, stop, stride):
        store(values, place, load(values, place) * factor)
    store(values, stop, factor)


@inline
def _chain_set(kind: int, values: Reals, slopes: Reals, stop: int, stride: int) -> None:
    along = broadcast(0.0)
    for place in range(0, stop, stride):
        along += load(slopes, place) * load(values, place)
    mean, factor = along / (stop // stride), load(values, stop)
    for place in range(0, stop, stride):
        value, slope = load(values, place), load(slopes, place)
        if kind == NORMALIZE:
            store(slopes, place, (slope - value * mean) * factor)
        else:
            store(slopes, place, (slope - along) * value)


def _stage_kernel(kind: int) -> Any:
    @export
    def run(
        stage: TileStage, is_backward: int, values: Reals, slopes: Reals, stride: int, cases: int
    ) -> None:
        """As the stage kernels of activations.py."""
        last = (stage.set_rows - 1) * stride
        for first in range(0, stage.row_count, stage.set_rows):
            for case in range(0, cases, WIDE):
                here, back = values + (first * stride + case), slopes + (first * stride + case)
                if kind == PRODUCT and is_backward:
                    store(back, 0, load(back, last) * load(here, stride))
                    store(back, stride, load(back, last) * load(here, 0))
                elif kind == PRODUCT:
                    store(here, last, load(here, 0) * load(here, stride))
                elif is_backward:
                    _chain_set(kind, here, back, last, stride)
                else:
                    _activate_set(kind, here, last, stride)

    return run


softmax_stage = _stage_kernel(SOFTMAX)
normalize_stage = _stage_kernel(NORMALIZE)
product_stage = _stage_kernel(PRODUCT)

"""The activation functions on rows of a tile, and their derivatives from their values."""

import math
from typing import Any

from fbmpy.engines.kernels.elementary import LOG2, expm1_nonpositive, logistic, softplus, tanh
from fbmpy.engines.native.language import export, inline
from fbmpy.engines.native.structs import Reals
from fbmpy.engines.native.vectors import WIDE, Vector, load, store
from fbmpy.engines.structs.across_units import UNIT_ACTIVATIONS
from fbmpy.engines.structs.network import TileStage

IDENTITY, TANH, LOGISTIC, SOFTPLUS, SOFTPLUS0 = range(len(UNIT_ACTIVATIONS))


@inline
def _tanh_slope(value: Vector) -> Vector:
    return 1.0 - value * value


@inline
def _logistic_slope(value: Vector) -> Vector:
    return value - value * value


@inline
def _softplus_slope(value: Vector) -> Vector:
    return -expm1_nonpositive(-value)


@inline
def _softplus0(x: Vector) -> Vector:
    return softplus(x) - LOG2


@inline
def _softplus0_slope(value: Vector) -> Vector:
    return _softplus_slope(value + LOG2)


def _stage_kernel(function: Any, derivative: Any) -> Any:
    @export
    def run(
        stage: TileStage, is_backward: int, values: Reals, slopes: Reals, stride: int, cases: int
    ) -> None:
        """Turn the stage's summed inputs into values, or slopes at its values into slopes at those.

        `values` and `slopes` begin at its first row.
        """
        for row in range(stage.row_count):
            here, back = values + row * stride, slopes + row * stride
            if is_backward:
                for case in range(0, cases, WIDE):
                    store(back, case, load(back, case) * derivative(load(here, case)))
            else:
                for case in range(0, cases, WIDE):
                    store(here, case, function(load(here, case)))

    return run


# Each is compiled only for a network that has it.
tanh_stage = _stage_kernel(tanh, _tanh_slope)
logistic_stage = _stage_kernel(logistic, _logistic_slope)
softplus_stage = _stage_kernel(softplus, _softplus_slope)
softplus0_stage = _stage_kernel(_softplus0, _softplus0_slope)


@inline
def unit_value(activation: int, x: Vector) -> Vector:
    """For on-line descent, which cannot afford a call for each vector."""
    if activation == TANH:
        return tanh(x)
    if activation == LOGISTIC:
        return logistic(x)
    if activation == SOFTPLUS:
        return softplus(x)
    return _softplus0(x) if activation == SOFTPLUS0 else x * math.nan


@inline
def unit_derivative(activation: int, value: Vector) -> Vector:
    if activation == TANH:
        return _tanh_slope(value)
    if activation == LOGISTIC:
        return _logistic_slope(value)
    if activation == SOFTPLUS:
        return _softplus_slope(value)
    return _softplus0_slope(value) if activation == SOFTPLUS0 else value * math.nan

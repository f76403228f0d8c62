"""Iterations of FBM's gradient descent, by batch or on-line, with differential step sizes."""

from fbmpy.engines.kernels.lengths import squared_length
from fbmpy.engines.native.language import call, export, kernel, row_reader
from fbmpy.engines.native.structs import Doubles
from fbmpy.engines.structs.descent import Descending, WeightMatrix
from fbmpy.engines.structs.wanted import FRESH, GRADIENT

_matrix = row_reader(WeightMatrix)


@kernel
def _set_rates(plan: Descending, gradient: Doubles) -> None:
    """Slow the weights out of each unit by the fourth power of their gradient's length."""
    for number in range(plan.differential_count):
        group, greatest = _matrix(plan.differential, number), 0.0
        for first in range(group.first, group.stop, group.units):
            square = squared_length(gradient + first, group.units)
            if square > greatest:
                greatest = square
        for first in range(group.first, group.stop, group.units):
            ratio = squared_length(gradient + first, group.units) / greatest if greatest else 1.0
            for i in range(first, first + group.units):
                plan.rates[i] = plan.full_rates[i] * ratio * ratio


@export
def iterate(plan: Descending, count: int, weights: Doubles, gradient: Doubles) -> None:
    """Leave in `gradient` the total that was last followed. On-line, it must hold that at first."""
    for iteration in range(count):
        wanted = GRADIENT if iteration else GRADIENT | FRESH
        if not plan.run_pass:
            call(plan.potential, (plan.posterior, wanted, weights, gradient))
            _set_rates(plan, gradient)
            for i in range(plan.weight_count):
                weights[i] -= plan.rates[i] * gradient[i]
            continue
        _set_rates(plan, gradient)
        # As in FBM, the prior's gradient is that at the start of the pass.
        call(plan.potential, (plan.posterior, wanted, weights, plan.shift))
        for i in range(plan.weight_count):
            plan.shift[i] /= plan.case_count
            gradient[i] = 0.0
        call(plan.run_pass, (plan.pass_plan, weights, plan.rates, plan.shift, gradient))

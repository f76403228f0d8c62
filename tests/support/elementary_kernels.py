"""Exports the vector functions, so that tests can apply them to whole arrays."""

from fbmpy.engines.kernels.elementary import exp, log, logistic, softplus, tanh
from fbmpy.engines.native.language import export
from fbmpy.engines.native.structs import Reals
from fbmpy.engines.native.vectors import WIDE, load, store


@export
def apply_all(arguments: Reals, results: Reals, count: int):
    for i in range(0, count, WIDE):
        x = load(arguments, i)
        store(results, i, exp(x))
        store(results, count + i, log(x))
        store(results, 2 * count + i, tanh(x))
        store(results, 3 * count + i, softplus(x))
        store(results, 4 * count + i, logistic(x))

"""The dot product, for lengths of gradients and steps."""

from fbmpy.engines.native.language import kernel
from fbmpy.engines.native.structs import Doubles


@kernel
def dot(first: Doubles, second: Doubles, size: int) -> float:
    total = 0.0
    for k in range(size):
        total += first[k] * second[k]
    return total


@kernel
def squared_length(vector: Doubles, size: int) -> float:
    return dot(vector, vector, size)

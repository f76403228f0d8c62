"""The joint potential after a linear change of coordinates: x = origin + spreads ∘ (A u)."""

from fbmpy.engines.kernels.triangles import multiply
from fbmpy.engines.native.language import call, export
from fbmpy.engines.native.structs import Doubles
from fbmpy.engines.structs.whitened import Whitened


@export
def whitened_potential(view: Whitened, wanted: int, position: Doubles, gradient: Doubles) -> float:
    """The gradient along u is Aᵀ (spreads ∘ the gradient along x)."""
    size, vector, product, spreads = view.joint.size, view.vector, view.product, view.spreads
    for i in range(size):
        vector[i] = position[i]
    multiply(size, True, view.bands, vector, product)
    for i in range(size):
        view.position[i] = view.origin[i] + spreads[i] * product[i]

    energy = call(view.potential, (view.joint, wanted, view.position, gradient))

    for i in range(size):
        vector[i] = spreads[i] * gradient[i]
    multiply(size, False, view.transposed_bands, vector, product)
    for i in range(size):
        gradient[i] = product[i]
    return energy

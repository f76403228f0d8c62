"""A compiled target in the coordinates u of mcmc/whitening.py."""

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.engines.alignment import aligned_zeros
from fbmpy.engines.dynamics import CompiledTarget
from fbmpy.engines.joint import JointPosterior
from fbmpy.engines.native.loader import load_kernels
from fbmpy.engines.precision import REAL_TYPES
from fbmpy.engines.structs.whitened import BAND, Whitened


class WhitenedTarget(CompiledTarget):
    """At u, `inner` is at origin + spreads ∘ (matrix u). Set those two vectors in place."""

    def __init__(self, inner: JointPosterior, matrix: Floats) -> None:
        size, engine, self.matrix = inner.size, inner.engine, matrix
        self.origin, self.spreads = np.zeros(size), np.ones(size)
        padded, real = np.pad(matrix, (0, -size % BAND)), REAL_TYPES[engine.precision]
        bands, transposed_bands = aligned_zeros(real, 2, len(padded) // BAND, len(padded), BAND)
        bands[:], transposed_bands[:] = _in_bands(padded), _in_bands(padded.T)
        view = Whitened(
            joint=inner.context,
            potential=inner.potential_address,
            origin=self.origin,
            spreads=self.spreads,
            bands=bands,
            transposed_bands=transposed_bands,
            position=np.zeros(size),
            vector=aligned_zeros(real, len(padded)),
            product=aligned_zeros(real, len(padded)),
        )
        kernels = load_kernels("whitened", engine.precision)
        super().__init__(kernels, "whitened_potential", view, size)


def _in_bands(matrix: Floats) -> Floats:
    return matrix.reshape(-1, BAND, len(matrix)).transpose(0, 2, 1)

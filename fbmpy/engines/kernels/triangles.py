"""The product of a triangular matrix and a vector."""

from fbmpy.engines.native.language import kernel
from fbmpy.engines.native.structs import Reals
from fbmpy.engines.native.vectors import WIDE, load, store, wide_zeros
from fbmpy.engines.structs.whitened import BAND


@kernel
def multiply(size: int, is_upper: int, bands: Reals, vector: Reals, product: Reals) -> None:
    """A band is a sum of its columns, kept as four sums that the processor can overlap."""
    padded = (size + BAND - 1) // BAND * BAND
    for top in range(0, size, BAND):
        first, stop = (top, size) if is_upper else (0, min(size, top + BAND))
        for row in range(0, BAND, WIDE):
            here, sums = bands + top * padded + row, wide_zeros()
            for column in range(first, stop, 4):
                for k in range(4):
                    sums[k] += load(here, (column + k) * BAND) * vector[column + k]
            store(product, top + row, (sums[0] + sums[1]) + (sums[2] + sums[3]))

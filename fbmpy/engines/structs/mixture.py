"""The Gaussians and heaps that networks give some cases."""

from fbmpy.engines.native.structs import Doubles, Reals, Struct


class Parts(Struct):
    parameters: Doubles  # the likelihood's
    # A row for each Gaussian, in which the networks' cases follow each other:
    shares: Reals  # and then one for each heap
    centres: Reals
    sharpnesses: Reals  # one over the scales
    # For moments, which are of u or, with a knee, of g(u):
    centre: float
    spread: float
    has_knee: int
    low: float
    high: float
    heaps: Doubles

"""Steps of ALECO-2."""

from fbmpy.engines.native.structs import Doubles, Indexes, Struct


class Stepping(Struct):
    network: int  # the address of an engine's Network
    evaluate: int  # the address of the network kernels' `evaluate`
    size: int
    length: float  # δP
    xi: float
    pinned: Indexes  # the weights that stay as they are
    pinned_count: int
    weights: Doubles
    step: Doubles  # the last one taken; zero at the start
    gradient: Doubles

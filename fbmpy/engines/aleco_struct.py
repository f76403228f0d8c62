"""What the ALECO-2 kernel is told."""

from fbmpy.engines.native.structs import Doubles, Struct


class Stepping(Struct):
    network: int  # the address of an engine's Network
    evaluate: int  # the address of the network kernels' `evaluate`
    size: int
    length: float  # δP
    xi: float
    weights: Doubles
    step: Doubles  # the last one taken; zero at the start
    gradient: Doubles

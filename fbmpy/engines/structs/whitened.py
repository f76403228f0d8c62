"""The joint potential in whitened coordinates."""

from fbmpy.engines.native.structs import Doubles, Reals, Struct
from fbmpy.engines.structs.joint import Joint

BAND = 32  # rows of a triangular matrix; a multiple of every vector's width


class Whitened(Struct):
    joint: Joint
    potential: int  # the address of joint_potential
    origin: Doubles
    spreads: Doubles
    bands: Reals  # of an upper triangle padded with zeros, as [band, column, row within the band]
    transposed_bands: Reals
    position: Doubles  # this and the rest are scratch
    vector: Reals
    product: Reals

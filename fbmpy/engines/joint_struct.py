"""What the joint potential's kernel is told about its coordinates (see net/joint.py)."""

from fbmpy.engines.native.structs import Doubles, Indexes, Struct
from fbmpy.engines.posterior_struct import WeightPosterior


class Joint(Struct):
    posterior: WeightPosterior
    size: int
    sigma_count: int  # without the noise's
    # For each sigma:
    curvatures: Doubles
    coordinate: Indexes
    parent: Indexes
    alphas: Doubles  # zero unless the sigma is free
    widths: Doubles
    first_weight: Indexes  # its weights run up to the next sigma's first
    # Working space:
    sigmas: Doubles
    spreads: Doubles
    weights: Doubles

"""Weights and sigmas together."""

from fbmpy.engines.native.structs import Doubles, Indexes, Struct
from fbmpy.engines.structs.posterior import WeightPosterior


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
    is_pinned: Indexes  # whether they are
    pin_signs: Doubles  # theirs if so, or 0 for either
    # Working space:
    sigmas: Doubles
    spreads: Doubles
    weights: Doubles

"""The weights' prior and the likelihood."""

from fbmpy.engines.native.structs import Doubles, Indexes, Struct
from fbmpy.engines.structs.network import Network


class WeightPosterior(Struct):
    network: Network
    evaluate: int  # the network's kernel
    beta: float
    sigmas: Doubles
    first_noise: int  # the first output's noise sigma in `sigmas`
    noise_count: int
    weight_sigma: Indexes
    weight_adjustment: Indexes
    inverse_alphas: Doubles  # zero for a Gaussian weight
    heavy_tailed: int  # whether any weight has a t prior
    precisions: Doubles  # of each weight's prior; the kernel fills it

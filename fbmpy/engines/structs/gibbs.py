"""Gibbs sweeps over the sigmas."""

from fbmpy.engines.native.structs import Doubles, Indexes, Struct


class Forest(Struct):
    parent: Indexes
    alphas: Doubles
    widths: Doubles
    children: Indexes  # how many; they directly follow their parent

    # Sigma k scales the weights members[first_member[k]:first_member[k + 1]], each together
    # with a partner (an adjustment, or the sigma that k adjusts), or -1.
    first_member: Indexes
    members: Indexes
    partners: Indexes
    weight_alpha: Doubles

    first_noise: int  # the first output's noise sigma
    noise_alpha: float


class Sweep(Struct):
    forest: Forest
    order: Indexes  # the sigmas to draw
    length: int

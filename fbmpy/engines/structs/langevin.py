"""Langevin dynamics on mini-batches."""

from fbmpy.engines.native.structs import Doubles, Indexes, Struct

RENEWAL_STEPS = 4  # between renewals of the momentum


class WeightRun(Struct):
    """Consecutive weights with the same prior and step size."""

    first: int
    stop: int
    sigma: int
    adjustment: int  # or -1


class Langevin(Struct):
    network: int  # the address of an engine's Network
    batch_gradient: int  # the address of the network kernels' `batch_gradient`
    batch_starts: Indexes
    batch_count: int
    weight_count: int
    inverse_alphas: Doubles  # zero for a Gaussian weight
    runs: Indexes  # a table of WeightRun
    run_count: int
    sigma_count: int  # without the noise's
    parent: Indexes
    alphas: Doubles  # zero unless the sigma is free
    widths: Doubles
    # For each weight, then each sigma:
    position: Doubles
    momentum: Doubles
    gradient: Doubles
    noise: Doubles
    # For each run, then each sigma:
    scales: Doubles
    squares: Doubles
    # The network at the position:
    weights: Doubles
    sigmas: Doubles

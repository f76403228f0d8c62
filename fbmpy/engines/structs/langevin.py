"""Langevin dynamics on mini-batches."""

from fbmpy.engines.native.structs import Doubles, Indexes, Reals, Struct
from fbmpy.engines.structs.network import Network

GREATEST_KICK = 3.0  # of a momentum in one step; only a wild batch or a bad start reaches it
PROBE_STEPS = 5  # between the gradients that are compared, and between looks at the heat
HEAT, COUPLING, PROBES = range(3)  # places in `Langevin.readings`


class WeightRun(Struct):
    """Consecutive weights with the same prior and step size."""

    first: int
    stop: int
    sigma: int
    adjustment: int  # or -1


class Labels(Struct):
    """The dynamics of a network's embeddings; see kernels/labels.py."""

    network: Network  # which holds one batch
    tables: Indexes  # its lookups, with all their labels
    first_labels: Indexes  # of each table, in the arrays by label
    width: float  # of the prior
    # By parameter:
    position: Reals
    momentum: Reals
    # By label:
    steps: Reals
    reached: Indexes  # the time to which it has drifted
    clock: Indexes  # one number: the steps so far
    squares: Doubles  # by table, the sum of the loss's squared slopes


class Batches(Struct):
    network: Network  # which holds one batch
    table: Reals  # a row for each case, in the order of the network's `inputs` after the ones
    width: int  # of a row, in whole vectors
    case_count: int
    is_whole: int  # the network holds all the cases, and their `chances` are their weights
    # Walker's tables: a uniform case stands with its chance, and otherwise its alias does.
    chances: Doubles
    aliases: Indexes
    picks: Indexes  # where the row of each case of the batch starts
    labels: Labels
    set_codes: int  # the addresses of two of its kernels, or 0 without embeddings
    kick_codes: int


class Langevin(Struct):
    """Coordinates are the weights and then the sigmas, each padded by whole vectors."""

    batches: Batches
    batch_gradient: int  # the address of that kernel
    runs: Indexes  # a table of WeightRun
    run_count: int
    first_sigma: int  # among the coordinates
    sigma_count: int  # without the noise's
    coordinate_count: int
    parent: Indexes
    widths: Doubles
    heavy_tailed: int  # whether any weight has a t prior
    # For each coordinate:
    alphas: Reals  # of a free sigma; of a weight's t prior, the reciprocal; otherwise 0
    position: Reals
    momentum: Reals
    steps: Reals
    gradient: Reals
    squares: Reals  # the sums of the loss's squared slopes
    probe: Reals  # an earlier step's kick by the loss
    scales: Reals  # a weight over its coordinate, or a sigma over its parent
    # The network at the position, and the loss's slope by the logarithm of each part:
    weights: Reals
    sigmas: Doubles
    stretches: Reals
    sigma_stretches: Doubles
    masks: Reals  # a vector of ones, and then one of zeros
    readings: Doubles

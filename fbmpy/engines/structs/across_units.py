"""A pass of on-line gradient descent, with vectors across units."""

from fbmpy.engines.native.structs import Indexes, Reals, Struct
from fbmpy.engines.structs.network import Network

CELL_VECTORS = 4  # numbers in a cell, each in a vector of its own
# Those that the kernel has branches for. A network with another gives each case a tile.
UNIT_ACTIVATIONS = "identity", "tanh", "logistic", "softplus", "softplus0"
SET_ACTIVATIONS = "softmax", "normalize", "product"  # which take several units together


class Bundle(Struct):
    """One vector of units; see unit_program.py."""

    activation: int
    first_place: int
    sources_start: int
    source_count: int
    dot_products: int  # its number of units, if its sources are whole vectors; else 0
    # On the last bundle of a stage whose activation takes sets, where `set_size` is not 0.
    set_activation: int
    set_size: int
    first_set: int
    sets_stop: int


class UnitPass(Struct):
    bundles: Indexes  # a table of Bundle: the forward ones, then the backward
    forward_count: int
    bundle_count: int
    sources: Indexes
    cells: Reals

    link_count: int
    link_weights: Indexes
    link_sources: Indexes
    link_units: Indexes
    forward_cells: Indexes
    backward_cells: Indexes  # or -1
    shared_starts: Indexes  # each shared weight's first link, and then `link_count`
    shared_count: int

    units: Reals  # values and then slopes, for this case and for the last
    place_count: int
    factors: Reals  # that scaled each set, at its first place
    one: int  # the constant's place
    first_output: int
    input_count: int
    output_count: int
    counting: Reals  # 0, 1, 2, ... to the end of the outputs' last vector
    precisions: Reals  # of each output's noise
    loss_parameter: float
    network: Network  # of one case, for a loss that is left to its twin
    target_count: int

    case_count: int
    inputs: Reals  # cases by inputs
    targets: Reals  # cases by targets
    is_weighted: int
    case_weights: Reals
    is_exposed: int
    log_exposures: Reals

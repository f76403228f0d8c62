"""What the network kernels are told about a network and its cases."""

from fbmpy.engines.native.structs import Doubles, Indexes, Reals, Struct

# What an evaluation is asked for, as flags.
LOSS, GRADIENT, OUTPUTS, ROW_LOSSES = 1, 2, 4, 8

MAX_HEIGHT = 6  # rows in a block: their twelve accumulators fill AVX2's registers
BLOCK_FIELDS = 4  # height, source count, start in `rows`, start in `packed`
STAGE_FIELDS = 7  # activation, first row, row count, then bounds of forward and backward blocks
CONSTANT_ONE = -1  # in `packed_index`, for a connection that has no parameter


class Network(Struct):
    # The program; see program.py.
    stages: Indexes
    stage_count: int
    blocks: Indexes
    rows: Indexes
    packed_index: Indexes
    packed: Reals
    forward_packed: int  # how many packed weights the forward blocks use; they come first
    all_packed: int
    weight_count: int

    # Each thread has scratch rows of one tile of cases: the units' values, then their slopes.
    scratch: Reals
    scratch_size: int
    slopes_start: int
    tile: int
    stride: int

    # The cases, a row for each input and target, padded to whole vectors with missing targets.
    inputs: Reals
    targets: Reals
    input_count: int
    output_count: int
    padded_cases: int

    loss: int
    noise_alpha: float
    noise: Doubles  # each output's sigma
    noisy_targets: Doubles  # how many targets each noise sigma governs
    loss_constant: float

    # Slabs of cases are summed apart and then in order, so that threads cannot change a result.
    slab_count: int
    slab_losses: Doubles
    slab_gradients: Reals
    slab_gradient_size: int
    threads: int
    thread_entry: int
    thread_state: Indexes
    own_address: int
    run_tile: int

    outputs: Reals
    row_losses: Reals

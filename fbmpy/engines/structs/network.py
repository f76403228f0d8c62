"""A network and its cases."""

from fbmpy.engines.native.structs import Doubles, Indexes, Reals, Struct

MAX_HEIGHT = 6  # rows in a block: their twelve accumulators fill AVX2's registers
CONSTANT_ONE = -1  # in `packed_index`, for a connection that has no parameter

# Threads write to places of their own, this many words apart, so as not to share a cache line.
LINE = 16
# Places in a network's `signals`.
ROUND, WANTED, DISMISSED, HANDLE = range(4)
FINISHED, SIGNAL_COUNT = LINE, 2 * LINE


class Block(Struct):
    """Rows of scratch that have the same sources."""

    height: int
    source_count: int
    rows_start: int  # in the network's `rows`, which lists the block's own and then its sources
    packed_start: int


class TileStage(Struct):
    """Consecutive rows, with the blocks that give their values and those that give their slopes."""

    activation: int  # the address of its kernel, or 0 for the identity
    first_row: int
    row_count: int
    set_rows: int  # how many the activation takes together; 1 for a unit's own
    reads_inputs: int  # and nothing else, and so reads them in place
    forward_start: int
    forward_stop: int
    backward_start: int
    backward_stop: int


class Expander(Struct):
    """One column's part in an expansion. A row of its table has values, and then their slopes."""

    start: int  # in the network's `expansion`
    width: int
    last_row: int


class Lookup(Struct):
    """An embedding."""

    column: int  # of the cases, which has the labels
    first_unit: int
    width: int
    labels: int
    first_weight: int
    first_code: int  # its first row in the network's `codes`


class Network(Struct):
    # The program; see program.py.
    stages: Indexes  # a table of TileStage
    stage_count: int
    blocks: Indexes  # a table of Block
    rows: Indexes
    packed_index: Indexes
    packed: Reals
    forward_packed: int  # how many packed weights the forward blocks use; they come first
    all_packed: int
    first_packed: Indexes  # each weight's first place among those of the forward blocks, or -1
    repeats: Indexes  # the other places of weights there
    repeat_count: int
    weight_count: int

    # Each thread has scratch rows of one tile of cases: the units' values, then their slopes.
    scratch: Reals
    scratch_size: int
    slopes_start: int
    tile: int
    stride: int

    # The cases, a row for each input and target, padded to whole vectors with missing targets.
    inputs: Reals  # after a row of ones
    input_stride: int
    targets: Reals
    input_count: int
    copied_rows: int  # from there to the scratch: none, unless a stage has other sources too
    output_count: int
    target_count: int
    padded_cases: int
    is_weighted: int
    case_weights: Reals  # factors of the losses, if so
    is_exposed: int
    log_exposures: Reals  # added to the first `target_count` outputs, if so
    is_shifted: int
    shifts: Reals  # added to the outputs, if so: a row of `padded_cases` for each

    # Inputs that are made as they are needed; see kernels/inputs.py.
    expand: int  # the address of that kernel, or 0
    expanders: Indexes  # a table of Expander, one for each of the `input_count` columns
    expansion: Reals
    case_starts: Indexes  # of a vector's cases, in a buffer with a row for each
    unit_count: int  # of inputs, once expanded
    lookups: Indexes  # a table of Lookup
    lookup_count: int
    look_up: int  # the addresses of two kernels
    scatter: int
    codes: Reals  # a row of `padded_cases` for each embedded input
    code_slopes: Reals
    first_code_block: int  # the blocks that give those slopes
    code_blocks_stop: int

    drags: Reals  # see kernels/batches.py
    loss: int  # the address of its twin in kernels/losses.py
    loss_parameters: Doubles
    noise: Doubles  # each output's sigma
    noisy_targets: Doubles  # how many targets each noise sigma governs
    loss_constant: float
    parts: Indexes  # for several targets, a table of Network with what each one's twin reads
    part_count: int

    # Slabs of cases are summed apart and then in pairs, so that threads cannot change a result.
    slab_count: int  # a power of two
    slab_losses: Doubles
    slab_gradients: Reals
    slab_gradient_size: int
    half_done: Indexes  # of each pair, a LINE apart
    run_tile: int

    # With more than one thread; see kernels/threads.py.
    threads: int
    lead: int  # the addresses of three kernels
    help_out: int
    run_slab: int
    signals: Indexes
    open_slabs: Indexes  # whether each is still to be taken, a LINE apart
    seats: Indexes  # a table of Seat
    is_present: Indexes  # whether each seat's thread is running

    outputs: Reals
    row_losses: Reals


class Seat(Struct):
    """What a helper thread is told."""

    network: Network
    number: int

"""A network as a graph, for estimating step sizes."""

from fbmpy.engines.native.structs import Doubles, Indexes, Struct


class NormalisedSet(Struct):
    """Units that a normalize layer divides by one scale."""

    first: int
    step: int
    stop: int
    scaled_stop: int  # of those whose curvature the scale divides


class Graph(Struct):
    """Unit 0 is the constant that biases multiply; the layers' units follow in order."""

    layer_count: int
    first_unit: Indexes  # of each layer, and one past the last
    first_link: Indexes  # into each layer, likewise
    squares_at_zero: Doubles  # this and the next three are each layer's activation's `Bounds`
    squared_slopes: Doubles
    floors: Doubles
    ceilings: Doubles
    offset: Indexes  # each unit's offset in the weights, or -1
    gate: Indexes  # the unit that multiplies each, or -1
    shares_late: Indexes  # whether a layer's offsets and gates get its summed inputs' curvatures
    sets: Indexes  # a table of NormalisedSet
    first_set: Indexes  # of each layer, and one past the last

    link_source: Indexes
    link_unit: Indexes
    link_weight: Indexes
    link_sigma: Indexes
    link_offset: Indexes  # the source, or unit 0 if the source's offset does not count

    weight_count: int
    weight_sigma: Indexes
    weight_adjustment: Indexes
    variance_factors: Doubles  # each weight's prior variance, over its scale squared
    peak_factors: Doubles  # the greatest curvature of each weight's prior, times its scale squared

    output_curvatures: Doubles  # of the loss of all cases, at unit noise
    first_noise: int  # the first output's noise sigma, or -1

    squares: Doubles  # each unit's typical square; the kernel fills in the hidden units'
    offset_variances: Doubles  # this and the rest are the kernel's to fill
    own_squares: Doubles  # before any product
    set_squares: Doubles  # of each set's scale
    unit_curvatures: Doubles
    link_variances: Doubles
    result: Doubles

"""Iterations of gradient descent."""

from fbmpy.engines.native.structs import Doubles, Indexes, Struct
from fbmpy.engines.structs.posterior import WeightPosterior


class WeightMatrix(Struct):
    """A group's weights, sources by units."""

    first: int
    stop: int
    units: int


class Descending(Struct):
    posterior: WeightPosterior  # on-line, with a beta of zero
    potential: int  # its kernel
    weight_count: int
    full_rates: Doubles
    rates: Doubles  # after differential slowing
    differential: Indexes  # a table of WeightMatrix
    differential_count: int
    run_pass: int  # the address of an on-line kernel, or 0 for descent by batch
    pass_plan: int  # its first argument
    case_count: int
    shift: Doubles  # each case's share of the prior's gradient

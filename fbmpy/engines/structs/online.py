"""A pass of on-line gradient descent, through the tile code."""

from fbmpy.engines.native.structs import Doubles, Indexes, Reals, Struct
from fbmpy.engines.structs.network import Network


class Pass(Struct):
    network: Network  # with room for one case's rows
    evaluate: int  # the address of the network kernels' `evaluate`
    most_rows: int  # of any case
    gradient: Doubles
    inputs: Reals  # rows by inputs
    targets: Reals  # rows by targets
    case_weights: Reals  # this and the next are read only if the network has them
    log_exposures: Reals
    case_starts: Indexes  # each case's first row, and then the number of rows
    case_count: int

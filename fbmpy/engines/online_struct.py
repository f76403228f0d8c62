"""What the on-line gradient descent kernel is told."""

from fbmpy.engines.native.structs import Doubles, Indexes, Struct
from fbmpy.engines.network_struct import Network


class Pass(Struct):
    network: Network  # with room for the rows of one case
    evaluate: int  # the address of the network kernels' `evaluate`
    inputs: Doubles  # rows by inputs
    targets: Doubles  # rows by outputs
    case_starts: Indexes  # each case's first row, and then the number of rows
    case_count: int
    most_rows: int  # in a case
    case_gradient: Doubles

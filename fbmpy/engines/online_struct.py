"""What the on-line gradient descent kernel is told."""

from fbmpy.engines.native.structs import Indexes, Reals, Struct
from fbmpy.engines.network_struct import Network

STAGE_FIELDS = 6  # activation, first unit, unit count, whether runs fan in, bounds of its runs
RUN_FIELDS = 4  # first source, first unit, first weight, length


class Pass(Struct):
    network: Network  # only to score one row's outputs
    stages: Indexes
    stage_count: int
    runs: Indexes
    lane_numbers: Reals  # 0, 1, 2, ...

    # A number for each unit of program.py, and then a vector of room to run over.
    values: Reals
    slopes: Reals

    # A number for each weight, one for the connections that are fixed at 1, and that room.
    weights: Reals
    gradient: Reals

    inputs: Reals  # rows by inputs
    targets: Reals  # rows by outputs
    case_starts: Indexes  # each case's first row, and then the number of rows
    case_count: int

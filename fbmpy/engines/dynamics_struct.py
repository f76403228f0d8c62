"""What the trajectory kernels are told about a potential energy."""

from fbmpy.engines.native.structs import Doubles, Struct

FRESH = 16  # beside LOSS and GRADIENT: what the potential holds fixed may have changed

# What is reported of each window.
INDEX, TOTAL_ENERGY, FREE_ENERGY, START_ENERGY = range(4)


class WindowMemory(Struct):
    position: Doubles
    momentum: Doubles
    report: Doubles


class Dynamics(Struct):
    potential: int  # an exported kernel of (context, wanted, position, gradient)
    context: int
    size: int
    start_position: Doubles
    start_momentum: Doubles
    start_gradient: Doubles
    stepsizes: Doubles
    position: Doubles
    momentum: Doubles
    gradient: Doubles
    stay: WindowMemory
    move: WindowMemory

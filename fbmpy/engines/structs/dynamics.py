"""Trajectories, and the windows at their ends."""

from fbmpy.engines.native.structs import Doubles, Struct

# What is reported of each window.
INDEX, FREE_ENERGY = range(2)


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
    stages: int  # drifts in a step of the integrator; 0 for the leapfrog
    kicks: Doubles  # one more than the drifts
    drifts: Doubles

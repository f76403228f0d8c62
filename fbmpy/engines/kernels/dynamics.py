"""Trajectories on any compiled potential, with Neal's (1994) windows of states."""

import math

from fbmpy.engines.native.language import call, export, inline, kernel
from fbmpy.engines.native.structs import Doubles
from fbmpy.engines.structs.dynamics import FREE_ENERGY, INDEX, Dynamics, WindowMemory
from fbmpy.engines.structs.wanted import FRESH, GRADIENT, LOSS


@inline
def _potential(system: Dynamics, wanted: int) -> float:
    return call(system.potential, (system.context, wanted, system.position, system.gradient))


@kernel
def _copy(size: int, target: Doubles, source: Doubles) -> None:
    for i in range(size):
        target[i] = source[i]


@kernel
def _advance(system: Dynamics, values: Doubles, rates: Doubles, time: float) -> None:
    """Move positions or momenta at these rates, for `time` of each coordinate's step."""
    stepsizes = system.stepsizes
    for i in range(system.size):
        values[i] += time * stepsizes[i] * rates[i]


@kernel
def _scale_momentum(system: Dynamics, factor: float) -> None:
    for i in range(system.size):
        system.momentum[i] *= factor


@kernel
def _kinetic_energy(system: Dynamics) -> float:
    energy = 0.0
    for i in range(system.size):
        energy += system.momentum[i] ** 2
    return energy / 2


@kernel
def _split_steps(system: Dynamics, steps: int, direction: float, last: int) -> float:
    """As `_steps`, by the system's kicks and drifts. Backward they run in the opposite order."""
    position, momentum, gradient = system.position, system.momentum, system.gradient
    stages, kicks, energy = system.stages, system.kicks, 0.0
    kicks_between_steps = kicks[0] != 0 or kicks[stages] != 0
    for step in range(steps):
        for stage in range(stages + 1):
            kick = kicks[stage if direction > 0 else stages - stage]
            if kick:
                _advance(system, momentum, gradient, -direction * kick)
            if stage == stages:
                break
            drift = system.drifts[stage if direction > 0 else stages - 1 - stage]
            _advance(system, position, momentum, direction * drift)
            wanted = GRADIENT if stage < stages - 1 or kicks_between_steps else 0
            if stage == stages - 1 and step == steps - 1:
                wanted |= last
            if wanted:
                energy = _potential(system, wanted)
    return energy


@kernel
def _steps(system: Dynamics, steps: int, direction: float, half_momentum: int, last: int) -> float:
    """Take steps from a point whose gradient is known; return the potential if `last` is LOSS."""
    if system.stages:
        return _split_steps(system, steps, direction, last)
    position, momentum, gradient = system.position, system.momentum, system.gradient
    energy = 0.0
    for step in range(steps):
        lead = direction / 2 if step == 0 else direction
        if half_momentum:
            _advance(system, momentum, gradient, -lead)
            _advance(system, position, momentum, direction)
            energy = _potential(system, GRADIENT | (last if step == steps - 1 else 0))
        else:
            _advance(system, position, momentum, lead)
            _potential(system, GRADIENT)
            _advance(system, momentum, gradient, -direction)
    if half_momentum:
        _advance(system, momentum, gradient, -direction / 2)
        return energy
    _advance(system, position, momentum, direction / 2)
    return _potential(system, last) if last else 0.0


@kernel
def _restart(system: Dynamics) -> None:
    """Go back to the trajectory's start."""
    _copy(system.size, system.position, system.start_position)
    _copy(system.size, system.momentum, system.start_momentum)


@export
def leapfrog(system: Dynamics, steps: int, half_momentum: int) -> None:
    """Take steps from the start, and find no energy."""
    _restart(system)
    if steps:
        _potential(system, GRADIENT | FRESH)
        _steps(system, steps, 1.0, half_momentum, 0)


@kernel
def _offer(
    system: Dynamics, window: WindowMemory, index: int, energy: float, temperature: float, seed: int
) -> int:
    """Add the present state to a window, which keeps one of its states by Boltzmann weight."""
    if not math.isfinite(energy):
        return seed
    free = window.report[FREE_ENERGY]
    free = min(free, energy) - temperature * math.log1p(math.exp(-abs(free - energy) / temperature))
    window.report[FREE_ENERGY] = free
    seed = seed * 6364136223846793005 + 1442695040888963407  # Knuth's MMIX generator
    if ((seed >> 11) & (2**53 - 1)) / 2**53 < math.exp((free - energy) / temperature):
        _keep(system, window, index)
    return seed


@kernel
def _keep(system: Dynamics, window: WindowMemory, index: int) -> None:
    """Make the present state the window's choice."""
    _copy(system.size, window.position, system.position)
    _copy(system.size, window.momentum, system.momentum)
    window.report[INDEX] = index


@export
def trajectory(
    system: Dynamics, jumps: int, jump: int, window: int, offset: int, half_momentum: int,
    temper: float, temperature: float, stay_pick: float, move_pick: float, tolerance: float,
) -> None:  # fmt: skip
    """Fill the windows at both ends of a path that has the start at its place `offset`."""
    _restart(system)
    energy = _potential(system, LOSS | GRADIENT | FRESH) + _kinetic_energy(system)
    _copy(system.size, system.start_gradient, system.gradient)
    _keep(system, system.stay, 0)
    _keep(system, system.move, 0)
    system.stay.report[FREE_ENERGY] = system.move.report[FREE_ENERGY] = math.inf
    stay_seed, move_seed = int(stay_pick * 2**53), int(move_pick * 2**53)
    first_move = jumps - window + 1

    place, least, greatest, watched = offset, energy, energy, tolerance < math.inf
    for visit in range(jumps + 1):
        if visit == offset + 1 and offset:  # the backward part is done
            _restart(system)
            _copy(system.size, system.gradient, system.start_gradient)
        if visit:
            place = offset - visit if visit <= offset else visit
            wanted = LOSS if watched or place < window or place >= first_move else 0
            tempered = temper != 1 and window <= place <= first_move
            if tempered:
                _scale_momentum(system, temper ** (0.5 if 2 * place - 2 < jumps else -0.5))
            energy = _steps(system, jump, -1.0 if visit <= offset else 1.0, half_momentum, wanted)
            if tempered:
                _scale_momentum(system, temper ** (0.5 if 2 * place <= jumps else -0.5))
            if wanted:
                energy += _kinetic_energy(system)
            least, greatest = min(least, energy), max(greatest, energy)
            if watched and not (math.isfinite(energy) and greatest - least < tolerance):
                system.stay.report[FREE_ENERGY] = system.move.report[FREE_ENERGY] = math.inf
                return
        if place < window:
            stay_seed = _offer(system, system.stay, place - offset, energy, temperature, stay_seed)
        if place >= first_move:
            move_seed = _offer(system, system.move, place - offset, energy, temperature, move_seed)


@export
def spiral(
    system: Dynamics, steps: int, start: int, switch: int, half_momentum: int,
    temper: float, temperature: float, pick: float,
) -> None:  # fmt: skip
    """Fill the accept window with a whole path, whose momenta are greatest at the place `switch`.

    Going from place a to place b multiplies them by `temper` |a - switch| - |b - switch| times.
    """
    _restart(system)
    energy = _potential(system, LOSS | GRADIENT | FRESH) + _kinetic_energy(system)
    _copy(system.size, system.start_gradient, system.gradient)
    _keep(system, system.move, 0)
    system.move.report[FREE_ENERGY] = math.inf
    seed = _offer(system, system.move, 0, energy, temperature, int(pick * 2**53))
    for visit in range(1, steps + 1):
        if visit == start + 1:  # the backward part is done
            _restart(system)
            _copy(system.size, system.gradient, system.start_gradient)
        direction = -1 if visit <= start else 1
        place = start - visit if visit <= start else visit
        half_turn = temper ** ((abs(place - direction - switch) - abs(place - switch)) / 2)
        _scale_momentum(system, half_turn)
        energy = _steps(system, 1, float(direction), half_momentum, LOSS)
        _scale_momentum(system, half_turn)
        log_volume = system.size * math.log(temper) * (abs(start - switch) - abs(place - switch))
        energy += _kinetic_energy(system) - temperature * log_volume
        seed = _offer(system, system.move, place - start, energy, temperature, seed)

"""Wieland's two interlocked spirals."""

import numpy as np

from fbmpy.cases import Cases

POINTS = 97  # on each spiral of the original problem


def sample(points: int, noise: float, generator: np.random.Generator) -> Cases:
    """Pairs of opposite points, spread over the same three turns however many there are."""
    steps = np.linspace(0, POINTS - 1, points)
    angles, radii = steps * np.pi / 16, 6.5 * (104 - steps) / 104
    first = radii[:, None] * np.column_stack([np.sin(angles), np.cos(angles)])
    inputs = np.stack([first, -first], axis=1).reshape(-1, 2)
    inputs += noise * generator.standard_normal(inputs.shape)
    return Cases(inputs, np.tile([0.0, 1.0], points)[:, None])

"""Data to try things on: Nortje's five overlapping Gaussian classes, and Wieland's two spirals."""

import math

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.cases import Cases

SD = 0.7
MEANS = np.zeros((5, 5))  # class by input; inputs 3 to 5 are noise
MEANS[1:, :2] = [[1, 0], [-1, 0], [0, 1], [0, -1]]
POINTS = 97  # on each spiral of the original problem


def gauss5(count: int, generator: np.random.Generator) -> Cases:
    """Cases in random order, with classes as nearly balanced as `count` allows."""
    classes = generator.permutation(np.arange(count) % len(MEANS))
    inputs = MEANS[classes] + SD * generator.standard_normal((count, MEANS.shape[1]))
    return Cases(inputs, classes[:, None].astype(float))


def bayes_rate(means: Floats = MEANS[:, :2], sd: float = SD, points: int = 2000) -> float:
    """Integrate the greatest joint density of class and inputs over the informative plane."""
    reach = np.abs(means).max() + 7 * sd
    axis, step = np.linspace(-reach, reach, points, retstep=True)
    densities = np.exp(-(((axis - means[:, :, None]) / sd) ** 2) / 2) / sd / math.sqrt(2 * math.pi)
    greatest = np.zeros((points, points))
    for across, down in densities:
        np.maximum(greatest, np.outer(across, down), out=greatest)
    return float(greatest.sum() * step**2 / len(means))


def spirals(points: int, noise: float, generator: np.random.Generator) -> Cases:
    """Pairs of opposite points, spread over the same three turns however many there are."""
    steps = np.linspace(0, POINTS - 1, points)
    angles, radii = steps * np.pi / 16, 6.5 * (104 - steps) / 104
    first = radii[:, None] * np.column_stack([np.sin(angles), np.cos(angles)])
    inputs = np.stack([first, -first], axis=1).reshape(-1, 2)
    inputs += noise * generator.standard_normal(inputs.shape)
    return Cases(inputs, np.tile([0.0, 1.0], points)[:, None])

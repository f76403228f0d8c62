"""Adam on mini-batches (Kingma and Ba, 2015): a quick way to bring a network near many cases."""

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.cases import Observations
from fbmpy.engines.cpu import Engine
from fbmpy.net.layout import Layout

BATCH = 256
FIRST_RATE = 0.01  # it falls evenly to zero
GRADIENT_MEMORY, SQUARE_MEMORY = 0.9, 0.99


def adam(
    layout: Layout,
    rows: Observations,
    updates: int,
    generator: np.random.Generator,
    precision: str | None = None,
) -> Floats:
    """Weights trained from random ones, for standardised data, under a unit Gaussian prior."""
    count = len(rows)
    engine = Engine(layout, rows.first(BATCH), None, precision)
    noise = np.ones(layout.sigma_count)[layout.output_noise]
    weights = generator.standard_normal(layout.weight_count)
    for group in layout.groups:
        weights[group.weights] *= 0.5 / np.sqrt(len(group.sources))
    mean, square = np.zeros((2, len(weights)))
    for done in range(updates):
        batch = generator.integers(count, size=BATCH)
        engine.set_rows(rows.take(batch))
        gradient = engine.loss_gradient(weights, noise if len(noise) else None)[1]
        gradient = gradient + weights * (BATCH / count)
        mean += (1 - GRADIENT_MEMORY) * (gradient - mean)
        square += (1 - SQUARE_MEMORY) * (gradient**2 - square)
        weights -= FIRST_RATE * (1 - done / updates) * mean / (np.sqrt(square) + 1e-8)
    return weights

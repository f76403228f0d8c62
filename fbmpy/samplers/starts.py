"""What the self-tuning samplers share: where a chain may start, and the scale of its loss."""

import math

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.cases import Cases
from fbmpy.engines.interfaces import AnyEngine
from fbmpy.net.embeddings import with_embedded_sizes
from fbmpy.net.layout import Layout
from fbmpy.net.priors import weight_scales
from fbmpy.rows import Row

SIZED_CASES = 5000  # that are expanded, to show the inputs' sizes


def is_usable(engine: AnyEngine, network: Row) -> bool:
    sigmas = network["sigmas"]
    sane_sigmas = bool(np.all((sigmas > 1e-100) & (sigmas < 1e100)))
    return sane_sigmas and math.isfinite(engine.loss(network["weights"]))


def random_weights(
    layout: Layout, sigmas: Floats, rows: Cases, generator: np.random.Generator
) -> Floats:
    """Weights that leave units unsaturated, whatever the priors' widths and the inputs' scales."""
    if rows.expansion:
        rows = rows.take(np.arange(0, len(rows), 1 + len(rows) // SIZED_CASES)).expanded()
    sizes = np.sqrt(np.einsum("ci,ci->i", rows.inputs, rows.inputs) / max(len(rows), 1))
    sizes = with_embedded_sizes(layout, sizes)
    scales = weight_scales(layout, sigmas)
    for group in layout.groups:
        source, unit, index = group.connections()
        reach = np.maximum(sizes[source], 1) if group.spec.source == 0 else 1
        fan_in = np.bincount(unit)[unit]
        scales[index] = np.minimum(scales[index], 1 / (reach * np.sqrt(fan_in)))
    return scales * generator.standard_normal(layout.weight_count)


def noise_precision(layout: Layout, sigmas: Floats) -> float:
    """The mean over the outputs, to which the loss's curvature is proportional; 1 without noise."""
    noise = sigmas[layout.output_noise]
    return float((noise**-2.0).sum() / len(noise)) if len(noise) else 1.0

"""The likelihood of censored times: a hazard that is constant in pieces of time.

The logarithm of time is an input like any other. Its linear weight gives Weibull's hazard, and the
hidden units let the data bend that, or make the hazards of different cases cross.
"""

import math
from dataclasses import replace

import numpy as np

from fbmpy.cases import Cases
from fbmpy.defaults.budget import BATCH, Batching
from fbmpy.defaults.likelihood import Choice
from fbmpy.net.layout import Layout
from fbmpy.net.likelihoods import parse_model
from fbmpy.spec.transform import Transform

FEWEST_PIECES, MOST_PIECES = 3, 12
MOST_VALUES = 10**8  # of the inputs, which are repeated for each piece that a case enters
MOST_ROWS = 100_000  # to place the pieces by
LARGEST_BATCH = 1024  # in rows
MOST_HEAT = 6  # the stepsize squared, times the number of batches


def for_times(raw: Cases) -> tuple[Choice, Transform]:
    """With the transformation that makes the median time of an event 1."""
    assert raw.targets is not None
    events = raw.take(np.flatnonzero(raw.targets[:, 0] > 0))
    assert events.targets is not None
    times = events.targets[events.typical_rows(MOST_ROWS, np.random.default_rng(0)), 0]
    scale = Transform.parse(f"x{1 / np.median(times):.4g}")
    pieces = min(math.sqrt(events.total_weight), MOST_VALUES / raw.inputs.size)
    # Chebyshev's spacing: hazards change fastest near the start, and the last piece has no end.
    angles = np.linspace(0, math.pi, int(np.clip(pieces, FEWEST_PIECES, MOST_PIECES)) + 1)[1:-1]
    points = np.quantile(times * scale.scale, (1 - np.cos(angles)) / 2)
    words = [*dict.fromkeys(f"{point:.4g}" for point in points)]
    if len(words) < 2:
        return Choice(parse_model(["survival", "const-hazard"]), "a constant hazard"), scale
    model = parse_model(["survival", "pw-const-hazard", "log", *words])
    return Choice(
        model, f"a hazard that is constant in each of {len(words) + 1} spans of time"
    ), scale


def hazard_batching(layout: Layout, raw: Cases, scale: Transform) -> Batching:
    """Larger batches and shorter steps than usual.

    A case has a row for each piece that it enters, so few rows of a batch hold an event. And the
    loss grows exponentially, so a chain that the batches' noise overheats does not come back.
    """
    assert raw.targets is not None
    rows = layout.observe(replace(raw, inputs=raw.inputs[:, :0], targets=raw.targets * scale.scale))
    size = min(round(BATCH * len(rows) / len(raw)), LARGEST_BATCH)
    batches = len(rows) / (size * max(rows.lumpiness, 1))
    stepsize = min(math.sqrt(MOST_HEAT / batches), 1)
    return Batching(size, stepsize, rows.lumpiness, len(rows) / len(raw))

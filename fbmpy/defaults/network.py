"""net-fit's network and its priors.

Every layer also feeds the outputs, so that a line or a shallow function costs the deeper units
nothing. Scales have heavy upper tails: each starts small, and grows as far as the data ask.
"""

import math
from collections.abc import Sequence

import numpy as np

from fbmpy.defaults.inputs import InputPlan
from fbmpy.net.likelihoods import Likelihood
from fbmpy.spec.network import NetSpec

USUAL_HIDDEN = (32, 16)
NARROW_HIDDEN, MANY_INPUTS = (16, 16), 600  # keeps the steps quick and the log small

# Of what a layer receives from another, a priori. A weight's width is this over the root of the
# number of sources.
FROM_INPUTS, FROM_HIDDEN, TO_OUTPUTS, LINEAR = 0.7, 1.0, 0.7, 0.3
TO_CLASSES = 1.5  # in place of TO_OUTPUTS: log odds range more widely than a standardised target
SCREENED_LINEAR = 0.03  # most of these columns are useless
BY_COLUMN, BY_UNIT = "1:1.5", "1:3"  # the alphas of a group's sigma and of each source's
BY_CLASS_COLUMN = "1:3"  # a label says too little to single columns out as boldly
NOISE_WIDTH = 0.3  # of the second output, relative to the first, so that it can stay constant


def default_hidden(inputs: InputPlan) -> tuple[int, ...]:
    count = np.isin(inputs.unit_owners, inputs.curved).sum()
    return NARROW_HIDDEN if count > MANY_INPUTS else USUAL_HIDDEN


def design_network(
    inputs: InputPlan, hidden: Sequence[int], likelihood: Likelihood, classes: int
) -> NetSpec:
    columns, roles = len(inputs.sets), len(likelihood.output_roles)
    is_screened = bool(hidden) and len(inputs.curved) < columns
    to_outputs = TO_CLASSES if classes else TO_OUTPUTS
    by_column = BY_CLASS_COLUMN if classes else BY_COLUMN
    priors = []
    if hidden:
        priors += [_prior("ih", FROM_INPUTS, len(inputs.curved), by_column)]
        priors += _omit(~np.isin(inputs.unit_owners, inputs.curved))
    for layer, size in enumerate(hidden):
        if layer:
            priors += [_prior(f"hh{layer}", FROM_HIDDEN, hidden[layer - 1], BY_UNIT)]
        priors += [f"bh{layer}=0.7:1", _prior(f"ho{layer}", to_outputs, size, BY_UNIT)]
    priors += [_prior("io", SCREENED_LINEAR if is_screened else LINEAR, columns, by_column)]
    priors += _omit(inputs.is_detail)
    if inputs.is_detail.any():
        priors += ["ai=2"]
    if roles > 1:
        priors += ["ao=2", "widths:" + ",".join(map(str, [1, NOISE_WIDTH, 1][:roles]))]
    priors += ["bo=10" if roles > 1 else "bo=3"]

    sets = ",".join("+".join(map(str, runs)) for runs in inputs.sets)
    sizes = [len(inputs.is_detail), f"sets:{sets}", *hidden, classes if classes > 2 else roles]
    return NetSpec.parse([*map(str, sizes), "/", *priors])


def _prior(group: str, total: float, sources: int, alphas: str) -> str:
    return f"{group}={total / math.sqrt(sources):.3g}:{alphas}"


def _omit(is_omitted: np.ndarray) -> list[str]:
    numbers = np.flatnonzero(is_omitted) + 1
    return ["omit:" + ",".join(map(str, numbers))] if len(numbers) else []

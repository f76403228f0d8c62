"""One target among classes that have an order: a cumulative logit model.

The first output is a position f, and the others set cuts: c₁ = o₁, and cₖ = cₖ₋₁ + softplus(oₖ).
The chance of class k or a later one is logistic(f - cₖ). If only f depends on the inputs, the odds
are proportional. The chance of class k itself is logistic(f - cₖ) logistic(cₖ₊₁ - f)
logistic(oₖ₊₁), less the factors that a class at an end lacks.
"""

from typing import Any

import numpy as np

from fbmpy.arrays import AnyArray, Floats
from fbmpy.errors import UserError
from fbmpy.net.activations import softplus
from fbmpy.net.likelihoods.base import Given
from fbmpy.net.likelihoods.classes import Classes

CUT_WIDTH = 0.15


class Ordered(Classes):
    word, title, twin = "ordered", "Ordinal regression", "ordered"
    usage = "ordered            one target, of ordered classes; the outputs are a position and cuts"
    examples, squares, has_derivatives = ("ordered",), None, False

    def check_outputs(self, outputs: int) -> None:
        if outputs < 3:
            raise UserError(
                f"an ordered model needs an output for each of 3 or more classes, not {outputs}"
            )

    def widths(self, outputs: int) -> tuple[float, ...]:
        return (1.0, *[CUT_WIDTH] * (outputs - 1))

    def most_probable(self, scores: Floats, even: float = 0.5) -> np.ndarray:
        return super().most_probable(scores if even else -self.class_losses(scores, np))

    def class_losses(self, outputs: AnyArray, xp: Any) -> AnyArray:
        steps = xp.concatenate([outputs[:, 1:2], softplus(outputs[:, 2:], xp)], axis=1)
        beyond, none = outputs[:, :1] - xp.cumsum(steps, axis=1), xp.zeros_like(outputs[:, :1])
        parts = (
            [none, softplus(-beyond, xp)],
            [softplus(beyond, xp), none],
            [none, softplus(-outputs[:, 2:], xp), none],
        )
        return sum(xp.concatenate(each, axis=1) for each in parts)

    def means(self, given: Given) -> Floats:
        return np.exp(-self.class_losses(given.outputs, np))

"""Hierarchical priors, written [x]WIDTH[:ALPHA[:ALPHA[:ALPHA]]]."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Prior:
    """A width and the Gamma shapes of the levels under it. An infinite alpha ties a level."""

    width: float
    alphas: tuple[float, float, float] = (math.inf, math.inf, math.inf)
    scaled: bool = False

    def top_width(self, sources: int) -> float:
        """The width after `x` scaling, which keeps a sum over many sources of bounded size."""
        if not self.scaled or sources == 0:
            return self.width
        alpha = self.alphas[2] if math.isfinite(self.alphas[2]) else self.alphas[1]
        if math.isinf(alpha):
            return self.width / math.sqrt(sources)
        if alpha > 2:
            return self.width / math.sqrt(sources * alpha / (alpha - 2))
        if alpha == 2:
            return self.width / math.sqrt(sources * max(1, math.log(sources)))
        return self.width * sources ** (-1 / alpha)

"""Regression whose noise depends on the inputs: y = o0 + s t, for Student's t.

The scale s is exp(o1 - 0.7) up to o1 = 0, and goes on along its tangent from there. Were it to grow
exponentially, a few networks with a large o1 would swamp the predictive mean and variance.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fbmpy.arrays import AnyArray, Floats
from fbmpy.cases import Observations
from fbmpy.errors import UserError
from fbmpy.net.likelihoods.base import Given, Likelihood, Pair, refuse_more
from fbmpy.net.student import mixture_quantiles, student_misfit, student_normaliser, student_table
from fbmpy.spec.numbers import parse_real, real_word

DEFAULT_DEGREES, MOST_DEGREES = 8.0, 1e6
LOG_SCALE_SHIFT = -0.7  # an output of zero gives about half a standardised target's spread
LOG_SCALE_LIMIT = 300  # keeps scales, their reciprocals and their squares finite


class Varying(Likelihood):
    word, title, twin = "varying", "Regression with varying noise", "varying"
    usage = "varying [DF]       regression with t noise, whose scale a second output sets"
    examples, output_roles, additive = ("varying 8", "varying 30"), ("", " noise"), True
    pools_quantiles = True

    def __init__(self, words: Sequence[str]) -> None:
        self.degrees = DEFAULT_DEGREES
        if words:
            refuse_more(words[1:], words[0])
            self.degrees = parse_real(words[0], "the degrees of freedom")
        if not 2 < self.degrees <= MOST_DEGREES:
            allowed = f"above 2, for a finite variance, and at most {MOST_DEGREES:g}"
            raise UserError(f"the degrees of freedom must be {allowed}, not '{words[0]}'")
        self.parameters = (self.degrees,)

    def words(self) -> list[str]:
        return [self.word, real_word(self.degrees)]

    def _terms(self, outputs: AnyArray, targets: AnyArray, noise: AnyArray, xp: Any) -> AnyArray:
        log_scales = _log_scales(outputs[:, 1:2], xp)
        misfit = student_misfit((outputs[:, :1] - targets) * xp.exp(-log_scales), self.degrees, xp)
        return misfit + log_scales + student_normaliser(self.degrees)

    def row_constants(self, targets: Floats) -> Floats:
        return (student_normaliser(self.degrees) + LOG_SCALE_SHIFT) * np.isfinite(targets[:, 0])

    def curvatures(self, rows: Observations) -> Floats:
        # The first at the scale that an output of zero gives; the second bounds its expectation.
        of_centre = (1 + 1 / self.degrees) * np.exp(-2 * LOG_SCALE_SHIFT)
        return rows.total_weight * np.array([of_centre, 2])

    def means(self, given: Given) -> Floats:
        return given.outputs[:, :1]

    def variances(self, given: Given) -> Floats:
        return centres_and_scales(given)[1] ** 2 / (1 - 2 / self.degrees)

    def draw(self, given: Given, generator: "np.random.Generator") -> Floats:
        centres, scales = centres_and_scales(given)
        return centres + scales * generator.standard_t(self.degrees, centres.shape)

    def quantiles(self, given: Given, level: float) -> Floats:
        centres, scales = centres_and_scales(given)
        return centres + scales * student_table(self.degrees).quantile(level)

    def cdf_and_density(self, given: Given, points: Floats) -> Pair:
        centres, scales = centres_and_scales(given)
        cdf, density = student_table(self.degrees).cdf_and_density((points - centres) / scales)
        return cdf, density / scales

    def pooled_quantiles(self, given: Given, shares: Floats, levels: Floats) -> Floats:
        centres, scales = (each[:, 0] for each in centres_and_scales(given))
        return mixture_quantiles(self.degrees, centres, scales, shares[:, None], levels[:, None])


def centres_and_scales(given: Given) -> Pair:
    outputs = given.outputs[:, :2].astype(float)
    log_scales = np.clip(_log_scales(outputs[:, 1:]), -LOG_SCALE_LIMIT, LOG_SCALE_LIMIT)
    return outputs[:, :1], np.exp(log_scales)


def _log_scales(outputs: AnyArray, xp: Any = np) -> AnyArray:
    return xp.where(outputs > 0, xp.log1p(xp.abs(outputs)), outputs) + LOG_SCALE_SHIFT

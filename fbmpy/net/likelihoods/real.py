"""Regression: a target is its output plus Gaussian or t noise, whose sigma has a prior."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from fbmpy.arrays import AnyArray, Floats
from fbmpy.cases import Observations
from fbmpy.errors import UserError
from fbmpy.net.likelihoods.base import Given, Likelihood, Pair, refuse_more
from fbmpy.net.likelihoods.squares import Squares
from fbmpy.net.student import student_misfit, student_normaliser, student_table
from fbmpy.spec.prior import Prior


class Real(Likelihood):
    word, title, squares, additive = "real", "Regression", Squares(), True
    usage = "real NOISE-PRIOR   regression; a third alpha in the prior gives t noise"
    examples = "real 0.5:4:4", "real 0.5:4::7"
    noise: Prior

    def __init__(self, words: Sequence[str]) -> None:
        if not words:
            raise UserError("'real' needs a prior for the noise, as in: real 0.05:0.5")
        for option in ("acf", "last-binary"):
            if option in words:
                raise UserError(f"FBM's '{option}' option is not supported; it is not for networks")
        refuse_more(words[1:], words[0])
        self.noise = Prior.parse(words[0])
        if self.noise.scaled:
            raise UserError(f"the noise prior '{words[0]}' cannot be scaled with 'x'")
        if self.noise.pin:
            raise UserError(f"the noise prior '{words[0]}' cannot end with '{self.noise.pin}'")
        self.noise_alpha = self.noise.alphas[2]
        self.gaussian = math.isinf(self.noise_alpha)
        self.twin = "gaussian" if self.gaussian else "student"
        self.parameters = (self.noise_alpha,)

    def words(self) -> list[str]:
        return [self.word, self.noise.word()]

    def form(self) -> object:
        return self.word, self.noise_alpha

    def _terms(self, outputs: AnyArray, targets: AnyArray, noise: AnyArray, xp: Any) -> AnyArray:
        misfit = student_misfit((outputs - targets) / noise, self.noise_alpha, xp)
        return misfit + xp.log(noise) + student_normaliser(self.noise_alpha)

    def _derivatives(self, outputs: Floats, targets: Floats, noise: float) -> tuple[Any, Any]:
        errors, alpha = outputs - targets, self.noise_alpha
        if self.gaussian:
            return noise**-2 * errors, np.full_like(outputs, noise**-2)
        spread = alpha * noise**2 + errors**2
        return (alpha + 1) * errors / spread, (alpha + 1) * (1 - 2 * errors**2 / spread) / spread

    def row_constants(self, targets: Floats) -> Floats:
        return student_normaliser(self.noise_alpha) * (~np.isnan(targets)).sum(axis=1)

    def least_losses(self, targets: Floats) -> Floats:
        return self.row_constants(targets)

    def curvatures(self, rows: Observations) -> Floats:
        return np.full(rows.targets.shape[1], rows.total_weight * (1 + 1 / self.noise_alpha))

    def means(self, given: Given) -> Floats:
        return given.outputs

    def variances(self, given: Given) -> Floats:
        heavy_tails = 1 / (1 - 2 / self.noise_alpha) if self.noise_alpha > 2 else math.inf
        return given.noise[:, :, None] ** 2 * heavy_tails

    def draw(self, given: Given, generator: "np.random.Generator") -> Floats:
        alpha, shape = self.noise_alpha, given.outputs.shape
        errors = (
            generator.normal(size=shape) if self.gaussian else generator.standard_t(alpha, shape)
        )
        return given.outputs + given.noise[:, :, None] * errors

    def quantiles(self, given: Given, level: float) -> Floats:
        error = 0.0 if level == 0.5 else student_table(self.noise_alpha).quantile(level)
        return given.outputs + error * given.noise[:, :, None]

    def cdf_and_density(self, given: Given, points: Floats) -> Pair:
        scales, table = given.noise[:, :, None], student_table(self.noise_alpha)
        cdf, density = table.cdf_and_density((points - given.outputs) / scales)
        return cdf, density / scales

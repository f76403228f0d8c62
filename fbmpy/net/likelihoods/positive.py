"""Positive, skewed targets: y = knee softplus(centre + spread z), where z is as in `varying`.

So y is log-like below the knee and linear above it, and its mean is finite. With `zeros`, a third
output is the logit of the probability that y is exactly 0. The coded target is z: -∞ for a zero.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fbmpy.arrays import AnyArray, Floats
from fbmpy.cases import Cases, Faults, Observations
from fbmpy.errors import UserError
from fbmpy.net.activations import softplus
from fbmpy.net.likelihoods.base import Given, Likelihood, Pair
from fbmpy.net.likelihoods.varying import Varying, centres_and_scales
from fbmpy.net.softplus_moments import softplus_moments
from fbmpy.net.student import mixture_quantiles, student_table
from fbmpy.spec.numbers import parse_real, real_word

TINY = np.finfo(float).tiny


class Positive(Likelihood):
    word, title, positive = "positive", "Regression of a positive target", True
    usage = """positive [KNEE CENTRE SPREAD [DF]] [zeros]
                   KNEE * softplus(CENTRE + SPREAD * z), where z is as in varying;
                   with zeros, a third output is the logit of a target of 0"""
    examples = "positive 1 0 1 8", "positive 3 -1 1.5 12 zeros"
    pools_quantiles = True

    def __init__(self, words: Sequence[str]) -> None:
        self.zeros = list(words[-1:]) == ["zeros"]
        numbers = words[: len(words) - self.zeros] or ["1", "0", "1"]
        if len(numbers) < 3:
            raise UserError("'positive' needs all of KNEE CENTRE SPREAD or none, before 'zeros'")
        self.knee = parse_real(numbers[0], "the knee", positive=True)
        self.centre = parse_real(numbers[1], "the centre")
        self.spread = parse_real(numbers[2], "the spread", positive=True)
        self.latent = Varying(numbers[3:])
        self.parameters, self.degrees = self.latent.parameters, self.latent.degrees
        self.twin = "varying_or_zero" if self.zeros else self.latent.twin
        self.output_roles = (*self.latent.output_roles, *[" logit of zero"] * self.zeros)
        self.output_widths = (*self.latent.output_widths, *[1.0] * self.zeros)

    def words(self) -> list[str]:
        numbers = self.knee, self.centre, self.spread, self.degrees
        return [self.word, *map(real_word, numbers), *["zeros"] * self.zeros]

    def faults(self, targets: Floats) -> Faults:
        yield targets < 0, "is negative, which a positive model does not allow"
        if not self.zeros:
            yield targets == 0, "is not positive; a positive model allows it only with 'zeros'"

    def observe(self, cases: Cases, outputs: int) -> Observations:
        rows = super().observe(cases, outputs)
        self.refuse_faults(rows.targets)
        return replace(rows, targets=self._to_latent(rows.targets))

    def has_density(self, targets: Floats) -> np.ndarray:
        return targets > 0

    def _terms(self, outputs: AnyArray, targets: AnyArray, noise: AnyArray, xp: Any) -> AnyArray:
        is_zero = targets == -np.inf
        latent = xp.where(is_zero, 0, targets)
        terms = self.latent._terms(xp.where(is_zero, 0, outputs), latent, noise, xp)
        terms = terms + self._log_slopes(latent, xp)
        if not self.zeros:
            return terms
        logits = outputs[:, 2:]
        return xp.where(is_zero, softplus(-logits, xp), terms + softplus(logits, xp))

    def row_constants(self, targets: Floats) -> Floats:
        has_density = np.isfinite(targets[:, 0])
        log_slopes = self._log_slopes(np.where(has_density, targets[:, 0], 0))
        return self.latent.row_constants(targets) + log_slopes * has_density

    def curvatures(self, rows: Observations) -> Floats:
        above_zero = rows.take(np.flatnonzero(np.isfinite(rows.targets)))
        of_latent = self.latent.curvatures(above_zero if len(above_zero) else rows.first(1))
        return np.append(of_latent, [rows.total_weight / 4] * self.zeros)

    def means(self, given: Given) -> Floats:
        return self._chances(given) * self._moment(given, "mean") * self.knee

    def variances(self, given: Given) -> Floats:
        chances = self._chances(given)
        within = chances * self._moment(given, "variance") * self.knee * self.knee
        return within + given.means**2 * (1 - chances) / chances

    def draw(self, given: Given, generator: "np.random.Generator") -> Floats:
        drawn = np.maximum(self._from_latent(self.latent.draw(given, generator)), TINY)
        return np.where(generator.random(drawn.shape) < self._chances(given), drawn, 0)

    def quantiles(self, given: Given, level: float) -> Floats:
        centres, scales = centres_and_scales(given)
        above_zero = 1 - (1 - level) / self._chances(given)  # the level among positive targets
        errors = student_table(self.degrees).quantiles(above_zero)
        return np.where(above_zero > 0, self._from_latent(centres + scales * errors), 0)

    def cdf_and_density(self, given: Given, points: Floats) -> Pair:
        chances, latent = self._chances(given), self._to_latent(np.where(points > 0, points, 1))
        cdf, density = self.latent.cdf_and_density(given, latent)
        cdf = (1 - chances) * (points >= 0) + chances * cdf * (points > 0)
        return cdf, chances * density * np.exp(-self._log_slopes(latent)) * (points > 0)

    def pooled_quantiles(self, given: Given, shares: Floats, levels: Floats) -> Floats:
        # Given that the target is positive, z is a mixture with other shares.
        centres, scales = (each[:, 0] for each in centres_and_scales(given))
        parts = shares[:, None] * self._chances(given)[:, 0]
        chances = parts.sum(axis=0)
        above_zero = 1 - (1 - levels[:, None]) / chances
        latent = mixture_quantiles(self.degrees, centres, scales, parts / chances, above_zero)
        return self._from_latent(latent)

    def _chances(self, given: Given) -> Floats:
        """That the target is above zero."""
        if not self.zeros:
            return np.ones((1, 1, 1))
        return 1 / (1 + np.exp(np.minimum(given.outputs[:, 2:], 600, dtype=float)))

    def _moment(self, given: Given, name: str) -> Floats:
        """Of a positive target, in knees."""
        centres, scales = centres_and_scales(given)
        table = softplus_moments(self.degrees)
        return table.look_up(name, self.centre + self.spread * centres, self.spread * scales)

    def _from_latent(self, latent: Floats) -> Floats:
        return self.knee * softplus(self.centre + self.spread * latent)

    def _to_latent(self, targets: Floats) -> Floats:
        ratios = np.asarray(targets, float) / self.knee
        with np.errstate(divide="ignore"):  # log(exp(x) - 1), without overflow or cancellation
            return (ratios + np.log(-np.expm1(-ratios)) - self.centre) / self.spread

    def _log_slopes(self, latent: AnyArray, xp: Any = np) -> AnyArray:
        """log dy/dz, which turns a density of z into one of y."""
        log_units = math.log(self.knee) + math.log(self.spread)
        return log_units - softplus(-self.centre - self.spread * latent, xp)

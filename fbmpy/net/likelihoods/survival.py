"""Lifetimes: the output is the log of a hazard that is constant, or constant in pieces of time.

A negative target is a time that the subject outlived. For the loss, a case has a row for each piece
that it entered, whose target is its time at risk there, negative if it survived that piece.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from fbmpy.arrays import AnyArray, Floats
from fbmpy.cases import Cases, Faults, Observations
from fbmpy.errors import UserError
from fbmpy.net.likelihoods.base import Given, Likelihood, Pair, refuse_more
from fbmpy.spec.numbers import parse_real, real_word

MAX_TIME_POINTS = 1000
LOG_HAZARD_LIMIT = 300  # keeps hazards, their reciprocals and their squares finite


class Survival(Likelihood):
    word, title, twin = "survival", "Survival analysis", "hazard"
    usage = """survival const-hazard
survival pw-const-hazard [log] TIME TIME...
                   the output is the log hazard; if piecewise, the first input is time"""
    examples = "survival const-hazard", "survival pw-const-hazard log 0.5 1 2"
    censors = positive = skewed = True

    def __init__(self, words: Sequence[str]) -> None:
        hazard, *rest = words or [""]
        log_time = rest[:1] == ["log"]
        if hazard == "const-hazard":
            refuse_more(rest, hazard)
        elif hazard == "pw-const-hazard":
            self.time_points = _parse_time_points(rest[log_time:])
            times = np.log(self.time_points) if log_time else np.array(self.time_points)
            self.time_inputs = np.concatenate([times[:1], (times[1:] + times[:-1]) / 2, times[-1:]])
            self.time_square = np.mean(times**2)
        else:
            raise UserError(f"'survival' needs const-hazard or pw-const-hazard, not '{hazard}'")
        self._words = [self.word, hazard, *["log"] * log_time, *map(real_word, self.time_points)]
        self.bounds = np.array([0, *self.time_points, np.inf])  # of the pieces
        self._starts, self._lengths = self.bounds[:-1, None], np.diff(self.bounds)[:, None]

    def words(self) -> list[str]:
        return self._words

    def check_outputs(self, outputs: int) -> None:
        if outputs != 1:
            raise UserError(f"a survival model needs 1 output, but the network has {outputs}")

    def faults(self, targets: Floats) -> Faults:
        advice = "give a positive time, or a negative one if censored"
        yield targets == 0, f"is no survival time: {advice}"

    def observe(self, cases: Cases, outputs: int) -> Observations:
        rows = super().observe(cases, outputs)
        if not self.time_points:
            return rows
        times, bounds = rows.targets[:, 0], self.bounds
        last_piece = np.searchsorted(bounds[1:], np.nan_to_num(np.abs(times)))
        case, piece = np.nonzero(np.arange(len(self.time_inputs)) <= last_piece[:, None])
        at_risk = np.minimum(np.abs(times[case]), bounds[piece + 1]) - bounds[piece]
        died = (piece == last_piece[case]) & (times[case] > 0)
        rows, targets = rows.take(case), np.where(died, at_risk, -at_risk)[:, None]
        return replace(
            rows.with_first_input(self.time_inputs[piece]), targets=targets, case_of_row=case
        )

    def has_density(self, targets: Floats) -> np.ndarray:
        return targets > 0

    def ranks(self, cdf: Callable[[Floats], Floats], targets: Floats) -> Pair:
        levels = cdf(np.abs(targets))
        return levels, np.where(targets < 0, 1.0, levels)

    def _terms(self, outputs: AnyArray, targets: AnyArray, noise: AnyArray, xp: Any) -> AnyArray:
        return xp.abs(targets) * xp.exp(outputs) - (targets > 0) * outputs

    def _derivatives(self, outputs: Floats, targets: Floats, noise: float) -> tuple[Any, Any]:
        expected = np.abs(targets) * np.exp(outputs)
        return expected - (targets > 0), expected

    def least_losses(self, targets: Floats) -> Floats:
        died = targets > 0  # the density of a death at t is greatest at a hazard of 1/t
        return (died + np.log(np.where(died, targets, 1))).sum(axis=1)

    def curvatures(self, rows: Observations) -> Floats:
        return np.full(1, rows.total_weight)

    def means(self, given: Given) -> Floats:
        hazards, before = self._accumulated(given)
        return _over_pieces(np.exp(-before) * -np.expm1(-self._lengths * hazards) / hazards)

    def variances(self, given: Given) -> Floats:
        (hazards, before), starts, lengths = self._accumulated(given), self._starts, self._lengths
        ends = starts + np.where(np.isfinite(lengths), lengths, 0)  # nobody outlives the last piece
        # The mean square is the integral of twice the time times the survival function.
        within = starts - ends * np.exp(-lengths * hazards) - np.expm1(-lengths * hazards) / hazards
        return _over_pieces(2 * np.exp(-before) * within / hazards) - given.means**2

    def draw(self, given: Given, generator: "np.random.Generator") -> Floats:
        return self._time_to_reach(given, generator.exponential(size=given.outputs[:, :1].shape))

    def quantiles(self, given: Given, level: float) -> Floats:
        return self._time_to_reach(given, -math.log1p(-level))

    def cdf_and_density(self, given: Given, points: Floats) -> Pair:
        hazards, into = _hazards(given), points - self._starts
        surviving = np.exp(-_over_pieces(np.clip(into, 0, self._lengths) * hazards))
        current = (into >= 0) & (into < self._lengths)
        return 1 - surviving, _over_pieces(current * hazards) * surviving

    def _accumulated(self, given: Given) -> Pair:
        """Each piece's hazard, and the cumulative hazard at its start."""
        before = np.zeros_like(hazards := _hazards(given))
        for piece, (length,) in enumerate(self._lengths[:-1]):  # cumsum is slow along this axis
            before[:, piece + 1] = before[:, piece] + length * hazards[:, piece]
        return hazards, before

    def _time_to_reach(self, given: Given, cumulative_hazard: Floats | float) -> Floats:
        hazards, before = self._accumulated(given)
        return _over_pieces(np.clip((cumulative_hazard - before) / hazards, 0, self._lengths))


def _hazards(given: Given) -> Floats:
    return np.exp(np.clip(given.outputs, -LOG_HAZARD_LIMIT, LOG_HAZARD_LIMIT), dtype=float)


def _over_pieces(values: Floats) -> Floats:
    return values.sum(axis=1, keepdims=True)


def _parse_time_points(words: Sequence[str]) -> tuple[float, ...]:
    points = tuple(parse_real(word, "a time point", positive=True) for word in words)
    if not 2 <= len(points) <= MAX_TIME_POINTS:
        raise UserError(f"'pw-const-hazard' needs from 2 to {MAX_TIME_POINTS} time points")
    for earlier, later in pairwise(points):
        if later <= earlier:
            raise UserError(f"time points must increase, but '{later:g}' follows '{earlier:g}'")
    return points

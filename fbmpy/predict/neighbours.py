"""What a row shares with its nearest training rows, beyond what the smooth networks predict.

The training rows' residuals, in predictive sds, are a Gaussian process plus white noise. Its
covariance is `amplitude` times exp(-distance / `length`): like Neal's Brownian networks it is
rough, so it can follow what only very close rows have in common. A new row is conditioned on its
nearest few, as in Vecchia's approximation. That moves its mean and narrows its noise, both of which
are done by adding to the networks' outputs. Far from all rows, the mean does not move.

The variance f among the networks changes too. Neighbours with a correlation r cancel that share of
a network's error, and leave (1 - r)² f. But the networks took the rows for independent, so where
the usual correlation is R, a row with less has (R - r) f more than they know of.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fbmpy.arrays import Floats, Integers
from fbmpy.cases import Cases
from fbmpy.net.layout import Layout
from fbmpy.net.likelihoods import Given
from fbmpy.predict.average import average
from fbmpy.predict.outputs import Networks, Predictor

NEAREST = 16
QUERIES, SOLVED = 32, 1024  # rows at a time
GUIDES = 16  # networks, by which a move of the mean is turned into one of the outputs
LEAST_NOISE, LEAST_CHANCE = 0.3, 0.1  # times the networks' own
NEWTON_STEPS, NUDGE, GREATEST_SHIFT = 3, 0.01, 3.0
TURN = 2.4  # radians, about the golden angle: its multiples scatter labels evenly


@dataclass(frozen=True, eq=False)
class Neighbours:
    projection: Floats  # the network's inputs by the coordinates, in which distances are measured
    points: Floats  # the training rows' coordinates
    residuals: Floats  # rows by targets or classes
    length: float = 1.0
    amplitude: float = 1.0  # over the white noise's variance
    narrowing: float = 1.0  # the variance that it was seen to save, over what it should
    correlation: float = 0.0  # of a training row with its neighbours, in the root mean square

    def applied(
        self, layout: Layout, cases: Cases, networks: Iterable[Networks], precision: str | None
    ) -> Cases:
        """Transformed cases, with the shifts of their outputs."""
        queries, found = coordinates(layout, cases.inputs) @ self.projection, []
        for start in range(0, len(cases), SOLVED):
            some = queries[start : start + SOLVED]
            found.append(self.conditioned(self.surroundings(some, self.nearest(some))))
        moves, explained = map(np.concatenate, zip(*found, strict=True))
        saved = np.minimum(self.narrowing * explained, 1 - LEAST_NOISE**2)
        own = np.sqrt(explained)
        doubt = np.maximum(self.correlation - own, 0) - own * (2 - own)
        step = math.ceil(sum(map(len, networks)) / GUIDES)
        guides = [each[::step] for each in networks]
        predictor = Predictor(layout, cases.without_targets(), precision)
        return replace(cases, shifts=_shifts(predictor, guides, moves, saved, doubt))

    def nearest(self, queries: Floats, own: Integers | None = None) -> Integers:
        """For each query, the places of its nearest points, other than any that is its `own`."""
        queries, found = np.c_[queries, np.ones(len(queries))].astype(np.float32), []
        for start in range(0, len(queries), QUERIES):
            squares = queries[start : start + QUERIES] @ self._table  # less the query's own square
            if own is not None:
                squares[np.arange(len(squares)), own[start : start + QUERIES]] = np.inf
            # Partitioning is slow, so it is done on the least of each few, and then within those.
            least = squares.reshape(len(squares), NEAREST, -1).min(axis=1)
            firsts = np.argpartition(least, NEAREST - 1)[:, :NEAREST, None]
            places = (firsts + least.shape[1] * np.arange(NEAREST)).reshape(len(squares), -1)
            best = np.argpartition(np.take_along_axis(squares, places, 1), NEAREST - 1)
            found.append(np.take_along_axis(places, best[:, :NEAREST], 1))
        return np.concatenate(found)

    @cached_property
    def _table(self) -> Floats:
        rows = np.c_[-2 * self.points, (self.points**2).sum(axis=1)]
        padding = np.zeros((-len(rows) % NEAREST, rows.shape[1]))
        padding[:, -1] = 1e30
        return np.ascontiguousarray(np.r_[rows, padding].T, np.float32)

    def surroundings(self, queries: Floats, nearest: Integers) -> "Surroundings":
        offsets = self.points[nearest] - queries[:, None]
        products = offsets @ offsets.transpose(0, 2, 1)
        squares = np.einsum("qii->qi", products)
        between = np.maximum(squares[:, :, None] + squares[:, None] - 2 * products, 0)
        return Surroundings(np.sqrt(squares), np.sqrt(between), self.residuals[nearest])

    def conditioned(self, near: "Surroundings") -> tuple[Floats, Floats]:
        """The queries' expected residuals, and the shares of their variances that are explained."""
        among = np.exp(near.between / -self.length) + np.eye(NEAREST) / self.amplitude
        shared = np.exp(near.distances / -self.length)
        weights = np.linalg.solve(among, shared[:, :, None])[:, :, 0]
        explained = (weights * shared).sum(axis=1) / (1 + 1 / self.amplitude)
        return np.einsum("qn,qnt->qt", weights, near.residuals), explained


class Surroundings(NamedTuple):
    """Each has a row for each query."""

    distances: Floats  # to its neighbours
    between: Floats  # those
    residuals: Floats


def coordinates(layout: Layout, inputs: Floats) -> Floats:
    """The inputs, where a label's number becomes values that are alike only for the same label."""
    if not layout.net.tables:
        return inputs
    units, inputs = np.concatenate([each.units for each in layout.net.tables]), inputs.copy()
    inputs[:, units] = np.cos(TURN * np.sqrt(2 + units) * inputs[:, units])
    return inputs


def moments(predictor: Predictor, networks: Iterable[Networks]) -> tuple[Floats, Floats, Floats]:
    """Each case's means, and its variances from the noise and the function, summed over classes."""
    found = average(predictor, networks, variances=True)
    parts = found.noise_variances, found.function_variances
    noise, function = (each.sum(axis=1, keepdims=True) for each in parts)
    return found.means, noise, function


@np.errstate(all="ignore")
def _shifts(
    predictor: Predictor, guides: list[Networks], moves: Floats, saved: Floats, doubt: Floats
) -> Floats:
    """Those that move the means by so many sds, and save these shares of the variances.

    They add `doubt` times the networks' variance.
    """
    likelihood, (means, variances, function) = predictor.likelihood, moments(predictor, guides)
    wanted = means + np.sqrt(variances) * moves
    if likelihood.classifies and not likelihood.widths(predictor.shape[0]):
        logs = np.log(np.maximum(wanted / means, LEAST_CHANCE))
        if not likelihood.exclusive:
            logs -= np.log(np.maximum((1 - wanted) / (1 - means), LEAST_CHANCE))
        return np.nan_to_num(logs, posinf=0, neginf=0)

    shifts = np.zeros((len(means), predictor.shape[0]))
    given = [block.given for block in predictor.blocks(guides)]

    def solve(output: int, moment: Callable[[Given], Floats], goal: Floats) -> None:
        """By Newton's method, for the shift at which the networks' mean moment is the goal."""

        def at(own: Floats) -> Floats:
            moved = (moment(replace(each, outputs=each.outputs + own.T))[:, 0] for each in given)
            return np.concatenate([*moved]).mean(axis=0)

        for _ in range(NEWTON_STEPS):
            here, beside = at(shifts), at(shifts + NUDGE * np.eye(shifts.shape[1])[output])
            step = np.nan_to_num((goal - here) * NUDGE / (beside - here), posinf=0, neginf=0)
            moved = shifts[:, output] + step.clip(-1, 1)
            shifts[:, output] = moved.clip(-GREATEST_SHIFT, GREATEST_SHIFT)

    if " noise" in (roles := likelihood.output_roles):
        # The networks differ as much as before, so within reason the noise changes for both.
        left = np.fmax(1 - saved + doubt * (function / variances)[:, 0], (1 - saved) ** 2)
        output, noise = roles.index(" noise"), np.maximum(np.sqrt(left), LEAST_NOISE)
        solve(output, lambda each: each.variances**0.5, np.sqrt(variances[:, 0]) * noise)
        # Heaps and bounds may leave the noise little say in the variance.
        most = 2 * np.log(noise)
        shifts[:, output] = np.clip(shifts[:, output], np.minimum(most, 0), np.maximum(most, 0))
    # Ordered classes move together, by their mean place.
    places = np.arange(1.0, means.shape[1] + 1)
    solve(0, lambda each: (places @ each.means)[:, None], wanted @ places)
    return shifts

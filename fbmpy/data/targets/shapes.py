"""Choosing the likelihood that suits a target, from a quick stand-in for the network.

The stand-in is ridge regression on the inputs and on random tanh features of them, whose
leave-one-out residuals cost no refitting: each is the residual over one less its leverage.
"""

import math

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.data.targets.base import Choice
from fbmpy.errors import UserError
from fbmpy.net.likelihoods import parse_model
from fbmpy.spec.transform import STANDARDISED

CHOICES = ("real", "varying", "positive", "negative-binomial")
CONSTANT_NOISE = "0.05:0.5::12"  # t: heavy tails blunt outliers, but heavier ones give up on cases

MOST_ROWS, FEATURES = 1500, 200
PENALTIES = np.logspace(-4, 2, 7)
KNEES = (1 / 16, 1 / 4, 1 / 2, 1, 2, 4, 16, 64)  # over the median target
HIGHEST_KNEE = 0.99  # a quantile of the target: growth beyond the data is linear, not exponential
FEWEST_ROWS = 20  # to judge a target's shape by
SMALL_COUNT = 20  # a median; larger counts are as good as continuous
POISSON_SHARE = 0.8  # of the mean, which the residual variance of counts must reach
CLEAR_OF_ZERO = 3  # residual sds
WORTH_A_BEND = 0.01  # in log probability for each case


class _Ridge:
    def __init__(self, inputs: Floats, weights: Floats) -> None:
        generator = np.random.default_rng(0)
        self._shares, self._roots = weights / weights.sum(), np.sqrt(weights / weights.mean())
        inputs = inputs / (math.sqrt(np.mean(np.sum(inputs**2, axis=1))) or 1)
        hidden = inputs @ generator.standard_normal((inputs.shape[1], FEATURES))
        hidden = np.tanh(hidden + generator.standard_normal(FEATURES) / 2) / 10
        features = np.hstack([inputs, hidden])
        self._axes, lengths, _ = np.linalg.svd(
            self._roots[:, None] * (features - self.mean(features)), False
        )
        self._kept = lengths[:, None] ** 2 / (lengths[:, None] ** 2 + PENALTIES)
        self._leverages = self._axes**2 @ self._kept + self._shares[:, None]

    def mean(self, values: Floats) -> Floats:
        return self._shares @ values

    def variance(self, targets: Floats) -> float:
        return float(self.mean(self.residuals(targets) ** 2))

    def residuals(self, targets: Floats) -> Floats:
        """Left out one at a time, at the penalty that makes them least."""
        centred = self._roots * (targets - self.mean(targets))
        fitted = self._axes @ (self._kept * (self._axes.T @ centred)[:, None])
        residuals = (centred[:, None] - fitted) / np.maximum(1 - self._leverages, 1e-9)
        residuals /= self._roots[:, None]
        return residuals[:, self.mean(np.abs(residuals)).argmin()]

    def misfit(self, targets: Floats) -> float:
        """Minus the mean log density, up to a constant, if the residuals were Laplace's."""
        return math.log(self.mean(np.abs(self.residuals(targets))) + 1e-300)


def for_quantity(
    name: str, inputs: Floats, targets: Floats, wanted: str | None, weights: Floats | None = None
) -> Choice:
    """`inputs` are transformed, and `wanted` is one of CHOICES if the user chose."""
    is_whole = not (targets % 1).any()
    weights = np.ones(len(targets)) if weights is None else weights
    if wanted in ("positive", "negative-binomial") and targets.min() < 0:
        raise UserError(f"'{name}' has negative values, which --likelihood {wanted} does not allow")
    if wanted == "negative-binomial" and not is_whole:
        raise UserError(f"'{name}' has fractions, which --likelihood {wanted} does not allow")
    if wanted == "positive":
        return _positive(inputs, targets, weights, may_decline=False) or _varying("")
    if wanted is not None:
        choose = {"real": _constant, "varying": _varying, "negative-binomial": counts}[wanted]
        return choose(reason="")

    if weights.sum() < FEWEST_ROWS:
        return _constant("there are too few rows to learn more")
    if targets.min() < 0 or targets.min() == targets.max():
        return _varying("the target has negative values")
    if is_whole and _median(targets, weights) <= SMALL_COUNT and targets.min() <= 1:
        rows = _some_rows(len(targets))
        ridge = _Ridge(inputs[rows], weights[rows])
        if ridge.variance(targets[rows]) >= POISSON_SHARE * ridge.mean(targets[rows]):
            return counts("the target is small whole numbers that vary as counts do")
    found = _positive(inputs, targets, weights, may_decline=True)
    return found or _varying("the target's noise is about symmetric, and stays clear of zero")


def _constant(reason: str) -> Choice:
    model = parse_model(["real", CONSTANT_NOISE])
    return Choice(model, "one level of noise for all rows", reason, STANDARDISED)


def _varying(reason: str) -> Choice:
    return Choice(
        parse_model(["varying"]), "noise that depends on the inputs", reason, STANDARDISED
    )


def counts(reason: str) -> Choice:
    return Choice(parse_model(["negative-binomial"]), "negative binomial counts", reason)


def _positive(inputs: Floats, targets: Floats, weights: Floats, may_decline: bool) -> Choice | None:
    """With the knee that fits best; None if no bend is needed, nor any bound at zero."""
    above = np.flatnonzero(targets > 0)
    if not len(above):
        raise UserError("the target is never positive")
    rows, middle = above[_some_rows(len(above))], _median(targets[above], weights[above])
    ridge, relative = _Ridge(inputs[rows], weights[rows]), targets[rows] / middle
    knees = np.unique(np.minimum(KNEES, np.quantile(relative, HIGHEST_KNEE)))
    misfits = [
        ridge.misfit(_latent(relative / knee))
        + ridge.mean(np.log(-knee * np.expm1(-relative / knee)))
        for knee in knees
    ]  # the second term is minus the log of dz/dy
    is_clear = targets.min() / middle > CLEAR_OF_ZERO * ridge.variance(relative) ** 0.5
    is_skewed = min(misfits) < ridge.misfit(relative) - WORTH_A_BEND
    if may_decline and is_clear and not is_skewed:
        return None

    knee = float(f"{middle * knees[np.argmin(misfits)]:.4g}")
    latent = _latent(targets[above] / knee)
    centre = np.average(latent, weights=weights[above])
    spread = np.average((latent - centre) ** 2, weights=weights[above]) ** 0.5
    words = ["positive", *(f"{each:.6g}" for each in (knee, centre, spread or 1))]
    description = "positive values, with noise that depends on the inputs"
    reason = "the target is positive and " + ("skewed" if is_skewed else "comes near zero")
    if zeros := len(targets) - len(above):
        words.append("zeros")
        description = "zeros and " + description
        reason = f"the target is never negative, and is 0 in {zeros:,} row(s)"
    return Choice(parse_model(words), description, reason if may_decline else "")


def _median(values: Floats, weights: Floats) -> float:
    order = np.argsort(values)
    passed = np.cumsum(weights[order])
    middles = [np.searchsorted(passed, passed[-1] / 2, side) for side in ("left", "right")]
    return float(values[order[middles]].mean())


def _latent(ratios: Floats) -> Floats:
    """The inverse of softplus."""
    return ratios + np.log(-np.expm1(-ratios))


def _some_rows(count: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(count)[:MOST_ROWS]

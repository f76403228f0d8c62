"""Choosing the likelihood that suits a target, from a quick stand-in for the network.

The stand-in is ridge regression on the inputs and on random tanh features of them, whose
leave-one-out residuals cost no refitting: each is the residual over one less its leverage.
"""

import math
from dataclasses import dataclass

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.errors import UserError
from fbmpy.net.likelihoods import Likelihood, parse_model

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


@dataclass(frozen=True)
class Choice:
    likelihood: Likelihood
    description: str = ""
    reason: str = ""  # empty if the user chose
    standardised: bool = False  # the target is; otherwise the likelihood takes its own units


class _Ridge:
    def __init__(self, inputs: Floats) -> None:
        generator = np.random.default_rng(0)
        inputs = inputs / (math.sqrt(np.mean(np.sum(inputs**2, axis=1))) or 1)
        hidden = inputs @ generator.standard_normal((inputs.shape[1], FEATURES))
        hidden = np.tanh(hidden + generator.standard_normal(FEATURES) / 2) / 10
        features = np.hstack([inputs, hidden])
        self._axes, lengths, _ = np.linalg.svd(features - features.mean(axis=0), False)
        self._kept = lengths[:, None] ** 2 / (lengths[:, None] ** 2 + PENALTIES)
        self._leverages = self._axes**2 @ self._kept + 1 / len(inputs)

    def residuals(self, targets: Floats) -> Floats:
        """Left out one at a time, at the penalty that makes them least."""
        centred = targets - targets.mean()
        fitted = self._axes @ (self._kept * (self._axes.T @ centred)[:, None])
        residuals = (centred[:, None] - fitted) / np.maximum(1 - self._leverages, 1e-9)
        return residuals[:, np.abs(residuals).mean(axis=0).argmin()]

    def misfit(self, targets: Floats) -> float:
        """Minus the mean log density, up to a constant, if the residuals were Laplace's."""
        return math.log(np.abs(self.residuals(targets)).mean() + 1e-300)


def for_classes(count: int) -> Choice:
    return Choice(parse_model(["binary" if count == 2 else "class"]))


def for_quantity(name: str, inputs: Floats, targets: Floats, wanted: str | None) -> Choice:
    """`inputs` are transformed, and `wanted` is one of CHOICES if the user chose."""
    is_whole = not (targets % 1).any()
    if wanted in ("positive", "negative-binomial") and targets.min() < 0:
        raise UserError(f"'{name}' has negative values, which --likelihood {wanted} does not allow")
    if wanted == "negative-binomial" and not is_whole:
        raise UserError(f"'{name}' has fractions, which --likelihood {wanted} does not allow")
    if wanted == "positive":
        return _positive(inputs, targets, may_decline=False) or _varying("")
    if wanted is not None:
        return {"real": _constant, "varying": _varying, "negative-binomial": _counts}[wanted]("")

    if len(targets) < FEWEST_ROWS:
        return _constant("there are too few rows to learn more")
    if targets.min() < 0 or targets.min() == targets.max():
        return _varying("the target has negative values")
    if is_whole and np.median(targets) <= SMALL_COUNT and targets.min() <= 1:
        rows = _some_rows(len(targets))
        variance = np.mean(_Ridge(inputs[rows]).residuals(targets[rows]) ** 2)
        if variance >= POISSON_SHARE * targets[rows].mean():
            return _counts("the target is small whole numbers that vary as counts do")
    found = _positive(inputs, targets, may_decline=True)
    return found or _varying("the target's noise is about symmetric, and stays clear of zero")


def _constant(reason: str) -> Choice:
    model = parse_model(["real", CONSTANT_NOISE])
    return Choice(model, "one level of noise for all rows", reason, standardised=True)


def _varying(reason: str) -> Choice:
    return Choice(parse_model(["varying"]), "noise that depends on the inputs", reason, True)


def _counts(reason: str) -> Choice:
    return Choice(parse_model(["negative-binomial"]), "negative binomial counts", reason)


def _positive(inputs: Floats, targets: Floats, may_decline: bool) -> Choice | None:
    """With the knee that fits best; None if no bend is needed, nor any bound at zero."""
    above = np.flatnonzero(targets > 0)
    if not len(above):
        raise UserError("the target is never positive")
    rows, middle = above[_some_rows(len(above))], float(np.median(targets[above]))
    ridge, relative = _Ridge(inputs[rows]), targets[rows] / middle
    knees = np.unique(np.minimum(KNEES, np.quantile(relative, HIGHEST_KNEE)))
    misfits = [
        ridge.misfit(_latent(relative / knee)) + np.mean(np.log(-knee * np.expm1(-relative / knee)))
        for knee in knees
    ]  # the second term is minus the log of dz/dy
    is_clear = targets.min() / middle > CLEAR_OF_ZERO * ridge.residuals(relative).std()
    is_skewed = min(misfits) < ridge.misfit(relative) - WORTH_A_BEND
    if may_decline and is_clear and not is_skewed:
        return None

    knee = float(f"{middle * knees[np.argmin(misfits)]:.4g}")
    latent = _latent(targets[above] / knee)
    words = ["positive", *(f"{each:.6g}" for each in (knee, latent.mean(), latent.std() or 1))]
    description = "positive values, with noise that depends on the inputs"
    reason = "the target is positive and " + ("skewed" if is_skewed else "comes near zero")
    if zeros := len(targets) - len(above):
        words.append("zeros")
        description = "zeros and " + description
        reason = f"the target is never negative, and is 0 in {zeros:,} row(s)"
    return Choice(parse_model(words), description, reason * may_decline)


def _latent(ratios: Floats) -> Floats:
    """The inverse of softplus."""
    return ratios + np.log(-np.expm1(-ratios))


def _some_rows(count: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(count)[:MOST_ROWS]

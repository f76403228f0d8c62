"""One target among several classes, whose probabilities are the softmax of the outputs."""

from typing import Any

import numpy as np

from fbmpy.arrays import AnyArray, Floats
from fbmpy.net.activations import softmax
from fbmpy.net.likelihoods.base import Given, Pair
from fbmpy.net.likelihoods.binary import Binary
from fbmpy.net.shifts import safe_shift

SAFE_EXPONENT = 40  # ratios of such exponentials are normal numbers in single precision


class Classes(Binary):
    """The target is coded as a bit for each class, with a bit's variance and curvature."""

    word, title, twin = "class", "Classification", "softmax"
    usage = "class              one target, with a softmax over the outputs"
    examples, unsuitable_options, exclusive = ("class",), "rdDqQE", True

    def class_count(self, outputs: int) -> int:
        return outputs

    def by_column(self, targets: Any, outputs: int) -> Floats:
        return np.where(np.isnan(targets), np.nan, targets == np.arange(outputs))

    def _terms(self, outputs: AnyArray, targets: AnyArray, noise: AnyArray, xp: Any) -> AnyArray:
        return targets * self.class_losses(outputs, xp)

    def class_losses(self, outputs: AnyArray, xp: Any) -> AnyArray:
        """Minus the log probabilities, along the second axis."""
        shifted = outputs - safe_shift(outputs, 1, xp)
        return xp.log(xp.exp(shifted).sum(axis=1, keepdims=True)) - shifted

    def derivatives(self, outputs: Floats, targets: Floats, noise: float) -> Pair:
        targets = np.nan_to_num(targets)
        shares = softmax(outputs) * targets.sum(axis=1, keepdims=True)
        return shares - targets, shares[:, :, None] * (np.eye(shares.shape[1]) - shares[:, None, :])

    def means(self, given: Given) -> Floats:
        outputs, separate = given.outputs, np.asarray(given.logistic_outputs, bool)
        if separate.any():  # normalised logistics are the softmax of their logarithms
            logs = np.minimum(outputs, 0) - np.log1p(np.exp(-np.abs(outputs)))
            outputs = np.where(separate[..., None, None], logs, outputs)
        if not -SAFE_EXPONENT < outputs.min(initial=0) <= outputs.max(initial=0) < SAFE_EXPONENT:
            outputs = outputs - outputs.max(axis=1, keepdims=True)
        odds = np.exp(outputs)
        odds *= 1 / odds.sum(axis=1, keepdims=True)
        return odds

    def draw(self, given: Given, generator: "np.random.Generator") -> Floats:
        networks, _, cases = given.means.shape
        passed = given.means[:, :-1].cumsum(axis=1) <= generator.random((networks, 1, cases))
        return passed.sum(axis=1, keepdims=True, dtype=float)

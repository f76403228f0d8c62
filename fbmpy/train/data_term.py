"""The data's part of the evidence: βE_D or a likelihood, its Hessian, and the estimate of β."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.engines.cpu import Engine
from fbmpy.net.forward import network_outputs
from fbmpy.net.layout import Layout
from fbmpy.net.losses import Loss, Observations, row_losses
from fbmpy.train.derivatives import loss_derivatives
from fbmpy.train.hessian import TILE_CASES, Hessian

SUMS_OF_SQUARES = (Loss.SQUARES, Loss.LOGISTIC_SQUARES)
NOISE_MODELS = (Loss.GAUSSIAN, Loss.STUDENT)
LEAST_BETA, GREATEST_BETA = 1e-30, 1e12  # a perfect fit would otherwise diverge


@dataclass(frozen=True, eq=False)
class Misfit:
    """How one network fits the training data, in double precision."""

    loss: float
    error: float  # E_D, which β is estimated from; the loss where there is no β
    log_likelihood: float
    residuals: Floats


class DataTerm:
    """β multiplies a sum of squares and is a real model's noise precision; otherwise it is 1."""

    def __init__(
        self,
        layout: Layout,
        data: Observations,
        loss: Loss,
        count: str,
        precision: str | None = None,
        threads: int = 1,
    ) -> None:
        self.layout, self.data, self.loss = layout, data, loss
        self._engine = Engine(layout, data.inputs, data.targets, loss, precision, threads)
        known = ~np.isnan(data.targets)
        by_case = count == "cases" and loss in SUMS_OF_SQUARES
        self.count = int(known.any(axis=1).sum() if by_case else known.sum())  # the paper's N
        self.first_beta, self.has_free_beta = 1.0, loss in SUMS_OF_SQUARES
        if loss in NOISE_MODELS:
            self.has_free_beta = bool(np.isfinite(layout.sigma_alpha[layout.noise_sigmas]).any())
            if not self.has_free_beta:
                self.first_beta = float(layout.sigma_width[layout.noise_sigmas][0] ** -2)

    @cached_property
    def _hessian(self) -> Hessian:
        return Hessian(self.layout)

    def value_gradient(self, weights: Floats, beta: float) -> tuple[float, Floats]:
        """On the compiled kernels."""
        if self.loss in NOISE_MODELS:
            noise = np.full(self.layout.net.sizes[-1], beta**-0.5)
            return self._engine.loss_gradient(weights, noise)
        value, gradient = self._engine.loss_gradient(weights)
        return beta * value, beta * gradient

    def hessian(self, weights: Floats, beta: float) -> Floats:
        def derivatives(outputs: Floats, rows: slice) -> tuple[Floats, Floats]:
            targets, alpha = self.data.targets[rows], self.layout.noise_alpha
            return loss_derivatives(self.loss, outputs, targets, beta**-0.5, alpha)

        hessian = self._hessian(weights, self.data.inputs, derivatives)
        return hessian if self.loss in NOISE_MODELS else beta * hessian

    def misfit(self, weights: Floats, beta: float) -> Misfit:
        inputs, targets, alpha = self.data.inputs, self.data.targets, self.layout.noise_alpha
        tiles = np.array_split(inputs, math.ceil(len(inputs) / (4 * TILE_CASES)))
        outputs = np.concatenate([network_outputs(self.layout, weights, tile) for tile in tiles])
        loss = float(row_losses(self.loss, outputs, targets, beta**-0.5, alpha).sum())
        error, log_likelihood, residuals = loss, -loss, outputs - targets
        if self.loss in SUMS_OF_SQUARES:
            log_likelihood = -beta * loss + self.count / 2 * math.log(beta / (2 * math.pi))
        elif self.loss in NOISE_MODELS:
            squares = residuals**2
            if self.loss == Loss.STUDENT:  # outliers count for less, as in the EM algorithm
                squares *= (alpha + 1) / (alpha + beta * squares)
            error = float(np.nansum(squares)) / 2
        return Misfit(loss, error, log_likelihood, residuals)

    def next_beta(self, beta: float, error: float, gamma: float) -> float:
        """Equation 5, with at least one value left to judge the noise by."""
        if not self.has_free_beta:
            return beta
        variance = 2 * error / max(self.count - gamma, 1)
        return 1 / min(max(variance, 1 / GREATEST_BETA), 1 / LEAST_BETA)

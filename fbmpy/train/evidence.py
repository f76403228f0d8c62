"""The Gaussian approximation at a trained network: γ, the evidence, and better hyperparameters.

Equation numbers are Gutjahr and Nautze's. A is the data's Hessian plus the weights' precisions.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fbmpy.arrays import Floats
from fbmpy.train.weight_classes import GREATEST_ALPHA, LEAST_ALPHA, WeightClasses


@dataclass(frozen=True, eq=False)
class Curvature:
    gammas: Floats  # how well the data determine each weight; a class's γ is their sum
    variances: Floats  # the diagonal of A⁻¹
    log_determinant: float  # of A


def clipped_curvature(hessian: Floats, precisions: Floats) -> Curvature:
    """With the data's negative curvature taken as zero, so that each γ is between 0 and 1.

    Weights are measured in prior standard deviations, which keeps the eigenvalues accurate when
    precisions differ by many orders of magnitude.
    """
    scales = precisions**-0.5
    values, vectors = np.linalg.eigh(hessian * scales * scales[:, None])
    values = np.maximum(values, 0)
    shares = np.square(vectors, out=vectors)
    log_determinant = float(np.log1p(values).sum() + np.log(precisions).sum())
    variances = shares @ (1 / (1 + values)) / precisions
    return Curvature(shares @ (values / (1 + values)), variances, log_determinant)


def truncated_curvature(hessian: Floats, precisions: Floats) -> Curvature:
    """With A's negative eigenvalues omitted, as in the paper. A γ can be negative."""
    values, vectors = np.linalg.eigh(hessian + np.diag(precisions))
    positive = values > 0
    shares = vectors[:, positive] ** 2
    variances = shares @ (1 / values[positive])
    gammas = shares.sum(axis=1) - precisions * variances
    return Curvature(gammas, variances, float(np.log(values[positive]).sum()))


def log_evidence(
    log_likelihood: float, classes: WeightClasses, weights: Floats, curvature: Curvature
) -> float:
    """Equation 4."""
    log_alphas = np.log(classes.alphas[classes.membership]).sum()
    prior_energy = classes.alphas @ classes.energies(weights)
    return float(log_likelihood - prior_energy + (log_alphas - curvature.log_determinant) / 2)


def reestimate(
    classes: WeightClasses,
    weights: Floats,
    gammas: Floats,
    free_means: bool | NDArray[np.bool_],
    fallback: bool,
) -> WeightClasses:
    """Equations 5 and 6, given each class's γ, and whether its mean is free.

    A lone weight has no spread about its own mean, so its class stays as it is. With `fallback`,
    a class whose γ is not positive gets α = W/Σw², as in section 4 of the paper.
    """
    sizes, means = classes.sizes, classes.means
    free = sizes > np.where(free_means, 1, 0)
    means = np.where(free & free_means, classes.totals(weights) / np.maximum(sizes, 1), means)
    squares = 2 * WeightClasses(classes.membership, classes.alphas, means).energies(weights)
    if fallback:
        squares = np.where(gammas > 0, squares, classes.totals(weights**2))
        gammas = np.where(gammas > 0, gammas, sizes)
    free &= gammas > 0  # the data say nothing of these weights
    alphas = classes.alphas.copy()
    alphas[free] = gammas[free] / np.maximum(squares[free], gammas[free] / GREATEST_ALPHA)
    alphas[free] = np.clip(alphas[free], LEAST_ALPHA, GREATEST_ALPHA)
    return WeightClasses(classes.membership, alphas, means)

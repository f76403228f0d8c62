"""The potential energy of the weights, given the sigmas."""

import math

from fbmpy.engines.native.language import call, export, kernel
from fbmpy.engines.native.structs import Doubles
from fbmpy.engines.structs.posterior import WeightPosterior
from fbmpy.engines.structs.wanted import FRESH, GRADIENT, LOSS


@kernel
def read_noise(posterior: WeightPosterior) -> None:
    for unit in range(posterior.noise_count):
        posterior.network.noise[unit] = posterior.sigmas[posterior.first_noise + unit]


@kernel
def _read_sigmas(posterior: WeightPosterior) -> None:
    """Find each weight's prior precision, which holds until the sigmas change."""
    read_noise(posterior)
    for i in range(posterior.network.weight_count):
        scale = posterior.sigmas[posterior.weight_sigma[i]]
        if posterior.weight_adjustment[i] >= 0:
            scale *= posterior.sigmas[posterior.weight_adjustment[i]]
        posterior.precisions[i] = 1 / scale**2


@kernel
def _prior_energy(posterior: WeightPosterior, weights: Doubles) -> float:
    energy = 0.0
    for i in range(posterior.network.weight_count):
        square, inverse = weights[i] ** 2 * posterior.precisions[i], posterior.inverse_alphas[i]
        energy += (1 + 1 / inverse) * math.log1p(square * inverse) if inverse else square
    return energy / 2


@export
def weight_potential(
    posterior: WeightPosterior, wanted: int, weights: Doubles, gradient: Doubles
) -> float:
    """β times the loss, plus minus the log prior.

    With precision τ, the prior's slope is τ w for a Gaussian, and τ w (1 + 1/α) / (1 + τ w² / α)
    for a t distribution.
    """
    if wanted & FRESH:
        _read_sigmas(posterior)
    network, beta, precisions = posterior.network, posterior.beta, posterior.precisions
    energy = 0.0
    if beta:  # at zero, even an infinite loss must not count
        energy = beta * call(posterior.evaluate, (network, wanted & ~FRESH, weights, gradient))
    elif wanted & GRADIENT:
        for i in range(network.weight_count):
            gradient[i] = 0.0
    if wanted & GRADIENT and posterior.heavy_tailed:
        for i in range(network.weight_count):
            pull, inverse = weights[i] * precisions[i], posterior.inverse_alphas[i]
            gradient[i] = beta * gradient[i] + pull * (1 + inverse) / (
                1 + pull * weights[i] * inverse
            )
    elif wanted & GRADIENT:
        for i in range(network.weight_count):
            gradient[i] = beta * gradient[i] + weights[i] * precisions[i]
    return energy + _prior_energy(posterior, weights) if wanted & LOSS else 0.0

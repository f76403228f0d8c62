"""The potential energy of weights and sigmas together, in the coordinates of net/joint.py.

The priors are those of Neal (1996), "Bayesian Learning for Neural Networks", appendix A.1. The
coordinates are partly non-centred, in the sense of Papaspiliopoulos, Roberts and Sköld (2007),
"A general framework for the parametrization of hierarchical models". The rest is a change of
variables. A weight with sigma σ, adjustment a (else 1) and curvature c is

    w = z s,    with spread s = σ / sqrt(1 + c σ²)    and freedom f = (s / σ)² = d log s / d log σ.

Its prior has scale σ a, so it depends on w through the square q = (w / σ a)² = z² f / a². With the
Jacobian s, minus the log density of z is

    ρ(q) / 2 + log a - log(f) / 2,    ρ(q) = q, or (α + 1) log(1 + q / α) for a t prior.

Write P = f ρ'(q) / a² for z's precision, and g for the loss's derivative by w. Since
d log f / d log σ = -2 (1 - f), the energy's derivatives gain

    by z:       g s + z P
    by log σ:   f g w + (1 - f) (1 - z² P)      summed over weights: `stretch` and `strain`
    by log a:   1 - z² P.

So log σ feels the loss where the prior rules (f near 1), and the prior where the data do.

A free sigma's precision 1 / σ² is Gamma, of shape α / 2 and mean 1 / m², where m is its parent or
its width. With r = m / σ, minus the log density of log σ is α (r² / 2 - log r), whose derivative
is α (1 - r²) by log σ, and the opposite by log m.

A pinned weight is ± σ a, or ± |z| σ a with an alpha of its own, so log σ and log a gain g w. With
that alpha, minus the log density of z is (α + 1) log |z| + α / 2 z².
"""

import math

from fbmpy.engines.kernels.posterior import read_noise
from fbmpy.engines.native.language import call, export, inline
from fbmpy.engines.native.structs import Doubles
from fbmpy.engines.structs.joint import Joint
from fbmpy.engines.structs.wanted import GRADIENT, LOSS
from fbmpy.net.joint import FAR_OUT


@export
def joint_position(joint: Joint, position: Doubles) -> None:
    """Of the joint's weights and the posterior's sigmas."""
    posterior = joint.posterior
    for k in range(joint.sigma_count):
        sigma = posterior.sigmas[k]
        if joint.alphas[k]:
            position[joint.coordinate[k]] = math.log(sigma)
        spread = sigma / math.sqrt(1 + joint.curvatures[k] * sigma**2)
        for i in range(joint.first_weight[k], joint.first_weight[k + 1]):
            weight, adjustment = joint.weights[i], posterior.weight_adjustment[i]
            position[i] = weight / spread
            if joint.is_pinned[k]:
                scale = sigma * (posterior.sigmas[adjustment] if adjustment >= 0 else 1.0)
                size = weight / scale if posterior.inverse_alphas[i] else FAR_OUT
                sign = joint.pin_signs[k] if joint.pin_signs[k] else weight
                position[i] = math.copysign(size, sign)


@export
def joint_state(joint: Joint, position: Doubles) -> None:
    """Fill in the sigmas, the spreads and the weights. A parent comes before its children."""
    for k in range(joint.sigma_count):
        if joint.alphas[k]:
            sigma = math.exp(position[joint.coordinate[k]])
        else:
            sigma = joint.sigmas[joint.parent[k]] if joint.parent[k] >= 0 else joint.widths[k]
        spread = sigma / math.sqrt(1 + joint.curvatures[k] * sigma**2)
        joint.sigmas[k], joint.spreads[k] = sigma, spread
        for i in range(joint.first_weight[k], joint.first_weight[k + 1]):
            joint.weights[i] = spread * position[i]
    for k in range(joint.sigma_count):  # now that the adjustments are known
        if joint.is_pinned[k]:
            for i in range(joint.first_weight[k], joint.first_weight[k + 1]):
                z, adjustment = position[i], joint.posterior.weight_adjustment[i]
                size = joint.sigmas[k] * (joint.sigmas[adjustment] if adjustment >= 0 else 1.0)
                size *= z if joint.posterior.inverse_alphas[i] else 1.0
                sign = joint.pin_signs[k] if joint.pin_signs[k] else z
                joint.weights[i] = math.copysign(size, sign)


@inline
def _add_weights(joint: Joint, k: int, wanted: int, position: Doubles, gradient: Doubles) -> float:
    """Add the prior of sigma k's weights, and carry the loss's gradient over to z and log σ."""
    posterior, first, stop = joint.posterior, joint.first_weight[k], joint.first_weight[k + 1]
    spread, inverse_alpha = joint.spreads[k], posterior.inverse_alphas[first]
    freedom = (spread / joint.sigmas[k]) ** 2  # d log spread / d log σ: one where non-centred
    energy, stretch, strain = 0.0, 0.0, 0.0
    for i in range(first, stop):
        z, precision, adjustment = position[i], freedom, posterior.weight_adjustment[i]
        if adjustment >= 0:
            precision /= joint.sigmas[adjustment] ** 2
        square = z * z * precision
        if inverse_alpha:
            precision *= (1 + inverse_alpha) / (1 + square * inverse_alpha)
        stretch += gradient[i] * joint.weights[i]
        strain += 1 - z * z * precision
        gradient[i] = gradient[i] * spread + z * precision
        if adjustment >= 0:
            gradient[joint.coordinate[adjustment]] += 1 - z * z * precision
            energy += 2 * position[joint.coordinate[adjustment]]
        if inverse_alpha and wanted & LOSS:
            square = (1 + 1 / inverse_alpha) * math.log1p(square * inverse_alpha)
        energy += square
    if joint.coordinate[k] >= 0:
        gradient[joint.coordinate[k]] += freedom * stretch + (1 - freedom) * strain
    return (energy - (stop - first) * math.log(freedom)) / 2 if wanted & LOSS else 0.0


@inline
def _add_pinned(joint: Joint, k: int, position: Doubles, gradient: Doubles) -> float:
    """As `_add_weights`, where sigma k's are pinned."""
    posterior, energy = joint.posterior, 0.0
    for i in range(joint.first_weight[k], joint.first_weight[k + 1]):
        z, stretch, gradient[i] = position[i], gradient[i] * joint.weights[i], 0.0
        if joint.coordinate[k] >= 0:
            gradient[joint.coordinate[k]] += stretch
        if posterior.weight_adjustment[i] >= 0:
            gradient[joint.coordinate[posterior.weight_adjustment[i]]] += stretch
        if posterior.inverse_alphas[i]:
            alpha = 1 / posterior.inverse_alphas[i]
            gradient[i] = (stretch + alpha + 1 - alpha / (z * z)) / z
            energy += ((alpha + 1) * math.log(z * z) + alpha / (z * z)) / 2
    return energy


@inline
def _add_hyperprior(joint: Joint, k: int, wanted: int, gradient: Doubles) -> float:
    """Add the derivatives of free sigma k's own prior, and return its energy."""
    parent, alpha = joint.parent[k], joint.alphas[k]
    ratio = (joint.sigmas[parent] if parent >= 0 else joint.widths[k]) / joint.sigmas[k]
    gradient[joint.coordinate[k]] += alpha * (1 - ratio**2)
    if parent >= 0 and joint.coordinate[parent] >= 0:
        gradient[joint.coordinate[parent]] -= alpha * (1 - ratio**2)
    return alpha * (ratio**2 / 2 - math.log(ratio)) if wanted & LOSS else 0.0


@export
def joint_potential(joint: Joint, wanted: int, position: Doubles, gradient: Doubles) -> float:
    """Always fills `gradient`; the energy is right only if LOSS is wanted."""
    posterior = joint.posterior
    read_noise(posterior)
    joint_state(joint, position)
    arguments = (posterior.network, wanted & LOSS | GRADIENT, joint.weights, gradient)
    energy = call(posterior.evaluate, arguments)
    for i in range(posterior.network.weight_count, joint.size):
        gradient[i] = 0.0
    for k in range(joint.sigma_count):
        if joint.first_weight[k] < joint.first_weight[k + 1] and not joint.is_pinned[k]:
            energy += _add_weights(joint, k, wanted, position, gradient)
        if joint.alphas[k]:
            energy += _add_hyperprior(joint, k, wanted, gradient)
    for k in range(joint.sigma_count):
        if joint.is_pinned[k]:
            energy += _add_pinned(joint, k, position, gradient)
    return energy

import numpy as np
import pytest

from fbmpy.engines.cpu import Engine
from fbmpy.engines.joint import JointPosterior
from fbmpy.engines.posterior import Posterior
from fbmpy.net.priors import draw_sigmas, draw_weights, prior_energy
from tests.support.networks import (
    NETS,
    finite_differences,
    layout_of,
    random_observations,
    reference_losses,
)


def problem(net):
    generator, layout = np.random.default_rng(1), layout_of(net, "gaussian")
    rows = random_observations(layout, 12, generator)
    sigmas = draw_sigmas(layout, generator)
    weights = 0.3 * draw_weights(layout, sigmas, generator)
    return Engine(layout, rows, precision="double"), rows, weights, sigmas


def assert_matches(target, energy, position):
    value, gradient = target.energy_gradient(position)
    assert value == pytest.approx(energy(position), rel=1e-12)
    assert target.energy(position) == value
    slopes = finite_differences(energy, position, 1e-6)
    assert gradient == pytest.approx(slopes, abs=1e-7 * abs(slopes).max())


@pytest.mark.parametrize("beta", [0, 0.4, 1])
@pytest.mark.parametrize("net", NETS)
def test_the_weights_posterior_matches_the_reference(net, beta):
    engine, rows, weights, sigmas = problem(net)
    layout, target = engine.layout, Posterior(engine)
    target.sigmas[:], target.beta = sigmas, beta

    def energy(weights):
        loss = reference_losses(layout, rows, weights, sigmas[layout.output_noise]).sum()
        return beta * loss + prior_energy(layout, weights, sigmas)

    assert_matches(target, energy, weights)


@pytest.mark.parametrize("net", NETS)
def test_the_joint_posterior_matches_the_reference(net):
    engine, rows, weights, sigmas = problem(net)
    layout, target = engine.layout, JointPosterior(engine)
    curvatures = np.random.default_rng(2).exponential(3, layout.sigma_count)
    target.sigmas[:], target.curvatures[:] = sigmas, curvatures
    coordinates = target.coordinates
    position = coordinates.position(weights, sigmas, curvatures)
    assert target.position(weights) == pytest.approx(position)
    for state in coordinates.state(position, sigmas, curvatures), target.state(position):
        assert np.concatenate(state) == pytest.approx(np.concatenate([weights, sigmas]))

    def energy(position):
        weights, _ = coordinates.state(position, sigmas, curvatures)
        loss = reference_losses(layout, rows, weights, sigmas[layout.output_noise]).sum()
        return loss + coordinates.prior_energy(position, sigmas, curvatures)

    assert_matches(target, energy, position)

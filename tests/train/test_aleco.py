import numpy as np
import pytest

from fbmpy.cases import Cases
from fbmpy.engines.aleco import AlecoSteps
from fbmpy.engines.cpu import Engine
from fbmpy.net.layout import Layout
from fbmpy.spec.network import NetSpec
from fbmpy.train.aleco import CaseSampler

LENGTH = 0.3


def aleco_step(gradient, previous, length, xi):
    """With zero weights and a target of -1, a linear network's gradient is its input."""
    layout = Layout(NetSpec.parse([str(len(gradient)), "1", "/", "io=1"]))
    steps = AlecoSteps(
        Engine(layout, Cases(gradient[None], -np.ones((1, 1))), precision="double"), length, xi
    )
    steps.step[:] = previous
    return steps.weights if steps.advance() else None


def random_pairs(count=20):
    generator = np.random.default_rng(1)
    for _ in range(count):
        gradient, previous = generator.normal(size=(2, generator.integers(2, 60)))
        yield (
            gradient * 10 ** generator.uniform(-8, 8),
            LENGTH * previous / np.linalg.norm(previous),
        )


@pytest.mark.parametrize("xi", [0.1, 0.5, 0.85, 1.0])
def test_both_constraints_hold_to_rounding(xi):
    for gradient, previous in random_pairs():
        step = aleco_step(gradient, previous, LENGTH, xi)
        assert np.linalg.norm(step) == pytest.approx(LENGTH, rel=1e-13)
        assert gradient @ step == pytest.approx(-xi * LENGTH * np.linalg.norm(gradient), rel=1e-12)


@pytest.mark.parametrize("xi", [0.1, 0.5, 0.85])
def test_agrees_with_equations_2_12_to_2_17(xi):
    for gradient, previous in random_pairs():
        i_ee, i_ef, i_ff = gradient @ gradient, gradient @ previous, previous @ previous
        change = -xi * LENGTH * np.sqrt(i_ee)
        lambda2 = ((i_ee * LENGTH**2 - change**2) / (i_ff * i_ee - i_ef**2)) ** -0.5 / 2
        lambda1 = (i_ef - 2 * lambda2 * change) / i_ee
        expected = -lambda1 / (2 * lambda2) * gradient + previous / (2 * lambda2)
        np.testing.assert_allclose(aleco_step(gradient, previous, LENGTH, xi), expected, atol=1e-11)


def test_no_allowed_step_is_closer_to_the_previous_one():
    generator = np.random.default_rng(2)
    for gradient, previous in random_pairs(10):
        best = aleco_step(gradient, previous, LENGTH, 0.7) @ previous
        others = generator.normal(size=(20, len(gradient)))
        assert all(aleco_step(gradient, o, LENGTH, 0.7) @ previous <= best + 1e-12 for o in others)


@pytest.mark.parametrize("previous", [(0, 0), (0.18, 0.24), (-0.18, -0.24), (0.18, 0.24 + 1e-15)])
def test_goes_straight_down_at_the_start_and_when_parallel(previous):
    step = aleco_step(np.array([3.0, 4.0]), np.array(previous, float), LENGTH, 0.85)
    np.testing.assert_allclose(step, [-0.18, -0.24])


def test_a_nearly_parallel_step_keeps_its_length():
    step = aleco_step(np.array([3.0, 4.0]), np.array([0.18, 0.24001]), LENGTH, 0.85)
    assert np.linalg.norm(step) == pytest.approx(LENGTH, rel=1e-9)
    assert step @ [0.6, 0.8] == pytest.approx(-0.85 * LENGTH, rel=1e-9)


@pytest.mark.parametrize("slope", [0.0, np.nan, np.inf])
def test_stops_without_a_usable_gradient(slope):
    assert aleco_step(np.full(3, slope), np.ones(3), LENGTH, 0.85) is None


CLASSES = np.random.default_rng(3).permutation(np.repeat([0.0, 1.0, 2.0], [60, 30, 10]))[:, None]


@pytest.mark.parametrize("size", [1, 7, 20, 100])
def test_stratified_samples_keep_the_proportions(size):
    sampler, generator = CaseSampler(CLASSES, stratified=True), np.random.default_rng(4)
    draws = np.array([sampler.draw(size, generator) for _ in range(400)])
    assert all(len(set(draw)) == size for draw in draws)
    counts = (CLASSES[draws] == [0, 1, 2]).sum(axis=1)
    shares = size * np.array([0.6, 0.3, 0.1])
    assert (abs(counts - shares) < 1).all()
    assert (abs(counts.mean(axis=0) - shares) < 4 * 0.5 / np.sqrt(len(draws))).all()


def test_plain_samples_reach_every_case_and_do_not_keep_proportions():
    sampler, generator = CaseSampler(CLASSES, stratified=False), np.random.default_rng(5)
    draws = np.array([sampler.draw(20, generator) for _ in range(200)])
    assert len(np.unique(draws)) == 100
    assert np.ptp((CLASSES[draws] == 0).sum(axis=1)) > 4

import numpy as np
import pytest

from fbmpy.engines.cpu import Engine
from fbmpy.net.forward import network_outputs
from fbmpy.net.likelihoods.squares import LogisticSquares, Squares
from tests.support.networks import (
    MODELS,
    NETS,
    finite_differences,
    layout_of,
    random_observations,
    reference_losses,
)

TOLERANCES = {"single": 3e-5, "double": 1e-12}
CASES = [(net, "gaussian", None) for net in NETS] + [("one hidden", m, None) for m in MODELS]
CASES += [("one hidden", "gaussian", Squares()), ("shared", "class", LogisticSquares())]


@pytest.mark.parametrize("precision", TOLERANCES)
@pytest.mark.parametrize(("net", "model", "loss"), CASES)
def test_kernels_match_the_reference_and_its_finite_differences(net, model, loss, precision):
    generator, layout = np.random.default_rng(1), layout_of(net, model)
    rows = random_observations(layout, 45, generator)
    weights = generator.normal(0, 0.5, layout.weight_count)
    noise = generator.uniform(0.5, 2, layout.net.sizes[-1])
    engine = Engine(layout, rows, loss, precision)
    close = {"rel": TOLERANCES[precision], "abs": TOLERANCES[precision]}

    losses = reference_losses(layout, rows, weights, noise, loss)
    outputs = network_outputs(layout, weights, rows.inputs)
    assert engine.outputs(weights) == pytest.approx(outputs, **close)
    assert engine.row_losses(weights, noise) == pytest.approx(losses, **close)
    assert engine.loss(weights, noise) == pytest.approx(losses.sum(), **close)

    slopes = finite_differences(
        lambda w: reference_losses(layout, rows, w, noise, loss).sum(), weights
    )
    value, gradient = engine.loss_gradient(weights, noise)
    assert value == engine.loss(weights, noise)
    before = engine.noise.copy()
    engine.outputs(weights)  # ALECO-2's steps go on with the noise that was set
    assert np.array_equal(engine.noise, before)
    assert gradient == pytest.approx(slopes, abs=max(close["abs"], 1e-8) * abs(slopes).max())


@pytest.mark.parametrize("cases", [0, 1, 16, 17, 513, 5000])
def test_any_number_of_rows_can_be_bound(cases):
    generator, layout = np.random.default_rng(2), layout_of("wide", "class")
    first, rows = (random_observations(layout, n, generator) for n in (40, cases))
    weights = generator.normal(0, 0.3, layout.weight_count)
    direction = generator.normal(size=layout.weight_count)
    engine = Engine(layout, first, precision="double")
    engine.set_rows(rows)

    def along(step):
        return reference_losses(layout, rows, weights + step * direction).sum()

    value, gradient = engine.loss_gradient(weights)
    assert value == pytest.approx(along(0), rel=1e-12)
    assert gradient @ direction == pytest.approx(
        finite_differences(along, np.zeros(1))[0], rel=1e-6
    )


def test_results_do_not_depend_on_the_threads():
    generator, layout = np.random.default_rng(3), layout_of("wide", "student")
    rows = random_observations(layout, 20_000, generator)
    weights = generator.normal(0, 0.3, layout.weight_count)
    engines = [Engine(layout, rows, threads=threads) for threads in (1, 2, 5)]
    assert [engine.network.threads for engine in engines] == [1, 2, 5]
    (value, gradient), *others = (engine.loss_gradient(weights) for engine in engines)
    for other_value, other_gradient in others:
        assert other_value == value
        assert np.array_equal(other_gradient, gradient)


@pytest.mark.parametrize("model", MODELS)
def test_a_weight_that_is_not_a_number_spoils_the_loss(model):
    generator, layout = np.random.default_rng(4), layout_of("one hidden", model)
    rows = random_observations(layout, 20, generator)
    weights = np.full(layout.weight_count, 0.1)
    weights[0] = np.nan
    assert np.isnan(Engine(layout, rows).loss(weights))

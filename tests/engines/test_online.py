"""On-line descent across units, against steps taken one at a time on the engine's gradient."""

import numpy as np
import pytest

from fbmpy.cases import Cases
from fbmpy.engines.cpu import Engine
from fbmpy.engines.online import OnlineDescent
from fbmpy.engines.structs.across_units import UnitPass
from fbmpy.net.layout import Layout
from fbmpy.net.likelihoods import parse_model
from fbmpy.spec.network import NetSpec
from tests.support.networks import MODELS, NETS, random_observations

DENSE = "/ ih=1 bh=1 ho=1 bo=1"
SHAPES = {
    "dot products forward": f"40 35 2 {DENSE}",
    "dot products backward": f"3 2 37 {DENSE}",
    "whole vectors": f"16 16 16 {DENSE} io=1",
    "offsets": "19 18 softplus 17 3 / ti=1 ih=1 omit:2,18 th=1 hh=1 bh1=1 h0o=1 ho=1",
    "softmax": f"4 19 softmax 3 {DENSE}",
    "sets of three": f"4 21 softmax%7 3 {DENSE}",
    "normalize": f"4 18 normalize%2 3 {DENSE}",
    "product": "5 7 logistic 7 identity product:0 3 / ih0=1 bh0=1 ih1=1 bh1=1 ho=1 bo=1",
}
LAYOUTS = [(NetSpec.parse(words.split()), "class") for words in SHAPES.values()]
LAYOUTS += [(LAYOUTS[1][0], model) for model in ("student", "binary", "count")]
PAIR = NetSpec.parse(f"3 5 2 {DENSE}".split())
LAYOUTS += [(PAIR, "varying 8"), (PAIR, "negative-binomial"), (LAYOUTS[-4][0], "ordered")]
SPARSE = ["3", "2", "2", "/", "ih=1", "config:1 1 1  3 2 2", "ho=1"]
TIED = [*SPARSE, "config:1 1 1  2 2 1  1 2 2", "bo=1", "config:1 1  2 1"]
LAYOUTS += [(NetSpec.parse(words), "gaussian") for words in (SPARSE, TIED)]


def stepwise(layout, rows, noise, weights, rates, shift):
    engine, total = Engine(layout, rows, precision="double"), 0
    for case in range(len(rows)):
        engine.set_rows(rows.take(np.array([case])))
        slope = engine.loss_gradient(weights, noise)[1] + shift
        weights, total = weights - rates * slope, total + slope
    return weights, total


@pytest.mark.parametrize(("precision", "tolerance"), [("double", 1e-12), ("single", 2e-5)])
@pytest.mark.parametrize(("net", "model"), LAYOUTS)
def test_a_pass_equals_single_steps(net, model, precision, tolerance):
    layout, generator = (
        Layout(net, parse_model(MODELS.get(model, model).split())),
        np.random.default_rng(1),
    )
    rows = random_observations(layout, 20, generator)
    noise = generator.uniform(0.5, 2, net.sizes[-1])
    weights, shift = generator.normal(0, 0.2, (2, layout.weight_count))
    rates = generator.uniform(0, 0.02, layout.weight_count)
    online = OnlineDescent(layout, rows, noise, precision)
    assert isinstance(online.plan, UnitPass)
    for _ in range(2):  # the second must not see what the first left behind
        expected, total = stepwise(layout, rows, noise, weights, rates, shift)
        found = online.descend(weights, rates, shift)
        assert found == pytest.approx(total, abs=tolerance * abs(total).max())
        assert weights == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("level", [-500, -40, 40, 500])
def test_softmax_takes_outputs_of_any_size(level):
    layout = Layout(NETS["linear"], parse_model(["class"]))
    rows = random_observations(layout, 9, np.random.default_rng(2))
    weights, rates, shift = np.full((3, layout.weight_count), 0.01)
    weights[-3:] = level + np.array([0, 1, -1])
    expected = stepwise(layout, rows, None, weights, rates, shift)[1]
    found = OnlineDescent(layout, rows, np.ones(3), "single").descend(weights, rates, shift)
    assert found == pytest.approx(expected, abs=1e-3)


def test_single_precision_loses_no_small_steps():
    """Each step takes the weight a share `rate` of the way to the target less the shift."""
    layout = Layout(NetSpec.parse("1 1 / io=1".split()), parse_model(["real", "1"]))
    count, rate, weight = 200_000, 1e-9, np.ones(1)
    rows = layout.observe(Cases(np.ones((count, 1)), np.full((count, 1), 4.0)))
    OnlineDescent(layout, rows, np.ones(1), "single").descend(weight, np.full(1, rate), np.ones(1))
    assert weight - 1 == pytest.approx(2 * (1 - (1 - rate) ** count), rel=1e-4)

"""Relevance, calibration and slices of linear networks, against their closed forms."""

import numpy as np
import pytest
from scipy import stats

from fbmpy.data.columns.label import Label
from fbmpy.data.columns.number import Number
from fbmpy.log import Log, LogWriter
from fbmpy.run.inspection.assessment import assess
from fbmpy.run.inspection.effects import Explainer
from fbmpy.run.inspection.relevance import relevance
from fbmpy.run.inspection.slices import Slicer
from fbmpy.run.stored.results import is_warmup, result_pool
from tests.support.linear_logs import NOISE, add_networks, linear_log
from tests.support.reading import table_spec

CASES = 4000
X = np.random.default_rng(1).normal(size=(CASES, 3))


def pool():
    return result_pool(Log("log"))


def test_relevance_is_in_proportion_to_weight_times_spread_and_joins_a_columns_inputs(cli):
    inputs = np.column_stack([10 * X[:, 0], X[:, 1], np.eye(3)[np.arange(CASES) % 3]])
    linear_log(cli, inputs, X[:, 2], [[0.3, 0, -1, 0, 1, 5]])
    columns = Number("wide"), Number("idle"), Label("town", categories=("a", "b", "c"))
    with LogWriter("log") as writer:
        writer.set_spec("table", table_spec(columns, "price").to_json())
    effects = np.array([3, 0, np.std([-1, 0, 1])])
    names, shares = zip(*relevance(pool()), strict=True)
    assert names == ("wide", "idle", "town")
    np.testing.assert_allclose(shares, effects / effects.sum(), atol=0.02)


def censored_lifetimes(generator, outputs):
    lived, watched = generator.exponential(np.exp(-outputs)), generator.exponential(2, CASES)
    return np.where(lived < watched, lived, -watched)


@pytest.mark.parametrize(
    ("model", "draw"),
    [
        ("real 0.5", lambda generator, outputs: generator.normal(outputs, NOISE)),
        ("count", lambda generator, outputs: generator.poisson(np.exp(outputs))),
        ("survival const-hazard", censored_lifetimes),
    ],
)
def test_the_true_model_is_calibrated_and_a_shifted_one_is_not(cli, model, draw):
    targets, levels = draw(np.random.default_rng(2), X[:, 0]), np.array([0.2, 0.5, 0.9])
    errors = np.sqrt(levels * (1 - levels) / CASES)
    for bias in 0, 1:
        linear_log(cli, X[:, :1], targets, [[1, bias]], model)
        found = assess(pool())
        gaps = np.abs([found.coverage(level) for level in levels] - levels)
        assert (gaps < 4 * errors).all() == (bias == 0)


def test_a_slice_has_the_true_bands_and_moves_cases_by_their_other_inputs(cli):
    inputs = X[:101, :2] + [0, 7]
    targets = 10 * (inputs @ [2, 1] + X[:101, 2])
    linear_log(cli, inputs, targets, [[2, 1, 0]], data="cases . / I / x0.1")
    slicer = Slicer(pool())
    curve = slicer.curve(axis := slicer.axis(0, 5))
    centre = 10 * (2 * axis.positions + np.median(inputs[:, 1]))
    expected = stats.norm.ppf([[0.05], [0.95]], centre, 10 * NOISE)
    np.testing.assert_allclose(curve.interval[..., 0], expected, rtol=1e-4)
    residuals = curve.targets[:, 0] - 10 * (2 * axis.cases + np.median(inputs[:, 1]))
    np.testing.assert_allclose(np.sort(residuals), np.sort(10 * X[:101, 2]), atol=1e-3)


def test_the_warm_up_stands_in_only_until_a_few_draws_follow_it(cli):
    linear_log(cli, X[:3, :1], X[:3, 1], [[0, 0]])
    add_networks("log", np.zeros((42, 2)), first=2, warmup=[1] * 40 + [0] * 2)
    assert is_warmup(pool()) and len(pool()) == 22
    add_networks("log", np.zeros((8, 2)), first=44)
    assert not is_warmup(pool()) and len(pool()) == 10


def test_a_slice_holds_other_inputs_at_their_weighted_median(cli):
    np.savetxt("cases", [[0, 1, 0, 1], [1, 2, 0, 1], [2, 3, 0, 1], [3, 9, 0, 20]])
    cli("net-spec log 2 1 / io=1 bo=1", "model-spec log real 0.5")
    cli("data-spec log 2 1 / cases . --weights")
    add_networks("log", [[0, 1, 0]])
    slicer = Slicer(pool())
    np.testing.assert_allclose(slicer.curve(slicer.axis(0, 5)).function, 9)


def test_effects_on_survival_are_at_the_weighted_median_event(cli):
    np.savetxt("cases", [[0, 1, 1], [1, 2, 1], [2, -50, 30], [3, 9, 20]])
    cli("net-spec log 1 1 / io=1 bo=1", "model-spec log survival const-hazard")
    cli("data-spec log 1 1 / cases . --weights")
    add_networks("log", [[0, 0]])
    assert Explainer(pool()).effects(0)[0].outputs == ["s_9"]

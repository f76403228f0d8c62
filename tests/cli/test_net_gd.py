import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fbmpy.cases import Observations
from fbmpy.engines.online import OnlineDescent
from fbmpy.spec.descent import DescentSpec
from tests.support.networks import (
    ARCHITECTURES,
    MODELS,
    finite_differences,
    layout_of,
    random_observations,
    reference_losses,
)
from tests.support.parsing import parsed_or_none
from tests.support.trained import column, regression_log

CASES = np.random.default_rng(1).normal(size=(6, 3)) * [1, 0.3, 1]


@pytest.fixture
def linear(cli):
    np.savetxt("cases", CASES)
    cli("net-spec log 2 1 / io=2", "model-spec log real 0.5", "data-spec log 2 1 / cases .")
    cli("net-gen log fix -", stdin="0.5 -1")


@pytest.mark.parametrize("differential", ["", "1"])
@pytest.mark.parametrize("method", ["batch", "online"])
def test_follows_the_documented_rule(cli, linear, method, differential):
    cli(f"net-gd log 3 / 0.2 {method} {differential} --precision double")

    def slope(weights, cases):
        return cases[:, :2].T @ (cases[:, :2] @ weights - cases[:, 2]) / 0.25

    weights, total = np.array([0.5, -1]), None
    for stored in column("log", "weights")[1:]:
        prior = weights / 4
        if method == "batch" or total is None:
            total = slope(weights, CASES) + prior
        rates = 0.2 / 7 * (total**4 / (total**4).max() if differential else 1)
        parts, total = np.split(CASES, 1 if method == "batch" else 6), 0
        for part in parts:
            gradient = slope(weights, part) + prior / len(parts)
            weights, total = weights - rates * gradient, total + gradient
        np.testing.assert_allclose(stored, weights, rtol=1e-10)


def test_batch_descent_finds_the_ridge_solution(cli, linear):
    cli("net-gd log 600 300 / 0.2 batch")
    inputs, targets = CASES[:, :2], CASES[:, 2]
    ridge = np.linalg.solve(inputs.T @ inputs / 0.25 + np.eye(2) / 4, inputs.T @ targets / 0.25)
    assert column("log", "iteration").tolist() == [0, 300, 600]
    np.testing.assert_allclose(column("log", "weights")[-1], ridge, rtol=1e-4)


@pytest.mark.parametrize(("precision", "tolerance"), [("double", 1e-7), ("single", 1e-4)])
@pytest.mark.parametrize(
    ("net", "model"),
    [*(("shared", model) for model in MODELS), *((net, "class") for net in ARCHITECTURES)],
)
def test_the_compiled_pass_matches_finite_differences(net, model, precision, tolerance):
    layout, generator = layout_of(net, model), np.random.default_rng(2)
    rows = random_observations(layout, 5, generator)
    weights, rates, shift = generator.uniform(0.05, 0.3, (3, layout.weight_count))
    noise, expected = np.full(layout.net.sizes[-1], 0.8), weights.copy()
    for case in range(5):
        own = [case] if rows.case_of_row is None else rows.case_of_row == case
        one = Observations(rows.inputs[own], rows.targets[own])
        gradient = finite_differences(
            lambda w, one=one: reference_losses(layout, one, w, noise).sum(), expected
        )
        expected -= rates * (gradient + shift)
    OnlineDescent(layout, rows, noise, precision).descend(weights, rates, shift)
    np.testing.assert_allclose(weights, expected, atol=tolerance)


def test_starts_near_zero_and_resumes_exactly(cli):
    regression_log(cli, "log", "real 0.3")
    shutil.copy("log", "other")
    cli("net-gd log 8 2 / 1e-6", *(f"net-gd other {end} 2 / 1e-6" for end in (5, 8, 8)))
    assert column("other", "iteration").tolist() == [2, 4, 6, 8]
    assert 0.005 < abs(column("log", "weights")).max() < 0.0101
    np.testing.assert_array_equal(column("log", "weights"), column("other", "weights"))


def test_stops_when_the_log_has_used_its_minutes(cli, linear):
    cli("net-gd log @0.001 50 / 0.1")
    *_, before, last = np.nan_to_num(column("log", "cpu_seconds"))
    assert before < 0.06 <= last


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("5 / 0.1 0.1", "1 groups"),
        ("5 / 0.1 batch 2", "no group 2"),
        ("5 / 0.1 bach", "'batch'"),
        ("5 / -1", "'-1'"),
        ("5", "STEPSIZE"),
        ("500 500 / 1e6 batch", "smaller step size"),
    ],
)
def test_refusals_leave_the_log(cli, linear, words, cause):
    assert cause in cli.refused(f"net-gd log {words}")
    assert column("log", "iteration").tolist() == [0]


WORDS = st.sampled_from(["1", "20", "@2.5", "0.1", "batch", "online", "/", "0"]) | st.text(
    max_size=3
)


@given(st.lists(WORDS, min_size=1, max_size=2), st.lists(WORDS, max_size=3))
def test_parsing_gives_a_clean_error_or_round_trips(before, after):
    if spec := parsed_or_none(DescentSpec.parse, [*before, "/", "0.5", *after]):
        assert DescentSpec.parse(spec.words()) == spec

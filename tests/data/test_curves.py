import numpy as np
import pytest

from fbmpy.net import curves, transforms
from fbmpy.spec.transform import Transform

GENERATOR = np.random.default_rng(0)
COLUMNS = {
    "gaussian": GENERATOR.normal(5, 2, 2000),
    "log-normal": np.exp(GENERATOR.normal(0, 2, 2000)),
    "left tail": -np.exp(GENERATOR.normal(0, 2, 2000)),
    "mostly zero": GENERATOR.exponential(size=2000) * (GENERATOR.random(2000) < 0.2),
    "huge": 1e200 * GENERATOR.standard_cauchy(2000),
}


def resolved(values, word):
    return transforms.resolve([Transform.parse(word)], values[:, None])


@pytest.mark.parametrize("name", COLUMNS)
def test_details_are_uncorrelated_with_the_input_and_each_other_and_fade(name):
    raw = COLUMNS[name][:, None]
    curve = resolved(COLUMNS[name], "~3")
    inputs = transforms.network_inputs(curve, raw)
    assert np.corrcoef(inputs.T) == pytest.approx(np.eye(4), abs=1e-4)
    assert inputs[:, 0].std() == pytest.approx(1, abs=0.15)
    assert (np.diff(inputs.std(axis=0)) < 0).all()
    assert transforms.invert(curve, inputs[:, :1]) == pytest.approx(raw, rel=1e-6, abs=1e-9)


def test_a_uniform_inputs_details_have_the_sizes_of_brownian_motion():
    """Less its best line, the motion's variance is 1/6 - 1/10, and its first part's 1/(2π)²."""
    raw = np.linspace(0, 1, 5000)[:, None]
    details = transforms.network_inputs(resolved(raw[:, 0], "~60"), raw)[:, 1:]
    variances = (details / curves.DETAIL_SIZE).var(axis=0)
    assert variances[0] == pytest.approx(1 / (2 * np.pi) ** 2, rel=0.01)
    assert variances.sum() == pytest.approx(1 / 15, rel=0.05)


def test_details_span_every_function_of_a_few_values_and_then_are_zero():
    raw = GENERATOR.choice([0.0, 1, 2, 5, 40], 200)[:, None]
    inputs = transforms.network_inputs(resolved(raw[:, 0], "~4"), raw)
    assert np.linalg.matrix_rank(np.column_stack([np.ones(200), inputs]), tol=1e-3) == 5
    assert not inputs[:, 4].any()


def test_a_gaussian_is_only_standardised_and_a_new_value_far_out_is_reined_in():
    values = COLUMNS["gaussian"]
    found = transforms.apply(resolved(values, "~0"), np.array([[1.0], [9.0], [1e9]]))[:, 0]
    assert found[:2] == pytest.approx(([1, 9] - values.mean()) / values.std())
    assert 5 < found[2] < 20


def test_a_times_last_detail_is_the_sd_of_a_drifting_walk_beyond_the_data():
    curve = resolved(np.linspace(0, 100, 500), "~6t")
    assert curve[0].word() == "~6t"
    spans = np.array([0, 0, 1 / 16, 1 / 4, 1, 1])
    horizon = transforms.network_inputs(curve, np.c_[[1, 99, 106.25, 125, 200, -100]])[:, -1]
    assert horizon / (curves.DETAIL_SIZE * curves.HIDDEN_WANDER) == pytest.approx(
        np.sqrt(spans + spans**2), rel=0.05
    )


def test_data_spec_makes_details_that_only_the_network_sees(cli):
    x = np.linspace(-1, 1, 60)
    np.savetxt("cases", np.column_stack([x, np.sign(x)]))
    cli("net-spec log 5 sets:1+4 1 / ai=2 io=1 bo=1", "model-spec log real 0.1:1")
    assert "details and indicators included" in cli.refused("data-spec log 1 1 / cases . / ~2")
    assert "unless it is quoted" in cli.refused("data-spec log 1 1 / cases . / /home/ann")
    assert "for inputs" in cli.refused("data-spec log 1 1 / cases . / ~4 / ~0")
    cli("data-spec log 1 1 / cases . cases . / ~4", "mc-spec log auto 30 50", "net-mc log 60")
    predicted = np.loadtxt(cli("net-pred inb log").out.splitlines())
    assert predicted.shape == (60, 3)
    assert np.sqrt(np.mean((predicted[:, 1] - np.sign(x)) ** 2)) < 0.4  # a line leaves 0.5
    assert np.loadtxt(cli("net-eval log 60 / -1 1 4").out.splitlines()).shape == (5, 2)

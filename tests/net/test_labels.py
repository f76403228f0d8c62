"""Labels as numbers: their indicators, their embeddings, and inputs that are made as needed."""

import numpy as np
import pytest

from fbmpy.cases import Cases
from fbmpy.engines.cpu import Engine
from fbmpy.engines.step_scales import StepScales
from fbmpy.net import transforms
from fbmpy.net.forward import network_outputs
from fbmpy.net.layout import Layout
from fbmpy.net.likelihoods import parse_model
from fbmpy.spec.data import DataSpec
from fbmpy.spec.network import NetSpec
from fbmpy.spec.transform import Transform
from tests.support.networks import finite_differences, reference_losses
from tests.support.tables import parse_csv

WORDS = "~17", "C5", "I", "C7:3", "~0", "C4:1"  # 18 + 5 + 1 + 3 + 1 + 1 inputs


def problem(model="real 1", rows=700):
    generator, model = np.random.default_rng(0), parse_model(model.split())
    raw = generator.normal(size=(rows, 6))
    raw[:, 1::2] = generator.integers(-1, [5, 7, 4], (rows, 3))
    own = transforms.resolve([*map(Transform.parse, WORDS)], raw)
    time = int(bool(model.time_points))
    tables = f"tables:7x3@{25 + time},4x1@{29 + time}"
    net = NetSpec.parse(f"{29 + time} 3 1 / ei=1 {tables} ti=1 ih=1 ho=1 io=1".split())
    cases = Cases(raw, generator.exponential(size=(rows, 1)))
    layout = Layout(net, model)
    weights = generator.normal(0, 0.3, layout.weight_count)
    return layout, DataSpec(6, 1, input_transforms=own), cases, weights


def test_a_label_becomes_its_indicators_less_their_shares_and_an_unknown_one_the_average():
    own = transforms.resolve([Transform.parse("C3")], raw := np.c_[[0.0, 2, 2, 2]])
    inputs = transforms.network_inputs(own, raw := np.r_[raw[:2], [[1], [-1]]])
    expected = [[0.75, 0, -0.75], [-0.25, 0, 0.25], [-0.25, 1, -0.75], [0, 0, 0]]
    np.testing.assert_allclose(inputs, expected)
    np.testing.assert_array_equal(transforms.narrowed(own, inputs), raw)


def test_an_embedding_is_a_linear_layer_on_indicators():
    labels, weights = np.array([0, 3, -1, 2, 3]), np.random.default_rng(0).normal(size=8 + 6 + 3)
    embedded = NetSpec.parse("2 3 1 / ei=1 tables:4x2@1 ih=1 ho=1".split())
    dense = NetSpec.parse("4 2 identity 3 1 / ih=1 hh=1 ho=1".split())
    np.testing.assert_allclose(
        network_outputs(Layout(embedded), weights, np.c_[labels, labels] * 1.0),
        network_outputs(Layout(dense), weights, (labels[:, None] == np.arange(4)) * 1.0),
    )


@pytest.mark.parametrize("engine", ["compiled", "reference"])
@pytest.mark.parametrize("compactly", [False, True])
@pytest.mark.parametrize("model", ["real 1", "survival pw-const-hazard 0.5 1"])
def test_the_gradient_is_that_of_finite_differences(monkeypatch, engine, compactly, model):
    monkeypatch.setenv("FBMPY_ENGINE", engine)
    layout, spec, raw, weights = problem(model)
    plain = layout.observe(transforms.transformed(raw, spec))
    rows = layout.observe(transforms.transformed(raw, spec, compactly))
    assert rows.inputs.shape[1] < 8 or not compactly
    found = Engine(layout, rows, precision="double", threads=2).loss_gradient(weights)

    def loss(point):
        return reference_losses(layout, plain, point).sum()

    assert found[0] == pytest.approx(loss(weights))
    assert found[1] == pytest.approx(finite_differences(loss, weights), rel=1e-5, abs=1e-5)


def test_a_labels_step_scale_goes_by_its_count():
    net = NetSpec.parse("1 1 / ei=1 tables:3x1@1 io=1".split())
    layout, counts = Layout(net, parse_model(["real", "1"])), np.array([0, 3, 99])
    rows = layout.observe(Cases(np.c_[np.arange(3.0).repeat(counts)], np.zeros((102, 1))))
    found = StepScales(layout, rows).compute(layout.sigma_width)
    assert found == pytest.approx(np.append(1 + counts, 103) ** -0.5)


@pytest.fixture
def log(cli):
    generator = np.random.default_rng(0)
    labels = generator.integers(4, size=(200, 2))
    np.savetxt("cases", np.c_[labels, labels @ [1, -1] + generator.normal(0, 0.1, 200)])
    cli("net-spec log 6 3 1 / ei=1 tables:4x2@5 ih=1 ho=1 io=2 bo=2", "model-spec log real 0.1")


@pytest.mark.parametrize(
    "job",
    [
        "mc-spec log auto 100; net-mc log 110",
        "mc-spec log langevin 10; net-mc log 20",
        "net-gen log; net-gd log 300 300 / 0.03 online",
    ],
)
def test_they_are_learnt_by_the_ordinary_commands(cli, log, job):
    cli("data-spec log 2 1 / cases . / C4 C4:2", *job.split(";"), "net-display log")
    cli("net-report log page.html", "net-export log draws.nc")
    effects = parse_csv(cli("net-effects log").out)
    assert np.abs(np.diff(effects["mean"].reshape(2, 4))) == pytest.approx(np.ones((2, 3)), abs=0.1)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("data-spec log 2 1 / cases . / C4 C3:2", "need the tables '3x2@5'"),
        ("data-spec log 2 1 / cases . / C3 C4:3", "need the tables '4x3@4'"),
        ("data-spec log 2 1 / cases,3,2 ,1 / C4 C4:2", "is not the number of one of its labels"),
        ("data-spec log 2 1 / cases . / C4 C4:2 / C3", "'C', is for inputs"),
        ("net-spec new 2 1 / ei=1 io=1", "'tables:' follows ei"),
        ("net-spec new 2 1 / ei=1:2 tables:4x2@1 io=1", "only a width"),
        ("net-spec new 2 1 / ei=1 tables:4x2@2 io=1", "the width in '4x2@2'"),
        ("net-spec new 3 1 / ei=1 tables:4x2@1,4x1@2 io=1", "the input in '4x1@2'"),
    ],
)
def test_mistakes_get_one_line(cli, log, line, message):
    assert message in cli.refused(line)

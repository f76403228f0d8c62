"""The reference engine does what the compiled kernels do, alone or mixed with them."""

import signal
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from fbmpy.engines.cpu import Engine
from fbmpy.engines.native import loader
from fbmpy.engines.native.loader import Kernels, load_kernels
from fbmpy.engines.online import OnlineDescent
from fbmpy.engines.posterior import Posterior
from fbmpy.engines.reference import interpreter
from fbmpy.errors import UserError
from fbmpy.log import Log
from tests.support.networks import MODELS, NETS, layout_of, random_observations

LOSSES = "fbmpy.engines.kernels.losses"
CASES = [(net, "gaussian") for net in NETS] + [("one hidden", model) for model in MODELS]


@pytest.mark.parametrize(("net", "model"), CASES)
def test_losses_and_gradients_agree(net, model, monkeypatch):
    generator, layout = np.random.default_rng(1), layout_of(net, model)
    rows = random_observations(layout, 45, generator)
    weights = generator.normal(0, 0.5, layout.weight_count)
    compiled = Engine(layout, rows, precision="double")
    monkeypatch.setenv("FBMPY_ENGINE", "reference")
    for precision, tolerance in ("double", 1e-11), ("single", 1e-4):
        engine = Engine(layout, rows, precision=precision)
        assert not engine.kernels.is_compiled("evaluate")
        for found, expected in [
            *zip(engine.loss_gradient(weights), compiled.loss_gradient(weights), strict=True),
            (engine.row_losses(weights), compiled.row_losses(weights)),
        ]:
            assert found == pytest.approx(expected, rel=tolerance, abs=tolerance)


@pytest.mark.parametrize(
    "job",
    [
        "mc-spec log sample-sigmas heatbath hybrid 6:2 0.3; net-mc log 3",
        "mc-spec log sample-sigmas heatbath hybrid 20 1e6; net-mc log 3",  # it overflows
        "mc-spec log heatbath hybrid 4 0.3 / opt2 sym; net-mc log 3",
        "mc-spec log auto; net-mc log 3",
        "mc-spec log langevin; net-mc log 3",
        "net-gd log 3 / 0.1 online",
        "net-gd log 3 / 0.1 batch",
        "aleco-train log 5",
    ],
)
def test_commands_give_the_same_networks(job, cli, monkeypatch):
    np.savetxt("cases", np.random.default_rng(2).normal(size=(12, 3)))
    monkeypatch.setenv("FBMPY_PRECISION", "double")
    outputs = []
    for engine in "compiled", "reference":
        monkeypatch.setenv("FBMPY_ENGINE", engine)
        Path("log").unlink(missing_ok=True)
        cli(
            "net-spec log 2 2 1 / ih=1:4:4 bh=1:4 ho=1:4::3 bo=1",
            "model-spec log real 0.5:2",
            "data-spec log 2 1 / cases . cases .",
            *job.split(";"),
        )
        outputs.append(np.array(cli("net-pred nb log :").out.split(), float))
    assert outputs[0].any()
    assert outputs[1] == pytest.approx(outputs[0], abs=1e-5)


@pytest.fixture
def without_compiled(monkeypatch):
    """Returns a set of names that do not compile. Kernels are found afresh, for this test alone."""
    missing, real = set(), Kernels._compiled
    monkeypatch.setattr(
        Kernels, "_compiled", lambda self, name: None if name in missing else real(self, name)
    )
    monkeypatch.setattr(loader, "_shared_kernels", cache(Kernels))
    monkeypatch.setattr(loader, "_fallen_back", set())
    return missing


@pytest.mark.parametrize("missing", ["gaussian", "run_tile", "evaluate", "weight_potential"])
def test_one_interpreted_kernel_works_among_compiled_ones(missing, request):
    generator, layout = np.random.default_rng(3), layout_of("one hidden", "gaussian")
    rows = random_observations(layout, 45, generator)
    start = generator.normal(0, 0.5, (2, layout.weight_count))

    def end_of_trajectory():
        state = start.copy()
        Posterior(Engine(layout, rows)).leapfrog(*state, np.full(layout.weight_count, 0.01), 3)
        return state

    expected = end_of_trajectory()
    request.getfixturevalue("without_compiled").add(missing)
    assert end_of_trajectory() == pytest.approx(expected, abs=1e-5)
    assert loader._fallen_back == {missing}


def test_a_compiled_on_line_pass_is_not_laid_out_for_an_interpreted_width(request):
    generator, layout = np.random.default_rng(4), layout_of("one hidden", "gaussian")
    rows, count = random_observations(layout, 9, generator), layout.weight_count
    start = generator.normal(0, 0.5, count)

    def end_of_pass():
        weights, descent = start.copy(), OnlineDescent(layout, rows, np.empty(0))
        descent.descend(weights, np.full(count, 0.01), np.zeros(count))
        return weights

    expected = end_of_pass()
    request.getfixturevalue("without_compiled").add("lane_count")
    assert end_of_pass() == pytest.approx(expected, abs=1e-5)


def test_ctrl_c_in_an_interpreted_kernel_is_not_lost_in_its_compiled_caller(
    without_compiled, monkeypatch, request
):
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, previous))
    without_compiled.add("gaussian")
    kernel_value = interpreter.kernel_value
    layout = layout_of("one hidden", "gaussian")
    engine = Engine(layout, random_observations(layout, 9, np.random.default_rng(5)))

    def interrupted(*arguments):
        signal.raise_signal(signal.SIGINT)
        return kernel_value(*arguments)

    monkeypatch.setattr(interpreter, "kernel_value", interrupted)
    with pytest.raises(KeyboardInterrupt):
        engine.loss(np.zeros(layout.weight_count))


@pytest.mark.parametrize("missing", [{"gaussian"}, {"gaussian", "evaluate"}], ids=len)
@pytest.mark.parametrize(
    "job", ["net-mc log 2", "net-gd log 2 / 0.1 batch", "aleco-train log 2", "net-rej log 2 100"]
)
def test_an_error_in_an_interpreted_kernel_fails_the_command(
    job, missing, without_compiled, cli, monkeypatch
):
    def load(*_):
        raise UserError("the loss is broken")

    Path("cases").write_text("1 2\n2 3\n3 5\n")
    cli(
        "net-spec log 1 2 1 / ih=1:2 bh=1 ho=1",
        "model-spec log real 0.5",
        "data-spec log 1 1 / cases .",
        "mc-spec log heatbath hybrid 5 0.3",
    )
    without_compiled.update(missing)
    monkeypatch.setattr(interpreter._interpret(LOSSES, np.float32), "load", load)
    assert "the loss is broken" in cli.refused(job)
    with Log("log") as log:
        assert not len(log.chains[0])


def test_a_kernel_named_before_any_fell_back_also_fails(without_compiled, monkeypatch):
    def loss_of(model):
        layout = layout_of("one hidden", model)
        engine = Engine(layout, random_observations(layout, 9, np.random.default_rng(6)))
        return engine.loss(np.zeros(layout.weight_count))

    expected = loss_of("binary")
    without_compiled.add("gaussian")
    monkeypatch.setattr(interpreter._interpret(LOSSES, np.float32), "load", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        loss_of("gaussian")
    assert loss_of("binary") == expected


def test_an_unknown_engine_is_refused(monkeypatch):
    monkeypatch.setenv("FBMPY_ENGINE", "fast")
    with pytest.raises(UserError, match="compiled or reference, not 'fast'"):
        load_kernels("dynamics")

"""net-mc and net-fit with --device gpu."""

import os
import sys
from pathlib import Path

import numpy as np
import pytest

from fbmpy.log import Log
from tests.oracle.test_oracle import POSTERIOR, assert_summary, replay
from tests.support.cluster import Cluster

pytestmark = pytest.mark.usefixtures("jax_back_end")

OPERATIONS = (
    "sample-sigmas heatbath hybrid 12:3 0.4 heatbath 0.5 tempered-hybrid 1.02 10 0.3"
    " metropolis 0.1 slice-1 1 3 0:1 heatbath dynamic 3 0.05"
)


@pytest.fixture
def specify(cli):
    generator = np.random.default_rng(1)
    inputs = generator.normal(size=(40, 2))
    targets = np.sin(inputs[:, 0]) + 0.2 * generator.normal(size=40)
    np.savetxt("cases", np.column_stack([inputs, targets]))
    Path("table").write_text("a b y\n" + Path("cases").read_text())

    def make(operations, *logs):
        for log in logs:
            cli(
                f"net-spec {log} 2 3 1 / ih=0.5:4:4 bh=0.5:4 ho=x1:4 bo=1",
                f"model-spec {log} real 0.5:2",
                f"data-spec {log} 2 1 / cases .",
                f"mc-spec {log} {operations}",
            )

    return make


@pytest.fixture
def batches(monkeypatch, jax_back_end):
    """The number of chains in each call to the device."""
    from fbmpy.engines.gpu import engine

    widths, run_program = [], engine.run_program

    def counted(program, model, data, stacked):
        widths.append(len(stacked[-1]))
        return run_program(program, model, data, stacked)

    monkeypatch.setattr(engine, "run_program", counted)
    return widths


def read(path, name):
    with Log(path) as log:
        return np.concatenate([chain.read(name) for chain in log.chains])


def assert_same_draws(path, other):
    for name in ("iteration", "weights", "sigmas", "rejection_rate"):
        np.testing.assert_allclose(read(path, name), read(other, name), atol=1e-6, err_msg=name)
    assert np.nanmean(read(path, "rejection_rate")) < 0.7


@pytest.mark.parametrize("operations", [OPERATIONS, "auto 6 12"], ids=["operations", "auto"])
def test_a_log_moves_between_devices_with_the_same_draws(
    cli, specify, batches, monkeypatch, operations
):
    """The runs are short, as the dynamics soon magnify differences in rounding."""
    monkeypatch.setenv("FBMPY_PRECISION", "double")
    specify(operations, "moved", "stayed")
    printed = cli("net-mc moved 2 --chains 3 --device gpu")
    assert ("JAX's CPU back end" in printed.err) == (os.environ["JAX_PLATFORMS"] == "cpu")
    cli("net-mc moved 4 --jobs 1", "net-mc moved 8 --device gpu")
    cli("net-mc stayed 8 --chains 3 --jobs 1")
    assert_same_draws("moved", "stayed")
    assert set(batches) == {3}
    with Log("moved") as moved, Log("stayed") as stayed:
        assert set(moved.chains[2].names) == set(stayed.chains[2].names)


def test_chains_take_turns_in_a_full_device(cli, specify, batches, monkeypatch):
    monkeypatch.setenv("FBMPY_PRECISION", "double")
    monkeypatch.setattr("fbmpy.engines.gpu.engine.MAX_BATCH", 3)
    specify(OPERATIONS, "gpu", "cpu")
    cli("net-mc gpu 2 2 --chains 2 --jobs 1", "net-mc gpu 6 2 --chains 5 --device gpu")
    cli("net-mc cpu 6 2 --chains 5 --jobs 1")
    assert max(batches) == 3
    assert_same_draws("gpu", "cpu")


def test_annealing_starts_from_the_prior(cli, specify, monkeypatch):
    monkeypatch.setenv("FBMPY_PRECISION", "double")
    specify("AIS sample-sigmas heatbath hybrid 5 0.3", "gpu", "cpu")
    for device in ("gpu", "cpu"):
        cli(f"mc-temp-sched {device} 0.01 0.3")
        cli(f"net-mc {device} 7 --chains 3 --jobs 1 --device {device}")
    assert_same_draws("gpu", "cpu")
    assert read("gpu", "log_weight") == pytest.approx(read("cpu", "log_weight"))


def test_net_fit_samples_on_the_device(cli, specify, batches):
    printed = cli(
        "net-fit table fitted --target y --hidden 2 --chains 2 --minutes 0.002 --device gpu"
    )
    assert set(batches) == {2}
    assert printed.err.count("JAX_PLATFORMS") <= 1
    assert np.isfinite(read("fitted", "weights")).all()


def test_a_posterior_and_its_rejection_rate_are_fbms(cli):
    def on_gpu(line, stdin):
        return cli(f"{line} --device gpu" if line.startswith("net-mc") else line, stdin=stdin)

    checked = []
    for step, printed in replay(on_gpu, POSTERIOR[0]):
        if "summary" in step:
            assert_summary(step, printed)
            checked.append(step["run"])
    assert any(line.startswith("net-tbl r ") for line in checked)


@pytest.mark.parametrize("line", ["net-mc log 5", "net-fit table fitted --target y"])
@pytest.mark.parametrize("lack", ["GPU", "JAX"])
def test_a_missing_gpu_is_refused_before_anything_is_written(
    cli, specify, monkeypatch, jax_back_end, line, lack
):
    if jax_back_end.devices()[0].platform != "cpu":
        pytest.skip("this machine has a GPU")
    specify("auto", "log")
    monkeypatch.delenv("JAX_PLATFORMS")
    if lack == "JAX":
        monkeypatch.setitem(sys.modules, "jax", None)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    message = cli.refused(f"{line} --device gpu")
    assert {"GPU": "JAX finds no GPU", "JAX": "needs JAX"}[lack] in message
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_scheduler_uses_its_workers_devices(cli, specify, monkeypatch, tmp_path_factory):
    pytest.importorskip("distributed")
    monkeypatch.setenv("FBMPY_PRECISION", "double")
    specify("heatbath hybrid 10 0.3", "gpu", "cpu")
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    try:
        cluster.add_workers(1)
        monkeypatch.delenv("JAX_PLATFORMS")  # the submitter needs no GPU
        line = f"--chains 2 --device gpu --scheduler {cluster.address}"
        cli(f"net-mc gpu 4 {line}", "net-mc cpu 4 --chains 2 --jobs 1")
        assert_same_draws("gpu", "cpu")

        cluster.processes[1].kill()
        cluster.add_workers(1, prelude="sys.modules['jax'] = None")
        assert "needs JAX" in cli.refused(f"net-mc gpu 8 {line}")
    finally:
        cluster.close()

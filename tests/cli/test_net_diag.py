import json

import numpy as np
import pytest
from scipy.signal import lfilter

from fbmpy.log import LogWriter

INPUTS = np.linspace(-1, 1, 30)
HIDDEN_NET = "1 2 1 / ih=1:2:2 bh=1 ho=1:2:2 bo=1"


@pytest.fixture
def regression(cli):
    np.savetxt("data", np.column_stack([INPUTS, 2 * INPUTS + 0.3 * np.sin(50 * INPUTS)]))

    def specify(net="1 1 / io=1:2 bo=1", model="real 0.3:2", data="1 1 / data ."):
        cli(f"net-spec log {net}", f"model-spec log {model}", f"data-spec log {data}")

    return specify


def write_chains(weights, sigmas, **columns):
    with LogWriter("log") as writer:
        for chain, (own_weights, own_sigmas) in enumerate(zip(weights, sigmas, strict=True)):
            count = len(own_weights)
            extras = {"sampler": 1, "rejection_rate": 0.2, **columns}
            rows = {name: np.broadcast_to(value, count) for name, value in extras.items()}
            rows.update(iteration=np.arange(1, count + 1), weights=own_weights, sigmas=own_sigmas)
            writer.extend(chain, rows)


def write_lines(chains=4, length=400, slope=2.0, correlation=0.3, **columns):
    """Chains of straight lines whose slopes scatter around `slope`."""
    noise = np.random.default_rng(0).normal(size=(4, chains, length))
    noise[..., 1:] *= np.sqrt(1 - correlation**2)
    noise = 0.05 * lfilter([1], [1, -correlation], noise)
    sigma, noise_sigma = np.exp(noise[2]), 0.3 * np.exp(noise[3])
    weights = np.stack([slope + noise[0], noise[1]], axis=-1)
    sigmas = np.stack([sigma, sigma, np.ones_like(sigma), noise_sigma, noise_sigma], axis=-1)
    write_chains(weights, sigmas, **columns)


def diagnosis(cli, arguments=""):
    return json.loads(cli(f"net-diag log --json {arguments}").out, parse_constant=pytest.fail)


def faults(cli, arguments=""):
    return [verdict["kind"] for verdict in diagnosis(cli, arguments)["verdicts"]]


@pytest.mark.parametrize(
    ("run", "expected"),
    [
        ({}, []),
        ({"chains": 1}, []),
        ({"slope": np.linspace(1, 2, 400)}, ["drifting"]),
        ({"slope": np.linspace(1, 2, 400), "chains": 1}, ["drifting"]),
        ({"slope": np.array([[2], [2], [2], [2.2]])}, ["chains_disagree"]),
        ({"correlation": 0.95}, ["few_draws"]),
        ({"length": 10}, ["few_draws"]),
        ({"warmup": 1}, ["few_draws"]),
        ({"log_weight": -np.arange(400.0)}, ["few_draws"]),
        ({"rejection_rate": 0.9}, ["rejections"]),
        ({"rejection_rate": 0.6}, []),
        ({"rejection_rate": 0.6, "correlation": 0.95}, ["few_draws", "rejections"]),
        ({"slope": 0.0}, ["collapsed"]),
        ({"slope": np.where(np.arange(400) == 7, np.inf, 2)}, ["not_finite"]),
        ({"sampler": 0}, ["not_sampled"]),
    ],
)
def test_each_fault_is_told_apart(cli, regression, run, expected):
    regression()
    write_lines(**run)
    found = diagnosis(cli)
    assert [verdict["kind"] for verdict in found["verdicts"]] == expected
    assert found["converged"] == (not expected)
    text = " ".join(cli("net-diag log").out.split())
    assert all(verdict["advice"] in text for verdict in found["verdicts"])
    if expected:
        assert found["verdicts"][0]["finding"] in cli.refused("net-diag log --strict")
    else:
        assert "No fault found" in cli("net-diag log --strict").out


def test_the_advised_range_leaves_out_a_slow_start(cli, regression):
    regression()
    write_lines(chains=1, length=1000, slope=2 - 2 * np.exp(-np.arange(1000) / 5))
    (verdict,) = diagnosis(cli)["verdicts"]
    assert verdict["kind"] == "drifting"
    assert faults(cli, verdict["advice"].split()[-1]) == []


def test_the_warm_up_is_left_out_and_one_chain_can_be_chosen(cli, regression):
    regression()
    warming = np.arange(400) < 100
    write_lines(slope=np.array([[2], [2], [2], [2.5]]) * ~warming, warmup=warming.astype(int))
    assert faults(cli) == ["chains_disagree"]
    one = diagnosis(cli, "--chain 3")
    assert (one["converged"], one["chains"], one["iterations"]) == (True, 1, [101, 400])
    assert "drifting" in faults(cli, "1: --chain 3")


def test_symmetries_change_nothing(cli, regression):
    generator = np.random.default_rng(0)
    weights = np.array([1, 0.3, 0, 1, 2, 0.5, 0]) + 0.03 * generator.normal(size=(2, 300, 7))
    sigmas = np.exp(0.1 * generator.normal(size=(2, 300, 9))) * [1, 1, 1, 1, 3, 0.5, 1, 1, 1]
    regression(HIDDEN_NET)
    write_chains(weights, sigmas)
    before = diagnosis(cli)
    weights[1] = weights[1][:, [1, 0, 3, 2, 5, 4, 6]] * [-1, 1, -1, 1, -1, 1, 1]
    sigmas[1] = sigmas[1][:, [0, 1, 2, 3, 5, 4, 6, 7, 8]]
    regression(HIDDEN_NET)
    write_chains(weights, sigmas)
    after = diagnosis(cli)
    assert after["converged"] and after["min_ess"] == pytest.approx(before["min_ess"], rel=0.01)
    names = [quantity["name"] for quantity in after["quantities"]]
    assert names[:5] == ["log likelihood", "sigma ih0", "sigma ih0, input 1", "sigma h0o", "noise"]


def test_predictions_and_their_errors_are_in_the_targets_units(cli, regression):
    regression(data="1 1 / data . / I / x0.01")
    write_lines(slope=0.02, correlation=0)
    quantities = {quantity["name"]: quantity for quantity in diagnosis(cli)["quantities"]}
    last = quantities["prediction at case 30"]
    assert last["error"] == pytest.approx(100 * 0.05 * np.sqrt(2 / 1600), rel=0.15)
    assert last["mean"] == pytest.approx(2, abs=4 * last["error"])


def test_long_and_unequal_chains_are_trimmed(cli, regression):
    regression()
    weights = [2 + 0.1 * np.random.default_rng(n).normal(size=(n, 2)) for n in (10_500, 12_000, 3)]
    write_chains(weights, [np.ones((len(each), 5)) for each in weights])
    found = diagnosis(cli)
    assert (found["converged"], found["chains"], found["draws"]) == (True, 2, 5250)
    for words in "1 chain(s) with too few", "last 10500", "One draw in 2", "never changed":
        assert words in " ".join(found["notes"])


def test_bad_requests_are_refused(cli, regression):
    regression()
    assert "no networks" in cli.refused("net-diag log")
    write_lines()
    assert "range" in cli.refused("net-diag log 500:")
    assert "chain 4" in cli.refused("net-diag log --chain 4")
    assert "1:x" in cli.refused("net-diag log 1:x")


def test_a_trainers_log_is_not_judged(cli, regression):
    regression()
    cli("net-gd log 30 / 0.1 batch")
    assert "committee" in cli("net-diag log").out
    assert diagnosis(cli)["max_rhat"] is None


@pytest.mark.parametrize(
    ("net", "model", "data"),
    [
        ("2 2", "real 1:4::4", "2 2"),
        ("2 2", "binary", "2 2 2"),
        ("2 3", "class", "2 1 3"),
        ("2 1", "count", "2 1 +"),
        ("2 1", "survival const-hazard", "2 1"),
        ("3 1", "survival pw-const-hazard 1 2", "2 1"),
        ("2 1", "real 1:4", None),
    ],
)
def test_a_healthy_run_of_any_model_raises_nothing(cli, net, model, data):
    generator = np.random.default_rng(0)
    inputs = generator.normal(size=(60, 2))
    noisy = inputs + generator.normal(size=(60, 2))
    targets = {
        "real": noisy,
        "binary": noisy > 0,
        "class": np.digitize(noisy[:, :1], [-0.5, 0.5]),
        "count": generator.poisson(np.exp(inputs[:, :1])),
        "survival": generator.exponential(np.exp(inputs[:, :1])),
    }[model.split()[0]]
    np.savetxt("data", np.column_stack([inputs, targets]), fmt="%g")
    cli(f"net-spec log {net} / io=1:4:4 bo=1", f"model-spec log {model}")
    cli(*[f"data-spec log {data} / data ."] if data else ["rand-seed log 1"], "net-gen log fix")
    cli(
        "mc-spec log repeat 3 sample-sigmas heatbath hybrid 9 0.3",
        "net-mc log 400 --chains 2 --jobs 1",
    )
    assert faults(cli, "51:") == []


def test_a_chain_with_huge_steps_is_told_so(cli, regression):
    regression()
    cli("net-gen log fix", "mc-spec log heatbath hybrid 10 5", "net-mc log 50")
    assert faults(cli) == ["few_draws", "rejections"]


def test_the_spirals_collapse_under_narrow_priors(cli, tmp_path):
    (tmp_path / "data").write_text(cli("gen-spirals").out)
    cli(
        "net-spec log 2 10 2 / ih=0.05:0.5 bh=0.05:0.5 ho=x0.05:0.5",
        "model-spec log class",
        "data-spec log 2 1 2 / data .",
        "net-gen log fix 0.5",
        "mc-spec log repeat 5 sample-sigmas heatbath hybrid 20:4 0.3",
        "net-mc log 300",
    )
    assert "collapsed" in faults(cli, "101:")

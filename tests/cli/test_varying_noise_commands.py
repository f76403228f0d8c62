"""The models with several outputs for a target, through every command that meets a model."""

import numpy as np
import pytest
from scipy import stats

import fbmpy

GRID = np.array([-0.8, 0.8])


def truth(kind, x):
    """SciPy's distribution of the target, or of its latent value."""
    if kind == "negative-binomial":
        size = np.exp(1 - x)
        return stats.nbinom(size, size / (size + np.exp(4 + x)))
    return stats.t(8, x, 0.4 * np.exp(x))


def specify(cli, model, cases=600):
    kind, generator = model.split()[0], np.random.default_rng(0)
    x = generator.uniform(-1, 1, cases)
    y = truth(kind, x).rvs(random_state=generator)
    if kind == "positive":
        y = 50 * np.logaddexp(y, 0) * (generator.random(cases) > 0.3 * ("zeros" in model))
    lines = [f"{a} {b}" for a, b in zip(x, y, strict=True)]
    with open("data", "w") as file:
        print("0.5 ?", *lines, sep="\n", file=file)
    cli(
        f"net-spec log 1 4 {2 + ('zeros' in model)} / ih=0.5:4 bh=0.5 ho=x0.3:4 io=1 bo=3",
        f"model-spec log {model}",
        f"data-spec log 1 1 {'+' * (kind == 'negative-binomial')} / data . data@1:9 .",
    )


MODELS = ["varying 8", "positive 50 0 1 8", "positive 50 0 1 8 zeros", "negative-binomial"]


@pytest.mark.parametrize("model", MODELS)
def test_sampling_finds_the_true_distribution_and_every_command_reads_it(cli, model):
    specify(cli, model)
    cli("mc-spec log auto 60", "net-mc log 120")
    kind, zeros = model.split()[0], 0.3 * ("zeros" in model)
    found = fbmpy.open_log("log").predict(GRID, [0.5, 0.9]).quantiles[:, :, 0]
    if kind == "positive":
        found = np.log(np.expm1(found / 50))
    reached = zeros + (1 - zeros) * truth(kind, GRID).cdf(found)
    # Four standard errors of a proportion among the 150 cases nearest to each point.
    assert (np.abs(reached - [[0.5], [0.9]]) < 4 * np.sqrt([[0.25], [0.09]]) / 150**0.5).all()

    assert model in cli("model-spec log").out
    guesses = np.loadtxt(cli("net-pred tpndDqQb log").out.splitlines())
    assert np.isfinite(guesses[1:]).all() and guesses.shape == (9, 11)
    assert len(cli("net-eval -t log 120 / 0 1 1").out.split()) == 4
    assert "nan" not in cli("net-tbl lLabo1@1y@1g@1z@1 log 120").out
    cli("net-report log page.html", "net-export log draws.nc", "committee log", "net-diag log")
    with open("page.html") as page:
        assert "within their 90% intervals" in page.read()


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    "lines",
    [
        ["net-gen log fix", "mc-spec log sample-sigmas heatbath hybrid 20 0.2", "net-mc log 20"],
        ["net-gd log 20 / 0.01 online"],
        ["net-gd log 20 / 0.01 batch"],
        ["aleco-train log 20 --error likelihood"],
    ],
)
def test_every_other_way_to_fit_lowers_the_loss(cli, model, lines):
    specify(cli, model, 60)
    cli(*lines)
    losses = np.loadtxt(cli("net-tbl l log").out.splitlines())
    assert losses[-1] < losses[0]


@pytest.mark.parametrize(
    ("model", "line", "message"),
    [
        ("varying", "ebl-train log --error likelihood", "cannot fit a varying model"),
        ("varying", "aleco-train log", "use --error likelihood"),
        ("varying", "model-spec log positive zeros", "needs 3 outputs, but the network has 2"),
        ("varying", "data-spec log 1 2 / data data", "a varying model has 1"),
        ("positive", "data-spec log 1 1 / data data,1", "is negative"),
        ("positive", "data-spec log 1 1 / data data,0", "only with 'zeros'"),
        ("negative-binomial", "data-spec log 1 1 / data .", "data-spec LOG 1 1 + /"),
    ],
)
def test_refusals(cli, model, line, message):
    specify(cli, model, 20)
    assert message in cli.refused(line)


def test_targets_are_checked_when_the_model_changes_after_them(cli):
    specify(cli, "varying", 20)
    cli("model-spec log positive")
    assert "is negative" in cli.refused("net-mc log 1")

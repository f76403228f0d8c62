"""Each operation passes a Geweke test on a small regression, and fails it once it is broken."""

import numpy as np
import pytest

from fbmpy.cases import Cases
from fbmpy.engines.cpu import Engine
from fbmpy.engines.posterior import Posterior
from fbmpy.mcmc import momentum
from fbmpy.mcmc.level import Level
from fbmpy.mcmc.state import ChainState
from fbmpy.net.layout import Layout
from fbmpy.net.likelihoods import parse_model
from fbmpy.net.priors import draw_sigmas, draw_weights
from fbmpy.samplers.operations import OperationSampler
from fbmpy.spec.network import NetSpec
from fbmpy.spec.operations import McSpec
from tests.support.geweke import geweke

LAYOUT = Layout(
    NetSpec.parse("1 1 1 / ih=1:8:8 ho=1:8 bo=0.5".split()), parse_model(["real", "0.6:8"])
)
INPUTS = np.array([[-1.0], [0.4], [1.5]])

# Steps are large, so that much rests on each decision.
DECIDING = [
    "heatbath hybrid 5 1.3",
    "heatbath hybrid 8:3 1.4",
    "heatbath hybrid 8:5 1.6",
    "heatbath hybrid 12:2:3 1.3 / leapfrog halfq",
    "heatbath hybrid 8/3 1.4",
    "heatbath hybrid 8/2:2 1.4",
    "heatbath hybrid 4 1.3:4 1:2",
    "heatbath hybrid 4 -0.5:-1",
    "multiply-stepsizes 2 1 set-adaptive-factor 2 heatbath hybrid 4 ^0.5",
    "repeat 3 heatbath 0.8 hybrid 3:2 1.4 negate",
    "heatbath tempered-hybrid 1.5 7 0.5",
    "heatbath tempered-hybrid 1.5 8:2 0.5",
    "slevel 0.1 repeat 3 heatbath 0.5 hybrid 2 1.4 negate",
    "repeat 3 metropolis 1.5",
    "repeat 3 metropolis -b 1.5",
    "slevel 0.05 0.02 repeat 4 metropolis 1.5",
    "met-1 2",
    "repeat 3 met-1 -b -r 2 1:2",
    "slice-1",
    "slevel 0.01 repeat 2 slice-1",
    "slice-1 0.5 3",
    "slice-1 0.3 -5",
    "slice-1 -s 3/0.5 8",
    "slevel 0.1 repeat 2 slice-1 -r -s -2 4",
    "sample-sigmas heatbath hybrid 5 1.3",
    "sample-lower-sigmas sample-hyper 1 sample-noise met-1 2",
]
MOMENTUM_ONLY = ["heatbath", "heatbath 0.7 negate", "radial-heatbath", "mix-momentum 0.8"]


def run_geweke(operations, temperature=1.0):
    engine = Engine(LAYOUT, Cases(INPUTS, np.zeros((3, 1))))
    target = Posterior(engine)
    sampler = OperationSampler(McSpec.parse(operations.split()), target, temperature=temperature)

    def draw_prior(generator):
        sigmas = draw_sigmas(LAYOUT, generator)
        weights = draw_weights(LAYOUT, sigmas, generator)
        row = {"weights": weights, "sigmas": sigmas, "momentum": generator.normal(size=3)}
        if "slevel" in operations:
            row.update(slevel=generator.uniform(-1, 1), slevel_drift=0.0, slevel_jitter=1.0)
        return row

    def draw_data(row, generator):
        noise = generator.normal(0, row["sigmas"][-1], (3, 1))
        engine.set_rows(Cases(INPUTS, engine.outputs(row["weights"]) + noise))

    def statistics(row, _):
        target.sigmas[:] = row["sigmas"]
        sizes = np.log(0.1 + np.concatenate([row["weights"], row["momentum"]]) ** 2)
        totals = np.arcsinh([target.energy(row["weights"]), row["momentum"] @ row["momentum"]])
        return [*totals, *sizes, *np.log(row["sigmas"]), abs(row.get("slevel", 0))]

    return geweke(draw_prior, draw_data, lambda row, _, g: sampler.iterate(row, g), statistics, 600)


@pytest.mark.parametrize("operations", DECIDING + MOMENTUM_ONLY)
def test_an_operation_passes_geweke(operations):
    run_geweke(operations).assert_invariant()


@pytest.mark.parametrize("operations", DECIDING)
def test_a_lenient_decision_fails_geweke(operations, monkeypatch):
    fair = ChainState.draw_allowance
    monkeypatch.setattr(ChainState, "draw_allowance", lambda state: 50 + fair(state))
    run_geweke(operations).assert_broken()


def test_a_level_that_is_rescaled_the_wrong_way_fails_geweke(monkeypatch):
    rescale = Level.rescale
    monkeypatch.setattr(Level, "rescale", lambda level, change: rescale(level, -change))
    run_geweke("slevel 0.01 repeat 2 slice-1").assert_broken()


@pytest.mark.parametrize("operations", MOMENTUM_ONLY)
def test_momenta_of_the_wrong_size_fail_geweke(operations, monkeypatch):
    rescale = momentum._rescale
    if operations.startswith("mix"):
        monkeypatch.setattr(
            momentum, "_rescale", lambda state, energy: rescale(state, 1.2 * energy)
        )
    run_geweke(operations, temperature=1.5).assert_broken()


def test_dynamics_without_a_decision_are_right_only_for_small_steps():
    run_geweke("heatbath dynamic 20 0.05").assert_invariant()
    run_geweke("heatbath dynamic 3 1.5").assert_broken()

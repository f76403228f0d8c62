"""Each operation passes a Geweke test on a small regression, and fails it once it is broken."""

import numpy as np
import pytest
from scipy.special import expit

from fbmpy.cases import Cases
from fbmpy.engines.cpu import Engine
from fbmpy.engines.posterior import Posterior
from fbmpy.mcmc import momentum
from fbmpy.mcmc.level import Level
from fbmpy.mcmc.state import ChainState
from fbmpy.net.priors import weight_scales
from fbmpy.samplers.operations import OperationSampler
from fbmpy.spec.operations import McSpec
from tests.support.geweke import geweke
from tests.support.operations import INPUTS, LAYOUT, run_geweke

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
    "slice-over 3 0.2",
    "slevel 0.01 repeat 2 slice-over -r 4 0 8 1",
    "slice-over 3 0 0.3 -5",
    "slice 4",
    "slevel 0.01 slice -g 4 slice -G 4",
    "slice-gaussian 2",
    "slice-gaussian -e 5",
    "slevel 0.01 slice-inside 6",
    "slevel 0.01 slice-outside 6/2 0.8",
    "heatbath hybrid 4:2 3 / opt2 sym firstq",
    "heatbath hybrid 4:2 5 / opt4 sym",
]
SPIRALS = [
    "heatbath spiral 1.4 5 0.7",
    "heatbath double-spiral 0.7 5 0.7 / leapfrog halfq",
    "heatbath spiral 1.4 4 1.2 / opt2",
]
MOMENTUM_ONLY = ["heatbath", "heatbath 0.7 negate", "radial-heatbath", "mix-momentum 0.8"]


@pytest.mark.parametrize("operations", DECIDING + SPIRALS + MOMENTUM_ONLY)
def test_an_operation_passes_geweke(operations):
    run_geweke(operations).assert_invariant()


@pytest.mark.parametrize("operations", DECIDING)
def test_a_lenient_decision_fails_geweke(operations, monkeypatch):
    fair = ChainState.draw_allowance
    monkeypatch.setattr(ChainState, "draw_allowance", lambda state: 50 + fair(state))
    run_geweke(operations, chains=300).assert_broken()


@pytest.mark.parametrize("operations", SPIRALS)
def test_a_spiral_that_always_starts_at_one_end_fails_geweke(operations, monkeypatch):
    fair = Posterior.spiral
    monkeypatch.setattr(
        Posterior, "spiral", lambda *given, **named: fair(*given, **named | {"start": 0})
    )
    run_geweke(operations).assert_broken()


def test_gaussian_gibbs_needs_its_decision_where_conditionals_are_not_gaussian(monkeypatch):
    run_geweke("gaussian-gibbs").assert_invariant()
    monkeypatch.setattr(ChainState, "draw_fresh_allowance", lambda state: np.inf)
    run_geweke("gaussian-gibbs", chains=2000).assert_broken()


@pytest.mark.parametrize("temperature", [1, 3])
def test_binary_gibbs_keeps_a_posterior_that_is_confined_to_0_and_1(temperature):
    engine = Engine(LAYOUT, Cases(INPUTS, np.zeros((3, 1))))
    spec, sigmas = McSpec.parse(["binary-gibbs"]), LAYOUT.sigma_width
    sampler = OperationSampler(spec, Posterior(engine), temperature=temperature)
    chance_of_one = expit(-0.5 / weight_scales(LAYOUT, sigmas) ** 2)

    def draw_data(weights, generator):
        targets = engine.outputs(weights) + generator.normal(0, sigmas[-1], (3, 1))
        engine.set_rows(Cases(INPUTS, targets))

    outcome = geweke(
        lambda generator: 1.0 * (generator.random(3) < chance_of_one),
        draw_data,
        lambda weights, _, g: sampler.iterate({"weights": weights, "sigmas": sigmas}, g)["weights"],
        lambda weights, _: [*weights, engine.loss(weights, sigmas[-1:])],
        600,
    )
    outcome.assert_invariant() if temperature == 1 else outcome.assert_broken()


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

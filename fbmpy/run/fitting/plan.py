"""net-fit's defaults: the network, its priors, and how the time is shared out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fbmpy.data.training_set import TrainingSet
from fbmpy.net.likelihoods import Likelihood, parse_model
from fbmpy.spec.network import NetSpec
from fbmpy.spec.operations import McSpec
from fbmpy.train.adam import BATCH

DEFAULT_MINUTES = 5.0
DEFAULT_HIDDEN = (50,)
NOISE = "0.05:0.5::12"  # t: heavy tails blunt outliers, but heavier ones give up on hard cases

WARMUP_SHARE = 0.4  # of the time
SHORTEST_WARMUP, LONGEST_WARMUP = 150, 1000  # iterations
FEWEST_STEPS, MOST_STEPS = 10, 1000  # leapfrog steps in an iteration
USUAL_CHAINS, FEWEST_CHAINS = 4, 2

# With so many cases that trajectories must be short, mini-batches find a start much sooner.
MANY_CASES, SHORT_STEPS = 5000, 200
START_SHARE = 0.15  # of the time
FEWEST_UPDATES, MOST_UPDATES = 300, 50_000

# A model of the cost, not a measurement, so that the same command makes the same draws.
SECONDS_A_WEIGHT, SECONDS_A_UNIT = 1.5e-10, 1.5e-9  # in a leapfrog step, for each case
FEWEST_CHARGED_CASES = 100
OVERHEAD_STEPS, OVERHEAD_SECONDS = 5, 1e-3  # of an iteration
UPDATE_SECONDS = 6e-5  # of a mini-batch, besides its gradient


@dataclass(frozen=True)
class FitPlan:
    net: NetSpec
    model: Likelihood
    chains: int
    warmup: int
    steps: int
    affordable: int  # the iterations that the time should allow, if each takes all its steps
    updates: int = 0  # by Adam, to each chain's starting network

    @property
    def operations(self) -> McSpec:
        return McSpec.parse(["auto", str(self.warmup), str(self.steps)])


def plan_fit(
    training: TrainingSet,
    hidden: Sequence[int] | None,
    minutes: float,
    cores: int,
    chains: int | None = None,
    iterations: int | None = None,
) -> FitPlan:
    """With `iterations`, the plan depends on neither the minutes nor the cores."""
    classes = len(training.table.labels)
    model = parse_model({0: f"real {NOISE}", 2: "binary"}.get(classes, "class").split())
    hidden = DEFAULT_HIDDEN if hidden is None else hidden
    net = _network(training.data.inputs, hidden, classes if classes > 2 else 1)
    if iterations is not None:
        warmup = min(int(WARMUP_SHARE * iterations), LONGEST_WARMUP)
        return FitPlan(net, model, chains or USUAL_CHAINS, warmup, MOST_STEPS, iterations)

    step = _step_seconds(net, len(training.cases))
    overhead = OVERHEAD_SECONDS + OVERHEAD_STEPS * step
    longest = overhead + MOST_STEPS * step

    def chain_seconds(count: int) -> float:
        return 60 * minutes * min(cores / count, 1)

    if chains is None:  # when time is short, a few chains that get somewhere beat many
        is_ample = WARMUP_SHARE * chain_seconds(USUAL_CHAINS) >= SHORTEST_WARMUP * longest
        chains = USUAL_CHAINS if is_ample else int(np.clip(cores, FEWEST_CHAINS, USUAL_CHAINS))
    seconds = WARMUP_SHARE * chain_seconds(chains)
    steps = int(np.clip((seconds / SHORTEST_WARMUP - overhead) / step, FEWEST_STEPS, MOST_STEPS))
    fitting = max(seconds / (overhead + steps * step), 10)
    affordable = int(min(fitting / WARMUP_SHARE, 1e12))
    updates = 0
    if len(training.cases) >= MANY_CASES and steps <= SHORT_STEPS:
        update = UPDATE_SECONDS + _step_seconds(net, BATCH)
        most = START_SHARE * 60 * minutes / chains / update
        updates = int(np.clip(most, FEWEST_UPDATES, MOST_UPDATES))
    warmup = round(min(fitting, LONGEST_WARMUP))
    return FitPlan(net, model, chains, warmup, steps, affordable, updates)


def _network(inputs: int, hidden: Sequence[int], outputs: int) -> NetSpec:
    """Each input's weights have a sigma of their own, so that irrelevant ones fade away."""
    priors = ["ih=x0.2:0.5:1", "bh=0.1:0.5"]
    for layer in range(1, len(hidden)):
        priors += [f"hh{layer}=x0.3:0.5", f"bh{layer}=0.1:0.5"]
    priors = [*priors, "ho=x0.3:0.5"] if hidden else ["io=0.1:0.5:1"]
    return NetSpec.parse([*map(str, (inputs, *hidden, outputs)), "/", *priors, "bo=3"])


def _step_seconds(net: NetSpec, cases: int) -> float:
    weights, units = sum(map(net.parameter_count, net.groups)), sum(net.sizes[1:])
    return max(cases, FEWEST_CHARGED_CASES) * (SECONDS_A_WEIGHT * weights + SECONDS_A_UNIT * units)

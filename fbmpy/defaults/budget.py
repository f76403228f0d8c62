"""How net-fit spends its time and the room in its log.

Costs are modelled, not measured, so that the same command makes the same draws.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from fbmpy.cases import Cases
from fbmpy.net.layout import Layout
from fbmpy.spec.operations import ANCHORS_KEPT, MOST_ANCHORED_WEIGHTS, McSpec
from fbmpy.spec.sampling import Sampling
from fbmpy.spec.transform import Transform

DEFAULT_MINUTES, EXACT_MINUTES = 1.0, 5.0
USUAL_CHAINS, FEWEST_CHAINS = 4, 2
WARMUP_SHARE = 0.4  # of the iterations up to the first check
GROWTH = 1.5  # of the draws, from one check to the next
LOG_BYTES, FEWEST_ROWS = 36e6, 30  # a chain may keep this many rows, whatever their size
SPARSE, SPARSE_BYTES = 1 / 3, 12  # below this share of nonzero inputs, each costs about so much
WARMUP_ROWS = 0.1  # the share of a chain's rows that its warm-up may take

# The quick sampler. More cases need more steps, to pass over them and to fit finer detail.
BATCH, QUICK_WARMUP, QUICK_DRAWS, MOST_QUICK_DRAWS = 256, 20, 30, 70
FIRST_CHECK = QUICK_WARMUP + QUICK_DRAWS
STEPS_A_CASE, USUAL_STEPS = 0.15, (500, 800)
FEWEST_QUICK_STEPS, MOST_QUICK_STEPS = 40, 10**6
WORTHWHILE_STEPS = 100  # if four chains could not each afford these, fewer run
LONGEST_STEPSIZE, USUAL_HEAT = 2.0, 16  # see plain_batching
LARGEST_BATCH = 1024  # in rows
MOST_HEAT = 6  # the stepsize squared, times the number of batches

# The exact sampler.
START_SHARE = 0.2  # of a given number of iterations, at most, go to the quick one to find a start
SHORTEST_WARMUP, LONGEST_WARMUP, EXACT_DRAWS = 150, 1000, 200
FEWEST_STEPS, MOST_STEPS = 10, 1000  # leapfrog steps in an iteration

SECONDS_A_WEIGHT, SECONDS_A_UNIT = 1e-10, 1.5e-9  # in a gradient, for each case
OVERHEAD_CASES = 60  # what the rest of a step costs


@dataclass(frozen=True)
class Phase:
    """One sampler's part of a fit. The predictions are checked after each round."""

    operations: McSpec
    rounds: tuple[Sampling, ...]


@dataclass(frozen=True)
class Budget:
    chains: int
    quick: Phase
    exact: Phase | None = None  # it starts where the quick phase has warmed up


@dataclass(frozen=True)
class Wishes:
    """With `iterations`, a budget depends on neither the minutes nor the cores."""

    minutes: float
    cores: int
    chains: int | None = None
    iterations: int | None = None
    exact: bool = False


@dataclass(frozen=True)
class Batching:
    """How the quick sampler goes through the rows of observations."""

    size: int = BATCH
    stepsize: float = 1.0
    lumpiness: float = 1.0  # of the cases' weights, by which the sampler enlarges its batches
    rows_a_case: float = 1.0

    def words(self) -> list[str]:
        is_usual = (self.size, self.stepsize) == (BATCH, 1)
        return [] if is_usual else [str(self.size), f"{self.stepsize:.2g}"]


def plain_batching(cases: Cases, classifies: bool) -> Batching:
    """The batches' errors heat a chain by about stepsize² × batches, so few allow long steps.

    Classes gain nothing from them: a few cases on a boundary are far stiffer than the average.
    """
    if classifies:
        return Batching(lumpiness=cases.lumpiness)
    batches = max(cases.total_weight, len(cases)) / BATCH
    stepsize = float(np.clip(math.sqrt(USUAL_HEAT / batches), 1, LONGEST_STEPSIZE))
    return Batching(stepsize=stepsize, lumpiness=cases.lumpiness)


def hazard_batching(layout: Layout, raw: Cases, scale: Transform) -> Batching:
    """Larger batches and shorter steps than usual.

    A case has a row for each piece that it enters, so few rows of a batch hold an event. And the
    loss grows exponentially, so a chain that the batches' noise overheats does not come back.
    """
    assert raw.targets is not None
    rows = layout.observe(replace(raw, inputs=raw.inputs[:, :0], targets=raw.targets * scale.scale))
    size = min(round(BATCH * len(rows) / len(raw)), LARGEST_BATCH)
    batches = len(rows) / (size * max(rows.lumpiness, 1))
    stepsize = min(math.sqrt(MOST_HEAT / batches), 1)
    return Batching(size, stepsize, rows.lumpiness, len(rows) / len(raw))


def stored_bytes(cases: Cases) -> int:
    """About what the cases take in the log, which compresses arrays that are mostly zeros."""
    assert cases.targets is not None
    nonzero = int(np.count_nonzero(cases.inputs))
    is_sparse = nonzero < SPARSE * cases.inputs.size
    return cases.targets.nbytes + (SPARSE_BYTES * nonzero if is_sparse else cases.inputs.nbytes)


def plan_budget(
    layout: Layout, cases: int, data_bytes: int, wishes: Wishes, batching: Batching | None = None
) -> Budget:
    batching = batching or Batching()
    observations = round(cases * batching.rows_a_case)
    batch = min(observations, round(batching.size * max(batching.lumpiness, 1)))
    step_seconds = _step_seconds(layout, batch)
    chains = wishes.chains or _affordable_chains(step_seconds, wishes)
    steps = _quick_steps(cases, step_seconds, chains, wishes)
    rows = max(int((LOG_BYTES - data_bytes) / (chains * _row_bytes(layout, wishes))), FEWEST_ROWS)

    warmup = QUICK_WARMUP
    if wishes.iterations is not None:
        share = START_SHARE if wishes.exact else WARMUP_SHARE
        warmup = min(int(share * wishes.iterations), QUICK_WARMUP)
    quick = McSpec.parse(["langevin", str(warmup), str(steps), *batching.words()])
    if wishes.exact:
        exact = _exact_phase(layout, observations, warmup, rows, chains, wishes)
        return Budget(chains, Phase(quick, tuple(_thinned(0, warmup, 1))), exact)

    last = wishes.iterations
    if last is None:
        affordable = int(_chain_seconds(wishes, chains) / (steps * step_seconds)) - warmup
        draws = min(MOST_QUICK_DRAWS, affordable, int((1 - WARMUP_ROWS) * rows))
        last = warmup + max(draws, QUICK_DRAWS)
    return Budget(chains, Phase(quick, tuple(_rounds(0, warmup, QUICK_DRAWS, last, rows))))


def _affordable_chains(step_seconds: float, wishes: Wishes) -> int:
    needed = FIRST_CHECK * WORTHWHILE_STEPS * step_seconds
    if wishes.iterations is None and _chain_seconds(wishes, USUAL_CHAINS) < needed:
        return int(np.clip(wishes.cores, FEWEST_CHAINS, USUAL_CHAINS))
    return USUAL_CHAINS


def _quick_steps(cases: int, step_seconds: float, chains: int, wishes: Wishes) -> int:
    """The steps in an iteration: more for more minutes, and no more than reach the first check."""
    usual = int(np.clip(STEPS_A_CASE * cases, *USUAL_STEPS))
    if wishes.iterations is not None:
        return usual
    affordable = _chain_seconds(wishes, chains) / (FIRST_CHECK * step_seconds)
    if wishes.exact:
        steps = min(usual, affordable / 2)
    else:
        steps = min(usual * max(wishes.minutes / DEFAULT_MINUTES, 1), affordable)
    return int(np.clip(steps, FEWEST_QUICK_STEPS, MOST_QUICK_STEPS))


def _row_bytes(layout: Layout, wishes: Wishes) -> float:
    """Roughly: the network, what its sampler has tuned, and some statistics."""
    numbers = 1.05 * layout.weight_count + 3 * layout.sigma_count + 50
    if wishes.exact and layout.weight_count <= MOST_ANCHORED_WEIGHTS:
        numbers *= 1 + ANCHORS_KEPT  # each is a copy of about as much
    return 8 * numbers


def _exact_phase(
    layout: Layout, cases: int, start: int, rows: int, chains: int, wishes: Wishes
) -> Phase:
    if wishes.iterations is not None:
        steps, count = MOST_STEPS, wishes.iterations - start
    else:
        seconds, step = _chain_seconds(wishes, chains), _step_seconds(layout, cases)
        fitting = WARMUP_SHARE * seconds / (SHORTEST_WARMUP * step)
        steps = int(np.clip(fitting, FEWEST_STEPS, MOST_STEPS))
        count = int(np.clip(seconds / (steps * step), 25, 1e9))
    warmup = min(int(WARMUP_SHARE * count), LONGEST_WARMUP)
    rounds = _rounds(start, start + warmup, max(EXACT_DRAWS, warmup), start + count, rows)
    return Phase(McSpec.parse(["auto", str(warmup), str(steps)]), tuple(rounds))


def _rounds(start: int, warm: int, draws: int, last: int, rows: int) -> Iterator[Sampling]:
    """They end at set iterations, so a fit that settles does not depend on the machine's speed.

    Half of the rows go to the rounds by their lengths. The other half go to them equally, since
    most fits stop after an early, short round.
    """
    yield from _thinned(start, warm, WARMUP_ROWS * rows)
    ends = [warm]
    while ends[-1] < last:
        ends.append(warm + draws if last - warm > 1.25 * draws else last)
        draws = int(GROWTH * draws)
    for reached, goal in pairwise(ends):
        share = ((goal - reached) / (last - warm) + 1 / (len(ends) - 1)) / 2
        fewest = QUICK_DRAWS if reached == warm else 1  # the first check needs these to judge by
        yield from _thinned(reached, goal, max((1 - WARMUP_ROWS) * rows * share, fewest))


def _thinned(start: int, goal: int, rows: float) -> Iterator[Sampling]:
    """Runs that end exactly at `goal`, and save about so many rows on the way."""
    every = max(1, round((goal - start) / rows))
    if goal - goal % every > start:
        yield Sampling(goal - goal % every, save_every=every)
    if goal % every:
        yield Sampling(goal, save_every=goal)


def _chain_seconds(wishes: Wishes, chains: int) -> float:
    return 60 * wishes.minutes * min(wishes.cores / chains, 1)


def _step_seconds(layout: Layout, cases: int) -> float:
    units = sum(layout.net.sizes[1:])
    a_case = SECONDS_A_WEIGHT * layout.weight_count + SECONDS_A_UNIT * units
    return (cases + OVERHEAD_CASES) * a_case

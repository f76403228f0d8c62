"""How net-fit spends its time and the room in its log.

Costs are modelled, not measured, so that the same command makes the same draws.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from fbmpy.cases import Cases
from fbmpy.net.layout import Layout
from fbmpy.spec.operations import ANCHORS_KEPT, MOST_ANCHORED_WEIGHTS, McSpec
from fbmpy.spec.sampling import Sampling

DEFAULT_MINUTES, EXACT_MINUTES = 1.0, 5.0
USUAL_CHAINS, FEWEST_CHAINS = 4, 2
GROWTH = 1.5  # of the draws, from one check to the next
LOG_BYTES, FEWEST_ROWS = 36e6, 30  # a chain may keep this many rows, whatever their size
SPARSE, SPARSE_BYTES = 1 / 3, 12  # below this share of nonzero inputs, each costs about so much
WARMUP_ROWS = 0.1  # the share of a chain's rows that its warm-up may take

# The quick sampler. More cases need more steps, to pass over them and to fit finer detail.
BATCH, QUICK_WARMUP, QUICK_DRAWS, MOST_QUICK_DRAWS = 128, 10, 30, 70
FIRST_CHECK = QUICK_WARMUP + QUICK_DRAWS
STEPS_A_CASE, USUAL_STEPS = 0.075, (200, 1000)  # in an iteration, at first
LONGEST_BY_CASES = 1 / 16_000  # times the squared cases: the most steps that they can repay
FEWEST_QUICK_STEPS, MOST_QUICK_STEPS = 40, 10**6
WORTHWHILE_STEPS = 100  # if four chains could not each afford these, fewer run

# The exact sampler.
WARMUP_SHARE = 0.4  # of the iterations up to the first check
START_SHARE = 0.25  # of a given number of iterations, at most, are the quick one's warm-up
SHORTEST_WARMUP, LONGEST_WARMUP, EXACT_DRAWS = 150, 1000, 200
FEWEST_STEPS, MOST_STEPS = 10, 1000  # leapfrog steps in an iteration

SECONDS_A_WEIGHT, SECONDS_A_UNIT = 5e-11, 1.5e-9  # in a gradient, for each case
OVERHEAD_CASES = 40  # what the rest of a step costs


@dataclass(frozen=True)
class Phase:
    """One mc-spec's part of a fit. The predictions are checked after each of the rounds."""

    operations: McSpec
    warmup: tuple[Sampling, ...]
    rounds: tuple[Sampling, ...] = ()


@dataclass(frozen=True)
class Budget:
    """Each phase warms up where the last did. The first that suffices goes on to its rounds."""

    chains: int
    phases: tuple[Phase, ...]
    is_exact: bool = False  # the last phase is, and no other will do
    is_open_ended: bool = False  # it goes on even if its rounds are too few to settle


@dataclass(frozen=True)
class Wishes:
    """With `iterations`, a budget depends on neither the minutes nor the cores."""

    minutes: float
    cores: int
    chains: int | None = None
    iterations: int | None = None
    exact: bool = False
    neighbours: bool = False


def stored_bytes(cases: Cases) -> int:
    """About what the cases take in the log, which compresses arrays that are mostly zeros."""
    assert cases.targets is not None
    nonzero = int(np.count_nonzero(cases.inputs))
    is_sparse = nonzero < SPARSE * cases.inputs.size
    return cases.targets.nbytes + (SPARSE_BYTES * nonzero if is_sparse else cases.inputs.nbytes)


def plan_budget(layout: Layout, observations: Cases, data_bytes: int, wishes: Wishes) -> Budget:
    """A case is one observation, unless its hazard has several pieces."""
    count, batch = len(observations), round(BATCH * observations.heaviness)
    step_seconds = _step_seconds(layout, min(batch, count))
    chains = wishes.chains or _affordable_chains(step_seconds, wishes)
    rows = max(int((LOG_BYTES - data_bytes) / (chains * _row_bytes(layout, wishes))), FEWEST_ROWS)
    affordable = _chain_seconds(wishes, chains) / step_seconds
    lengths = _quick_lengths(count, affordable, wishes)
    warmup = QUICK_WARMUP
    if wishes.iterations is not None:
        warmup = min(int(START_SHARE * wishes.iterations), QUICK_WARMUP)

    phases = []
    for number, steps in enumerate(lengths):
        quick, warm = (
            McSpec.parse(["langevin", str(warmup), str(steps)]),
            (number + 1) * warmup,
        )
        affordable -= warmup * steps
        draws = min(MOST_QUICK_DRAWS, int(affordable / steps), int((1 - WARMUP_ROWS) * rows))
        last = wishes.iterations or warm + max(draws, QUICK_DRAWS)
        # Two rows show whether the loss is still falling.
        warming = _thinned(warm - warmup, warm, 2)
        phases.append(Phase(quick, tuple(warming), tuple(_rounds(warm, QUICK_DRAWS, last, rows))))
    if wishes.exact:
        exact = _exact_phase(layout, count, warmup, rows, chains, wishes)
        return Budget(chains, (phases[0], exact), is_exact=True, is_open_ended=True)
    return Budget(chains, tuple(phases), is_open_ended=wishes.iterations is not None)


def _affordable_chains(step_seconds: float, wishes: Wishes) -> int:
    needed = FIRST_CHECK * WORTHWHILE_STEPS * step_seconds
    if wishes.iterations is None and _chain_seconds(wishes, USUAL_CHAINS) < needed:
        return int(np.clip(wishes.cores, FEWEST_CHAINS, USUAL_CHAINS))
    return USUAL_CHAINS


def _quick_lengths(observations: int, affordable: float, wishes: Wishes) -> list[int]:
    """The steps in an iteration of each phase. They double, to the most that there is time for.

    `affordable` is in steps of a chain. More minutes lengthen every phase.
    """
    first = float(np.clip(STEPS_A_CASE * observations, *USUAL_STEPS))
    if wishes.iterations is not None:
        return [int(first)]
    if wishes.exact:
        return [int(np.clip(affordable / (2 * FIRST_CHECK), FEWEST_QUICK_STEPS, first))]
    patience = max(wishes.minutes / DEFAULT_MINUTES, 1)
    longest = patience * max(2 * first, LONGEST_BY_CASES * observations**2)
    # The earlier phases together are about as long as the last one's warm-up.
    longest = min(longest, affordable / (FIRST_CHECK + QUICK_WARMUP), MOST_QUICK_STEPS)
    longest = max(longest, FEWEST_QUICK_STEPS)
    doublings = max(round(math.log2(longest / (patience * first))), 0)
    return [int(longest / 2**left) for left in range(doublings, -1, -1)]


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
    warm = start + warmup
    warming = _thinned(start, warm, WARMUP_ROWS * rows)
    rounds = _rounds(warm, max(EXACT_DRAWS, warmup), start + count, rows)
    return Phase(McSpec.parse(["auto", str(warmup), str(steps)]), tuple(warming), tuple(rounds))


def _rounds(warm: int, draws: int, last: int, rows: int) -> Iterator[Sampling]:
    """They end at set iterations, so a fit that settles does not depend on the machine's speed.

    Half of the rows go to the rounds by their lengths. The other half go to them equally, since
    most fits stop after an early, short round.
    """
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
    a_case = SECONDS_A_WEIGHT * layout.connection_count + SECONDS_A_UNIT * units
    return (cases + OVERHEAD_CASES) * a_case

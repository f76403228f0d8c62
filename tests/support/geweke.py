"""The joint-distribution test of Geweke (2004), "Getting it right", for any transition.

A transition that leaves each posterior invariant, alternated with fresh data given the parameters,
leaves the joint distribution of parameters and data invariant. We run many short chains, each from
an exact draw, so the changes in a statistic are independent with mean zero, and their standard
error needs no estimate of autocorrelation.
"""

from dataclasses import dataclass

import numpy as np

# A correct move exceeds this in one statistic of 150,000.
Z_LIMIT = 4.5


@dataclass
class Outcome:
    z_scores: np.ndarray  # of each statistic's mean change
    moved: float  # the fraction of transitions that changed some statistic

    @property
    def worst(self):
        return np.abs(self.z_scores).max()

    def assert_invariant(self):
        assert self.moved > 0.2, f"only {self.moved:.0%} of transitions moved"
        assert self.worst < Z_LIMIT, self.z_scores.round(1)

    def assert_broken(self):
        assert self.worst > Z_LIMIT, f"the broken control passed: {self.z_scores.round(1)}"


def geweke(draw_prior, draw_data, transition, statistics, chains=1000, length=3, seed=0):
    """Test `transition(state, data, generator) -> state`, which may work in place.

    `draw_prior(generator)` gives a state, `draw_data(state, generator)` data, and
    `statistics(state, data)` a vector. Use statistics with light tails (logs, tanh), and include
    one that joins state and data, such as the log likelihood.
    """
    generator = np.random.default_rng(seed)
    changes, moves = [], 0
    for _ in range(chains):
        state, change = draw_prior(generator), 0.0
        for _ in range(length):
            data = draw_data(state, generator)
            before = np.array(statistics(state, data), dtype=float)
            state = transition(state, data, generator)
            step = np.asarray(statistics(state, data)) - before
            change = change + step
            moves += step.any()
        changes.append(change)
    changes = np.array(changes)
    assert np.isfinite(changes).all(), "a statistic was not finite"
    # The floor keeps rounding in a conserved statistic from counting as a change.
    errors = np.maximum(changes.std(axis=0, ddof=1) / np.sqrt(chains), 1e-9)
    return Outcome(changes.mean(axis=0) / errors, moves / (chains * length))

"""The self-tuning sampler: trajectories of weights and sigmas together, then a Gibbs sweep."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.cases import Cases
from fbmpy.engines.gibbs import SigmaSampler
from fbmpy.engines.interfaces import AnyEngine, AnyJointPosterior, AnyWhitenedTarget
from fbmpy.engines.step_scales import StepScales
from fbmpy.engines.targets import make_joint_target
from fbmpy.ladder import Ladder
from fbmpy.mcmc.adaptation import adapt_step, follow, follow_squares
from fbmpy.mcmc.jittered import jittered_hybrid
from fbmpy.mcmc.state import ChainState
from fbmpy.mcmc.target import Target
from fbmpy.mcmc.whitening import FLOOR
from fbmpy.net.layout import Layout
from fbmpy.net.priors import fixed_sigmas
from fbmpy.rows import Row
from fbmpy.samplers.anchors import Anchors
from fbmpy.samplers.auto_tuning import TUNED_BY_SIGMA, Placement, prior_distance
from fbmpy.samplers.interface import Sampler
from fbmpy.samplers.starts import is_usable, noise_precision, random_weights
from fbmpy.spec.operations import McSpec
from fbmpy.spec.sampling import Sampling

FIRST_STEP = 0.1
START_SIGMA = 0.5
SETTLING = 8  # first iterations, in which sigmas stay put lest they collapse before weights fit
WALL = 0.3  # the share of one case's greatest curvature that the scales allow for
LENGTH_FACTOR = 4  # a trajectory's length, over a typical weight's prior scale
SHORTEST_TRAJECTORY = 8
ITERATION_STEPS = 100  # short trajectories are repeated up to about this many steps

# What the warm-up learns, carried from row to row.
TUNING = ("tuned_step", "tuned_length", *TUNED_BY_SIGMA)  # the length is in leapfrog steps


class Moved(NamedTuple):
    position: Floats
    acceptance: float  # the mean chance of it, at the first try
    statistics: Row


class AutoSampler(Sampler):
    """Tuning ends after `warmup` iterations; each later one leaves the posterior invariant."""

    code = 2
    rejection_advice = (
        "The warm-up's step size no longer suits. Tune again: 'mc-spec LOG auto 3000'."
    )
    retunes = True
    bookkeeping = ("auto_iterations", "tuned_step")

    def __init__(self, target: AnyJointPosterior, warmup: int, most_steps: int) -> None:
        self._target, self._warmup, self._most_steps = target, warmup, most_steps
        self._engine, self._coordinates = target.engine, target.coordinates
        self._layout = layout = target.engine.layout
        self._gibbs = SigmaSampler(layout)
        self._anchors = Anchors(target, warmup)
        self._one_case = StepScales(layout, _most_extreme_case(self._engine.rows), as_fbm=False)
        self._members = np.bincount(layout.weight_sigma, minlength=layout.sigma_count)
        self._pinned, self._placement = np.flatnonzero(layout.is_pinned), Placement(target)

    @classmethod
    def build(
        cls, spec: McSpec, engine: AnyEngine, schedule: Ladder, sampling: Sampling
    ) -> Sampler:
        arguments = spec.operations[0].arguments
        return cls(make_joint_target(engine), arguments["warmup"], arguments["steps"])

    @classmethod
    def carried_arrays(cls, spec: McSpec, layout: Layout) -> dict[str, int]:
        return dict.fromkeys(TUNED_BY_SIGMA, layout.sigma_count)

    def start(self, generator: np.random.Generator, first: Row | None) -> Row:
        """Begin a warm-up at the network in `first`, or at a random one if that cannot be used."""
        layout, engine = self._layout, self._engine
        if first is not None and is_usable(engine, first):
            weights, sigmas = first["weights"], first["sigmas"].copy()
        else:
            sigmas = fixed_sigmas(layout, START_SIGMA * math.exp(0.5 * generator.standard_normal()))
            weights = random_weights(layout, sigmas, engine.rows, generator)
            self._gibbs.sample_noise(sigmas, engine, weights, 1.0, generator)
        scales = StepScales.for_engine(engine, as_fbm=False)
        curvatures = self._pool(scales.curvatures(sigmas)) / noise_precision(layout, sigmas)
        # A bound: each weight adds about 2 along the log of its sigma, and a hyperprior 2α.
        sigma_curvatures = 2.0 * (layout.weight_count + np.nan_to_num(layout.sigma_alpha, posinf=0))
        return {
            "weights": weights,
            "sigmas": sigmas,
            "auto_iterations": 0,
            "tuned_step": FIRST_STEP,
            "tuned_length": min(self._most_steps, 2 * SHORTEST_TRAJECTORY),
            "tuned_curvatures": curvatures + 1e-12,
            "tuned_log_sigmas": np.log(sigmas),
            "tuned_sigma_curvatures": sigma_curvatures,
        }

    @np.errstate(all="ignore")  # a diverging proposal is counted, and rejected
    def iterate(self, last: Row, generator: np.random.Generator) -> Row:
        """Trajectories at fixed noise, any tuning, and then Gibbs updates of the sigmas."""
        target, done = self._target, int(last["auto_iterations"])
        warming, settling = done < self._warmup, done < min(SETTLING, self._warmup // 2)
        whitened = self._anchors.whitened(last)
        position, acceptance, measured = self._move(last, whitened, settling, generator)

        weights, sigmas = target.state(position)
        row: Row = {name: last[name] for name in TUNING} | {"weights": weights, "sigmas": sigmas}
        if warming:
            row["tuned_step"] = adapt_step(row["tuned_step"], acceptance, done, self._warmup)
            self._learn_scales(row, position, done)
            self._learn_length(row, is_whitened=whitened is not None)
        if not settling:
            self._gibbs.sample_hyper(sigmas, weights, generator)
        self._gibbs.sample_noise(sigmas, self._engine, weights, 1.0, generator)

        row |= {"auto_iterations": done + 1, "warmup": int(warming), **measured}
        return row | self._anchors.carried(last, row)

    def _move(
        self,
        last: Row,
        whitened: "AnyWhitenedTarget | None",
        settling: bool,
        generator: np.random.Generator,
    ) -> Moved:
        """Trajectories in whitened coordinates if there are anchors, and else in scaled ones."""
        position, scales = self._placement(last)
        if settling:
            scales = scales.copy()
            scales[self._layout.weight_count :] = 0
        if whitened is None:
            start = position.copy()
            moved = self._follow_trajectories(self._target, start, scales, last, generator)
        else:
            whitened.origin[:], whitened.spreads[:] = position, scales
            at_origin, ones = np.zeros_like(position), np.ones_like(position)
            moved = self._follow_trajectories(whitened, at_origin, ones, last, generator)
            moved = moved._replace(position=position + scales * (whitened.matrix @ moved.position))
        # A long step can take a pinned weight's z across zero. Whitened dynamics are not symmetric
        # in z, so to give it back its sign would not be exact. To reject the move is.
        pinned = self._pinned
        if len(pinned) and (moved.position[pinned] * position[pinned] < 0).any():
            return Moved(position, 0.0, moved.statistics | {"rejection_rate": 1.0})
        return moved

    def _follow_trajectories(
        self, target: Target, start: Floats, scales: Floats, last: Row,
        generator: np.random.Generator,
    ) -> Moved:  # fmt: skip
        """One long trajectory or several short."""
        state = ChainState(target, lambda: scales, generator, start, np.empty(0))
        length = int(last["tuned_length"])
        count = max(1, min(ITERATION_STEPS, self._most_steps) // length)
        attempts = [jittered_hybrid(state, last["tuned_step"], length)[1] for _ in range(count)]
        accepted, changes, steps, chances = zip(*attempts, strict=True)
        statistics = {
            "rejection_rate": (count - sum(accepted)) / count,
            "nonfinite": changes.count(math.inf),
            "energy_change": changes[-1],
            "stepsize_factor": steps[-1],
        }
        return Moved(state.position, sum(chances) / count, statistics)

    def _learn_scales(self, row: Row, position: Floats, done: int) -> None:
        """Update the tuning in `row`: at equilibrium, a mean squared gradient is a curvature."""
        layout, weights, sigmas = self._layout, row["weights"], row["sigmas"]
        precision = noise_precision(layout, sigmas)
        noise = sigmas[layout.output_noise]
        squares = self._pool(self._engine.loss_gradient(weights, noise)[1] ** 2) / precision
        # A case that is far on the right side of a boundary adds no curvature, until a trajectory
        # runs into it as into a wall. So allow for the steepest wall that one case could make.
        walls = WALL * self._pool(self._one_case.curvatures(sigmas)) / precision
        squares = np.maximum(squares, walls)
        row["tuned_curvatures"] = follow_squares(row["tuned_curvatures"], squares, done)
        row["tuned_log_sigmas"] = follow(row["tuned_log_sigmas"], np.log(sigmas), done)

        squares = np.ones(layout.sigma_count)
        gradient = self._target.energy_gradient(position)[1]
        squares[self._coordinates.free] = gradient[layout.weight_count :] ** 2
        row["tuned_sigma_curvatures"] = follow_squares(row["tuned_sigma_curvatures"], squares, done)

    def _learn_length(self, row: Row, is_whitened: bool) -> None:
        """Where the data leave a direction free, a trajectory has to cross the prior.

        The length grows gradually, as early trajectories only need to lose energy.
        """
        distance = prior_distance(self._layout, row, FLOOR if is_whitened else 1)
        wanted = max(SHORTEST_TRAJECTORY, LENGTH_FACTOR * distance / row["tuned_step"])
        row["tuned_length"] = int(min(self._most_steps, 1.1 * row["tuned_length"] + 2, wanted))

    def _pool(self, by_weight: Floats) -> Floats:
        """Means over each sigma's weights: hidden units swap roles, so none is tuned alone."""
        sums = np.bincount(self._layout.weight_sigma, by_weight, self._layout.sigma_count)
        return sums / np.maximum(self._members, 1)


def _most_extreme_case(rows: Cases) -> Cases:
    """One case, if there are any, with each input at its greatest size.

    It weighs at most one, so that weighted rows give the draws that repeated rows would.
    """
    counted = rows.multiplicities > 0
    case = rows.take(np.flatnonzero(counted)[:1])
    greatest = rows.inputs.max(axis=0, where=counted[:, None], initial=0)
    least = rows.inputs.min(axis=0, where=counted[:, None], initial=0)
    sizes = np.maximum(greatest, -least)
    weight = np.full(len(case), min(rows.multiplicities.max(initial=0), 1))
    return replace(case, inputs=np.broadcast_to(sizes, case.inputs.shape), case_weights=weight)

"""The self-tuning sampler: trajectories of weights and sigmas together, then a Gibbs sweep."""

import math
from collections.abc import Sequence

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.engines.gibbs import SigmaSampler
from fbmpy.engines.interfaces import AnyEngine, AnyJointPosterior
from fbmpy.engines.step_scales import StepScales
from fbmpy.engines.targets import make_joint_target
from fbmpy.mcmc.adaptation import adapt_step, follow, follow_squares
from fbmpy.mcmc.jittered import jittered_hybrid
from fbmpy.mcmc.state import ChainState
from fbmpy.mcmc.statistics import Statistics
from fbmpy.net.layout import Layout
from fbmpy.net.priors import fixed_sigmas
from fbmpy.rows import Row
from fbmpy.samplers.interface import Sampler
from fbmpy.samplers.starts import is_usable, noise_precision, random_weights
from fbmpy.spec.operations import McSpec
from fbmpy.spec.sampling import Sampling

FIRST_STEP = 0.1
START_SIGMA = 0.5
SETTLING = 8  # first iterations, in which sigmas stay put lest they collapse before weights fit
CENTRING = 0.01  # the share of the curvature that the coordinates allow for; 0 is non-centred
LENGTH_FACTOR = 4  # a trajectory's length, over a typical weight's prior scale
SHORTEST_TRAJECTORY = 8
ITERATION_STEPS = 200  # short trajectories are repeated up to about this many steps

# What the warm-up learns, carried from row to row.
TUNED_BY_SIGMA = (
    "tuned_curvatures",  # of the loss along the sigma's weights, at unit noise
    "tuned_log_sigmas",  # typical values
    "tuned_sigma_curvatures",  # of the energy along the log of the sigma
)
TUNING = ("tuned_step", "tuned_length", *TUNED_BY_SIGMA)  # the length is in leapfrog steps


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
        self._members = np.bincount(layout.weight_sigma, minlength=layout.sigma_count)

    @classmethod
    def build(
        cls, spec: McSpec, engine: AnyEngine, schedule: Sequence[float], sampling: Sampling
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
            weights = random_weights(layout, sigmas, engine.rows.inputs, generator)
            self._gibbs.sample_noise(sigmas, engine, weights, 1.0, generator)
        scales = StepScales.for_engine(engine, as_fbm=False)
        curvatures = self._pool(scales.curvatures(sigmas)) / noise_precision(self._layout, sigmas)
        return {
            "weights": weights,
            "sigmas": sigmas,
            "auto_iterations": 0,
            "tuned_step": FIRST_STEP,
            "tuned_length": min(self._most_steps, 2 * SHORTEST_TRAJECTORY),
            "tuned_curvatures": curvatures + 1e-12,
            "tuned_log_sigmas": np.log(sigmas),
            "tuned_sigma_curvatures": 2.0 * layout.weight_count
            + 2 * np.nan_to_num(layout.sigma_alpha, posinf=0),
        }

    @np.errstate(all="ignore")  # a diverging proposal is counted, and rejected
    def iterate(self, last: Row, generator: np.random.Generator) -> Row:
        """Trajectories at fixed noise, any tuning, and then Gibbs updates of the sigmas."""
        target, coordinates = self._target, self._coordinates
        done = int(last["auto_iterations"])
        warming, settling = done < self._warmup, done < min(SETTLING, self._warmup // 2)
        curvatures = last["tuned_curvatures"] * noise_precision(self._layout, last["sigmas"])
        target.sigmas[:], target.curvatures[:] = last["sigmas"], CENTRING * curvatures
        position = coordinates.position(last["weights"], target.sigmas, target.curvatures)
        scales = self._step_scales(last, curvatures, settling)
        state = ChainState(target, lambda: scales, generator, position, np.empty(len(position)))
        acceptance, measured = self._follow_trajectories(state, last)
        position = state.position

        weights, sigmas = coordinates.state(position, target.sigmas, target.curvatures)
        row = {name: last[name] for name in TUNING}
        if warming:
            row["tuned_step"] = adapt_step(row["tuned_step"], acceptance, done, self._warmup)
            self._learn_scales(row, position, weights, sigmas, done)
        if not settling:
            self._gibbs.sample_hyper(sigmas, weights, generator)
        self._gibbs.sample_noise(sigmas, self._engine, weights, 1.0, generator)

        return row | {
            "weights": weights,
            "sigmas": sigmas,
            "auto_iterations": done + 1,
            "warmup": int(warming),
            "rejection_rate": measured["rejection_rate"],
            "nonfinite": measured["nonfinite"],
            "energy_change": measured["energy_change"],
            "stepsize_factor": last["tuned_step"],
        }

    def _follow_trajectories(self, state: ChainState, tuning: Row) -> tuple[float, Row]:
        """One long trajectory or several short: their mean chance of acceptance, and statistics."""
        length, statistics, chances = int(tuning["tuned_length"]), Statistics(), []
        for _ in range(max(1, min(ITERATION_STEPS, self._most_steps) // length)):
            state, info = jittered_hybrid(state, tuning["tuned_step"], length)
            statistics.add(info)
            assert info.energy_change is not None
            chances.append(math.exp(-max(info.energy_change, 0)))
        return sum(chances) / len(chances), statistics.row()

    def _step_scales(self, tuning: Row, curvatures: Floats, settling: bool) -> Floats:
        """Each coordinate's conditional spread at typical sigmas, so not at the present ones."""
        stiffness = curvatures * np.exp(2 * tuning["tuned_log_sigmas"])
        of_weights = np.sqrt((1 + CENTRING * stiffness) / (1 + stiffness))
        of_sigmas = (not settling) / np.sqrt(tuning["tuned_sigma_curvatures"])
        return np.concatenate(
            [of_weights[self._layout.weight_sigma], of_sigmas[self._coordinates.free]]
        )

    def _learn_scales(
        self, row: Row, position: Floats, weights: Floats, sigmas: Floats, done: int
    ) -> None:
        """Update the tuning in `row`: at equilibrium, a mean squared gradient is a curvature."""
        layout, precision = self._layout, noise_precision(self._layout, sigmas)
        noise = sigmas[layout.output_noise] if layout.has_noise else None
        squares = self._pool(self._engine.loss_gradient(weights, noise)[1] ** 2) / precision
        row["tuned_curvatures"] = follow_squares(row["tuned_curvatures"], squares, done)
        row["tuned_log_sigmas"] = follow(row["tuned_log_sigmas"], np.log(sigmas), done)

        squares = np.ones(layout.sigma_count)
        gradient = self._target.energy_gradient(position)[1]
        squares[self._coordinates.free] = gradient[layout.weight_count :] ** 2
        row["tuned_sigma_curvatures"] = follow_squares(row["tuned_sigma_curvatures"], squares, done)

        # Where the data leave a direction free, a trajectory has to cross the prior. The length
        # grows gradually, as early trajectories only need to lose energy.
        stiffness = row["tuned_curvatures"] * precision * np.exp(2 * row["tuned_log_sigmas"])
        distance = np.average(np.sqrt(1 + stiffness), weights=self._members)
        wanted = max(SHORTEST_TRAJECTORY, LENGTH_FACTOR * distance / row["tuned_step"])
        row["tuned_length"] = int(min(self._most_steps, 1.1 * row["tuned_length"] + 2, wanted))

    def _pool(self, by_weight: Floats) -> Floats:
        """Means over each sigma's weights: hidden units swap roles, so none is tuned alone."""
        sums = np.bincount(self._layout.weight_sigma, by_weight, self._layout.sigma_count)
        return sums / np.maximum(self._members, 1)

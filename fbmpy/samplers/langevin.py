"""The quick, approximate sampler: cycles of Langevin steps on mini-batches.

An iteration is one cycle, as in Zhang and others (2020), "Cyclical stochastic gradient MCMC". Its
steps start long, to travel, and end short, so that the heat which noisy gradients add has drained
away when the network is saved. Nothing corrects what error is left; it vanishes with the stepsize.
"""

import math
from dataclasses import dataclass

import numpy as np

from fbmpy.arrays import Floats, Integers
from fbmpy.engines.cpu import Engine
from fbmpy.engines.gibbs import SigmaSampler
from fbmpy.engines.interfaces import AnyEngine
from fbmpy.engines.langevin import MiniBatchDynamics, run_starts
from fbmpy.errors import UserError
from fbmpy.ladder import Ladder
from fbmpy.net.layout import Layout
from fbmpy.rows import Row
from fbmpy.samplers.easing import Easing
from fbmpy.samplers.interface import Sampler
from fbmpy.samplers.starts import is_usable, noise_precision, random_weights
from fbmpy.spec.operations import McSpec
from fbmpy.spec.sampling import Sampling

BLOCK = 20  # steps between changes of the step sizes
FRICTION, FIRST_FRICTION = 0.02, 0.08  # a step; the second brakes the fall from a random start
COLDEST = 0.02  # the squared step size at the end of a cycle, over that at its start
FEWEST_STIFF = 10  # coordinates that the step size allows for
SIGMA_STRIDE = 2.0  # the sigmas are few and have far to go, so their steps are this much longer
START_SIZE = 0.5  # of random weights, over their prior's scale
RAMP_STEPS = 100  # at first the steps are short
# The sigmas stay put, and then gather pace. A sigma that overshoots in the fall from a random start
# multiplies its weights, and a rare column's take long to come back.
SETTLING_STEPS, GATHERING_STEPS = 200, 3000
WARMUP_RATE, LATER_RATE = 0.1, 0.01  # at which the curvatures follow a block's estimate
GREATEST_GROWTH = 10  # of a curvature in one estimate
RECOVERY = 1.05  # of the step size in each iteration, after a divergence has halved it
FALLING_ITERATIONS = 10  # in which the fall from a random start may still free much heat
MOST_COMPARED = 10_000  # rows, up to which a cycle's loss is compared with the last


@dataclass(frozen=True)
class Cycle:
    curvatures: Floats
    heats: Floats  # the sum of the squared momenta, after each block


class LangevinSampler(Sampler):
    code = 3
    rejection_advice = "The steps diverge. Shorten them: 'mc-spec LOG langevin 50 200 256 0.3'."
    retunes = True
    bookkeeping = ("langevin_iterations", "tuned_step")
    caveat = (
        "langevin is approximate: it takes mini-batch gradients and corrects no error. "
        "'mc-spec LOG auto' samples exactly."
    )

    def __init__(
        self, engine: Engine, warmup: int, steps: int, batch: int, stepsize: float
    ) -> None:
        self._engine, self._layout = engine, engine.layout
        self._warmup, self._steps, self._stepsize = warmup, steps, stepsize
        self._dynamics = MiniBatchDynamics(engine, round(batch * max(engine.rows.lumpiness, 1)))
        self._easing = Easing(engine, warmup, batch)
        self._gibbs = SigmaSampler(engine.layout) if engine.layout.has_noise else None

    @classmethod
    def build(
        cls, spec: McSpec, engine: AnyEngine, schedule: Ladder, sampling: Sampling
    ) -> Sampler:
        if not isinstance(engine, Engine):
            raise UserError("langevin runs only on the CPU; for the GPU, give: mc-spec LOG auto")
        if np.isfinite(engine.layout.weight_alpha[engine.layout.is_pinned]).any():
            raise UserError(
                "langevin cannot sample a '!' prior with an alpha for each parameter; "
                "give: mc-spec LOG auto"
            )
        # Batches are consecutive rows, and a table may be sorted. Every chain has the same order.
        order = np.random.default_rng(0).permutation(engine.row_count)
        engine.set_rows(engine.rows.take(order))
        return cls(engine, **spec.operations[0].arguments)

    @classmethod
    def carried_arrays(cls, spec: McSpec, layout: Layout) -> dict[str, int]:
        return {"tuned_information": len(run_starts(layout)) + layout.noise_sigmas.start}

    def start(self, generator: np.random.Generator, first: Row | None) -> Row:
        """Begin a warm-up at the network in `first`, or at a random one if that cannot be used."""
        layout, engine, power = self._layout, self._engine, self._easing.prepare(0)
        if first is not None and is_usable(engine, first):
            weights, sigmas = first["weights"], first["sigmas"].copy()
        else:
            sigmas = layout.sigma_width.copy()
            weights = START_SIZE * random_weights(layout, sigmas, engine.rows.inputs, generator)
        self._sample_noise(weights, sigmas, generator)
        self._dynamics.place(weights, sigmas)
        curvatures = self._dynamics.advance(self._batches(BLOCK, generator), 0, 0, generator)
        return {
            "weights": weights,
            "sigmas": sigmas,
            "langevin_iterations": 0,
            "tuned_step": 1.0,
            "tuned_information": curvatures / (power * noise_precision(layout, sigmas)),
        }

    @np.errstate(all="ignore")  # a cycle that diverges is counted, and undone
    def iterate(self, last: Row, generator: np.random.Generator) -> Row:
        dynamics, done = self._dynamics, int(last["langevin_iterations"])
        precision = self._easing.prepare(done) * noise_precision(self._layout, last["sigmas"])
        dynamics.place(last["weights"], last["sigmas"])
        dynamics.momentum[:] = generator.standard_normal(len(dynamics.momentum))
        stepsize = self._stepsize * last["tuned_step"]
        cycle = self._cycle(last["tuned_information"] * precision, stepsize, done, generator)
        weights, sigmas = dynamics.network()

        results = cycle.heats, cycle.curvatures, weights, sigmas
        is_finite = all(np.isfinite(each).all() for each in results)
        diverged = not is_finite or self._overheated(cycle, done) or self._loss_leapt(last, weights)
        information = cycle.curvatures / precision
        if diverged:
            weights, sigmas = last["weights"], last["sigmas"].copy()
            information = last["tuned_information"]
        self._sample_noise(weights, sigmas, generator)
        return {
            "weights": weights,
            "sigmas": sigmas,
            "langevin_iterations": done + 1,
            "tuned_step": min(last["tuned_step"] * (0.5 if diverged else RECOVERY), 1.0),
            "tuned_information": information,
            "warmup": int(done < self._warmup),
            "rejection_rate": float(diverged),
            "nonfinite": int(not is_finite),
            "stepsize_factor": stepsize,
        }

    def _overheated(self, cycle: Cycle, done: int) -> bool:
        """At equilibrium each momentum's square averages 1; chance never reaches this limit.

        An unstable step throws hidden units into saturation, where they stay after friction has
        drained the heat. So the whole cycle is judged, and not only its end.
        """
        heat = cycle.heats[-1] if done < FALLING_ITERATIONS else cycle.heats.max()
        return bool(heat > 2 * len(self._dynamics.momentum) + 100)

    def _loss_leapt(self, last: Row, weights: Floats) -> bool:
        """With few cases, an unstable step frees too little heat to show among all the momenta.

        Between two draws the loss differs by about the root of the number of directions that the
        data pin down, which is at most the number of targets.
        """
        engine, layout = self._engine, self._layout
        if engine.row_count > MOST_COMPARED:
            return False
        noise = last["sigmas"][layout.output_noise]
        rise = engine.loss(weights, noise) - engine.loss(last["weights"], noise)
        return rise > 5 * math.sqrt(engine.row_count * layout.columns) + 10

    def _cycle(
        self, curvatures: Floats, stepsize: float, done: int, generator: np.random.Generator
    ) -> Cycle:
        """Move the particle through one cycle, bringing the curvatures up to date on the way."""
        dynamics, batches, heats = self._dynamics, self._batches(self._steps, generator), []
        friction = FRICTION if done else FIRST_FRICTION
        for start in range(0, self._steps, BLOCK):
            block, taken = batches[start : start + BLOCK], done * self._steps + start
            cosine = math.cos(math.pi * (start + len(block) / 2) / self._steps)
            size = stepsize * math.sqrt(COLDEST + (1 - COLDEST) * (1 + cosine) / 2)
            size *= min((taken + BLOCK) / RAMP_STEPS, 1)
            self._set_scales(curvatures, (taken - SETTLING_STEPS) / GATHERING_STEPS)
            measured = dynamics.advance(block, size, friction, generator)
            heats.append(dynamics.momentum @ dynamics.momentum)
            limit = GREATEST_GROWTH * (curvatures + dynamics.prior_curvatures)
            rate = max(WARMUP_RATE, 1 / (taken / BLOCK + 1.5))
            if done >= self._warmup:  # fading, so that the tuning stops depending on the state
                rate = LATER_RATE * (self._warmup + 1) / (done + 1)
            curvatures = curvatures + rate * (np.minimum(measured, limit) - curvatures)
        return Cycle(curvatures, np.array(heats))

    def _set_scales(self, curvatures: Floats, sigma_pace: float) -> None:
        """Each coordinate's conditional spread, over the root of how many the data pin down.

        Those coordinates' gradients are strongly correlated. Together they set both the greatest
        stable step and the heat, each through step² times their number.
        """
        dynamics, runs = self._dynamics, len(self._dynamics.run_lengths)
        moving = dynamics.run_lengths * (dynamics.prior_curvatures[:runs] > 0)
        stiff = np.sum(moving * curvatures[:runs] / (curvatures[:runs] + 1))
        total = (curvatures + dynamics.prior_curvatures) * max(stiff, FEWEST_STIFF)
        dynamics.scales[:] = np.where(dynamics.prior_curvatures > 0, total, math.inf) ** -0.5
        dynamics.scales[runs:] *= SIGMA_STRIDE * np.clip(sigma_pace, 0, 1)

    def _batches(self, steps: int, generator: np.random.Generator) -> Integers:
        """Whole passes in random orders, within each of which the gradients' errors cancel."""
        count = self._dynamics.batch_count
        passes = np.tile(np.arange(count), (math.ceil(steps / count), 1))
        return generator.permuted(passes, axis=1).ravel()[:steps]

    def _sample_noise(
        self, weights: Floats, sigmas: Floats, generator: np.random.Generator
    ) -> None:
        if self._gibbs:
            self._gibbs.sample_noise(sigmas, self._engine, weights, 1.0, generator)

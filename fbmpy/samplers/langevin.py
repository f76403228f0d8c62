"""The quick, approximate sampler: long trajectories on mini-batches, with no accept step.

An iteration draws fresh momenta and follows the dynamics of engines/kernels/langevin.py, whose
friction makes up for the batches' noise. Nothing corrects what error is left; it vanishes with the
stepsize.

The batches' gradients have the second moment M: the loss's curvature, plus their noise, which is
also twice the friction. Steps h are stable while the greatest eigenvalue of h M h is under 4. So a
coordinate's step goes as one over the root of its own M. All are then divided by the root of S,
where S² is the sum of the squared eigenvalues that result. It is the mean squared product of two
gradients.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.engines.cpu import Engine
from fbmpy.engines.gibbs import SigmaSampler
from fbmpy.engines.interfaces import AnyEngine
from fbmpy.engines.langevin import Gauges, MiniBatchDynamics, run_starts
from fbmpy.errors import UserError
from fbmpy.ladder import Ladder
from fbmpy.net.layout import Layout
from fbmpy.rows import Row
from fbmpy.samplers.interface import Sampler
from fbmpy.samplers.starts import is_usable, noise_precision, random_weights
from fbmpy.spec.operations import McSpec
from fbmpy.spec.sampling import Sampling

PRIOR_MARGIN = 10.0  # times a prior's curvature, since the loss's may grow from nothing as fast
LEAST_COUPLING = 32.0  # S; with few coordinates it is no loose bound, and short steps cost little
SIGMA_STRIDE = 2.0  # the sigmas are few and have far to go, so their steps are this much longer
GOLDEN_SHARE = (3 - math.sqrt(5)) / 2  # its multiples, modulo one, spread evenly
START_SIZE = 0.5  # of random weights, over their prior's scale
# In the warm-up the steps are tuned after each block, which is this share of the steps so far.
SHORTEST_BLOCK, BLOCK_SHARE, WARMUP_RATE = 20, 1 / 8, 0.5
EASING = 0.1, 0.7  # where in the warm-up the growth of heavy case weights begins and ends
RUNAWAY = 100  # times a prior's width
GREATEST_LEAP = 25  # of a sigma's energy in an iteration; its momentum carries about 1/2
RAMP_STEPS = 60  # at first the steps are short
# The sigmas stay put, and then gather pace. A sigma that overshoots in the fall from a random start
# multiplies its weights, and a rare column's take long to come back.
SETTLING_STEPS, GATHERING_STEPS = 100, 500
GREATEST_GROWTH = 10  # of a tuned number in one estimate
RECOVERY = 1.05  # of the step size in each iteration, after a divergence has halved it
MOST_COMPARED = 10_000  # rows, up to which an iteration's loss is compared with the last


@dataclass
class Tuning:
    squares: Floats  # the diagonal of M, by pool and then by table
    coupling: float  # S²
    taken: int  # steps since the random start


class LangevinSampler(Sampler):
    code = 3
    rejection_advice = "The steps diverge. Shorten them: 'mc-spec LOG langevin 50 200 128 0.5'."
    retunes = expands = True
    bookkeeping = ("langevin_iterations", "langevin_steps", "tuned_step", "tuned_coupling")
    caveat = (
        "langevin is approximate: it takes mini-batch gradients and corrects no error. "
        "'mc-spec LOG auto' samples exactly."
    )

    def __init__(
        self, engine: Engine, warmup: int, steps: int, batch: int, stepsize: float
    ) -> None:
        self._engine, self._layout = engine, engine.layout
        # The noise of a batch is as great as if each case stood as often as its weight says.
        self._rows, self._power = engine.rows, 1.0
        self._dynamics = MiniBatchDynamics(engine, round(batch * engine.rows.heaviness))
        self._growth = engine.rows.heaviness
        self._warmup, self._steps = warmup, steps
        self._stepsize = stepsize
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
        return cls(engine, **spec.operations[0].arguments)

    @classmethod
    def carried_arrays(cls, spec: McSpec, layout: Layout) -> dict[str, int]:
        runs = len(run_starts(layout.without_labels()))
        return {"tuned_information": runs + layout.noise_sigmas.start + len(layout.net.tables)}

    def resumes(self, last: Row) -> bool:
        """Format 1's rows were tuned for other dynamics, which ran too hot."""
        return super().resumes(last) and last.get("tuned_coupling", 0) > 0

    @np.errstate(all="ignore")
    def start(self, generator: np.random.Generator, first: Row | None) -> Row:
        """Begin a warm-up at the network in `first`, or at a random one if that cannot be used."""
        layout, engine, dynamics = self._layout, self._engine, self._dynamics
        if first is not None and self.resumes(first):
            return first | {"langevin_iterations": 0}
        if (
            first is not None
            and super().resumes(first)
            and (first["sigmas"] > RUNAWAY * layout.sigma_width).any()
        ):
            first = None  # those dynamics let a sigma run away
        if first is not None and is_usable(engine, first):
            weights, sigmas = first["weights"], first["sigmas"].copy()
        else:
            sigmas = layout.sigma_width.copy()
            weights = START_SIZE * random_weights(layout, sigmas, engine.rows, generator)
        power = self._ease(0, 0)
        self._sample_noise(weights, sigmas, generator)
        self._launch(weights, sigmas, generator)
        pools = len(dynamics.pool_sizes)
        unknown = Tuning(np.zeros(pools + len(layout.net.tables)), 0, taken=0)
        squares = self._advance(SHORTEST_BLOCK, 0, unknown, generator).squares
        own = squares[:pools]
        trace = dynamics.pool_sizes @ (own * self._scales(own) ** 2)  # which bounds S
        tuning = Tuning(squares, max(trace, LEAST_COUPLING) ** 2, taken=0)
        return self._row(weights, sigmas, tuning, power * noise_precision(layout, sigmas), 0, 1.0)

    @np.errstate(all="ignore")  # an iteration that diverges is counted, and undone
    def iterate(self, last: Row, generator: np.random.Generator) -> Row:
        done, taken = int(last["langevin_iterations"]), int(last["langevin_steps"])
        precision = self._ease(done, taken) * noise_precision(self._layout, last["sigmas"])
        squares = last["tuned_information"] * precision
        tuning = Tuning(squares, last["tuned_coupling"], taken)
        stepsize = self._stepsize * last["tuned_step"]
        loss = self._launch(last["weights"], last["sigmas"], generator)
        heat = self._follow(tuning, stepsize, done, generator)

        weights, sigmas = self._dynamics.network()
        results = heat, tuning.squares, tuning.coupling, weights, sigmas
        is_finite = all(np.isfinite(each).all() for each in results)
        diverged = not is_finite or self._has_leapt(last["sigmas"], sigmas)
        diverged = diverged or self._is_unstable(loss, heat, weights, sigmas)
        if diverged:
            weights, sigmas = last["weights"], last["sigmas"].copy()
            tuning = Tuning(squares, last["tuned_coupling"], taken)
        self._sample_noise(weights, sigmas, generator)
        step = min(last["tuned_step"] * (0.5 if diverged else RECOVERY), 1.0)
        return self._row(weights, sigmas, tuning, precision, done + 1, step) | {
            "warmup": int(done < self._warmup),
            "rejection_rate": float(diverged),
            "nonfinite": int(not is_finite),
            "stepsize_factor": stepsize,
        }

    def _row(
        self,
        weights: Floats,
        sigmas: Floats,
        tuning: Tuning,
        precision: float,
        done: int,
        step: float,
    ) -> Row:
        return {
            "weights": weights,
            "sigmas": sigmas,
            "langevin_iterations": done,
            "langevin_steps": tuning.taken,
            "tuned_step": step,
            "tuned_information": tuning.squares / precision,
            "tuned_coupling": float(tuning.coupling),
        }

    def _ease(self, done: int, taken: int) -> float:
        """Let heavy case weights in gradually, over a chain's first warm-up; return their share.

        A step sheds only a bounded amount of energy, and that of a random start grows with them.
        """
        begin, end = (int(share * self._warmup) for share in EASING)
        left = min(max(end - done, 0) / max(end - begin, 1), 1) * (taken <= done * self._steps)
        if (power := self._growth**-left) != self._power:
            eased = replace(self._rows, case_weights=power * self._rows.multiplicities)
            self._engine.set_rows(eased)
            self._power = power
        return power

    def _launch(self, weights: Floats, sigmas: Floats, generator: np.random.Generator) -> float:
        """Returns the loss there."""
        loss, pulls = self._engine.loss_and_pulls(weights, sigmas[self._layout.output_noise])
        self._dynamics.drawer.favour(pulls)
        self._dynamics.launch(weights, sigmas, generator)
        return loss

    def _has_leapt(self, before: Floats, after: Floats) -> bool:
        """A sigma that is thrown far may saturate what it scales, so that the loss hides it."""
        rises = self._dynamics.sigma_energies(after) - self._dynamics.sigma_energies(before)
        return bool((rises > GREATEST_LEAP).any())

    def _is_unstable(self, loss: float, heat: float, weights: Floats, sigmas: Floats) -> bool:
        """Whether the steps made heat that no fall in the loss explains, or the loss leapt.

        At equilibrium each momentum's square averages 1. With few cases an unstable step frees too
        little heat to show among them all. But between two draws the loss differs only by about the
        root of the number of directions that the data pin down, at most the number of targets.
        """
        engine, excess = self._engine, heat - self._dynamics.coordinate_count
        is_hot = excess > self._dynamics.coordinate_count + 100  # which chance never reaches
        if not is_hot and engine.row_count > MOST_COMPARED:
            return False
        rise = engine.loss(weights, sigmas[self._layout.output_noise]) - loss
        chance = 5 * math.sqrt(engine.row_count * self._layout.columns) + 10
        return not rise <= (-excess / 4 if is_hot else chance)  # NaN too

    def _follow(
        self, tuning: Tuning, stepsize: float, done: int, generator: np.random.Generator
    ) -> float:
        """Take an iteration's steps, bringing the tuning up to date. Returns the greatest heat."""
        priors = np.append(self._dynamics.prior_curvatures, [1] * len(self._layout.net.tables))
        left, heat = self._length(done), 0.0
        while left:
            # After the warm-up the tuning is a running mean. Steps that followed the state would
            # be short where the sigmas are large, and the chain would linger there.
            block, rate = left, self._steps / (tuning.taken / 2 + self._steps)
            if done < self._warmup or tuning.taken < SETTLING_STEPS + GATHERING_STEPS:
                block, rate = max(SHORTEST_BLOCK, int(BLOCK_SHARE * tuning.taken)), WARMUP_RATE
                rate *= min(left / block, 1)
                block = left if left < 1.5 * block else block
            gauges = self._advance(block, stepsize, tuning, generator)
            heat, left, tuning.taken = (
                np.maximum(heat, gauges.heat),
                left - block,
                tuning.taken + block,
            )
            limit = GREATEST_GROWTH * (tuning.squares + priors)
            tuning.squares = tuning.squares + rate * (
                np.minimum(gauges.squares, limit) - tuning.squares
            )
            if not math.isnan(gauges.coupling):
                measured = max(gauges.coupling, LEAST_COUPLING**2)
                tuning.coupling += rate * (
                    min(measured, GREATEST_GROWTH * tuning.coupling) - tuning.coupling
                )
        return heat

    def _length(self, done: int) -> int:
        """After the warm-up, from half to one and a half times the steps that were asked for.

        A weight that the data leave free swings as a pendulum. If every iteration lasted half its
        period, fresh momenta would change only its sign, and it would keep its size for long.
        """
        return math.ceil(
            self._steps * ((0.5 + max(done - self._warmup, 0) * GOLDEN_SHARE) % 1 + 0.5)
        )

    def _advance(
        self, count: int, stepsize: float, tuning: Tuning, generator: np.random.Generator
    ) -> Gauges:
        """Its gauges are in the units of the tuning."""
        dynamics, labels = self._dynamics, self._dynamics.labels
        stepsize *= min((tuning.taken + SHORTEST_BLOCK) / RAMP_STEPS, 1)
        size = stepsize / math.sqrt(max(math.sqrt(tuning.coupling), LEAST_COUPLING))
        of_pools, of_tables = np.split(tuning.squares, [len(dynamics.pool_sizes)])
        steps, pace = (
            size * self._scales(of_pools),
            (tuning.taken - SETTLING_STEPS) / GATHERING_STEPS,
        )
        steps[dynamics.run_count :] *= SIGMA_STRIDE * min(max(pace, 0), 1)
        if labels:
            labels.begin(stepsize, size, of_tables, PRIOR_MARGIN)
        squares, heat, coupling = dynamics.advance(count, steps, generator)
        if labels:
            squares = np.append(squares, labels.end() / count)
        return Gauges(squares, heat, coupling / size**4 if size else math.nan)

    def _scales(self, squares: Floats) -> Floats:
        """By pool; zero for a coordinate that stays put."""
        priors = self._dynamics.prior_curvatures
        return np.where(priors > 0, squares + PRIOR_MARGIN * priors, math.inf) ** -0.5

    def _sample_noise(
        self, weights: Floats, sigmas: Floats, generator: np.random.Generator
    ) -> None:
        if self._gibbs:
            self._gibbs.sample_noise(sigmas, self._engine, weights, 1.0, generator)

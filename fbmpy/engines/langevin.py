"""A network's weights and sigmas as a particle that mini-batch gradients push about."""

from typing import NamedTuple

import numpy as np

from fbmpy.arrays import Floats, Integers
from fbmpy.engines.alignment import aligned_zeros, round_up
from fbmpy.engines.cpu import Engine
from fbmpy.engines.labels import LabelDynamics
from fbmpy.engines.native.loader import load_kernels
from fbmpy.engines.native.structs import address, generator_address
from fbmpy.engines.structs.langevin import COUPLING, HEAT, PROBES, Batches, Langevin, WeightRun
from fbmpy.net.layout import NONE, Layout
from fbmpy.net.priors import pinned_signs, weight_scales

EVEN_SHARE = 0.25  # of the draws go by the cases' weights alone, as any case's pull may grow


def run_starts(layout: Layout) -> Integers:
    """Where each run of weights begins. A run shares a prior and a step size.

    Hidden units swap roles, so the weights from one source to them are one run. Outputs do not.
    """
    begins = np.zeros(layout.weight_count, bool)
    for group in layout.groups:
        is_dense = group.configured is None
        length = 1 if group.spec.layer == layout.net.output_layer else group.units
        begins[group.weights][:: length if is_dense else group.size] = True
    begins[1:] |= np.diff(layout.weight_adjustment) != 0
    return np.flatnonzero(begins)


class CaseDrawer:
    """Batches of an engine's rows; see kernels/batches.py. One with room for all has them all."""

    def __init__(self, engine: Engine, size: int, layout: Layout) -> None:
        """The batches are for this layout, which has no rows in its tables."""
        self._all, count = engine, engine.row_count
        self._is_whole, self._size = size >= count, round_up(min(size, count), engine.width)
        self._kernels = load_kernels("batches", engine.precision)
        rows = (
            engine.rows if self._is_whole else engine.rows.first(1).take(np.zeros(self._size, int))
        )
        self.engine = Engine(layout, rows, precision=engine.precision)
        self.engine.network.is_weighted = True
        numbers = engine.case_numbers[:, : count * (not self._is_whole)]
        self._table = aligned_zeros(numbers.dtype, *numbers.T.shape)
        self._table[:] = numbers.T
        self._chances, self._stack = np.zeros(count), np.zeros(count, np.int64)
        self.engine.case_numbers[engine.weight_place + 1] = 1 / 2  # the drag of a whole batch
        self.struct = Batches(
            network=self.engine.network,
            table=self._table,
            width=len(numbers),
            case_count=count,
            is_whole=self._is_whole,
            chances=self._chances,
            aliases=np.zeros(count, np.int64),
            picks=np.zeros(self._size, np.int64),
        )

    def favour(self, pulls: Floats) -> None:
        """Draw each row about in proportion to its gradient, which makes the noise least."""
        weights = self._all.rows.multiplicities
        if self._is_whole:
            self._chances[:] = weights
            return
        mean_pull = pulls @ weights / weights.sum()
        is_known = 0 < mean_pull < np.inf
        shares = weights * (EVEN_SHARE + (1 - EVEN_SHARE) * (pulls / mean_pull if is_known else 1))
        shares /= shares.sum()
        factors = np.divide(weights, self._size * shares, np.zeros(len(shares)), where=shares > 0)
        self._table[:, self._all.weight_place] = factors
        self._table[:, self._all.weight_place + 1] = factors / 2
        self._chances[:] = shares * len(shares)
        self._kernels.find_aliases(self.struct.address, address(self._stack))


class Gauges(NamedTuple):
    """What some steps showed."""

    squares: Floats  # by pool, the mean squared slope of the loss
    heat: float  # the greatest sum of the squared momenta
    coupling: float  # the mean squared product of two kicks by the loss, some steps apart


class MiniBatchDynamics:
    """See kernels/langevin.py. Arrays "by pool" have a value for each run, then each sigma.

    Embeddings are apart from those, in `labels`.
    """

    def __init__(self, engine: Engine, batch_size: int) -> None:
        self._layout = layout = engine.layout.without_labels()
        self._embedded = engine.layout.weight_count - layout.weight_count
        self._kernels = load_kernels("langevin", engine.precision)
        self.drawer = CaseDrawer(engine, batch_size, layout)
        self.labels = (
            LabelDynamics(engine, self.drawer.struct, batch_size) if self._embedded else None
        )
        weights, sigmas = layout.weight_count, layout.noise_sigmas.start
        first_sigma = round_up(weights, engine.width) + engine.width
        count = first_sigma + round_up(sigmas, engine.width)
        self._weights, self._logs = slice(weights), slice(first_sigma, first_sigma + sigmas)

        firsts = run_starts(layout)
        stops = np.append(firsts[1:], weights)
        alphas = np.nan_to_num(layout.sigma_alpha[:sigmas], posinf=0)
        self.run_count, self.pool_sizes = len(firsts), np.append(stops - firsts, [1] * sigmas)
        self._pool_starts = np.append(firsts, np.arange(count)[self._logs])
        # Zero where a coordinate stays put: for pinned weights, and sigmas that are not free.
        self.prior_curvatures: Floats = np.concatenate([~layout.is_pinned[firsts], 2 * alphas])
        self.coordinate_count = weights + sigmas

        real, runs = engine.case_numbers.dtype, {"first": firsts, "stop": stops}
        runs |= {
            "sigma": layout.weight_sigma[firsts],
            "adjustment": layout.weight_adjustment[firsts],
        }
        by_coordinate = (
            "alphas position momentum steps gradient squares probe scales weights stretches"
        )
        self._arrays = {name: aligned_zeros(real, count) for name in by_coordinate.split()}
        self._fill("alphas", 1 / layout.weight_alpha, alphas)
        self._sigmas, self._readings = layout.sigma_width.copy(), np.zeros(3)
        self._system = Langevin(
            batches=self.drawer.struct,
            batch_gradient=load_kernels("batches", engine.precision).address_of("batch_gradient"),
            runs=np.column_stack([runs[name] for name in WeightRun.fields]),
            run_count=len(firsts),
            first_sigma=first_sigma,
            sigma_count=sigmas,
            coordinate_count=count,
            parent=layout.sigma_parent,
            widths=layout.sigma_width,
            heavy_tailed=bool(np.isfinite(layout.weight_alpha).any()),
            sigmas=self._sigmas,
            sigma_stretches=np.zeros(sigmas),
            masks=np.repeat([1, 0], engine.width).astype(real),
            readings=self._readings,
            **self._arrays,
        )
        self._first_kick = 0.5

    def launch(self, weights: Floats, sigmas: Floats, generator: np.random.Generator) -> None:
        """Put the particle at this network, with fresh momenta. The noise stays fixed."""
        layout = self._layout
        if self.labels:
            self.labels.launch(weights[: self._embedded], generator)
            weights = weights[self._embedded :]
        z = weights / weight_scales(layout, sigmas)
        z[layout.is_pinned] = pinned_signs(layout, z)[layout.is_pinned]
        # Steps that diverged leave NaN behind, even in the padding.
        for name in self._arrays.keys() - {"alphas"}:
            self._arrays[name][:] = 0
        self._fill("position", z, self._log_ratios(sigmas))
        momenta = generator.standard_normal(self.coordinate_count, self._arrays["momentum"].dtype)
        self._fill("momentum", *np.split(momenta, [layout.weight_count]))
        self._sigmas[:], self._first_kick = sigmas, 0.5
        self.drawer.engine.hold(weights, sigmas[layout.output_noise])

    def network(self) -> tuple[Floats, Floats]:
        """The weights and sigmas where the particle is."""
        self._kernels.find_network(self._system.address)
        scales = weight_scales(self._layout, self._sigmas)  # in double, to keep pinned weights so
        weights = self._arrays["position"][self._weights] * scales
        if self.labels:
            weights = np.concatenate([self.labels.weights(), weights])
        return weights, self._sigmas.copy()

    def advance(self, count: int, steps: Floats, generator: np.random.Generator) -> Gauges:
        """Take so many steps, whose sizes are given by pool."""
        squares, runs = self._arrays["squares"], slice(self.run_count)
        self._fill("steps", steps[runs].repeat(self.pool_sizes[runs]), steps[runs.stop :])
        squares[:] = self._readings[:] = self._arrays["probe"][:] = 0
        self._kernels.langevin_steps(
            self._system.address, count, self._first_kick, generator_address(generator)
        )
        self._first_kick, readings = 1.0, self._readings
        pooled = np.add.reduceat(squares, self._pool_starts, dtype=float) / self.pool_sizes
        coupling = readings[COUPLING] / (readings[PROBES] - 1) if readings[PROBES] > 1 else np.nan
        return Gauges(pooled / count, readings[HEAT], coupling)

    def sigma_energies(self, sigmas: Floats) -> Floats:
        """Minus the log prior of each one's coordinate."""
        logs = self._log_ratios(sigmas)
        return self.prior_curvatures[self.run_count :] / 2 * (np.exp(-2 * logs) / 2 + logs)

    def _log_ratios(self, sigmas: Floats) -> Floats:
        layout = self._layout
        above = np.where(
            layout.sigma_parent == NONE, layout.sigma_width, sigmas[layout.sigma_parent]
        )
        logs = np.where(np.isfinite(layout.sigma_alpha), np.log(sigmas / above), 0)
        return logs[: layout.noise_sigmas.start]

    def _fill(self, name: str, of_weights: Floats, of_sigmas: Floats) -> None:
        self._arrays[name][self._weights], self._arrays[name][self._logs] = of_weights, of_sigmas

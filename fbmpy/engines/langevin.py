"""A network's weights and sigmas as a particle that mini-batch gradients push about."""

import numpy as np

from fbmpy.arrays import Floats, Integers
from fbmpy.engines.cpu import Engine
from fbmpy.engines.native.loader import load_kernels
from fbmpy.engines.native.structs import address, generator_address
from fbmpy.engines.structs.langevin import Langevin, WeightRun
from fbmpy.net.layout import NONE, Layout
from fbmpy.net.priors import pinned_signs, weight_scales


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


class MiniBatchDynamics:
    """See kernels/langevin.py. Arrays "by pool" have a value for each run, then for each sigma.

    Batches are consecutive rows of the engine, which should therefore be in random order.
    """

    def __init__(self, engine: Engine, batch_size: int) -> None:
        self._engine, self._layout = engine, engine.layout
        self._kernels = load_kernels("langevin")
        layout, sigma_count = engine.layout, engine.layout.noise_sigmas.start
        firsts = run_starts(layout)
        stops = np.append(firsts[1:], layout.weight_count)
        alphas = np.nan_to_num(layout.sigma_alpha[:sigma_count], posinf=0)
        batch_starts = engine.batch_starts(batch_size)
        self.batch_count = len(batch_starts) - 1
        # Under light weights, the batches' squared gradients fall short of the information.
        self._shortfall = 1 - max(1 - engine.rows.lumpiness, 0) * (1 - 1 / self.batch_count)
        self.run_lengths: Integers = stops - firsts
        # Zero where a coordinate stays put: for pinned weights, and sigmas that are not free.
        self.prior_curvatures: Floats = np.concatenate([~layout.is_pinned[firsts], 2 * alphas])
        self.scales = np.zeros(len(self.prior_curvatures))  # of the steps, by pool; set in place
        self._squares = np.zeros_like(self.scales)
        self._position = np.zeros(layout.weight_count + sigma_count)
        self.momentum = np.zeros_like(self._position)
        self._weights, self._sigmas = np.zeros(layout.weight_count), layout.sigma_width.copy()
        runs = [
            WeightRun.row(
                first=first,
                stop=stop,
                sigma=layout.weight_sigma[first],
                adjustment=layout.weight_adjustment[first],
            )
            for first, stop in zip(firsts, stops, strict=True)
        ]
        self._system = Langevin(
            network=engine.network.address,
            batch_gradient=engine.kernels.address_of("batch_gradient"),
            batch_starts=batch_starts,
            batch_count=self.batch_count,
            weight_count=layout.weight_count,
            runs=np.array(runs),
            run_count=len(firsts),
            inverse_alphas=1 / layout.weight_alpha,
            sigma_count=sigma_count,
            parent=layout.sigma_parent,
            alphas=alphas,
            widths=layout.sigma_width,
            position=self._position,
            momentum=self.momentum,
            scales=self.scales,
            squares=self._squares,
            gradient=np.zeros_like(self._position),
            noise=np.zeros_like(self._position),
            weights=self._weights,
            sigmas=self._sigmas,
        )

    def place(self, weights: Floats, sigmas: Floats) -> None:
        """Put the particle at this network, with no momentum or scales. The noise stays fixed."""
        layout = self._layout
        above = np.where(
            layout.sigma_parent == NONE, layout.sigma_width, sigmas[layout.sigma_parent]
        )
        logs = np.where(np.isfinite(layout.sigma_alpha), np.log(sigmas / above), 0)
        z = weights / weight_scales(layout, sigmas)
        z[layout.is_pinned] = pinned_signs(layout, z)[layout.is_pinned]
        self._position[: layout.weight_count] = z
        self._position[layout.weight_count :] = logs[: layout.noise_sigmas.start]
        self._sigmas[:] = sigmas
        # A cycle that diverged leaves NaN in these, which even steps of size 0 would spread.
        self.momentum[:] = self.scales[:] = 0
        if layout.has_noise:
            self._engine.noise[:] = sigmas[layout.output_noise]

    def network(self) -> tuple[Floats, Floats]:
        """The weights and sigmas where the particle is."""
        self._kernels.find_network(self._system.address)
        return self._weights.copy(), self._sigmas.copy()

    def advance(
        self, batches: Integers, size: float, friction: float, generator: np.random.Generator
    ) -> Floats:
        """Take a step on each batch, and return the loss's curvature by pool.

        Near a mode the batches' gradients are about independent with mean zero, so the sum of
        their squares over all the batches estimates the Fisher information.
        """
        self._squares[:] = 0
        self._kernels.langevin_steps(
            self._system.address,
            address(batches),
            len(batches),
            size,
            friction,
            generator_address(generator),
        )
        return self._squares * self.batch_count / len(batches) / self._shortfall

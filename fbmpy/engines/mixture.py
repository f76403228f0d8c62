"""Compiled predictions under the likelihood `mixture`, whose plain ones take far too long."""

from statistics import NormalDist

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.engines.alignment import aligned_zeros, round_up
from fbmpy.engines.native.loader import load_kernels
from fbmpy.engines.native.structs import address
from fbmpy.engines.precision import REAL_TYPES
from fbmpy.engines.structs.mixture import Parts
from fbmpy.net.likelihoods.mixture import Mixture

WIDEST = 32  # numbers in a vector
LEAST_LEVEL = 1e-12


class MixtureParts:
    """What some networks' outputs, networks by outputs by cases, say of each case."""

    def __init__(self, model: Mixture, outputs: Floats, precision: str, apart: bool) -> None:
        """`apart` starts each network's cases on a vector of their own."""
        self._model, self._kernels = model, load_kernels("mixture", precision)
        self._real, (self._networks, count, self._cases) = REAL_TYPES[precision], outputs.shape
        self._padded = round_up(self._cases, WIDEST) if apart else self._cases
        self._size = round_up(self._networks * self._padded, WIDEST)
        rows = self._zeros(count)
        self._by_network(rows)[:] = outputs.transpose(1, 0, 2)
        # Without a knee the centre is added afterwards, lest it swamp the spread.
        self._origin, self._unit = (0.0, model.knee) if model.knee else (model.centre, model.spread)
        self._shares = self._zeros(model.count + len(model.heaps))
        self._parts = Parts(
            parameters=np.array(model.parameters, float),
            shares=self._shares,
            centres=self._zeros(model.count),
            sharpnesses=self._zeros(model.count),
            centre=model.centre if model.knee else 0,
            spread=model.spread if model.knee else 1,
            has_knee=bool(model.knee),
            low=(model.low - self._origin) / self._unit,
            high=(model.high - self._origin) / self._unit,
            heaps=(model.heaps - self._origin) / self._unit,
        )
        self._kernels.find_parts(self._parts.address, address(rows), self._size)

    def moments(self) -> tuple[Floats, Floats]:
        """The means and the variances, networks by 1 by cases."""
        found = self._zeros(2)
        self._kernels.find_moments(self._parts.address, *map(address, found), self._size)
        means, variances = self._by_network(found)[:, :, None]
        means = np.clip(self._origin + self._unit * means, self._model.low, self._model.high)
        return means, self._unit * self._unit * variances

    def pooled_quantiles(self, shares: Floats, levels: Floats) -> Floats:
        """Levels by cases, for networks with these shares. The parts must be apart."""
        model, rows = self._model, self._model.count * self._networks
        by_network = self._shares.reshape(-1, self._networks, self._padded)
        by_network *= shares[:, None].astype(self._real)
        heaped = by_network[model.count :].sum(axis=1, dtype=float)
        spread = by_network[: model.count].sum(axis=(0, 1), dtype=float)
        # A level either falls on a heap, or is reached by the Gaussians with the heaps below it.
        left, on_heap = (
            np.tile(levels[:, None], self._padded),
            np.full((len(levels), self._padded), np.nan),
        )
        below, work = np.zeros(self._padded), aligned_zeros(self._real, 2, self._padded)
        for heap, latent, own in zip(model.heaps, model.latent_heaps, heaped, strict=True):
            self._kernels.find_cdf(self._parts.address, rows, latent, address(work), self._padded)
            start = below + work[0]
            on_heap[(start < levels[:, None]) & (levels[:, None] <= start + own)] = heap
            left, below = left - own * (levels[:, None] > start + own), below + own

        found, inverse = np.empty(left.shape), np.vectorize(NormalDist().inv_cdf)
        for points, wanted, heaps in zip(found, left, on_heap, strict=True):
            within = np.where(np.isnan(heaps), np.nan_to_num(wanted / spread, nan=0.5), 0.5)
            within = within.clip(LEAST_LEVEL, 1 - LEAST_LEVEL)
            work[:] = (
                within * spread,
                np.broadcast_to(inverse(within if len(heaped) else within[0]), within.shape),
            )
            self._kernels.find_quantiles(
                self._parts.address, rows, *map(address, work), self._padded
            )
            points[:] = np.where(np.isnan(heaps), model.from_latent(work[1].astype(float)), heaps)
        return found[:, : self._cases]

    def _zeros(self, rows: int) -> Floats:
        return aligned_zeros(self._real, rows, self._size)

    def _by_network(self, rows: Floats) -> Floats:
        """A view, as rows by networks by cases."""
        used = rows[:, : self._networks * self._padded]
        return used.reshape(len(rows), self._networks, self._padded)[:, :, : self._cases]

"""Gibbs updates of the sigmas: of the weights' priors, and of a regression model's noise."""

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.engines.interfaces import AnyEngine
from fbmpy.engines.native.loader import load_kernels
from fbmpy.engines.native.structs import address, generator_address
from fbmpy.engines.structs.gibbs import Forest, Sweep
from fbmpy.net.layout import NONE, Layout

_NOISE = -1  # in place of a group's number


class SigmaSampler:
    """Its methods change `sigmas` in place. Arrays must be float64, contiguous and writable.

    `lower_only` leaves out the sigmas that govern other sigmas, counting the implicit ones
    behind each value of a t distribution, as FBM does. Sigmas that pinned weights set stay put.

    Each draw is reversible in itself, so a `backward` sampler, which takes the sigmas in the
    opposite order, is the reversal that the way back of a tempered transition needs.
    """

    def __init__(self, layout: Layout, backward: bool = False) -> None:
        self._layout, self._backward = layout, backward
        self._kernels = load_kernels("gibbs")
        self._forest = _describe(layout)
        self._sweeps: dict[tuple[int | None, bool], Sweep] = {}
        self._residuals = np.empty((layout.net.sizes[-1], 0))

    def sample_hyper(
        self,
        sigmas: Floats,
        weights: Floats,
        generator: np.random.Generator,
        group: int | None = None,
        lower_only: bool = False,
    ) -> None:
        """Update the sigmas of all groups, or of one, counted from 1 as `net-display` does."""
        sweep = self._sweeps.get((group, lower_only)) or self._plan(group, lower_only)
        self._kernels.sample_hyper(
            sweep.address, address(sigmas), address(weights), generator_address(generator)
        )

    def sample_noise(
        self,
        sigmas: Floats,
        engine: AnyEngine,
        weights: Floats,
        beta: float,
        generator: np.random.Generator,
        lower_only: bool = False,
    ) -> None:
        """Update the noise sigmas, if any are free, with the likelihood to the power beta."""
        sweep = self._sweeps.get((_NOISE, lower_only)) or self._plan(_NOISE, lower_only)
        if not sweep.length:
            return
        rows = 0
        if beta and (targets := engine.rows.targets) is not None:
            rows = len(targets)
            if self._residuals.shape[1] != rows:
                self._residuals = np.empty((len(self._residuals), rows))
            np.subtract(engine.outputs(weights).T, targets.T, out=self._residuals)
        case_weights = np.array(engine.rows.multiplicities)  # a writable copy
        self._kernels.sample_noise(
            sweep.address,
            address(sigmas),
            address(self._residuals),
            address(case_weights),
            rows,
            beta,
            generator_address(generator),
        )

    def _plan(self, group: int | None, lower_only: bool) -> Sweep:
        """Make and keep the sweep over one group's sigmas, the noise's, or all but the noise's."""
        layout = self._layout
        if group == _NOISE:
            span = layout.noise_sigmas
        elif group is None:
            span = slice(0, layout.noise_sigmas.start)
        elif 1 <= group <= len(layout.groups):
            span = layout.groups[group - 1].sigmas
        else:
            raise ValueError(f"no group is numbered {group}")
        drawn = np.isfinite(layout.sigma_alpha) & ~layout.sigma_is_pinned
        if lower_only:
            drawn &= ~_is_upper(layout)
        places = np.flatnonzero(drawn[span])
        order = span.start + (places if self._backward else places[::-1])  # forward, children first
        sweep = Sweep(forest=self._forest, order=order, length=len(order))
        self._sweeps[group, lower_only] = sweep
        return sweep


def _is_upper(layout: Layout) -> np.ndarray:
    """Whether each sigma has hidden precisions below it: of free children, or of a t prior."""
    upper = np.zeros(layout.sigma_count + 1, dtype=bool)  # the last place takes NONE
    heavy_tailed = np.isfinite(layout.weight_alpha)
    upper[layout.weight_sigma[heavy_tailed]] = True
    upper[layout.output_noise] = np.isfinite(layout.noise_alpha)
    upper[layout.sigma_parent[upper[:-1] | np.isfinite(layout.sigma_alpha)]] = True
    return upper[:-1]


def _describe(layout: Layout) -> Forest:
    """The forest of sigmas, with the weights that each scales listed together."""
    adjusted = np.flatnonzero(layout.weight_adjustment != NONE)
    members = np.concatenate([np.arange(layout.weight_count), adjusted])
    owners = np.concatenate([layout.weight_sigma, layout.weight_adjustment[adjusted]])
    partners = np.concatenate([layout.weight_adjustment, layout.weight_sigma[adjusted]])
    by_owner = np.argsort(owners, kind="stable")
    parents = layout.sigma_parent[layout.sigma_parent != NONE]
    return Forest(
        parent=layout.sigma_parent,
        alphas=layout.sigma_alpha,
        widths=layout.sigma_width,
        children=np.bincount(parents, minlength=layout.sigma_count),
        first_member=np.searchsorted(owners[by_owner], np.arange(layout.sigma_count + 1)),
        members=members[by_owner],
        partners=partners[by_owner],
        weight_alpha=layout.weight_alpha,
        first_noise=layout.output_noise.start,
        noise_alpha=layout.noise_alpha,
    )
